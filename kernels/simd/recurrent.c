#include "kernels/routines/recurrent_routines.h"
#include "kernels/simd/math.h"

/* ---- Cells ---- */

SIMD_INLINE vec gate_sum(const cell_step *step, int gate, int64_t unit, int64_t lanes)
{
    int64_t at = gate * step->size + unit;
    return vec_load_lanes(step->recurred + at, lanes) + vec_load_lanes(step->inputs + at, lanes);
}

SIMD_INLINE void lstm_units(const cell_step *step, float *cell, int64_t unit, int64_t lanes)
{
    vec input = vec_sigmoid(gate_sum(step, 0, unit, lanes));
    vec forget = vec_sigmoid(gate_sum(step, 2, unit, lanes));
    vec candidate = vec_tanh(gate_sum(step, 3, unit, lanes));
    vec_store_lanes(cell + unit, vec_fma(forget, vec_load_lanes(cell + unit, lanes), input * candidate), lanes);
}

SIMD_INLINE void lstm_outputs(const cell_step *step, const float *cell, int64_t unit, int64_t lanes)
{
    vec output = vec_sigmoid(gate_sum(step, 1, unit, lanes));
    vec_store_lanes(step->hidden + unit, output * vec_tanh(vec_load_lanes(cell + unit, lanes)), lanes);
}

/* In two passes, since in one each vector would be a chain too long for the core to overlap with the next. */
static void lstm(const cell_step *given, float *cell)
{
    const cell_step step = *given;
    for (int64_t unit = 0; unit < step.size; unit += VEC_LANES)
        lstm_units(&step, cell, unit, step.size - unit);
    for (int64_t unit = 0; unit < step.size; unit += VEC_LANES)
        lstm_outputs(&step, cell, unit, step.size - unit);
}

static void gru_reset(const cell_step *given, float *kept)
{
    const cell_step step = *given;
    for (int64_t unit = 0; unit < step.size; unit += VEC_LANES) {
        int64_t lanes = step.size - unit;
        vec reset = vec_sigmoid(gate_sum(&step, 1, unit, lanes));
        vec_store_lanes(kept + unit, reset * vec_load_lanes(step.hidden + unit, lanes), lanes);
    }
}

static void gru(const cell_step *given, const float *candidate, bool resets)
{
    const cell_step step = *given;
    for (int64_t unit = 0; unit < step.size; unit += VEC_LANES) {
        int64_t lanes = step.size - unit;
        vec recurred = vec_load_lanes(candidate + unit, lanes);
        if (resets)
            recurred *= vec_sigmoid(gate_sum(&step, 1, unit, lanes));
        vec update = vec_sigmoid(gate_sum(&step, 0, unit, lanes));
        vec fresh = vec_tanh(recurred + vec_load_lanes(step.inputs + 2 * step.size + unit, lanes));
        vec kept = update * vec_load_lanes(step.hidden + unit, lanes);
        vec_store_lanes(step.hidden + unit, vec_fma(1.0F - update, fresh, kept), lanes);
    }
}

/* ---- Products ---- */

/* Enough to hide the latency of a multiply-add. */
enum { THIN_SUMS = 8 };

/* A column, as the first of its panel and how far it lies from that. Dividing for these would show in small layers. */
typedef struct panel_place {
    int64_t panel, inside;
} panel_place;

SIMD_INLINE void multiply_columns(const thin_product *p, int rows, panel_place *next)
{
    const int vectors = THIN_SUMS / rows;
    int64_t first = next->panel + next->inside;
    const float *b[THIN_SUMS];
    UNROLLED
    for (int j = 0; j < vectors; j++) {
        b[j] = p->b + next->panel * p->depth + next->inside;
        next->inside += VEC_LANES;
        if (next->inside == p->panel_width)
            *next = (panel_place){next->panel + p->panel_width};
    }
    vec sums[THIN_SUMS] = {0};
    for (int64_t k = 0, offset = 0; k < p->depth; k++, offset += p->panel_width) {
        UNROLLED
        for (int i = 0; i < THIN_SUMS; i++)
            sums[i] = vec_fma(vec_splat(p->a[i % rows * p->depth + k]), vec_load(b[i / rows] + offset), sums[i]);
    }
    UNROLLED
    for (int i = 0; i < THIN_SUMS; i++) {
        int64_t column = first + (int64_t)(i / rows) * VEC_LANES;
        if (p->bias)
            sums[i] += vec_load(p->bias + column);
        vec_store(p->c + i % rows * p->c_stride + column, sums[i]);
    }
}

static int64_t multiply_thin(const thin_product *p)
{
    const int64_t floats = (int64_t)THIN_SUMS * VEC_LANES;
    panel_place next = {0};
    while ((p->columns - next.panel - next.inside) * p->rows >= floats) {
        if (p->rows == 1)
            multiply_columns(p, 1, &next);
        else
            multiply_columns(p, MAX_THIN_ROWS, &next);
    }
    return next.panel;
}

const recurrent_routines SIMD_NAME(recurrent) = {lstm, gru_reset, gru, multiply_thin};
