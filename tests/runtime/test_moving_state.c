/* Copying, reading and reordering linked state, and trimming what is not state. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/execute/session.h"
#include "tests/support/decoding.h"
#include "tests/support/dice.h"
#include "tests/support/networks.h"
#include "tests/support/scanner.h"

static const char keys[] = "past_key_values.0.key";
static const char values[] = "past_key_values.0.value";

static const clika_graph *linked_decoder(const char *bindings)
{
    return compile_text(small_decoder, linked_decoder_specs(small_decoder, bindings), NULL);
}

static clika_tensor feed(clika_session *session, int batch, int past, int count)
{
    bind_tokens(session, batch, past, count, past + 1);
    assert_ok(clika_session_run(session, &last_error));
    return keep_output(session, 0);
}

static void assert_feeds(clika_session *session, int batch, int past, int count, const clika_tensor *expected)
{
    clika_tensor logits = feed(session, batch, past, count);
    assert_same_bits(&logits, expected);
}

static void assert_state(const clika_session *session, const char *input, const clika_tensor *expected)
{
    clika_tensor held = keep_state(session, input);
    assert_same_bits(&held, expected);
}

/* ---- Copying and reading ---- */

static void a_copy_goes_on_as_its_source_would(void **state)
{
    for (int bounded = 0; bounded < 2; bounded++) {
        const clika_graph *compiled = linked_decoder(bounded ? "batch=1:1:3" : NULL);
        clika_session *source = open_session(compiled);
        clika_session *copy = open_session(compiled);
        clika_tensor first = feed(source, 2, 0, 5);
        feed(copy, 3, 0, 1);
        assert_ok(clika_session_copy_state(copy, source, &last_error));
        assert_ok(clika_session_copy_state(copy, copy, &last_error));
        clika_tensor next = feed(copy, 2, 5, 2);
        assert_feeds(source, 2, 5, 2, &next);

        assert_ok(clika_session_copy_state(copy, open_session(compiled), &last_error));
        assert_feeds(copy, 2, 0, 5, &first);
        assert_fails(clika_session_copy_state(copy, open_session(linked_decoder(NULL)), &last_error),
                     CLIKA_INVALID_ARGUMENT, "one graph");
        assert_fails(clika_session_copy_state(copy, NULL, &last_error), CLIKA_INVALID_ARGUMENT, "two sessions");
        assert_feeds(copy, 2, 5, 2, &next);
    }
}

static void state_reads_as_the_unlinked_outputs_and_binds_back(void **state)
{
    clika_session *unlinked = open_session(compile_text(small_decoder, NULL, OPTIONS(.flags = CLIKA_NO_OPTIMIZE)));
    assert_ok(bind_text(unlinked, keys, "f32[2,2,0,8]{}"));
    assert_ok(bind_text(unlinked, values, "f32[2,2,0,8]{}"));
    feed(unlinked, 2, 0, 5);

    const clika_graph *compiled = linked_decoder("batch=1:1:3");
    clika_session *session = open_session(compiled);
    clika_session *restored = open_session(compiled);
    assert_state(session, keys, tensor_from_text("f32[1,2,0,8]{}"));
    feed(session, 2, 0, 5);
    for (size_t i = 0; i < 2; i++) {
        clika_tensor saved = keep_state(session, i ? values : keys);
        assert_tensors_close(&saved, clika_session_output(unlinked, 1 + i), 1e-5);
        assert_ok(clika_session_bind(restored, i ? values : keys, &saved, &last_error));
    }
    clika_tensor next = feed(session, 2, 5, 1);
    assert_feeds(restored, 2, 5, 1, &next);
    clika_session_reset(session);
    assert_state(session, keys, tensor_from_text("f32[2,2,0,8]{}"));
}

static void plain_state_is_read_and_copied_too(void **state)
{
    const clika_graph *compiled = compile_text("input sum: f32[2], x: f32[2]; next = Add(sum, x); output next",
                                               clika_specs_link(new_specs(NULL), "next", "sum"), NULL);
    clika_session *session = open_session(compiled);
    clika_session *copy = open_session(compiled);
    assert_ok(run_with(session, "x=f32[2]{1, 2}"));
    assert_ok(clika_session_copy_state(copy, session, &last_error));
    assert_state(copy, "sum", tensor_from_text("f32[2]{1, 2}"));
    clika_session_reset(session);
    assert_state(session, "sum", tensor_from_text("f32[2]{0}"));

    float room[3] = {7, 7, 7};
    clika_tensor read;
    assert_fails(clika_session_read_state(copy, "sum", room, 7, &read, &last_error), CLIKA_INVALID_ARGUMENT,
                 "needs 8 bytes, and the buffer has 7");
    assert_fails(clika_session_read_state(copy, "sum", (char *)room + 1, 8, &read, &last_error), CLIKA_INVALID_ARGUMENT,
                 "aligned");
    assert_fails(clika_session_read_state(copy, "x", room, 8, &read, &last_error), CLIKA_INVALID_ARGUMENT,
                 "not linked");
    assert_fails(clika_session_read_state(copy, "summ", room, 8, &read, &last_error), CLIKA_INVALID_ARGUMENT,
                 "nearest is \"sum\"");
    assert_true(room[0] == 7);
    assert_fails(clika_session_reorder(copy, (int64_t[]){1, 0}, 2, &last_error), CLIKA_INVALID_ARGUMENT,
                 "no linked caches");
}

/* ---- Reordering ---- */

static clika_tensor take_rows(const clika_tensor *source, int32_t axis, const int64_t *rows, size_t count)
{
    size_t outer = (size_t)shape_product(source->shape, 0, axis);
    size_t row_bytes = (size_t)shape_product(source->shape, axis + 1, source->rank) * dtype_size(source->dtype);
    clika_tensor taken = *source;
    taken.shape[axis] = (int64_t)count;
    taken.bytes = outer * count * row_bytes;
    char *data = arena_alloc(test_memory(), taken.bytes, 1);
    for (size_t i = 0; i < outer * count; i++) {
        size_t from = i / count * (size_t)source->shape[axis] + (size_t)rows[i % count];
        memcpy(data + i * row_bytes, (const char *)source->data + from * row_bytes, row_bytes);
    }
    taken.data = data;
    return taken;
}

enum { MAX_BEAMS = 6 };

/* Often in runs of equal rows, as beams are. */
static size_t roll_rows(dice *random, int batch, int64_t rows[MAX_BEAMS])
{
    int run = roll(random, 1, 3);
    int count = run * roll(random, 1, MAX_BEAMS / run);
    for (int i = 0; i < count; i++)
        rows[i] = i % run ? rows[i - 1] : roll(random, 0, batch - 1);
    return (size_t)count;
}

static void assert_reorders(const char *source, const char *name, const char *start, int32_t axis)
{
    for (int bounded = 0; bounded < 2; bounded++) {
        const clika_specs *specs = clika_specs_link_kv(new_specs(bounded ? "batch=1:1:6, past=0:1:4, n=1" : NULL));
        clika_session *session = open_session(compile_text(source, specs, NULL));
        clika_tensor expected = *tensor_from_text(start);
        assert_ok(clika_session_bind(session, name, &expected, &last_error));
        dice random = {(uint64_t)axis};
        for (int round = 0; round < 12; round++) {
            int64_t rows[MAX_BEAMS];
            size_t count = roll_rows(&random, (int)expected.shape[axis], rows);
            assert_ok(clika_session_reorder(session, rows, count, &last_error));
            expected = take_rows(&expected, axis, rows, count);
            assert_state(session, name, &expected);
            if (round % 3 == 2) {
                expected = *tensor_from_text(start);
                assert_ok(clika_session_bind(session, name, &expected, &last_error));
            }
        }
    }
}

static void rows_move_in_each_layout(void **state)
{
    const char *appended = "input x: f32[batch, 3, n, 2], past_0: f32[batch, 3, past, 2]\n"
                           "present_0 = Concat<axis=2>(past_0, x); output present_0";
    assert_reorders(appended, "past_0", "f32[4,3,3,2]{random}", 0);
    const char *stacked = "input x: f16[batch, n], past_0: f16[2, batch, past]\n"
                          "present_0 = Neg(Concat<axis=2>(past_0, Expand(x, [2, 1, 1]))); output present_0";
    assert_reorders(stacked, "past_0", "f16[2,4,3]{random}", 1);
    const char *wide = "input x: f32[batch, n, 4001], past_0: f32[batch, past, 4001]\n"
                       "present_0 = Concat<axis=1>(past_0, x); output present_0";
    assert_reorders(wide, "past_0", "f32[5,2,4001]{random}", 0);
}

static const char *const caches[] = {"past_key_values.0.decoder.key", "past_key_values.0.decoder.value",
                                     "past_key_values.0.encoder.key", "past_key_values.0.encoder.value"};

static void bind_step(clika_session *session, size_t batch, int turn)
{
    assert_ok(bind_text(session, "input_ids", text("i64[%zu,1]{random seed %d}", batch, turn + 1)));
    assert_ok(bind_text(session, "encoded", text("f32[%zu,5,16]{random}", batch)));
    assert_ok(bind_text(session, "use_cache_branch", turn ? "bool[1]{1}" : "bool[1]{0}"));
}

static void search_linked_and_by_hand(const clika_options *options, uint64_t seed)
{
    const clika_specs *specs = linked_decoder_specs(merged_decoder(), "batch=1:2:6, frames=5, kept=0:5:5");
    const clika_graph *compiled = compile_text(merged_decoder(), specs, options);
    clika_session *linked = open_session(compiled);
    clika_session *by_hand = open_session(compile_text(merged_decoder(), NULL, OPTIONS(.flags = CLIKA_NO_OPTIMIZE)));
    clika_tensor held[COUNT_OF(caches)];
    size_t batch = 3;
    dice random = {seed};
    for (int turn = 0; turn < 6; turn++) {
        for (size_t i = 0; i < COUNT_OF(caches); i++)
            assert_ok(clika_session_bind(by_hand, caches[i], turn ? &held[i] : tensor_from_text("f32[3,2,0,8]{}"),
                                         &last_error));
        bind_step(by_hand, batch, turn);
        bind_step(linked, batch, turn);
        assert_ok(clika_session_run(by_hand, &last_error));
        assert_ok(clika_session_run(linked, &last_error));

        int64_t rows[MAX_BEAMS];
        batch = roll_rows(&random, (int)batch, rows);
        assert_ok(clika_session_reorder(linked, rows, batch, &last_error));
        assert_tensors_close(clika_session_output(linked, 0), clika_session_output(by_hand, 0), 1e-5);
        for (size_t i = 0; i < COUNT_OF(caches); i++) {
            held[i] = take_rows(turn && i >= 2 ? &held[i] : clika_session_output(by_hand, 1 + i), 0, rows, batch);
            clika_tensor read = keep_state(linked, caches[i]);
            assert_tensors_close(&read, &held[i], 1e-5);
        }
        clika_session *copy = open_session(compiled);
        assert_ok(clika_session_copy_state(copy, linked, &last_error));
        linked = turn % 2 ? copy : linked;
    }
}

static void beams_on_linked_caches_match_caches_reordered_by_hand(void **state)
{
    for (size_t set = 0; kernel_set_name(set / 2); set++)
        search_linked_and_by_hand(
            OPTIONS(.kernels = kernel_set_name(set / 2), .flags = set % 2 ? CLIKA_NO_OPTIMIZE : 0), set);
}

static void beams_share_one_cross_cache(void **state)
{
    if (!has_tuned_kernels())
        skip();
    const clika_specs *specs = linked_decoder_specs(merged_decoder(), "batch=1:2:6, frames=5, kept=0:5:5");
    clika_session *session = open_session(compile_text(merged_decoder(), specs, NULL));
    bind_step(session, 2, 0);
    assert_ok(clika_session_run(session, &last_error));
    size_t before = clika_session_used_bytes(session);
    assert_ok(clika_session_reorder(session, (int64_t[]){0, 0, 0, 1, 1, 1}, 6, &last_error));
    assert_ok(clika_session_reorder(session, (int64_t[]){2, 0, 0, 4, 5, 3}, 6, &last_error));
    /* Only the keys and values of four more rows' one token. */
    assert_int_equal(clika_session_used_bytes(session) - before, sizeof(float[4][2][16]));
}

static void other_state_with_a_batch_moves_with_the_caches(void **state)
{
    const char *model = "input x: f32[batch, n], past_0: f32[batch, past], h: f32[1, %s], count: i64[1]\n"
                        "present_0 = Concat<axis=1>(past_0, x); next = Add(h, Transpose(x)); more = Add(count, 1)\n"
                        "output present_0, next, more";
    clika_specs *specs = clika_specs_link(clika_specs_link(new_specs("n=1"), "next", "h"), "more", "count");
    clika_session *session = open_session(compile_text(text(model, "batch"), clika_specs_link_kv(specs), NULL));
    assert_ok(run_with(session, "x=f32[2,1]{1, 2}; h=f32[1,2]{10, 20}"));
    assert_ok(clika_session_reorder(session, (int64_t[]){1, 1, 0}, 3, &last_error));
    assert_state(session, "h", tensor_from_text("f32[1,3]{22, 22, 11}"));
    assert_state(session, "count", tensor_from_text("i64[1]{1}"));

    session = open_session(compile_text(text(model, "?"), specs, NULL));
    assert_ok(run_with(session, "x=f32[2,1]{1, 2}; h=f32[1,2]{10, 20}"));
    assert_fails(clika_session_reorder(session, (int64_t[]){1, 0}, 2, &last_error), CLIKA_UNSUPPORTED,
                 "input \"h\": it cannot be reordered");
}

static void a_fixed_batch_is_found_unless_it_is_in_doubt(void **state)
{
    const char *model =
        "input x: f32[2, n], past_0: f32[%s, past]\n"
        "present_0 = Concat<axis=-1>(past_0, Expand(Reshape(x, [2, 1, 1, -1]), [%s, 1])); output present_0";
    const clika_specs *specs = clika_specs_link_kv(new_specs(NULL));
    clika_session *session = open_session(compile_text(text(model, "2, 2, 1", "2, 2, 1"), specs, NULL));
    assert_ok(run_with(session, "x=f32[2,1]{1, 2}"));
    assert_ok(clika_session_reorder(session, (int64_t[]){1, 0}, 2, &last_error));
    assert_state(session, "past_0", tensor_from_text("f32[2,2,1,1]{2, 2, 1, 1}"));

    session = open_session(compile_text(text(model, "2, 2, 1, 1", "2, 2, 1, 1"), specs, NULL));
    assert_ok(run_with(session, "x=f32[2,1]{1, 2}"));
    assert_fails(clika_session_reorder(session, (int64_t[]){1, 0}, 2, &last_error), CLIKA_UNSUPPORTED, "its batch");
}

static void a_refused_reorder_changes_nothing(void **state)
{
    clika_session *session = open_session(linked_decoder("batch=1:1:3"));
    assert_fails(clika_session_reorder(session, (int64_t[]){0}, 1, &last_error), CLIKA_INVALID_ARGUMENT, "empty");
    for (int past = 0; past < 24; past += 8)
        feed(session, 2, past, 8);
    clika_tensor before = keep_state(session, keys);
    assert_fails(clika_session_reorder(session, (int64_t[]){1, 2}, 2, &last_error), CLIKA_INVALID_ARGUMENT,
                 "rows[1] is 2, and the caches have 2 rows");
    assert_fails(clika_session_reorder(session, (int64_t[]){-1}, 1, &last_error), CLIKA_INVALID_ARGUMENT, "is -1");
    assert_fails(clika_session_reorder(session, (int64_t[]){1, 0, 0, 0}, 4, &last_error), CLIKA_OUT_OF_PROFILE,
                 "(batch): extent 4 is outside 1..3");
    assert_fails(clika_session_reorder(session, NULL, 0, &last_error), CLIKA_OUT_OF_PROFILE, "extent 0");
    assert_fails(clika_session_reorder(session, NULL, 1, &last_error), CLIKA_INVALID_ARGUMENT, "a list of rows");
    assert_state(session, keys, &before);
    /* Full caches admit no further run, but have rows all the same. */
    assert_ok(clika_session_reorder(session, (int64_t[]){1, 0, 0}, 3, &last_error));
}

/* ---- Trimming ---- */

static size_t resident_pages(const region *space)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t count = (space->bytes + page - 1) / page;
    unsigned char *flags = arena_alloc(test_memory(), count, 1);
    assert_int_equal(mincore(space->data, space->bytes, flags), 0);
    size_t resident = 0;
    for (size_t i = 0; i < count; i++)
        resident += flags[i] & 1;
    return resident;
}

static void trimming_keeps_only_the_pages_of_the_state(void **state)
{
    const char *model = "input x: f32[1, n, 16384], past_0: f32[1, past, 16384]\n"
                        "present_0 = Concat<axis=1>(past_0, x); y = ReduceSum(Relu(present_0)); output y, present_0";
    clika_session *session =
        open_session(compile_text(model, clika_specs_link_kv(new_specs("n=1:1:8, past=0:1:8")), NULL));
    assert_ok(run_with(session, "x=f32[1,8,16384]{1}"));
    assert_ok(clika_session_truncate(session, 2, &last_error));
    assert_true(resident_pages(&session->storage) > 0);
    clika_session_trim(session);
    assert_null(clika_session_output(session, 0));
    assert_int_equal(resident_pages(&session->storage), 0);
    assert_int_equal(resident_pages(&session->states[0].storage) * (size_t)sysconf(_SC_PAGESIZE),
                     sizeof(float[2][16384]));
    assert_ok(run_with(session, "x=f32[1,1,16384]{2}"));
    assert_output(session, 0, "f32[1,1,1]{65536}");

    clika_session_reset(session);
    clika_session_trim(session);
    clika_session_trim(NULL);
    assert_int_equal(resident_pages(&session->states[0].storage), 0);
    assert_ok(run_with(session, ""));
    assert_output(session, 0, "f32[1,1,1]{32768}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_goes_on_as_its_source_would),
        cmocka_unit_test(state_reads_as_the_unlinked_outputs_and_binds_back),
        cmocka_unit_test(plain_state_is_read_and_copied_too),
        cmocka_unit_test(rows_move_in_each_layout),
        cmocka_unit_test_teardown(beams_on_linked_caches_match_caches_reordered_by_hand, close_sessions),
        cmocka_unit_test(beams_share_one_cross_cache),
        cmocka_unit_test(other_state_with_a_batch_moves_with_the_caches),
        cmocka_unit_test(a_fixed_batch_is_found_unless_it_is_in_doubt),
        cmocka_unit_test(a_refused_reorder_changes_nothing),
        cmocka_unit_test(trimming_keeps_only_the_pages_of_the_state),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
