/* Symbolic extents against plain integers. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "spec/base/integers.h"
#include "spec/extents/table.h"
#include "tests/support/scanner.h"

enum { DIMENSIONS = 3, POINTS = 24, FORMULAS = 24, ROUNDS = 3000, LARGEST = 1 << 20 };

/* One computation done twice: once as an extent, and on plain integers for each of several input shapes. */
typedef struct formula {
    extent symbolic;
    int64_t plain[POINTS];
    const char *spelling;
} formula;

static int64_t plain_floor(int64_t a, int64_t b)
{
    return b ? (int64_t)floor((double)a / (double)b) : 0;
}

static int64_t plain_result(char operation, int64_t a, int64_t b, int64_t c)
{
    switch (operation) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return plain_floor(a, b);
    case '^':
        return -plain_floor(-a, b);
    case 't':
        return b ? a / b : 0;
    case '%':
        return b ? a - b * plain_floor(a, b) : 0;
    case 'n':
        return a < b ? a : b;
    case 'x':
        return a > b ? a : b;
    case '=':
        return a == b;
    case '<':
        return a < b;
    case 'l':
        return a <= b ? c : a;
    default:
        return a == b ? c : b;
    }
}

static const struct {
    char name;
    extent (*apply)(extent a, extent b); /* for the last two, the condition of a select */
} operations[] = {
    {'+', extent_add},       {'-', extent_sub},      {'*', extent_mul},
    {'/', extent_floor_div}, {'^', extent_ceil_div}, {'t', extent_truncating_div},
    {'%', extent_mod},       {'n', extent_min},      {'x', extent_max},
    {'=', extent_equal},     {'<', extent_less},     {'l', extent_less_equal},
    {'e', extent_equal},
};

static formula random_operand(const formula *earlier, int count, unsigned *seed)
{
    if (rand_r(seed) % 3)
        return earlier[rand_r(seed) % count];
    int number = rand_r(seed) % 12 - 3;
    formula constant = {extent_of(number), .spelling = text("%d", number)};
    for (int point = 0; point < POINTS; point++)
        constant.plain[point] = number;
    return constant;
}

/* False when a value grows too large to be used further. */
static bool add_formula(formula *all, int count, unsigned *seed)
{
    size_t chosen = (size_t)rand_r(seed) % COUNT_OF(operations);
    char name = operations[chosen].name;
    formula a = random_operand(all, count, seed);
    formula b = random_operand(all, count, seed);
    formula c = random_operand(all, count, seed);
    formula *result = &all[count];
    result->symbolic = operations[chosen].apply(a.symbolic, b.symbolic);
    if (name == 'l' || name == 'e')
        result->symbolic = extent_select(result->symbolic, c.symbolic, name == 'l' ? a.symbolic : b.symbolic);
    result->spelling = text("(%.200s %c %.200s)", a.spelling, name, b.spelling);
    for (int point = 0; point < POINTS; point++) {
        result->plain[point] = plain_result(name, a.plain[point], b.plain[point], c.plain[point]);
        if (llabs(result->plain[point]) > LARGEST)
            return false;
    }
    return true;
}

/* Point 0 is the opt shape, and the next eight are the corners. */
static formula random_dimension(expression_pool *pool, int axis, unsigned *seed)
{
    int64_t min = rand_r(seed) % 4;
    int64_t count = 1 + rand_r(seed) % 20;
    clika_dim_domain domain = {CLIKA_DIM_RANGE, min, min + count / 2, min + count - 1, ""};
    formula dimension = {.plain = {domain.opt}, .spelling = text("d%d", axis)};
    for (int point = 1; point < POINTS; point++)
        dimension.plain[point] = min + (point <= 8 ? (point >> axis & 1) * (count - 1) : rand_r(seed) % count);
    if (rand_r(seed) % 5 == 0)
        domain.kind = CLIKA_DIM_FREE;
    dimension.symbolic = expression_dimension(pool, 0, axis, &domain);
    return dimension;
}

static void check_formulas(expression_pool *pool, const formula *all)
{
    extent_table_builder builder = extent_table_begin(pool);
    extent_index places[FORMULAS];
    for (int i = 0; i < FORMULAS; i++)
        places[i] = extent_table_add(&builder, all[i].symbolic);
    extent_table table = extent_table_finish(&builder, pool->memory);
    int64_t *values = arena_copy(pool->memory, table.start, table.count, sizeof *values);
    for (int point = 0; point < POINTS; point++) {
        tensor input = {.shape = {all[0].plain[point], all[1].plain[point], all[2].plain[point]}};
        extent_table_evaluate(&table, &input, values);
        for (const formula *each = all; each < all + FORMULAS; each++) {
            int64_t got = values[places[each - all]];
            interval range = extent_range(each->symbolic);
            if (got != each->plain[point] || got < range.min || got > range.max)
                fail_test("%s at %s is %" PRId64 " in %" PRId64 "..%" PRId64 ", and should be %" PRId64, each->spelling,
                          shape_to_text(DIMENSIONS, input.shape).text, got, range.min, range.max, each->plain[point]);
        }
    }
}

static void random_formulas_evaluate_like_integers_and_stay_in_range(void **state)
{
    unsigned seed = 1;
    arena memory = {.parent = test_memory()};
    for (int round = 0; round < ROUNDS; round++) {
        expression_pool *pool = expression_pool_create(&memory);
        formula all[FORMULAS];
        int count = 0;
        for (; count < DIMENSIONS; count++)
            all[count] = random_dimension(pool, count, &seed);
        while (count < FORMULAS)
            count += add_formula(all, count, &seed);
        check_formulas(pool, all);
        arena_clear(&memory);
    }
}

static extent dimension_in(expression_pool *pool, int64_t min, int64_t opt, int64_t max)
{
    return expression_dimension(pool, 0, 0, &(clika_dim_domain){CLIKA_DIM_RANGE, min, opt, max, ""});
}

static void what_exporters_spell_differently_is_the_same(void **state)
{
    expression_pool *pool = expression_pool_create(test_memory());
    extent batch = dimension_in(pool, 1, 2, 8);
    extent length = dimension_in(pool, 1, 128, 512);
    extent two = extent_of(2);
    assert_true(extent_same(extent_floor_div(extent_times(extent_mul(length, batch), 64), extent_times(batch, 16)),
                            extent_times(length, 4)));
    assert_true(extent_same(extent_sub(extent_add(batch, length), batch), length));
    assert_true(extent_same(extent_ceil_div(extent_ceil_div(length, two), two), extent_ceil_div(length, extent_of(4))));
    assert_true(extent_same(extent_min(length, extent_of(512)), length));
    assert_false(extent_same(extent_min(length, extent_of(511)), length));
    assert_true(extent_same(extent_broadcast(extent_broadcast(batch, length), batch), extent_broadcast(length, batch)));
}

static void the_peak_need_not_be_at_the_max(void **state)
{
    extent rest = extent_sub(extent_of(8), dimension_in(expression_pool_create(test_memory()), 2, 3, 6));
    assert_int_equal(extent_range(rest).min, 2);
    assert_int_equal(extent_range(rest).max, 6);
    assert_int_equal(extent_typical(rest), 5);
}

static void arithmetic_saturates(void **state)
{
    assert_true(extent_is(extent_plus(extent_of(INT64_MAX), 1), INT64_MAX));
    assert_true(extent_is(extent_sub(extent_of(INT64_MIN), extent_of(1)), INT64_MIN));
    assert_true(extent_is(extent_floor_div(extent_of(INT64_MIN), extent_of(-1)), INT64_MAX));
    extent huge = dimension_in(expression_pool_create(test_memory()), 1, 1, MAX_TENSOR_BYTES);
    assert_int_equal(extent_range(extent_mul(huge, huge)).max, INT64_MAX);
}

static void a_likely_condition_becomes_a_guard_only_while_assuming(void **state)
{
    expression_pool *pool = expression_pool_create(test_memory());
    extent a = dimension_in(pool, 1, 4, 8);
    extent b = dimension_in(pool, 1, 4, 8);
    assert_false(extent_is_constant(extent_likely(extent_equal(a, b))));
    pool->assuming = true;
    assert_false(extent_is_constant(extent_likely(extent_less(a, b))));
    assert_true(extent_is(extent_likely(extent_equal(a, b)), 1));
    assert_int_equal(pool->guard_count, 1);
    assert_true(extent_same(extent_simplify(a), extent_simplify(b)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_formulas_evaluate_like_integers_and_stay_in_range),
        cmocka_unit_test(what_exporters_spell_differently_is_the_same),
        cmocka_unit_test(the_peak_need_not_be_at_the_max),
        cmocka_unit_test(arithmetic_saturates),
        cmocka_unit_test(a_likely_condition_becomes_a_guard_only_while_assuming),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
