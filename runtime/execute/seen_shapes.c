#include "runtime/execute/seen_shapes.h"

#include <sched.h>

/* The cells are the number of runs, the candidates' counts, and then rows. */
enum { RUNS, COUNTS, ROWS = COUNTS + SEEN_CANDIDATES };
enum { MIN_ROW, MAX_ROW, CANDIDATE_ROWS, ROW_COUNT = CANDIDATE_ROWS + SEEN_CANDIDATES };

static size_t row_start(size_t length, size_t row)
{
    return ROWS + row * length;
}

size_t seen_width(const clika_port *input)
{
    if (input->kind != CLIKA_PORT_TENSOR)
        return 0;
    return input->rank < 0 ? CLIKA_MAX_RANK : (size_t)input->rank;
}

size_t seen_row_length(const admission *rules)
{
    size_t length = 0;
    for (size_t i = 0; i < rules->input_count; i++)
        length += 1 + seen_width(&rules->inputs[i].port);
    return length;
}

size_t seen_shapes_bytes(const admission *rules)
{
    size_t length = seen_row_length(rules);
    return (length + row_start(length, ROW_COUNT)) * sizeof(int64_t);
}

void seen_shapes_create(seen_shapes *seen, arena *memory, const admission *rules)
{
    seen->length = seen_row_length(rules);
    seen->current = ARENA_ARRAY(memory, int64_t, seen->length);
    seen->cells = ARENA_ARRAY(memory, _Atomic int64_t, row_start(seen->length, ROW_COUNT));
}

/* With these orders, a reader that gets a changed cell also gets the version that announced the change. */
static int64_t get(const seen_shapes *seen, size_t cell)
{
    return atomic_load_explicit(&seen->cells[cell], memory_order_acquire);
}

static void put(seen_shapes *seen, size_t cell, int64_t number)
{
    atomic_store_explicit(&seen->cells[cell], number, memory_order_release);
}

static void describe_request(int64_t *row, const admission *rules, const tensor *inputs)
{
    for (size_t i = 0; i < rules->input_count; i++) {
        *row++ = inputs[i].rank;
        size_t width = seen_width(&rules->inputs[i].port);
        for (size_t axis = 0; axis < width; axis++)
            *row++ = axis < (size_t)inputs[i].rank ? inputs[i].shape[axis] : 0;
    }
}

static bool is_current(const seen_shapes *seen, size_t candidate)
{
    size_t start = row_start(seen->length, CANDIDATE_ROWS + candidate);
    for (size_t i = 0; i < seen->length; i++) {
        if (get(seen, start + i) != seen->current[i])
            return false;
    }
    return get(seen, COUNTS + candidate) > 0;
}

static void widen(seen_shapes *seen)
{
    bool first = get(seen, RUNS) == 0;
    size_t min = row_start(seen->length, MIN_ROW);
    size_t max = row_start(seen->length, MAX_ROW);
    for (size_t i = 0; i < seen->length; i++) {
        if (first || seen->current[i] < get(seen, min + i))
            put(seen, min + i, seen->current[i]);
        if (first || seen->current[i] > get(seen, max + i))
            put(seen, max + i, seen->current[i]);
    }
}

/* A new request takes the place of the rarest, and its count too: that is what keeps the frequent ones in. */
static size_t place_of_current(seen_shapes *seen)
{
    size_t rarest = 0;
    for (size_t candidate = 0; candidate < SEEN_CANDIDATES; candidate++) {
        if (is_current(seen, candidate))
            return candidate;
        if (get(seen, COUNTS + candidate) < get(seen, COUNTS + rarest))
            rarest = candidate;
    }
    widen(seen);
    for (size_t i = 0; i < seen->length; i++)
        put(seen, row_start(seen->length, CANDIDATE_ROWS + rarest) + i, seen->current[i]);
    return rarest;
}

void seen_shapes_add(seen_shapes *seen, const admission *rules, const tensor *inputs)
{
    describe_request(seen->current, rules, inputs);
    seen->version++;
    size_t count = COUNTS + place_of_current(seen);
    put(seen, count, get(seen, count) + 1);
    put(seen, RUNS, get(seen, RUNS) + 1);
    seen->version++;
}

static bool try_copy(const seen_shapes *seen, int64_t *copy, size_t count)
{
    uint64_t version = seen->version;
    for (size_t cell = 0; cell < count; cell++)
        copy[cell] = get(seen, cell);
    return version % 2 == 0 && version == seen->version;
}

seen_snapshot seen_shapes_read(const seen_shapes *seen, arena *memory)
{
    size_t count = row_start(seen->length, ROW_COUNT);
    int64_t *copy = ARENA_ARRAY(memory, int64_t, count);
    while (!try_copy(seen, copy, count))
        sched_yield();
    seen_snapshot result = {
        .runs = copy[RUNS],
        .min = copy + row_start(seen->length, MIN_ROW),
        .max = copy + row_start(seen->length, MAX_ROW),
        .counts = copy + COUNTS,
    };
    for (size_t i = 0; i < SEEN_CANDIDATES; i++)
        result.candidates[i] = copy + row_start(seen->length, CANDIDATE_ROWS + i);
    return result;
}
