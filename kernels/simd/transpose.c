#include "kernels/routines/transpose_routines.h"
#include "kernels/simd/vector.h"
#include "spec/base/integers.h"

SIMD_INLINE vec load_line(int64_t size, const char *from)
{
    if (size == 1)
        return vec_load_bytes((const uint8_t *)from);
    vec line;
    memcpy(&line, from, sizeof line);
    return line;
}

SIMD_INLINE void store_line(int64_t size, char *to, vec line)
{
    if (size == 1)
        vec_store_bytes((uint8_t *)to, line);
    else
        memcpy(to, &line, sizeof line);
}

/* Reads a whole square, and writes so many rows of it. */
SIMD_INLINE void transpose_square(int64_t size, char *target, int64_t target_stride, const char *source,
                                  int64_t source_stride, int64_t rows)
{
    vec lines[VEC_LANES];
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++)
        lines[i] = load_line(size, source + i * source_stride);
    vec_transpose(lines);
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++) {
        if (i < rows)
            store_line(size, target + i * target_stride, lines[i]);
    }
}

/* The last square on each side overlaps its neighbour, so there are no partial ones. */
SIMD_INLINE void transpose_as(int64_t size, char *target, int64_t target_stride, const char *source,
                              int64_t source_stride, int64_t rows, int64_t columns)
{
    for (int64_t next_row = 0; next_row < rows; next_row += VEC_LANES) {
        int64_t row = clamp_i64(rows - VEC_LANES, 0, next_row);
        for (int64_t next_column = 0; next_column < columns; next_column += VEC_LANES) {
            int64_t column = min_i64(next_column, columns - VEC_LANES);
            transpose_square(size, target + row * target_stride + column * size, target_stride,
                             source + column * source_stride + row * size, source_stride, rows);
        }
    }
}

static void transpose(int64_t size, char *target, int64_t target_stride, const char *source, int64_t source_stride,
                      int64_t rows, int64_t columns)
{
    if (size == 1)
        transpose_as(1, target, target_stride, source, source_stride, rows, columns);
    else
        transpose_as(4, target, target_stride, source, source_stride, rows, columns);
}

/* ---- The colours of a picture. The compiler vectorizes these loops, as their size is a constant. ---- */

SIMD_INLINE void split_as(int64_t size, char *restrict first, char *restrict second, char *restrict third,
                          const char *restrict pixels, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        memcpy(first + i * size, pixels + 3 * i * size, (size_t)size);
        memcpy(second + i * size, pixels + (3 * i + 1) * size, (size_t)size);
        memcpy(third + i * size, pixels + (3 * i + 2) * size, (size_t)size);
    }
}

static void split_colours(int64_t size, char *planes, int64_t plane_stride, const char *pixels, int64_t count)
{
    if (size == 1)
        split_as(1, planes, planes + plane_stride, planes + 2 * plane_stride, pixels, count);
    else
        split_as(4, planes, planes + plane_stride, planes + 2 * plane_stride, pixels, count);
}

SIMD_INLINE void join_as(int64_t size, char *restrict pixels, const char *planes, int64_t plane_stride, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        UNROLLED
        for (int64_t colour = 0; colour < 3; colour++)
            memcpy(pixels + (3 * i + colour) * size, planes + colour * plane_stride + i * size, (size_t)size);
    }
}

static void join_colours(int64_t size, char *pixels, const char *planes, int64_t plane_stride, int64_t count)
{
    if (size == 1)
        join_as(1, pixels, planes, plane_stride, count);
    else
        join_as(4, pixels, planes, plane_stride, count);
}

const transpose_routines SIMD_NAME(transpose) = {VEC_LANES, transpose, split_colours, join_colours};
