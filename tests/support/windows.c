#include "tests/support/windows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/types/coordinates.h"

static int64_t span_of(const plain_window *sliding, int32_t axis)
{
    return (sliding->kernel[axis] - 1) * sliding->dilations[axis] + 1;
}

static void pad_to_same(plain_window *sliding, int32_t axis)
{
    int64_t input = sliding->input[axis];
    int64_t stride = sliding->strides[axis];
    int64_t total = (ceil_div(input, stride) - 1) * stride + span_of(sliding, axis) - input;
    if (sliding->transposed)
        total = span_of(sliding, axis) + sliding->output_padding[axis] - stride;
    int64_t half = max_i64(total, 0) / 2;
    sliding->before[axis] = strcmp(sliding->auto_pad, "SAME_UPPER") == 0 ? half : max_i64(total, 0) - half;
    sliding->after[axis] = total - sliding->before[axis];
}

static int64_t output_extent(const plain_window *sliding, int32_t axis)
{
    int64_t input = sliding->input[axis];
    int64_t stride = sliding->strides[axis];
    int64_t padding = sliding->before[axis] + sliding->after[axis];
    if (sliding->transposed)
        return (input - 1) * stride + span_of(sliding, axis) + sliding->output_padding[axis] - padding;
    int64_t room = input + padding - span_of(sliding, axis);
    if (!sliding->ceil_mode)
        return room / stride + 1;
    int64_t last = ceil_div(room, stride);
    return last * stride < input + sliding->before[axis] ? last + 1 : last;
}

void settle_window(plain_window *sliding)
{
    for (int32_t axis = 0; axis < sliding->rank; axis++) {
        sliding->strides[axis] = max_i64(sliding->strides[axis], 1);
        sliding->dilations[axis] = max_i64(sliding->dilations[axis], 1);
        if (sliding->auto_pad && strcmp(sliding->auto_pad, "VALID") != 0)
            pad_to_same(sliding, axis);
        sliding->output[axis] = output_extent(sliding, axis);
    }
}

plain_window random_window(int32_t rank, bool transposed, unsigned *seed)
{
    static const char *const paddings[] = {NULL, NULL, NULL, "SAME_UPPER", "SAME_LOWER", "VALID"};
    plain_window sliding = {rank, .transposed = transposed};
    sliding.auto_pad = paddings[(size_t)rand_r(seed) % COUNT_OF(paddings)];
    for (int32_t axis = 0; axis < rank; axis++) {
        sliding.kernel[axis] = 1 + rand_r(seed) % (5 - rank);
        sliding.strides[axis] = 1 + rand_r(seed) % 3;
        sliding.dilations[axis] = 1 + (rand_r(seed) % 4 == 0);
        sliding.input[axis] = span_of(&sliding, axis) + rand_r(seed) % (18 / rank / rank + 1);
        if (sliding.auto_pad)
            continue;
        sliding.before[axis] = rand_r(seed) % sliding.kernel[axis];
        sliding.after[axis] = rand_r(seed) % sliding.kernel[axis];
        sliding.output_padding[axis] = transposed ? rand_r(seed) % sliding.strides[axis] : 0;
    }
    settle_window(&sliding);
    return sliding;
}

const char *list_text(int32_t count, const int64_t *numbers)
{
    const char *list = "";
    for (int32_t i = 0; i < count; i++)
        list = text("%s%s%" PRId64, list, i ? ", " : "", numbers[i]);
    return list;
}

const char *window_attributes(const plain_window *sliding)
{
    int32_t rank = sliding->rank;
    const char *all = text("kernel_shape=[%s], strides=[%s], dilations=[%s]", list_text(rank, sliding->kernel),
                           list_text(rank, sliding->strides), list_text(rank, sliding->dilations));
    if (sliding->ceil_mode)
        all = text("%s, ceil_mode=1", all);
    if (sliding->transposed)
        all = text("%s, output_padding=[%s]", all, list_text(rank, sliding->output_padding));
    if (sliding->auto_pad)
        return text("%s, auto_pad=\"%s\"", all, sliding->auto_pad);
    return text("%s, pads=[%s, %s]", all, list_text(rank, sliding->before), list_text(rank, sliding->after));
}

int64_t index_under(const plain_window *sliding, int64_t position, int64_t tap, const int64_t *shape)
{
    clika_coordinates at =
        coordinates_at(sliding->rank, sliding->transposed ? sliding->input : sliding->output, position);
    clika_coordinates within = coordinates_at(sliding->rank, sliding->kernel, tap);
    int64_t index = 0;
    for (int32_t axis = 0; axis < sliding->rank; axis++) {
        int64_t along =
            at.at[axis] * sliding->strides[axis] + within.at[axis] * sliding->dilations[axis] - sliding->before[axis];
        if (along < 0 || along >= shape[axis])
            return -1;
        index = index * shape[axis] + along;
    }
    return index;
}
