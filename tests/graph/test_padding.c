/* Padded batches: only the rows that matter are computed, and the answers are those of the plain graph. */
#include <string.h>

#include "tests/support/allocations.h"
#include "tests/support/comparing.h"
#include "tests/support/dice.h"
#include "tests/support/rules.h"
#include "tests/support/sessions.h"

enum { WIDTH = 16, MAX_ITEMS = 4, MAX_TOKENS = 80 };

/* ---- Encoders ---- */

/* Each makes mixed$ from q$, k$ and v$, which are [batch, tokens, 16]. */
#define HEADS(x, perm) "Transpose<perm=" perm ">(Reshape(" x ", [0, 0, 2, 8]))"
#define SCORES "Mul(MatMul(" HEADS("q$", "[0,2,1,3]") ", " HEADS("k$", "[0,2,3,1]") "), 0.3)"
#define MIXED(scores)                                                                                                \
    "mixed$ = Reshape(Transpose<perm=[0,2,1,3]>(MatMul(Softmax(" scores "), " HEADS("v$", "[0,2,1,3]") ")), [0, 0, " \
                                                                                                       "16])"
#define KEY_MASK "Unsqueeze(mask, [1, 2])"
#define ADDING(fill) MIXED("Add(" SCORES ", Mul(Sub(1.0, " KEY_MASK "), " fill "))")

static const char *const attentions[] = {
    ADDING("-3.4028234e38"),
    ADDING("-10000.0"),
    MIXED("Where(Equal(" KEY_MASK ", 0.0), -3.4028234e38, " SCORES ")"),
    "mixed$ = Attention<q_num_heads=2, kv_num_heads=2>(q$, k$, v$, Expand(Cast<to=bool>(" KEY_MASK "), "
    "Concat<axis=0>([1, 1], Shape<start=1>(mask), [1])))",
    "mixed$ = Attention<q_num_heads=2, kv_num_heads=2, is_causal=1>(q$, k$, v$, Expand(Cast<to=bool>(" KEY_MASK "), "
    "Concat<axis=0>([1, 1], Shape<start=1>(mask), [1])))",
    "mixed$ = com.microsoft.MultiHeadAttention<num_heads=2>(q$, k$, v$, _, Cast<to=i32>(mask))",
};

typedef enum ending {
    READ_MASKED,
    READ_FIRST,
    TAKE_FIRST,
    TAKE_LAST,
    POOL,
    POOL_BY_WHERE,
    POOL_BY_PRODUCT,
    ENDING_COUNT
} ending;

static const char *const endings[ENDING_COUNT] = {
    [READ_MASKED] = "Identity(x2)",
    [READ_FIRST] = "Identity(x2)",
    [TAKE_FIRST] = "Tanh(Gather<axis=1>(x2, 0))",
    [TAKE_LAST] = "Slice(x2, [-1], [9999], [1])",
    [POOL] = "ReduceSum(Mul(x2, Expand(Unsqueeze(mask, [2]), Shape(x2))), [1])",
    [POOL_BY_WHERE] = "ReduceMax(Where(Equal(Unsqueeze(mask, [2]), 0.0), -9.0, x2), [1])",
    [POOL_BY_PRODUCT] = "MatMul(Unsqueeze(mask, [1]), x2)",
};

/* With the layer's number for each $, and the next one's for each ^. */
static const char *numbered(const char *layer, int number)
{
    char *copy = (char *)text("%s\n", layer);
    for (char *at = copy; *at; at++) {
        if (*at == '$' || *at == '^')
            *at = (char)('0' + number + (*at == '^'));
    }
    return copy;
}

/* The feed-forward part is flattened, as around Gemm. */
static const char *encoder(const char *attention, ending end, double spread)
{
    const char *layer = text("const wq$ = f32[16,16]{random %g %g}; const wk$ = f32[16,16]{random %g %g}\n"
                             "q$ = MatMul(x$, wq$); k$ = MatMul(x$, wk$); v$ = MatMul(x$, f32[16,16]{random})\n%s\n"
                             "flat$ = Reshape(Add(x$, mixed$), [-1, 16])\n"
                             "wide$ = Add(flat$, Gemm(Gelu(Gemm(flat$, f32[16,32]{random})), f32[32,16]{random}))\n"
                             "x^ = LayerNormalization(Reshape(wide$, Shape(x$)), gain)",
                             -spread, spread, -spread, spread, attention);
    return text("input ids: i64[batch, tokens], mask: f32[batch, tokens]; const gain = f32[16]{random}\n"
                "places = Slice(f32[1,%d,16]{random}, [0], Shape<start=1>(ids), [1])\n"
                "x0 = LayerNormalization(Add(Gather(f32[10,16]{random}, ids), places), gain)\n%s%s y = %s; output y",
                MAX_TOKENS, numbered(layer, 0), numbered(layer, 1), endings[end]);
}

/* ---- Running them ---- */

typedef struct request {
    int64_t items, tokens;
    float mask[MAX_ITEMS * MAX_TOKENS];
} request;

typedef struct engines {
    const char *model;
    ending end;
    clika_session *plain, *packing;
    double flops; /* of the last run's products with weights */
} engines;

static void count_flops(void *context, const clika_node_timing *timing)
{
    *(double *)context += strcmp(timing->op, "clika.Dense") == 0 ? timing->flops : 0;
}

static engines open_engines(const char *model, ending end, const char *bindings, int32_t threads)
{
    clika_specs *specs = new_specs(bindings);
    if (end == READ_MASKED)
        clika_specs_read_masked(specs, "y", "mask");
    if (end == READ_FIRST)
        clika_specs_read_at(specs, "y", 1, 0);
    return (engines){model, end, open_session(compile_text(model, NULL, OPTIONS(.flags = CLIKA_NO_OPTIMIZE))),
                     open_session(compile_text(model, specs, OPTIONS(.threads = threads)))};
}

static void bind_request(clika_session *session, const request *sent)
{
    clika_tensor mask = {CLIKA_F32, 2, {sent->items, sent->tokens}, sent->mask, sizeof sent->mask};
    assert_ok(bind_text(session, "ids", text("i64[%d,%d]{random}", (int)sent->items, (int)sent->tokens)));
    assert_ok(clika_session_bind(session, "mask", &mask, &last_error));
}

static clika_tensor expected_output(const engines *pair, const request *sent)
{
    bind_request(pair->plain, sent);
    assert_ok(clika_session_run(pair->plain, &last_error));
    clika_tensor expected = keep_output(pair->plain, 0);
    float(*rows)[WIDTH] = (float(*)[WIDTH])expected.data;
    for (int64_t row = 0; pair->end == READ_MASKED && row < sent->items * sent->tokens; row++) {
        if (sent->mask[row] == 0)
            memset(rows[row], 0, sizeof *rows);
    }
    for (int64_t item = 0; pair->end == READ_FIRST && item < sent->items; item++)
        memmove(rows[item], rows[item * sent->tokens], sizeof *rows);
    if (pair->end == READ_FIRST)
        expected.shape[1] = 1;
    return expected;
}

static void assert_same_answer(engines *pair, const request *sent, double tolerance)
{
    clika_tensor expected = expected_output(pair, sent);
    bind_request(pair->packing, sent);
    pair->flops = 0;
    clika_session_set_node_hook(pair->packing, count_flops, &pair->flops);
    assert_ok(clika_session_run(pair->packing, &last_error));
    const char *difference = describe_difference(clika_session_output(pair->packing, 0), &expected, tolerance);
    if (difference)
        fail_test("%dx%d: %s\n%s", (int)sent->items, (int)sent->tokens, difference, pair->model);
}

static const request full = {2, 8, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}};
/* Half of the rows, with the first and the last of each item. */
static const request holed = {2, 8, {1, 1, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1}};

static void assert_halves_the_work(engines *pair, request whole, request half)
{
    assert_same_answer(pair, &whole, 1e-4);
    double all_rows = pair->flops;
    assert_same_answer(pair, &half, 1e-4);
    if (!(pair->flops > 0 && pair->flops < 0.66 * all_rows))
        fail_test("half of the rows take %g of %g operations\n%s", pair->flops, all_rows, pair->model);
}

static void every_form_of_mask_and_reader_skips_the_padding(void **state)
{
    need_tuned_kernels();
    for (size_t form = 0; form < COUNT_OF(attentions); form++) {
        for (ending end = 0; end < ENDING_COUNT; end++) {
            if (form > 0 && end != READ_MASKED && end != TAKE_LAST)
                continue;
            engines pair = open_engines(encoder(attentions[form], end, 0.5), end, "batch=1:2:4, tokens=1:8:80", 1);
            assert_halves_the_work(&pair, full, holed);
            close_sessions(NULL);
        }
    }
}

static void masks_given_as_lengths_skip_it(void **state)
{
    need_tuned_kernels();
    const char *const masks[] = {"ReduceSum<keepdims=0>(Cast<to=i32>(mask), [1])", "Cast<to=i32>(mask)",
                                 "Concat<axis=0>(ReduceSum<keepdims=0>(Cast<to=i32>(mask), [1]), i32[2]{0})"};
    for (size_t i = 0; i < COUNT_OF(masks); i++) {
        const char *attention = text("mixed$ = com.microsoft.Attention<num_heads=2>(x$, f32[16,48]{random -0.5 0.5}, "
                                     "f32[48]{random}, %s)",
                                     masks[i]);
        engines pair = open_engines(encoder(attention, READ_MASKED, 0), READ_MASKED, "batch=2, tokens=1:8:80", 1);
        assert_halves_the_work(&pair, full, (request){2, 8, {1, 1, 1, 1, 1, 1, 0, 0, 1, 1}});
    }
}

static void free_and_fixed_shapes_skip_it_too(void **state)
{
    need_tuned_kernels();
    const char *model = encoder(attentions[0], READ_MASKED, 0.5);
    const char *const bindings[] = {NULL, "batch=2, tokens=8", "batch=1, tokens=8", "batch=1, tokens=1:4:8"};
    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        engines pair = open_engines(model, READ_MASKED, bindings[i], 1);
        request whole = full;
        request half = holed;
        whole.items = half.items = i < 2 ? 2 : 1;
        assert_halves_the_work(&pair, whole, half);
    }
}

static request draw_request(dice *random)
{
    request drawn = {roll(random, 1, MAX_ITEMS), roll(random, 0, 3) ? roll(random, 1, 9) : roll(random, 1, MAX_TOKENS)};
    for (int64_t item = 0; item < drawn.items; item++) {
        const int64_t kind = roll(random, 0, 5);
        const int64_t length = roll(random, 0, (int)drawn.tokens);
        for (int64_t token = 0; token < drawn.tokens; token++) {
            const float values[] = {
                token < length, token >= length, (float)roll(random, 0, 1), 0, 1, (float)roll(random, 0, 2) / 2};
            drawn.mask[item * drawn.tokens + token] = values[kind];
        }
    }
    return drawn;
}

/* An item that is all padding has its scores rounded to the mask's precision, which -10000 leaves coarse. */
static void any_mask_gives_the_plain_answer(void **state)
{
    need_tuned_kernels();
    const seed_range seeds = test_seeds(2 * COUNT_OF(attentions));
    for (int seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        dice random = {(uint64_t)seed};
        const ending end = seed % 2 ? READ_MASKED : (ending)roll(&random, READ_FIRST, ENDING_COUNT - 1);
        const char *attention = attentions[(size_t)seed / 2 % COUNT_OF(attentions)];
        const bool is_coarse = strstr(attention, "10000") || strstr(attention, "MultiHead");
        engines pair = open_engines(encoder(attention, end, 0.5), end, "batch=1:2:4, tokens=1:8:80", 1 + seed % 3);
        for (int i = 0; i < 6; i++) {
            request sent = draw_request(&random);
            assert_same_answer(&pair, &sent, is_coarse ? 5e-3 : 1e-4);
        }
        close_sessions(NULL);
    }
}

static void a_mask_that_scores_can_outweigh_hides_nothing(void **state)
{
    need_tuned_kernels();
    engines soft = open_engines(encoder(ADDING("-3.0"), READ_MASKED, 0.5), READ_MASKED, NULL, 1);
    assert_same_answer(&soft, &holed, 1e-4);
    engines loud = open_engines(encoder(ADDING("-10000.0"), READ_MASKED, 300), READ_MASKED, NULL, 1);
    assert_same_answer(&loud, &holed, 1e-3);
}

static void packed_runs_stay_within_the_bound_and_allocate_nothing(void **state)
{
    need_tuned_kernels();
    const char *model = encoder(attentions[0], POOL, 0.5);
    const char *bindings = "batch=1:2:64, tokens=1:8:80";
    clika_specs *limited = clika_specs_limit(new_specs(bindings), (const char *[]){"batch", "tokens"}, 2, 320);
    const clika_graph *compiled = compile_text(model, limited, OPTIONS(.threads = 1));
    const clika_memory *unlimited = clika_graph_memory(compile_text(model, new_specs(bindings), OPTIONS(.threads = 1)));
    assert_true(clika_graph_memory(compiled)->bounded);
    assert_in_range(clika_graph_memory(compiled)->session_bytes, 1, unlimited->session_bytes / 4);

    clika_session *session = open_session(compiled);
    request largest = {MAX_ITEMS, MAX_TOKENS};
    for (size_t i = 0; i < COUNT_OF(largest.mask); i++)
        largest.mask[i] = 1;
    bind_request(session, &largest);
    watch_system_use(0);
    assert_ok(clika_session_run(session, &last_error));
    assert_int_equal(system_use_since().requests, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_mask_and_reader_skips_the_padding),
        cmocka_unit_test(masks_given_as_lengths_skip_it),
        cmocka_unit_test(free_and_fixed_shapes_skip_it_too),
        cmocka_unit_test(any_mask_gives_the_plain_answer),
        cmocka_unit_test(a_mask_that_scores_can_outweigh_hides_nothing),
        cmocka_unit_test(packed_runs_stay_within_the_bound_and_allocate_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
