/* Rounds weight matrices and embedding tables to blocks of integers, where the host's precision allows that. */
#include <math.h>
#include <string.h>

#include "graph/builder/coded_weights.h"
#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/products.h"
#include "spec/operators/attention.h"
#include "spec/operators/integer_products.h"
#include "spec/operators/movement.h"

/* ---- What stays in floats ---- */

static float weight_at(const value *weights, int64_t index)
{
    float weight;
    memcpy(&weight, (const char *)weights->type.data + index * (int64_t)sizeof weight, sizeof weight);
    return weight;
}

/* Learned weights bear rounding. Matrices that were worked out, such as filter banks and Fourier bases, meet numbers
 * that are too far apart in size to share a scale. A sample tells them apart. */
static bool looks_learned(const match *m, const value *weights)
{
    enum { SAMPLES = 4096, LARGE_PRIME = 1000003 };
    int64_t count = type_count(&weights->type).constant;
    float low = 0;
    float high = 0;
    int near_one = 0;
    /* With no division and no call in the loop, its cache misses overlap. */
    const int64_t stride = LARGE_PRIME % count;
    for (int64_t i = 0, at = 0; i < SAMPLES; i++, at += at + stride < count ? stride : stride - count) {
        float weight = weight_at(weights, at);
        low = weight < low ? weight : low;
        high = weight > high ? weight : high;
        near_one += fabsf(weight) > 0.995F;
    }
    if (low == 0 || high == 0)
        return decline(m, "the weights have one sign, as filters and masks do");
    /* Of evenly spread numbers, 1 in 200 is so near to 1. Of sines, 1 in 16 is. */
    if (low >= -1 && high <= 1 && near_one > SAMPLES / 64)
        return decline(m, "the weights look like sines");
    return true;
}

/* ---- Products ---- */

static bool is_product(const node *op)
{
    return node_is(op, "MatMul") || node_is(op, "Gemm") || node_is(op, "clika.Dense") || node_is(op, "clika.Attention");
}

static bool comes_from(value *result, const node *product, int steps_left)
{
    const node *producer = result ? value_resolve(result)->producer : NULL;
    if (!producer || is_product(producer) || steps_left == 0)
        return producer == product;
    for (int32_t i = 0; i < producer->input_count && i < 2; i++) {
        if (comes_from(producer->inputs[i], product, steps_left - 1))
            return true;
    }
    return false;
}

/* Attention may still be spelled out, and then be fused only in the specialized program. NULL for other nodes. */
static value *attended_values(const node *op)
{
    enum { MAX_STEPS = 4 };
    if (node_is(op, "clika.Attention"))
        return op->inputs[ATTENTION_VALUE];
    const node *before = node_is(op, "MatMul") ? op : NULL;
    for (int step = 0; before && before->input_count > 0 && before->inputs[0] && step < MAX_STEPS; step++) {
        before = value_resolve(before->inputs[0])->producer;
        if (node_is(before, "Softmax"))
            return op->inputs[1];
    }
    return NULL;
}

static bool makes_attention_values(const node *product)
{
    enum { MAX_DISTANCE = 256, MAX_STEPS = 10 };
    const node *op = product->next;
    for (int distance = 0; op && distance < MAX_DISTANCE; distance++, op = op->next) {
        value *values = attended_values(op);
        if (values)
            return comes_from(values, product, MAX_STEPS);
    }
    return false;
}

/* The last product, if it scores a vocabulary: one of a language's size, or that of a table which it may share. */
static bool is_output_head(const node *product, int64_t depth, int64_t columns)
{
    enum { MIN_VOCABULARY = 8192 };
    for (const node *op = product->next; op; op = op->next) {
        if (is_product(op))
            return false;
    }
    for (const node *op = product->owner->first; op != product; op = op->next) {
        const packed_table_attrs *table = op->attrs;
        if (node_is(op, "clika.GatherPacked") && table->rows == columns && table->depth == depth)
            return true;
    }
    return columns >= MIN_VOCABULARY && columns > 4 * depth;
}

/* At 4 bits, most of a decoder's error would come from these two, which are a small part of a large model. */
static bool is_sensitive(const node *product, int64_t depth, int64_t columns)
{
    return is_output_head(product, depth, columns) || (columns <= depth && makes_attention_values(product));
}

static value *round_product(builder *b, const match *m)
{
    /* A narrow result is more likely a decision, such as a class or an expert, than a layer. */
    enum { MIN_DEPTH = BYTE_BLOCK, MIN_COLUMNS = 32, MIN_WEIGHTS = 1 << 13 };
    const node *root = match_root(m);
    value *weights = matched(m, "w");
    bool transposed = product_attrs(root).transpose_b;
    if (!rounds_to_integers(b->graph) || !can_pack_product(b, m))
        return NULL;
    dense_attrs dense = {fixed_extent(weights, transposed), fixed_extent(weights, !transposed), WEIGHTS_BYTE_BLOCKS};
    if (dense.depth < MIN_DEPTH || dense.columns < MIN_COLUMNS || dense.depth * dense.columns < MIN_WEIGHTS)
        return decline(m, "the matrix is too small to gain from rounding");
    if (!looks_learned(m, weights))
        return NULL;
    if (b->graph->precision == CLIKA_PRECISION_INT4 && !is_sensitive(root, dense.depth, dense.columns))
        dense.format = WEIGHTS_NIBBLE_BLOCKS;
    value *packed = BUILD_WITH(b, "clika.PackWeights", (&(pack_weights_attrs){dense.format, transposed}), weights);
    return build_gemm_steps(b, m, BUILD_WITH(b, "clika.Dense", &dense, build_left_factor(b, m), packed));
}

/* ---- Embedding tables ---- */

static uint32_t bits_at(const char *weight)
{
    uint32_t bits;
    memcpy(&bits, weight, sizeof bits);
    return bits;
}

/* It goes by bands of rows, so that both sides stay in cache. */
static bool is_transpose_of(const value *matrix, const value *table)
{
    enum { BAND = 64, SIZE = sizeof(uint32_t), LINE = 64, COLUMNS_AHEAD = 8 };
    int64_t rows = fixed_extent(table, 0);
    int64_t depth = fixed_extent(table, 1);
    uint32_t differences = 0;
    for (int64_t first = 0; first < rows && !differences; first += BAND) {
        int64_t count = min_i64(BAND, rows - first);
        for (int64_t k = 0; k < depth; k++) {
            const char *by_row = (const char *)table->type.data + (first * depth + k) * SIZE;
            const char *by_column = (const char *)matrix->type.data + (k * rows + first) * SIZE;
            for (int64_t at = 0; k + COLUMNS_AHEAD < depth && at < count * SIZE; at += LINE)
                __builtin_prefetch(by_column + COLUMNS_AHEAD * rows * SIZE + at);
            for (int64_t i = 0; i < count; i++)
                differences |= bits_at(by_row + i * depth * SIZE) ^ bits_at(by_column + i * SIZE);
        }
    }
    return !differences;
}

static bool holds_table(const value *weights, bool transposed, const value *table)
{
    if (!is_constant(weights) || weights->type.dtype != CLIKA_F32 || weights->type.rank != 2 ||
        fixed_extent(weights, !transposed) != fixed_extent(table, 0) ||
        fixed_extent(weights, transposed) != fixed_extent(table, 1))
        return false;
    if (!transposed)
        return is_transpose_of(weights, table);
    return memcmp(weights->type.data, table->type.data, (size_t)type_bytes(&table->type).constant) == 0;
}

/* Exporters write tied weights twice. Packing the product's copy here makes both one constant. */
static value *build_packed_table(builder *b, const node *gather, value *table)
{
    for (const node *op = gather; op; op = op->next) {
        if (!node_is(op, "MatMul") && !node_is(op, "Gemm"))
            continue;
        value *weights = value_resolve(op->inputs[1]);
        pack_weights_attrs packing = {WEIGHTS_BYTE_BLOCKS, product_attrs(op).transpose_b};
        if (holds_table(weights, packing.transposed, table)) {
            model_release_pages(b->graph->model, table->type.data, (size_t)type_bytes(&table->type).constant);
            return BUILD_WITH(b, "clika.PackWeights", &packing, weights);
        }
    }
    return BUILD_WITH(b, "clika.PackWeights", (&(pack_weights_attrs){WEIGHTS_BYTE_BLOCKS, true}), table);
}

static value *round_table(builder *b, const match *m)
{
    /* Tables of positions and of token types have fewer. */
    enum { MIN_ROWS = 1000 };
    value *table = matched(m, "table");
    clika_dtype dtype = table->type.dtype;
    if (!rounds_to_integers(b->graph))
        return NULL;
    if (!b->graph->target.tuned)
        return decline(m, "these kernels take no packed tables");
    if (!dtype_in(dtype, TYPE(F32) | TYPES_HALF))
        return decline(m, "the table is not of f32 or halves");
    if (table->type.rank != 2 || wrap_axis(((const gather_attrs *)match_root(m)->attrs)->axis, 2) != 0)
        return decline(m, "the Gather takes no rows of a matrix");
    packed_table_attrs attrs = {fixed_extent(table, 0), fixed_extent(table, 1)};
    if (attrs.rows < MIN_ROWS || attrs.depth < BYTE_BLOCK)
        return decline(m, "the table is too small to gain from rounding");
    table = build_widening_cast(b, table, CLIKA_F32);
    if (!is_constant(table) || !looks_learned(m, table))
        return NULL;
    value *packed = build_packed_table(b, match_root(m), table);
    return build_widening_cast(b, BUILD_WITH(b, "clika.GatherPacked", &attrs, packed, matched(m, "indices")), dtype);
}

const rewrite_rule precision_rules[] = {
    {"round-product", "MatMul|Gemm(x, #w, c?)", .build = round_product},
    {"round-table", "Gather(#table, indices)", .build = round_table},
    {0},
};
