/* Sessions that run together end as twins that run alone do. */
#include <pthread.h>
#include <string.h>

#include "runtime/execute/session.h"
#include "tests/support/decoding.h"
#include "tests/support/networks.h"
#include "tests/support/random_graph.h"
#include "tests/support/scanner.h"

enum { MAX_MEMBERS = MAX_CALLS_TOGETHER + 4 };

/* Each member has a twin, which gets the same inputs and runs alone. */
typedef struct group {
    const clika_graph *compiled;
    size_t count;
    clika_session *members[MAX_MEMBERS], *twins[MAX_MEMBERS];
    clika_status statuses[MAX_MEMBERS];
} group;

static clika_session **lone_sessions;
static size_t lone_count;

/* Only the first of a group needs threads. */
static clika_session *open_lone_session(const clika_graph *compiled)
{
    const clika_session_options options = {sizeof options, .threads = 1};
    clika_session *session;
    assert_ok(clika_session_create(compiled, &options, &session, &last_error));
    ARENA_APPEND(test_memory(), lone_sessions, lone_count, session);
    return session;
}

static int close_groups(void **state)
{
    while (lone_count > 0)
        clika_session_destroy(lone_sessions[--lone_count]);
    return close_sessions(state);
}

static group open_group(const clika_graph *compiled, size_t count)
{
    group all = {compiled, count};
    for (size_t i = 0; i < count; i++) {
        all.members[i] = i ? open_lone_session(compiled) : open_session(compiled);
        all.twins[i] = open_lone_session(compiled);
    }
    return all;
}

static void bind_both(const group *all, size_t index, const char *input, const char *literal)
{
    assert_ok(bind_text(all->members[index], input, literal));
    assert_ok(bind_text(all->twins[index], input, literal));
}

static void assert_same_outputs(const group *all, size_t index)
{
    for (size_t i = 0; i < clika_graph_output_count(all->compiled); i++) {
        const clika_tensor *got = clika_session_output(all->members[index], i);
        const clika_tensor *expected = clika_session_output(all->twins[index], i);
        assert_int_equal(got == NULL, expected == NULL);
        /* OpenBLAS's bits follow the number of threads. */
        if (expected && expected->data && strcmp(clika_graph_kernels(all->compiled), "openblas") == 0)
            assert_tensors_close(got, expected, 1e-4);
        else if (expected && expected->data)
            assert_same_bits(got, expected);
    }
}

static void assert_run_like_twins(group *all)
{
    clika_error error;
    clika_status result = clika_session_run_together(all->members, all->count, all->statuses, &error);
    clika_status first_failure = CLIKA_OK;
    for (size_t i = 0; i < all->count; i++) {
        clika_status expected = clika_session_run(all->twins[i], &last_error);
        assert_int_equal(all->statuses[i], expected);
        assert_same_outputs(all, i);
        if (first_failure != CLIKA_OK || expected == CLIKA_OK)
            continue;
        first_failure = expected;
        assert_string_equal(error.message, text("session %zu: %s", i, last_error.message));
        assert_int_equal(error.input, last_error.input);
    }
    assert_int_equal(result, first_failure);
}

static const clika_options *variant(size_t index)
{
    clika_options options = {sizeof options, .threads = index % 2 ? 3 : 1, .kernels = kernel_set_name(index / 2)};
    return options.kernels ? arena_copy(test_memory(), &options, 1, sizeof options) : NULL;
}

/* ---- Results ---- */

static void conversations_keep_their_own_lengths_and_failures(void **state)
{
    enum { MEMBERS = 6 };
    dice random = {1};
    for (size_t set = 0; variant(set); set++) {
        const clika_specs *specs = linked_decoder_specs(small_decoder, set % 3 ? "batch=1:1:2" : NULL);
        group all = open_group(compile_text(small_decoder, specs, variant(set)), MEMBERS);
        int past[MEMBERS] = {0};
        for (int round = 0; round < 8; round++) {
            int counts[MEMBERS];
            for (size_t i = 0; i < MEMBERS; i++) {
                int batch = 1 + (int)i % 2;
                counts[i] = one_in(&random, 3) ? roll(&random, 2, 8) : 1;
                const char *tokens = one_in(&random, 9) ? "50" : text("random seed %d", roll(&random, 1, 999));
                bind_both(&all, i, "input_ids", text("i64[%d,%d]{%s}", batch, counts[i], tokens));
                bind_both(&all, i, "attention_mask",
                          text("i64[%d,%d]{1}", batch, past[i] + counts[i] > 24 ? 1 : past[i] + counts[i]));
                bool cancelled = one_in(&random, 9);
                clika_session_set_cancelled(all.members[i], cancelled);
                clika_session_set_cancelled(all.twins[i], cancelled);
            }
            assert_run_like_twins(&all);
            for (size_t i = 0; i < MEMBERS; i++)
                past[i] += all.statuses[i] == CLIKA_OK ? counts[i] : 0;
        }
    }
}

static void assert_rows_run_like_twins(const char *body, const char *dtype, int depth)
{
    static const int rows[] = {1, 3, 0, 1, 24, 25, 1, 7, 13, 2};
    const char *source = text("input x: %s[n, %d]; %s; output y", dtype, depth, body);
    for (size_t set = 0; variant(set); set++) {
        group all = open_group(compile_text(source, new_specs("n=0:1:25"), variant(set)), COUNT_OF(rows));
        for (size_t i = 0; i < all.count; i++)
            bind_both(&all, i, "x", text("%s[%d,%d]{random seed %zu}", dtype, rows[i], depth, i + 1));
        assert_run_like_twins(&all);
        assert_int_equal(all.statuses[0], CLIKA_OK);
    }
    close_groups(NULL);
}

static void products_of_each_format_and_epilogue_keep_their_bits(void **state)
{
    assert_rows_run_like_twins("y = Gelu(Add(MatMul(x, f32[7,333]{random}), f32[333]{random}))", "f32", 7);
    assert_rows_run_like_twins("y = Relu(Gemm(x, f32[800,17]{random}, f32[17]{random}))", "f32", 800);
    assert_rows_run_like_twins("y = MatMul(Tile(x, [1, 2000]), Tile(f32[7,2]{random}, [2000, 1]))", "f32", 7);
    assert_rows_run_like_twins("y = Add(x, MatMul(x, f32[70,70]{random}))", "f32", 70);
    assert_rows_run_like_twins("y = Mul(Sigmoid(MatMul(x, f32[70,70]{random})), x)", "f32", 70);
    assert_rows_run_like_twins("y = MatMul(x, Cast<to=f32>(f16[60,290]{random}))", "f32", 60);
    assert_rows_run_like_twins("y = com.microsoft.MatMulNBits<K=64, N=150, bits=4, block_size=32>(x, "
                               "u8[150,2,16]{random}, f32[300]{random})",
                               "f32", 64);
    assert_rows_run_like_twins("q, scale, zero = DynamicQuantizeLinear(x)\n"
                               "y = Mul(Cast<to=f32>(MatMulInteger(q, i8[32,150]{random}, zero)), scale)",
                               "f32", 32);
}

static void quantized_products_keep_their_bits(void **state)
{
    const char *source = "input x: f32[n, 128]; y = Add(x, MatMul(x, f32[128,128]{random})); output y";
    for (size_t set = 0; variant(set / 2); set++) {
        clika_options options = *variant(set / 2);
        options.precision = set % 2 ? CLIKA_PRECISION_INT4 : CLIKA_PRECISION_INT8;
        group all = open_group(compile_text(source, new_specs("n=1:1:9"), &options), 7);
        for (size_t i = 0; i < all.count; i++)
            bind_both(&all, i, "x", text("f32[%zu,128]{random}", 1 + i));
        assert_run_like_twins(&all);
    }
}

static void any_graph_runs_together(void **state)
{
    enum { MEMBERS = 3 };
    seed_range seeds = test_seeds(24);
    for (int seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        random_graph model = random_graph_of(seed);
        const clika_specs *specs = new_specs(seed % 3 ? model.bindings : NULL);
        clika_graph *compiled;
        if (clika_compile(model_from_text(model.source), specs, variant((size_t)seed % 2), &compiled, NULL) != CLIKA_OK)
            continue;
        group all = open_group(compiled, MEMBERS);
        dice random = {(uint64_t)seed};
        random_inputs inputs[MEMBERS];
        for (size_t i = 0; i < MEMBERS; i++) {
            inputs[i] = random_inputs_for(&model, false, &random);
            for (size_t j = 0; j < clika_graph_input_count(compiled); j++) {
                const char *name = clika_graph_input(compiled, j)->name;
                assert_ok(clika_session_bind(all.members[i], name, &inputs[i].tensors[j], &last_error));
                assert_ok(clika_session_bind(all.twins[i], name, &inputs[i].tensors[j], &last_error));
            }
        }
        assert_run_like_twins(&all);
        for (size_t i = 0; i < MEMBERS; i++)
            random_inputs_release(&inputs[i]);
        clika_graph_destroy(compiled);
        close_groups(NULL);
    }
}

static void nested_branches_loops_and_their_failures_stay_apart(void **state)
{
    const char *source =
        "input x: f32[n, 16], outer: bool[], inner: bool[], at: i64[]; const w = f32[16,16]{random}\n"
        "a = If<then_branch={b = If<then_branch={t = Gather(MatMul(x, w), at); output t},\n"
        "    else_branch={e = ReduceSum<keepdims=0>(x, [0]); output e}>(inner); c = MatMul(b, w); output c},\n"
        "  else_branch={v = ReduceMax<keepdims=0>(x, [0])\n"
        "    l = Loop<body={input i: i64[], go: bool[], h: f32[16]; m = MatMul(h, w); output go, m}>(at, _, v)\n"
        "    output l}>(outer)\n"
        "y = MatMul(a, f32[16,40]{random}); output y";
    for (size_t set = 0; variant(set); set++) {
        group all = open_group(compile_text(source, NULL, variant(set)), 8);
        for (size_t i = 0; i < all.count; i++) {
            bind_both(&all, i, "x", text("f32[2,16]{random seed %zu}", i + 1));
            bind_both(&all, i, "outer", i & 1 ? "bool[]{1}" : "bool[]{0}");
            bind_both(&all, i, "inner", i & 2 ? "bool[]{1}" : "bool[]{0}");
            bind_both(&all, i, "at", i & 4 ? "i64[]{2}" : "i64[]{1}");
        }
        assert_run_like_twins(&all);
        assert_int_equal(all.statuses[7], CLIKA_INVALID_INPUT);
    }
}

static void a_large_request_runs_beside_small_ones(void **state)
{
    const char *source = "input x: f32[n, 8]; y = MatMul(Softmax(MatMul(x, f32[8,300]{random})), f32[300,8]{random})\n"
                         "output y";
    group all = open_group(compile_text(source, new_specs("n=1:1:300"), OPTIONS(.threads = 3)), 3);
    for (size_t i = 0; i < all.count; i++)
        bind_both(&all, i, "x", i == 1 ? "f32[300,8]{random}" : "f32[1,8]{random}");
    assert_run_like_twins(&all);
}

static void any_number_of_sessions_can_take_part(void **state)
{
    const char *source = "input x: f32[1, 4]; y = MatMul(x, f32[4,4]{random}); output y";
    group all = open_group(compile_text(source, NULL, OPTIONS(.threads = 1)), MAX_MEMBERS);
    for (size_t i = 0; i + 1 < all.count; i++)
        bind_both(&all, i, "x", text("f32[1,4]{%zu}", i));
    assert_run_like_twins(&all);
    assert_int_equal(all.statuses[MAX_MEMBERS - 1], CLIKA_INVALID_ARGUMENT);
    assert_ok(clika_session_run_together(all.members, 1, NULL, NULL));
    assert_ok(clika_session_run_together(NULL, 0, NULL, NULL));
}

/* ---- Sharing ---- */

typedef struct product_log {
    pthread_t caller;
    const group *all;
    int products, shared;
} product_log;

/* The first member is told of a product while the others that shared it still stand there. */
static void log_product(void *context, const clika_node_timing *timing)
{
    product_log *log = context;
    assert_true(pthread_equal(pthread_self(), log->caller));
    if (strcmp(timing->op, "clika.Dense") != 0)
        return;
    const clika_session *other = log->all->members[1];
    log->products++;
    log->shared += other->walk.phase == WALK_AT_PRODUCT && walk_weights(other) == walk_weights(log->all->members[0]);
    assert_true(timing->flops > 0);
}

static void assert_shares_every_product(group *all)
{
    product_log log = {pthread_self(), all};
    clika_session_set_node_hook(all->members[0], log_product, &log);
    assert_run_like_twins(all);
    assert_true(log.products >= 2 || !has_tuned_kernels());
    assert_int_equal(log.shared, log.products);
}

static void a_first_step_shares_products_with_a_later_one(void **state)
{
    const clika_specs *specs = linked_decoder_specs(merged_decoder(), "batch=1, frames=5, kept=0:5:5");
    group all = open_group(compile_text(merged_decoder(), specs, OPTIONS(.threads = 2)), 2);
    for (size_t i = 0; i < 2; i++) {
        bind_both(&all, i, "input_ids", "i64[1,1]{7}");
        bind_both(&all, i, "encoded", text("f32[1,5,16]{random seed %zu}", i + 1));
        bind_both(&all, i, "use_cache_branch", "bool[1]{0}");
    }
    assert_run_like_twins(&all);
    clika_session_reset(all.members[1]);
    clika_session_reset(all.twins[1]);
    bind_both(&all, 0, "use_cache_branch", "bool[1]{1}");
    assert_shares_every_product(&all);
}

static void both_programs_share_products(void **state)
{
    const char *source = "input x: f32[n, 16], z: f32[m, 16]; h = Add(MatMul(x, f32[16,16]{random}), z)\n"
                         "y = MatMul(Relu(h), f32[16,20]{random}); output y";
    group all = open_group(compile_text(source, new_specs("n=1:3:4, m=1:3:4"), NULL), 2);
    for (size_t i = 0; i < 2; i++) {
        bind_both(&all, i, "x", "f32[3,16]{random}");
        bind_both(&all, i, "z", i ? "f32[1,16]{random}" : "f32[3,16]{random seed 2}");
    }
    assert_shares_every_product(&all);
    if (has_tuned_kernels())
        assert_ptr_not_equal(all.members[0]->planned->code, all.members[1]->planned->code);
}

/* ---- Refusals ---- */

static const char doubling[] = "input x: f32[2]; y = Add(x, x); output y";

static void a_wrong_list_runs_nothing(void **state)
{
    clika_session *session = open_session(compile_text(doubling, NULL, NULL));
    clika_session *stranger = open_session(compile_text(doubling, NULL, NULL));
    assert_ok(run_with(session, "x=f32[2]{1, 2}"));
    assert_ok(bind_text(session, "x", "f32[2]{5, 6}"));
    clika_session *others[] = {session, stranger, NULL};
    const char *reasons[] = {"session 1 is listed twice", "of another graph", "session 1 is NULL"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        clika_status statuses[2] = {0};
        assert_fails(clika_session_run_together((clika_session *[]){session, others[i]}, 2, statuses, &last_error),
                     CLIKA_INVALID_ARGUMENT, reasons[i]);
        assert_true(statuses[0] == CLIKA_INVALID_ARGUMENT && statuses[1] == CLIKA_INVALID_ARGUMENT);
        assert_output(session, 0, "f32[2]{2, 4}");
    }
    assert_fails(clika_session_run_together(NULL, 1, NULL, &last_error), CLIKA_INVALID_ARGUMENT, "NULL");
    assert_ok(clika_session_run_together(&session, 1, NULL, &last_error));
    assert_output(session, 0, "f32[2]{10, 12}");
}

static void none_may_be_bound_to_the_output_of_another(void **state)
{
    const clika_graph *compiled = compile_text(doubling, NULL, NULL);
    clika_session *pair[] = {open_session(compiled), open_session(compiled)};
    clika_status statuses[2];
    assert_ok(run_with(pair[0], "x=f32[2]{1, 2}"));
    assert_ok(clika_session_bind(pair[1], "x", clika_session_output(pair[0], 0), &last_error));
    assert_fails(clika_session_run_together(pair, 2, statuses, &last_error), CLIKA_INVALID_ARGUMENT,
                 "session 1: input \"x\": the data is an output of a session that runs together");
    assert_int_equal(statuses[0], CLIKA_OK);

    float room[4];
    assert_ok(bind_text(pair[1], "x", "f32[2]{3, 4}"));
    assert_ok(clika_session_bind_output(pair[0], "y", room, 2 * sizeof(float), &last_error));
    assert_ok(clika_session_bind_output(pair[1], "y", room + 1, 2 * sizeof(float), &last_error));
    assert_fails(clika_session_run_together(pair, 2, statuses, &last_error), CLIKA_INVALID_ARGUMENT, "overlaps");
    assert_ok(clika_session_bind_output(pair[1], "y", room + 2, 2 * sizeof(float), &last_error));
    assert_ok(clika_session_run_together(pair, 2, statuses, &last_error));
    assert_memory_equal(room, ((float[]){2, 4, 6, 8}), sizeof room);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(conversations_keep_their_own_lengths_and_failures, close_groups),
        cmocka_unit_test(products_of_each_format_and_epilogue_keep_their_bits),
        cmocka_unit_test_teardown(quantized_products_keep_their_bits, close_groups),
        cmocka_unit_test(any_graph_runs_together),
        cmocka_unit_test_teardown(nested_branches_loops_and_their_failures_stay_apart, close_groups),
        cmocka_unit_test(a_large_request_runs_beside_small_ones),
        cmocka_unit_test_teardown(any_number_of_sessions_can_take_part, close_groups),
        cmocka_unit_test(a_first_step_shares_products_with_a_later_one),
        cmocka_unit_test(both_programs_share_products),
        cmocka_unit_test(a_wrong_list_runs_nothing),
        cmocka_unit_test(none_may_be_bound_to_the_output_of_another),
    };
    return cmocka_run_group_tests(tests, NULL, close_groups);
}
