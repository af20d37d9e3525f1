#include "kernels/movement/head_codes.h"

#include "spec/types/halves.h"

enum { MAX_CODE = 127 };

static inline float float_at(clika_dtype dtype, const void *data, int64_t index)
{
    if (dtype == CLIKA_F32)
        return ((const float *)data)[index];
    const uint16_t half = ((const uint16_t *)data)[index];
    return dtype == CLIKA_F16 ? f16_to_float(half) : bf16_to_float(half);
}

static inline void set_float(clika_dtype dtype, void *data, int64_t index, float number)
{
    if (dtype == CLIKA_F32)
        ((float *)data)[index] = number;
    else
        ((uint16_t *)data)[index] = dtype == CLIKA_F16 ? f16_from_float(number) : bf16_from_float(number);
}

/* Its last eight bits are zeros, so that its product with any code is exact. NaN or infinity makes it NaN. */
static float scale_for(head_coding coding, const void *head)
{
    uint32_t largest = 0;
    for (int64_t i = 0; i < coding.size; i++) {
        const uint32_t magnitude = float_to_bits(fabsf(float_at(coding.plain, head, i)));
        largest = magnitude > largest ? magnitude : largest;
    }
    if (!isfinite(float_from_bits(largest)))
        return NAN;
    return float_from_bits(float_to_bits(float_from_bits(largest) / MAX_CODE) & ~0xffU);
}

static void encode_bytes(head_coding coding, const void *head, int8_t *codes)
{
    /* Adding this rounds to a whole number. */
    const float shift = 0x1.8p23F;
    const float scale = scale_for(coding, head);
    const bool has_codes = isnormal(scale);
    for (int64_t i = 0; i < coding.size; i++)
        codes[i] = (int8_t)(has_codes ? float_at(coding.plain, head, i) / scale + shift - shift : 0);
    memcpy(codes + coding.size, &scale, sizeof scale);
}

static void convert_floats(clika_dtype from_type, const void *from, int64_t count, clika_dtype to_type, void *to)
{
    for (int64_t i = 0; i < count; i++)
        set_float(to_type, to, i, float_at(from_type, from, i));
}

void encode_heads(head_coding coding, const void *from, int64_t count, void *to)
{
    if (coding.stored != CLIKA_I8) {
        convert_floats(coding.plain, from, count * coding.size, coding.stored, to);
        return;
    }
    for (int64_t head = 0; head < count; head++)
        encode_bytes(coding, (const char *)from + dtype_bytes(coding.plain, head * coding.size),
                     (int8_t *)to + head * (coding.size + head_trailer(CLIKA_I8)));
}

void decode_heads(head_coding coding, const void *from, int64_t count, void *to)
{
    if (coding.stored != CLIKA_I8) {
        convert_floats(coding.stored, from, count * coding.size, coding.plain, to);
        return;
    }
    for (int64_t head = 0; head < count; head++) {
        const int8_t *codes = (const int8_t *)from + head * (coding.size + head_trailer(CLIKA_I8));
        float scale;
        memcpy(&scale, codes + coding.size, sizeof scale);
        for (int64_t i = 0; i < coding.size; i++)
            set_float(coding.plain, to, head * coding.size + i, (float)codes[i] * scale);
    }
}

static head_coding coding_between(const tensor *plain, const tensor *stored)
{
    return (head_coding){plain->dtype, stored->dtype, plain->shape[plain->rank - 1]};
}

clika_status encode_heads_run(kernel_call *call)
{
    const tensor *plain = call->inputs[0];
    encode_heads(coding_between(plain, call->outputs[0]), plain->data, shape_product(plain->shape, 0, plain->rank - 1),
                 call->outputs[0]->data);
    return CLIKA_OK;
}

clika_status decode_heads_run(kernel_call *call)
{
    const tensor *plain = call->outputs[0];
    decode_heads(coding_between(plain, call->inputs[0]), call->inputs[0]->data,
                 shape_product(plain->shape, 0, plain->rank - 1), plain->data);
    return CLIKA_OK;
}
