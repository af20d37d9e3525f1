/* Folds of pixel grids, and the table of all window routines. */
#include "kernels/routines/window_routines.h"
#include "kernels/simd/vector.h"

/* Side by side, they hide each other's latency and share the loops. */
enum { GRIDS_AT_ONCE = 4 };

typedef struct grid_fold {
    pixel_grid grid;
    bool largest;
    float scale;
    const float *bias;
    float *output;
} grid_fold;

SIMD_INLINE void fold_vectors(const grid_fold *fold, int64_t first, int count, int64_t channel, int64_t lanes)
{
    const pixel_grid *grid = &fold->grid;
    vec results[GRIDS_AT_ONCE];
    UNROLLED
    for (int i = 0; i < count; i++)
        results[i] = vec_splat(fold->largest ? -__builtin_inff() : 0);
    for (int64_t y = 0; y < grid->rows; y++) {
        for (int64_t x = 0; x < grid->columns; x++) {
            int64_t at = first * grid->step + y * grid->row_step + x * grid->column_step + channel;
            UNROLLED
            for (int i = 0; i < count; i++) {
                vec pixel = vec_load_lanes(grid->first + at + i * grid->step, lanes);
                if (fold->largest)
                    results[i] = vec_raise_to(results[i], pixel);
                else
                    results[i] += pixel;
            }
        }
    }
    UNROLLED
    for (int i = 0; i < count; i++) {
        vec result = results[i];
        if (!fold->largest)
            result *= fold->scale;
        if (fold->bias)
            result += vec_load_lanes(fold->bias + channel, lanes);
        vec_store_lanes(fold->output + (first + i) * grid->output_step + channel, result, lanes);
    }
}

SIMD_INLINE void fold_pixels(const grid_fold *fold, int64_t first, int count)
{
    int64_t channel = 0;
    for (; channel + VEC_LANES <= fold->grid.channels; channel += VEC_LANES)
        fold_vectors(fold, first, count, channel, VEC_LANES);
    if (channel < fold->grid.channels)
        fold_vectors(fold, first, count, channel, fold->grid.channels % VEC_LANES);
}

SIMD_INLINE void fold_grids(grid_fold fold)
{
    int64_t count = 1 + fold.grid.repeats;
    int64_t first = 0;
    for (; first + GRIDS_AT_ONCE <= count; first += GRIDS_AT_ONCE)
        fold_pixels(&fold, first, GRIDS_AT_ONCE);
    for (; first < count; first++)
        fold_pixels(&fold, first, 1);
}

static void max_of_grid(const pixel_grid *grid, float *output)
{
    fold_grids((grid_fold){*grid, true, .output = output});
}

static void sum_of_grid(const pixel_grid *grid, float scale, const float *bias, float *output)
{
    fold_grids((grid_fold){*grid, false, scale, bias, output});
}

SIMD_INLINE void join_as(bool multiplies, const float *operand, float *results, int64_t count)
{
    for (int64_t at = 0; at < count; at += VEC_LANES) {
        vec result = vec_load_lanes(results + at, count - at);
        vec other = vec_load_lanes(operand + at, count - at);
        vec_store_lanes(results + at, multiplies ? result * other : result + other, count - at);
    }
}

static void join_run(epilogue_join join, const float *operand, float *results, int64_t count)
{
    if (join == JOIN_MULTIPLY_AFTER)
        join_as(true, operand, results, count);
    else
        join_as(false, operand, results, count);
}

static void gate_pixels(const float *pixels, int64_t count, int64_t channels, const float *gate, float *results)
{
    for (; count > 0; count--, pixels += channels, results += channels) {
        for (int64_t at = 0; at < channels; at += VEC_LANES) {
            int64_t lanes = channels - at;
            vec_store_lanes(results + at, vec_load_lanes(pixels + at, lanes) * vec_load_lanes(gate + at, lanes), lanes);
        }
    }
}

static void copy_runs(const float_runs *runs, float *to, int64_t to_step)
{
    const float_runs all = *runs;
    for (int64_t at = 0; at < all.length; at += VEC_LANES) {
        int64_t lanes = min_i64(all.length - at, VEC_LANES);
        for (int64_t i = 0; i < all.count; i++)
            vec_store(to + i * to_step + at, vec_load_partial(all.first + i * all.step + at, lanes));
    }
}

row_routine SIMD_NAME(depthwise_row), SIMD_NAME(narrow_groups_row), SIMD_NAME(few_outputs_row);
void SIMD_NAME(multiply_cached_panel)(const panel_product *product);
extern const struct winograd_routines SIMD_NAME(winograd);

const window_routines SIMD_NAME(windows) = {
    .depthwise_row = SIMD_NAME(depthwise_row),
    .narrow_groups_row = SIMD_NAME(narrow_groups_row),
    .few_outputs_row = SIMD_NAME(few_outputs_row),
    .max_of_grid = max_of_grid,
    .sum_of_grid = sum_of_grid,
    .join_run = join_run,
    .gate_pixels = gate_pixels,
    .copy_runs = copy_runs,
    .multiply_cached_panel = SIMD_NAME(multiply_cached_panel),
    .winograd = &SIMD_NAME(winograd),
};
