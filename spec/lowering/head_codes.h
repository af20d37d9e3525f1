/* How a cache may store one head of one token: as f32, f16 or bf16, or as i8 codes and then their f32 scale. */
#pragma once

#include <clika/clika.h>

/* What a stored head's last axis has beyond its elements. */
static inline int64_t head_trailer(clika_dtype stored)
{
    return stored == CLIKA_I8 ? sizeof(float) : 0;
}
