/* Copies of tensors that share nothing with the original: not its strings' bytes, nor its items. */
#pragma once

#include "spec/base/arena.h"
#include "spec/types/tensor.h"

/* Fills destination, which has the size of source's data. memory is used only for strings and containers. */
void tensor_copy_into(arena *memory, const tensor *source, void *destination);
tensor tensor_deep_copy(arena *memory, const tensor *source);
