/* Each step gives an expression in `$`, its operand, and changes `y` from the operand's shape to the result's.
 * It gives NULL for an operand that it cannot take. */
#include "tests/support/random_steps.h"

#include <math.h>
#include <string.h>

#include "tests/support/testing.h"

enum { HEIGHT_SYMBOL = -1, MAX_ENLARGEMENTS = 2, MAX_WEIGHT_DEPTH = 100 };

typedef const char *step(growing_graph *g, grown_value *y);

/* ---- Shapes and weights ---- */

static int any_axis(growing_graph *g, const grown_value *y)
{
    return roll(&g->random, 0, y->rank - 1);
}

static int new_symbol(growing_graph *g)
{
    return --g->last_symbol;
}

static void insert_axis(grown_value *y, int axis, int extent)
{
    memmove(y->shape + axis + 1, y->shape + axis, (size_t)(y->rank++ - axis) * sizeof(int));
    y->shape[axis] = extent;
}

static void remove_axis(grown_value *y, int axis)
{
    memmove(y->shape + axis, y->shape + axis + 1, (size_t)(--y->rank - axis) * sizeof(int));
}

static bool may_enlarge(grown_value *y)
{
    return y->enlargements++ < MAX_ENLARGEMENTS;
}

static bool takes_weights(int extent)
{
    return extent > 0 && extent <= MAX_WEIGHT_DEPTH;
}

/* Scaled so that a sum of `depth` products stays near 1. */
static const char *weights(growing_graph *g, const char *shape, int depth)
{
    double limit = 1.5 / sqrt(depth);
    return text("f32[%s]{random %.4f %.4f seed %d}", shape, -limit, limit, roll(&g->random, 0, 999));
}

static const char *vector(growing_graph *g, int length)
{
    return weights(g, text("%d", length), 2);
}

static const char *ones_after(const grown_value *y, int axis)
{
    return text("%.*s", 2 * (y->rank - 1 - axis), ",1,1,1,1");
}

/* The name of a value with the same shape, which may be the operand. */
static const char *partner(growing_graph *g, const grown_value *y)
{
    for (;;) {
        const grown_value *other = &g->values[roll(&g->random, 0, g->value_count - 1)];
        if (other->rank == y->rank && memcmp(other->shape, y->shape, (size_t)y->rank * sizeof(int)) == 0)
            return other->name;
    }
}

/* ---- Elementwise ---- */

static const char *activation(growing_graph *g, grown_value *y)
{
    static const char *const spellings[] = {
        "Relu($)",
        "Tanh($)",
        "Neg(Neg($))",
        "Identity($)",
        "LeakyRelu<alpha=0.2>($)",
        "Clip($, -0.5, 0.7)",
        "Min(Max($, 0.0), 6.0)",
        "Mul($, Sigmoid($))",
        "Mul($, Tanh(Softplus($)))",
        "Div(Mul($, Clip(Add($, 3.0), 0.0, 6.0)), 6.0)",
        "Mul(Mul($, Add(Erf(Div($, 1.4142135)), 1.0)), 0.5)",
        "Gelu<approximate=\"tanh\">($)",
        "Pow(Sin($), 2.0)",
        "Where(Less($, 0.0), Mul($, 0.1), $)",
        "Cast<to=f32>(Elu(Cast<to=f32>(Cast<to=f64>($))))",
    };
    return PICK(&g->random, spellings);
}

static const char *arithmetic(growing_graph *g, grown_value *y)
{
    static const char *const operators[] = {"Add", "Add", "Sub", "Mul", "Max", "Min"};
    const char *op = PICK(&g->random, operators);
    int axis = any_axis(g, y);
    const char *other = partner(g, y);
    if (one_in(&g->random, 2))
        other = weights(g, text("%d%s", (int)max_i64(y->shape[axis], 1), ones_after(y, axis)), 2);
    else if (one_in(&g->random, 4))
        other = text("Expand(ReduceMean(%s, [%d]), Shape($))", other, axis);
    return one_in(&g->random, 2) ? text("%s($, %s)", op, other) : text("%s(%s, $)", op, other);
}

static const char *masking(growing_graph *g, grown_value *y)
{
    int axis = any_axis(g, y);
    if (y->shape[axis] != HEIGHT_SYMBOL)
        return NULL;
    if (one_in(&g->random, 4)) {
        y->shape[axis] = new_symbol(g);
        return one_in(&g->random, 2) ? text("Compress<axis=%d>($, mask)", axis)
                                     : text("Gather<axis=%d>($, Reshape(NonZero(mask), [-1]))", axis);
    }
    const char *mask = text("Reshape(mask, [-1%s])", ones_after(y, axis));
    return one_in(&g->random, 2) ? text("Where(%s, $, 0.25)", mask) : text("Mul($, Cast<to=f32>(%s))", mask);
}

/* ---- Movement ---- */

static const char *transpose(growing_graph *g, grown_value *y)
{
    int order[MAX_STEP_RANK] = {0};
    for (int i = 1; i < y->rank; i++) {
        int other = roll(&g->random, 0, i);
        order[i] = order[other];
        order[other] = i;
    }
    const grown_value x = *y;
    const char *perm = "";
    for (int i = 0; i < y->rank; i++) {
        y->shape[i] = x.shape[order[i]];
        perm = text("%s%s%d", perm, i ? "," : "", order[i]);
    }
    return text("Transpose<perm=[%s]>($)", perm);
}

static const char *reshape(growing_graph *g, grown_value *y)
{
    int axis = any_axis(g, y);
    int extent = y->shape[axis];
    const char *form = "Reshape($, Concat<axis=0>(Shape<end=%d>($), %s, Shape<start=%d>($)))";
    if (axis + 1 < y->rank && one_in(&g->random, 2)) {
        remove_axis(y, axis);
        y->shape[axis] = extent > 0 && y->shape[axis] > 0 ? extent * y->shape[axis] : new_symbol(g);
        return text(form, axis, "[-1]", axis + 2);
    }
    if (y->rank == MAX_STEP_RANK)
        return NULL;
    if (extent <= 0 || extent % 2) {
        insert_axis(y, axis, 1);
        return text("Unsqueeze($, [%d])", axis);
    }
    y->shape[axis] /= 2;
    insert_axis(y, axis, 2);
    return text(form, axis, text("[2, %d]", extent / 2), axis + 1);
}

static const char *slice(growing_graph *g, grown_value *y)
{
    /* The first two shrink as the inputs grow. */
    static const char *const limits[] = {"length, [80]", "[0], Sub([75], length)", "[0], length", "[1], [999]",
                                         "[-3], [999]"};
    int axis = any_axis(g, y);
    if (one_in(&g->random, 5))
        return text("Slice($, [-1], [-9999], [%d], [-1])", axis);
    y->shape[axis] = new_symbol(g);
    const char *range = PICK(&g->random, limits);
    return text("Slice($, %s, [%d], [%d])", range, axis, roll(&g->random, 1, 2));
}

static const char *lengthen(growing_graph *g, grown_value *y)
{
    static const char *const modes[] = {"constant", "edge", "wrap"};
    int axis = any_axis(g, y);
    int extent = y->shape[axis];
    if (one_in(&g->random, 2)) {
        y->shape[axis] = extent > 0 ? extent + 3 : new_symbol(g);
        return text("Pad<mode=\"%s\">($, [1, 2], _, [%d])", PICK(&g->random, modes), axis);
    }
    const char *other = partner(g, y);
    y->shape[axis] = extent > 0 ? 2 * extent : new_symbol(g);
    return may_enlarge(y) ? text("Concat<axis=%d>($, %s)", axis, other) : NULL;
}

static const char *shorten(growing_graph *g, grown_value *y)
{
    int axis = any_axis(g, y);
    int extent = y->shape[axis];
    if (extent <= 0 || extent % 2) {
        y->shape[axis] = 3;
        return text("Gather<axis=%d>($, [0, -1, 0])", axis);
    }
    y->shape[axis] /= 2;
    if (one_in(&g->random, 3))
        return text("Identity(@a); @a, @b = TopK<axis=%d>($, [%d])", axis, extent / 2);
    return text("Mul(@a, Sigmoid(@b)); @a, @b = Split<axis=%d, num_outputs=2>($)", axis);
}

/* ---- Along an axis ---- */

static const char *reduce(growing_graph *g, grown_value *y)
{
    static const char *const kinds[] = {"Mean", "Max", "Min", "L2"};
    int axis = any_axis(g, y);
    bool keeps = y->rank <= 2 || one_in(&g->random, 2);
    y->shape[axis] = 1;
    if (!keeps)
        remove_axis(y, axis);
    return text("Reduce%s<keepdims=%d>($, [%d])", PICK(&g->random, kinds), keeps, axis);
}

static const char *normalize(growing_graph *g, grown_value *y)
{
    int axis = one_in(&g->random, 2) ? y->rank - 1 : any_axis(g, y);
    int extent = y->shape[axis];
    if (extent <= 0 || one_in(&g->random, 4))
        return text("%sSoftmax<axis=%d>($)", one_in(&g->random, 3) ? "Log" : "", axis);
    const char *gain = weights(g, text("%d%s", extent, ones_after(y, axis)), 2);
    if (axis == y->rank - 1 && one_in(&g->random, 3))
        return text("LayerNormalization<epsilon=0.05>($, %s, %s)", gain, gain);
    const char *centered = one_in(&g->random, 2) ? text("Sub($, ReduceMean($, [%d]))", axis) : "Identity($)";
    return text("Mul(Div(@c, Sqrt(Add(ReduceMean(Pow(@c, 2.0), [%d]), 0.05))), %s); @c = %s", axis, gain, centered);
}

/* ---- Products ---- */

static const char *dense(growing_graph *g, grown_value *y)
{
    static const int widths[] = {1, 5, 16, 24, 70};
    int depth = y->shape[y->rank - 1];
    int width = one_in(&g->random, 3) ? depth : PICK(&g->random, widths);
    if (!takes_weights(depth) || (width > 4 * depth && !may_enlarge(y)))
        return NULL;
    y->shape[y->rank - 1] = width;
    const char *bias = vector(g, width);
    if (y->rank == 2)
        return text("Gemm<transB=1, alpha=0.5>($, %s, %s)", weights(g, text("%d,%d", width, depth), depth), bias);
    const char *product = text("MatMul($, %s)", weights(g, text("%d,%d", depth, width), depth));
    return one_in(&g->random, 2) ? product : text("Add(%s, %s)", product, bias);
}

static const char *attention(growing_graph *g, grown_value *y)
{
    if (y->rank < 3 || y->rank > 4 || y->enlargements || !takes_weights(y->shape[y->rank - 1]))
        return NULL;
    int tokens = y->shape[y->rank - 2];
    if (tokens != HEIGHT_SYMBOL && !takes_weights(tokens))
        return NULL;
    const char *swap = y->rank == 3 ? "0,2,1" : "0,1,3,2";
    const char *scores = text("Mul(MatMul(Tanh($), Transpose<perm=[%s]>(%s)), 0.2)", swap, partner(g, y));
    if (tokens == HEIGHT_SYMBOL && one_in(&g->random, 2))
        scores = text("Add(%s, Where(mask, 0.0, -8.0))", scores);
    return text("MatMul(Softmax(%s), %s)", scores, partner(g, y));
}

/* ---- Windows ---- */

static const char *window(growing_graph *g, grown_value *y, int size)
{
    int stride = one_in(&g->random, 4) ? 2 : 1;
    int pad = one_in(&g->random, 6) ? 0 : size / 2;
    if (stride > 1 || pad != size / 2) {
        y->shape[2] = new_symbol(g);
        y->shape[3] = new_symbol(g);
    }
    return text("kernel_shape=[%d,%d], strides=[%d,%d], pads=[%d,%d,%d,%d]", size, size, stride, stride, pad, pad, pad,
                pad);
}

static const char *convolution(growing_graph *g, grown_value *y)
{
    static const int sizes[] = {1, 1, 3, 3, 3, 5};
    static const int widths[] = {2, 8, 16, 20, 36};
    int channels = y->shape[1];
    if (y->rank != 4 || !takes_weights(channels))
        return NULL;
    int groups = one_in(&g->random, 3) ? channels : 1 + (channels % 2 == 0 && one_in(&g->random, 4));
    int width = groups == channels || one_in(&g->random, 3) ? channels : PICK(&g->random, widths);
    int size = PICK(&g->random, sizes);
    y->shape[1] = width;
    const char *bias = one_in(&g->random, 2) ? vector(g, width) : "_";
    int depth = channels / groups * size * size;
    if (one_in(&g->random, 8) && may_enlarge(y)) {
        const char *filter = weights(g, text("%d,%d,%d,%d", channels, width / groups, size, size), depth);
        return text("ConvTranspose<group=%d, %s>($, %s, %s)", groups, window(g, y, size), filter, bias);
    }
    const char *filter = weights(g, text("%d,%d,%d,%d", width, channels / groups, size, size), depth);
    return text("Conv<group=%d, %s>($, %s, %s)", groups, window(g, y, size), filter, bias);
}

static const char *pooling(growing_graph *g, grown_value *y)
{
    if (y->rank != 4)
        return NULL;
    if (one_in(&g->random, 3))
        return "Mul($, Sigmoid(GlobalAveragePool($)))";
    const char *kind = one_in(&g->random, 2) ? "Max" : "Average";
    return text("%sPool<%s>($)", kind, window(g, y, 3));
}

/* ---- Control flow ---- */

static const char *control_flow(growing_graph *g, grown_value *y)
{
    const char *body = activation(g, y);
    if (one_in(&g->random, 5))
        return text("Loop<body={input @i: i64[], @go: bool[], @v: f32; @w = Add(Tanh(@v), %s); output @go, @w}>"
                    "(Min(length, [3]), _, $)",
                    body);
    const char *condition = one_in(&g->random, 2) ? "Less(length, [6])" : "ReduceMin(mask)";
    const char *other = text("Abs(%s)", partner(g, y));
    if (one_in(&g->random, 2)) {
        y->shape[0] = new_symbol(g);
        other = text("Slice(%s, [0], [1])", other);
    }
    return text("If<then_branch={@t = %s; output @t}, else_branch={@e = %s; output @e}>(%s)", body, other, condition);
}

/* ---- Growing ---- */

static const char *replaced(const char *form, char mark, const char *name)
{
    const char *at = strchr(form, mark);
    return at ? text("%.*s%s%s", (int)(at - form), form, name, replaced(at + 1, mark, name)) : form;
}

void grow_graph(growing_graph *graph)
{
    static step *const steps[] = {
        activation, activation, arithmetic,  arithmetic,  masking,     masking, transpose,    reshape,
        slice,      lengthen,   shorten,     reduce,      normalize,   dense,   dense,        attention,
        attention,  pooling,    convolution, convolution, convolution, dense,   control_flow,
    };
    int latest = graph->value_count - 1;
    const grown_value *x = &graph->values[one_in(&graph->random, 5) ? roll(&graph->random, 0, latest) : latest];
    grown_value y;
    const char *form = NULL;
    while (!form) {
        y = *x;
        form = PICK(&graph->random, steps)(graph, &y);
    }
    /* `@` makes the names of a step's own values unique. */
    y.name = text("v%d", graph->value_count);
    form = replaced(replaced(form, '$', x->name), '@', y.name);
    graph->statements = text("%s%s = %s\n", graph->statements, y.name, form);
    graph->values[graph->value_count++] = y;
}
