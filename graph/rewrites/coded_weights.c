/* Keeps weights packed that a file decodes with DequantizeLinear just before their product. */
#include "graph/builder/coded_weights.h"
#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/products.h"
#include "spec/operators/cast.h"
#include "spec/operators/movement.h"

/* A matrix of codes, as a product sees it. */
typedef struct coded_matrix {
    value *codes, *scales, *zeros;
    int32_t depth_axis;
    int64_t bits, depth, columns, block_size;
} coded_matrix;

static bool find_blocks(const match *m, const quantize_attrs *attrs, coded_matrix *matrix)
{
    matrix->block_size = matrix->depth;
    if (extent_is(type_count(&matrix->scales->type), 1))
        return true;
    bool along_depth = wrap_axis(attrs->axis, 2) == matrix->depth_axis;
    if (along_depth != (attrs->block_size > 0))
        return decline(m, "the scales are for neither columns nor blocks of a column");
    if (attrs->block_size % NIBBLE_GROUP != 0)
        return decline(m, "the blocks are not whole groups of 32");
    matrix->block_size = along_depth ? attrs->block_size : matrix->depth;
    return true;
}

static bool describe_codes(const builder *b, const match *m, coded_matrix *matrix)
{
    /* Fewer stay in cache, where floats are faster. */
    enum { MIN_WEIGHTS = 1 << 14 };
    const node *root = match_root(m);
    *matrix = (coded_matrix){matched(m, "codes"), matched(m, "scale"), matched(m, "zero")};
    clika_dtype dtype = matrix->codes->type.dtype;
    if (!b->graph->target.tuned)
        return decline(m, "these kernels take no packed codes");
    if (!dtype_in(dtype, TYPES_BYTE | TYPE(U4) | TYPE(I4)))
        return decline(m, "the codes are no integers of 4 or 8 bits");
    if (matrix->codes->type.rank != 2)
        return decline(m, "the codes are no matrix");
    const node *turned = matched(m, "turned") ? matched_node(m, "turned") : NULL;
    bool swapped = turned && transpose_source_axis(turned->attrs, 2, 0) == 1;
    matrix->depth_axis = swapped != (product_attrs(root).transpose_b != 0);
    matrix->bits = dtype_in(dtype, TYPES_BYTE) ? 8 : 4;
    matrix->depth = fixed_extent(matrix->codes, matrix->depth_axis);
    matrix->columns = fixed_extent(matrix->codes, !matrix->depth_axis);
    if (matrix->depth * matrix->columns < MIN_WEIGHTS)
        return decline(m, "the codes are too few to gain from staying packed");
    if (matrix->depth % NIBBLE_GROUP != 0)
        return decline(m, "the sums are not whole groups of 32");
    if (matrix->bits == 8 && rounds_to_integers(b->graph))
        return decline(m, "the bytes are rounded anew, for an integer product");
    return find_blocks(m, matched_node(m, "decoded")->attrs, matrix);
}

static value *build_by_column(builder *b, const coded_matrix *matrix, value *source)
{
    return matrix->depth_axis == 0 ? BUILD(b, "Transpose", source) : source;
}

static value *build_per_block(builder *b, const coded_matrix *matrix, value *source)
{
    value *numbers = build_cast(b, source, CLIKA_F32);
    if (numbers->type.rank == 2)
        numbers = build_by_column(b, matrix, numbers);
    else
        numbers = BUILD(b, "Reshape", numbers, BUILD_INTS(b, -1, 1));
    return BUILD(b, "Expand", numbers, BUILD_INTS(b, matrix->columns, 1));
}

static bool is_filled_with(const value *numbers, double wanted)
{
    bool filled = is_constant(numbers);
    for (int64_t i = 0; filled && i < type_count(&numbers->type).constant; i++)
        filled = element_as_number(numbers->type.dtype, numbers->type.data, i) == wanted;
    return filled;
}

/* Signed codes and their zero points are moved up alike. */
static coded_weights build_unsigned_codes(builder *b, const coded_matrix *matrix)
{
    bool is_signed = dtype_in(matrix->codes->type.dtype, TYPE(I8) | TYPE(I4));
    double middle = 1 << (matrix->bits - 1);
    value *bytes = build_cast(b, matrix->codes, is_signed ? CLIKA_I8 : CLIKA_U8);
    if (is_signed && matrix->bits == 8)
        bytes = BUILD(b, "clika.FlipSign", bytes);
    else if (is_signed)
        bytes = build_cast(b, BUILD(b, "Add", bytes, build_scalar(b, CLIKA_I8, middle)), CLIKA_U8);
    coded_weights weights = {build_by_column(b, matrix, bytes), build_per_block(b, matrix, matrix->scales)};

    value *zeros = build_scalar(b, CLIKA_F32, 0);
    if (matrix->zeros)
        zeros = build_per_block(b, matrix, build_reshape(b, matrix->zeros, BUILD(b, "Shape", matrix->scales)));
    zeros = BUILD(b, "Add", zeros, build_scalar(b, CLIKA_F32, is_signed ? middle : 0));
    if (!is_filled_with(zeros, middle))
        weights.zeros = BUILD(b, "Expand", zeros, BUILD(b, "Shape", weights.scales));
    return weights;
}

static value *keep_codes(builder *b, const match *m)
{
    coded_matrix matrix;
    if (!can_replace_product(m) || !describe_codes(b, m, &matrix))
        return NULL;
    coded_weights weights = build_unsigned_codes(b, &matrix);
    dense_attrs dense = {matrix.depth, matrix.columns, choose_coded_format(b->graph, &weights, matrix.bits, false)};
    pack_codes_attrs packing = {dense.format, 8, matrix.depth, matrix.block_size};
    value *packed = BUILD_WITH(b, "clika.PackCodes", &packing, weights.bytes, weights.scales, weights.zeros);
    return build_gemm_steps(b, m, BUILD_WITH(b, "clika.Dense", &dense, build_left_factor(b, m), packed));
}

/* A product of halves is taken in f32, and its weights need not be rounded to halves on the way. */
static bool is_widened(const builder *b, const match *m)
{
    (void)b;
    if (!((const cast_attrs *)matched_node(m, "widened")->attrs)->widening)
        return decline(m, "the model itself casts the decoded weights");
    return true;
}

#define DECODED "decoded:&DequantizeLinear(#codes, #scale, #zero?)"

const rewrite_rule coded_weight_rules[] = {
    {"keep-codes", "MatMul|Gemm(x, " DECODED ", c?)", .build = keep_codes},
    {"keep-turned-codes", "MatMul|Gemm(x, turned:&Transpose(" DECODED "), c?)", .build = keep_codes},
    {"keep-widened-codes", "MatMul|Gemm(x, widened:&Cast(" DECODED "), c?)", .build = keep_codes,
     .applies = is_widened},
    {0},
};
