#include "graph/builder/trips.h"

#include <float.h>
#include <math.h>

#include "graph/ir/constants.h"

/* Numbers up to this compare alike as integers and as floats, in which exporters write some conditions. */
enum { LARGEST_COMPARED = 1 << (FLT_MANT_DIG - 1) };
/* A constant limit above this, on a loop that may stop earlier, is an exporter's way to say that there is none. */
enum { LARGEST_MEANT_LIMIT = 1 << 20 };
enum { MAX_VISITS = 128 };

typedef struct search {
    const block *body; /* NULL for a value from before the loop */
    value *const *inputs;
    int32_t visits;
} search;

/* A number: the offset, plus the trip's index if it counts. */
typedef struct counter {
    extent offset;
    bool counts;
} counter;

/* A condition that holds only if `always` does, and in the trips before `limit`. */
typedef struct continuation {
    extent always, limit;
    bool exact; /* it holds in all of those */
} continuation;

static bool is_single(const value *source)
{
    return type_is_fixed(&source->type) && extent_is(type_count(&source->type), 1);
}

/* One whole number that a plan knows. */
static bool planned_number(const value *source, extent *number)
{
    const tensor_type *type = &source->type;
    if (!is_single(source))
        return false;
    if (type->elements && !type->data) {
        *number = type->elements[0];
        return !extent_depends_on_data(*number);
    }
    if (!type->data || !dtype_in(type->dtype, TYPES_SIGNED | TYPE(BOOL) | TYPE(F32) | TYPE(F64)))
        return false;
    double real = element_as_number(type->dtype, type->data, 0);
    bool is_float = dtype_in(type->dtype, TYPES_FLOAT);
    if (is_float && (real != floor(real) || fabs(real) > LARGEST_COMPARED))
        return false;
    *number = extent_of(is_float ? (int64_t)real : element_as_integer(type->dtype, type->data, 0));
    return true;
}

/* ---- Counters ---- */

static bool adds_one(const value *next, const value *current)
{
    const node *sum = produced_by(behind_views(next), "Add");
    for (int32_t i = 0; sum && i < 2; i++) {
        extent step;
        if (behind_views(sum->inputs[i]) == current && planned_number(sum->inputs[!i], &step) && extent_is(step, 1))
            return true;
    }
    return false;
}

static bool find_counting_input(const search *state, const value *source, counter *found)
{
    *found = (counter){.counts = true};
    for (int32_t i = 0; state->body && i < state->body->input_count; i++) {
        if (state->body->inputs[i] == source && i != 1)
            return i == 0 ||
                   (adds_one(state->body->outputs[i - 1], source) && planned_number(state->inputs[i], &found->offset));
    }
    return false;
}

static bool find_counter(search *state, const value *source, counter *found);

static bool find_computed(search *state, const node *op, counter *found)
{
    if (op->schema->flags & OP_VIEW || node_is(op, "Cast"))
        return find_counter(state, op->inputs[0], found);
    bool adds = node_is(op, "Add");
    counter other;
    if (!(adds || node_is(op, "Sub")) || !find_counter(state, op->inputs[0], found) ||
        !find_counter(state, op->inputs[1], &other) || (other.counts && (found->counts || !adds)))
        return false;
    found->offset = (adds ? extent_add : extent_sub)(found->offset, other.offset);
    found->counts |= other.counts;
    return true;
}

static bool find_counter(search *state, const value *source, counter *found)
{
    *found = (counter){0};
    if (++state->visits > MAX_VISITS || !is_single(source) ||
        !dtype_in(source->type.dtype, TYPES_INDEX | TYPE(F32) | TYPE(F64)))
        return false;
    if (!planned_number(source, &found->offset) &&
        !(source->producer ? find_computed(state, source->producer, found) : find_counting_input(state, source, found)))
        return false;
    /* Half leaves room for the index, which runs up to the difference of two offsets. */
    interval range = extent_range(found->offset);
    return range.min >= -LARGEST_COMPARED / 2 && range.max <= LARGEST_COMPARED / 2;
}

/* ---- Conditions ---- */

static const continuation unknown = {.always = {1}, .limit = {INT64_MAX}};

static continuation while_true(extent condition)
{
    return (continuation){condition, extent_of(INT64_MAX), true};
}

static continuation while_less(search *state, const value *low, const value *high, bool or_equal)
{
    counter left;
    counter right;
    if (!find_counter(state, low, &left) || !find_counter(state, high, &right) || right.counts)
        return unknown;
    extent end = extent_plus(right.offset, or_equal);
    if (!left.counts)
        return while_true(extent_less(left.offset, end));
    return (continuation){extent_of(1), extent_sub(end, left.offset), true};
}

static continuation find_continuation(search *state, const value *condition)
{
    extent known;
    if (++state->visits > MAX_VISITS || !is_single(condition) || condition->type.dtype != CLIKA_BOOL)
        return unknown;
    if (planned_number(condition, &known))
        return while_true(extent_not(extent_equal(known, extent_of(0))));
    if (state->body && condition == state->body->inputs[1])
        return while_true(extent_of(1));

    const node *op = condition->producer;
    if (op && (op->schema->flags & OP_VIEW || node_is(op, "Cast")))
        return find_continuation(state, op->inputs[0]);
    if (node_is(op, "Less") || node_is(op, "LessOrEqual"))
        return while_less(state, op->inputs[0], op->inputs[1], !node_is(op, "Less"));
    if (node_is(op, "Greater") || node_is(op, "GreaterOrEqual"))
        return while_less(state, op->inputs[1], op->inputs[0], !node_is(op, "Greater"));
    if (!node_is(op, "And"))
        return unknown;
    continuation a = find_continuation(state, op->inputs[0]);
    continuation b = find_continuation(state, op->inputs[1]);
    return (continuation){extent_and(a.always, b.always), extent_min(a.limit, b.limit), a.exact && b.exact};
}

/* ---- Trips ---- */

int64_t most_stated_trips(const value *count)
{
    extent stated;
    if (count && planned_number(count, &stated))
        return extent_range(stated).max;
    return count && is_single(count) && count->type.elements ? extent_range(count->type.elements[0]).max : INT64_MAX;
}

static trip_count stated_trips(const value *count)
{
    extent stated;
    bool planned = count && planned_number(count, &stated);
    if (!planned)
        stated = extent_of(most_stated_trips(count));
    return (trip_count){extent_max(stated, extent_of(0)), planned || !count};
}

trip_count count_trips(const block *body, value *const *inputs)
{
    trip_count trips = stated_trips(inputs[0]);
    continuation first = inputs[1] ? find_continuation(&(search){0}, inputs[1]) : while_true(extent_of(1));
    continuation later = find_continuation(&(search){body, inputs}, body->outputs[0]);
    bool large = extent_is_constant(trips.most) && trips.most.constant > LARGEST_MEANT_LIMIT;
    trips.exact &= first.exact && later.exact;
    if (large && !trips.exact && (!inputs[0] || inputs[0]->type.data))
        trips.most = extent_of(INT64_MAX);

    extent one = extent_of(1);
    extent until_false = extent_select(later.always, extent_max(extent_plus(later.limit, 1), one), one);
    trips.most = extent_min(trips.most, until_false);
    if (!extent_same(first.always, extent_less(extent_of(0), trips.most)))
        trips.most = extent_select(first.always, trips.most, extent_of(0));
    trips.exact &= extent_range(trips.most).max <= MAX_TENSOR_BYTES;
    return trips;
}
