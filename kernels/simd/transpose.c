#include "kernels/routines/transpose_routines.h"
#include "kernels/simd/vector.h"
#include "spec/base/integers.h"

SIMD_INLINE void transpose_square(char *target, int64_t target_stride, const char *source, int64_t source_stride)
{
    vec lines[VEC_LANES];
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++) {
        vec line;
        memcpy(&line, source + i * source_stride, sizeof line);
        lines[i] = line;
    }
    vec_transpose(lines);
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++) {
        vec line = lines[i];
        memcpy(target + i * target_stride, &line, sizeof line);
    }
}

/* The last square on each side overlaps its neighbour, so there are no partial ones. */
static void transpose_4_bytes(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                              int64_t rows, int64_t columns)
{
    for (int64_t next_row = 0; next_row < rows; next_row += VEC_LANES) {
        int64_t row = min_i64(next_row, rows - VEC_LANES);
        for (int64_t next_column = 0; next_column < columns; next_column += VEC_LANES) {
            int64_t column = min_i64(next_column, columns - VEC_LANES);
            transpose_square(target + row * target_stride + column * 4, target_stride,
                             source + column * source_stride + row * 4, source_stride);
        }
    }
}

const transpose_routines SIMD_NAME(transpose) = {VEC_LANES, transpose_4_bytes};
