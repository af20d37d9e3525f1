/* Seeded random graphs with random reads, masks and limits, against the same graphs with nothing declared. */
#include <math.h>
#include <string.h>

#include "tests/support/allocations.h"
#include "tests/support/random_graph.h"
#include "tests/support/sessions.h"

enum { REQUESTS = 3, MAX_MASKED_ROWS = 1 << 14 };

typedef struct declarations {
    size_t output;
    bool selects;
    int32_t axis, mask_rank; /* 0: no mask */
    int64_t index;
    int64_t limit; /* on batch * height */
} declarations;

typedef struct trial {
    int seed;
    dice random;
    random_graph model;
    declarations declared;
    clika_session *plain, *reading;
    bool bounded;
    float mask[MAX_MASKED_ROWS];
} trial;

static void require_that(const trial *current, bool holds, const char *problem)
{
    const declarations *declared = &current->declared;
    if (!holds)
        fail_test("seed %d: %s\n  output %zu, position %d (axis %d, index %d), mask of rank %d; %s\n%s", current->seed,
                  problem, declared->output, declared->selects, declared->axis, (int)declared->index,
                  declared->mask_rank, current->model.bindings, current->model.source);
}

static declarations draw_declarations(trial *current, const clika_graph *plain)
{
    dice *random = &current->random;
    const clika_port *x = clika_graph_input(plain, 0);
    const clika_dim_domain *height = &x->dims[current->model.has_width ? 2 : 1];
    declarations drawn = {.output = one_in(random, 4), .index = roll(random, -2, 1)};
    const int32_t rank = clika_graph_output(plain, drawn.output)->rank;
    drawn.selects = rank > 0 && !one_in(random, 4);
    drawn.axis = drawn.selects ? roll(random, -rank, rank - 1) : 0;
    drawn.mask_rank = rank > 0 ? roll(random, 0, (int)min_i64(rank, 2)) : 0;
    drawn.limit = roll(random, (int)(x->dims[0].opt * height->opt), (int)(x->dims[0].max * height->max));
    return drawn;
}

/* False if the graph, or the position, cannot run at all. */
static bool open_trial(trial *current)
{
    const random_graph *model = &current->model;
    const clika_options *plainly = OPTIONS(.threads = 1, .flags = CLIKA_NO_OPTIMIZE);
    if (try_compile(model->source, new_specs(model->bindings), plainly) != CLIKA_OK)
        return false;
    const clika_graph *plain = compile_text(model->source, new_specs(model->bindings), plainly);
    const declarations declared = current->declared = draw_declarations(current, plain);
    const char *output = clika_graph_output(plain, declared.output)->name;
    const char *source = text("%s\ninput rows: f32[%s]", model->source, declared.mask_rank == 2 ? "r, c" : "r");
    clika_specs *specs =
        new_specs(text("%s, r=0:1:9999%s", model->bindings, declared.mask_rank == 2 ? ", c=0:1:9999" : ""));
    clika_specs_limit(clika_specs_read(specs, output), (const char *[]){"batch", "height"}, 2, declared.limit);
    if (declared.selects)
        clika_specs_read_at(specs, output, declared.axis, declared.index);
    if (declared.mask_rank)
        clika_specs_read_masked(specs, output, "rows");
    const clika_options *options = OPTIONS(.threads = 1 + current->seed % 2);
    if (try_compile(source, specs, options) != CLIKA_OK) {
        require_that(current, strstr(last_error.message, "is out of range"), last_error.message);
        return false;
    }
    const clika_graph *reading = compile_text(source, specs, options);
    current->bounded = clika_graph_memory(reading)->bounded;
    current->plain = open_session(plain);
    current->reading = open_session(reading);
    return true;
}

static void bind_mask(trial *current, const clika_tensor *whole)
{
    const int32_t rank = current->declared.mask_rank;
    clika_tensor mask = {
        CLIKA_F32, rank ? rank : 1, {rank ? whole->shape[0] : 1, whole->shape[1]}, current->mask, sizeof current->mask};
    for (int64_t i = 0; i < shape_product(mask.shape, 0, mask.rank) && i < MAX_MASKED_ROWS; i++)
        current->mask[i] = (float)roll(&current->random, -1, 1);
    assert_ok(clika_session_bind(current->reading, "rows", &mask, &last_error));
}

static void compare_read(const trial *current, const clika_tensor *whole, int64_t position)
{
    const declarations *declared = &current->declared;
    const clika_tensor *got = clika_session_output(current->reading, declared->output);
    const int32_t axis = wrap_axis(declared->axis, whole->rank);
    const int64_t count = shape_product(whole->shape, 0, whole->rank);
    const float *expected = whole->data;
    for (int32_t i = 0; i < whole->rank; i++)
        require_that(current, got->shape[i] == (declared->selects && i == axis ? 1 : whole->shape[i]), "the shape");
    float scale = 1;
    for (int64_t i = 0; i < count; i++)
        scale = isfinite(expected[i]) ? fmaxf(scale, fabsf(expected[i])) : scale;
    const float *next = got->data;
    for (int64_t i = 0; i < count; i++) {
        if (declared->selects &&
            i / shape_product(whole->shape, axis + 1, whole->rank) % whole->shape[axis] != position)
            continue;
        const int64_t row = i / shape_product(whole->shape, declared->mask_rank, whole->rank);
        const float wanted = declared->mask_rank && current->mask[row] == 0 ? 0 : expected[i];
        const float given = *next++;
        if (given != wanted && !(isnan(given) && isnan(wanted)) && !(fabsf(given - wanted) <= 2e-4F * scale))
            require_that(current, false, text("element %d is %g, expected %g", (int)i, given, wanted));
    }
}

/* Whether there was an answer to compare. */
static bool check_request(trial *current, const random_inputs *inputs)
{
    if (run_random_inputs(current->plain, inputs, &last_error) != CLIKA_OK)
        return false;
    const declarations *declared = &current->declared;
    const clika_tensor *whole = clika_session_output(current->plain, declared->output);
    const int64_t *shape = inputs->tensors[0].shape;
    const int64_t length = declared->selects ? whole->shape[wrap_axis(declared->axis, whole->rank)] : 0;
    const int64_t position = declared->index < 0 ? declared->index + length : declared->index;
    clika_status expected = declared->selects && (position < 0 || position >= length) ? CLIKA_INVALID_INPUT : CLIKA_OK;
    if (shape[0] * shape[current->model.has_width ? 2 : 1] > declared->limit)
        expected = CLIKA_OUT_OF_PROFILE;

    bind_mask(current, whole);
    watch_system_use(0);
    const clika_status status = run_random_inputs(current->reading, inputs, &last_error);
    require_that(current, !current->bounded || system_use_since().requests == 0, "a bounded session allocated");
    require_that(current, status == expected, status == CLIKA_OK ? "it ran" : last_error.message);
    if (status == CLIKA_OK)
        compare_read(current, whole, position);
    return status == CLIKA_OK;
}

static void declarations_change_no_answer(void **state)
{
    static trial current;
    const seed_range seeds = test_seeds(150);
    int answers = 0;
    for (int seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        current = (trial){seed, {(uint64_t)seed}, random_graph_of(seed)};
        for (int i = 0, opened = open_trial(&current); opened && i < REQUESTS; i++) {
            random_inputs inputs = random_inputs_for(&current.model, false, &current.random);
            answers += check_request(&current, &inputs);
            random_inputs_release(&inputs);
        }
        close_sessions(NULL);
    }
    assert_true(answers > seeds.count * REQUESTS / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(declarations_change_no_answer)};
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
