/* Between heads as a model has them, in f32, f16 or bf16, and as spec/lowering/head_codes.h stores them. */
#pragma once

#include "kernels/kernel.h"
#include "spec/lowering/head_codes.h"

typedef struct head_coding {
    clika_dtype plain, stored;
    int64_t size;
} head_coding;

/* count neighbouring heads. Encoding what was decoded to f32 gives the same bytes again. */
void encode_heads(head_coding coding, const void *from, int64_t count, void *to);
void decode_heads(head_coding coding, const void *from, int64_t count, void *to);

/* clika.EncodeHeads and clika.DecodeHeads. */
clika_status encode_heads_run(kernel_call *call);
clika_status decode_heads_run(kernel_call *call);
