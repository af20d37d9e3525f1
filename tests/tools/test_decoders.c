#include "tests/tools/harness.h"

#define BENCH "clika-bench model.onnx --warmup 0 --threads 1 --json "
#define KV "--dim batch=1 --kv-past 0:4:12 --kv-step 1:1:4 --kv-total 14 "

/* One layer of attention. The mask must cover exactly the cached and the new tokens. */
static const char decoder[] = "input input_ids: i64[batch, tokens]; input attention_mask: i64[batch, all_tokens]\n"
                              "input past_0: f32[batch, 1, cached, 4]\n"
                              "new = Unsqueeze(Gather(f32[8,4]{random}, input_ids), [1])\n"
                              "present_0 = Concat<axis=2>(past_0, new)\n"
                              "scores = MatMul(new, Transpose<perm=[0, 1, 3, 2]>(present_0))\n"
                              "weights = Softmax(Mul(scores, Unsqueeze(Cast<to=f32>(attention_mask), [1, 2])))\n"
                              "logits = MatMul(weights, present_0); output logits, present_0";

static void a_generation_needs_no_other_flags(void **state)
{
    save_model(decoder);
    const json_t *report = parse_json(run_command(0, BENCH "--prefill 5 --decode 3 --runs 2").out);
    assert_json(report, "generation.prefill_tokens", "5");
    assert_json(report, "runs", "6");
    assert_json(report, "bounded", "true");
    assert_true(number_at(report, "generation.time_to_first_token_ms") > 0);
    assert_true(number_at(report, "generation.decode_tokens_per_second") > 0);
    assert_json(parse_json(run_command(0, BENCH "--prefill 5 --decode 0 --runs 2").out), "runs", "2");
    assert_prints("clika-bench model.onnx --prefill 5 --runs 1 --warmup 0 --sessions 2", "32 tokens");
    report = parse_json(run_command(0, BENCH "--prefill 5 --decode 3 --runs 2 --sessions 4").out);
    assert_json(report, "together.runs", "24");
    assert_true(number_at(report, "together.decode_tokens_per_second") > 0);
}

static void a_generation_stays_within_given_ranges(void **state)
{
    save_model(decoder);
    run_command(0, BENCH KV "--prefill 4 --decode 9 --runs 1");
    run_command(3, BENCH KV "--prefill 4 --decode 11 --runs 1");
    run_command(3, BENCH KV "--prefill 5 --decode 1 --runs 1");
}

static void the_mask_follows_the_cache_and_the_step(void **state)
{
    save_model(decoder);
    const json_t *report = parse_json(run_command(0, BENCH KV "--runs 1 --sweep past").out);
    assert_json(report, "shapes", "{'input_ids': [1, 1], 'attention_mask': [1, 5], 'past_0': [1, 1, 4, 4]}");
    assert_json(report, "sweep.points.12.runs", "1");
    assert_json(parse_json(run_command(0, BENCH KV "--runs 100 --random-shapes").out), "refused", "0");
    const char *equal_ranges = BENCH "--dim batch=1 --kv-past 1:2:4 --kv-step 1:2:4 --runs 50 --random-shapes";
    assert_json(parse_json(run_command(0, equal_ranges).out), "refused", "0");
}

static void corners_respect_the_total(void **state)
{
    save_model(decoder);
    const json_t *report = parse_json(run_command(0, "clika-inspect model.onnx --json --link-kv " KV).out);
    assert_json(report, "inputs.2.linked", "true");
    assert_json(report, "corners.2.extents", "'past=10 step=4 total=14'");
    assert_json(report, "corners.2.refusal", "null");
    assert_prints("clika-inspect model.onnx --fit past --max-session-bytes 1M --link-kv " KV, "past fits in");
}

static void linked_caches_are_not_written(void **state)
{
    save_model(decoder);
    save_tensor("input_0.npy", "i64[1,2]{3, 4}");
    save_tensor("input_1.npy", "i64[1,2]{1, 1}");
    assert_prints("clika-run model.onnx --input-dir . --output-dir . --link-kv " KV,
                  "present_0: f32 1x1x2x4  kept in the session");
    assert_true(file_exists("output_0.npy"));
    assert_false(file_exists("output_1.npy"));
}

static double bytes_for_a_long_conversation(const char *flags)
{
    const char *inspect = "clika-inspect model.onnx --json --link-kv --dim batch=1 --kv-past 0:4:99999 --kv-step 1";
    return number_at(parse_json(run_command(0, text("%s %s", inspect, flags)).out), "session_bytes");
}

static void caches_can_be_narrower(void **state)
{
    if (!has_tuned_kernels())
        skip();
    save_model("input input_ids: i64[batch, tokens]\n"
               "input past_0: f32[batch, 2, cached, 64], past_1: f32[batch, 2, cached, 64]\n"
               "x = Transpose<perm=[0, 2, 1, 3]>(Gather(f32[8,2,64]{random}, input_ids))\n"
               "present_0 = Concat<axis=2>(past_0, x); present_1 = Concat<axis=2>(past_1, x)\n"
               "weights = Softmax(MatMul(x, Transpose<perm=[0, 1, 3, 2]>(present_0)))\n"
               "y = MatMul(weights, present_1); output y, present_0, present_1");
    /* Each head of 64 takes 256 bytes as declared, 128 as f16, and 68 as i8 with its scale. */
    double heads = 4 * 100000;
    double declared = bytes_for_a_long_conversation("");
    assert_float_equal((declared - bytes_for_a_long_conversation("--kv-dtype f16")) / heads, 256 - 128, 4);
    assert_float_equal((declared - bytes_for_a_long_conversation("--kv-dtype i8")) / heads, 256 - 68, 4);
    assert_exits("clika-inspect model.onnx --kv-dtype bf16", 2, "expected f16 or i8");
}

static void a_comparison_is_with_the_declared_caches(void **state)
{
    save_model(decoder);
    save_tensor("input_0.npy", "i64[1,2]{3, 4}");
    save_tensor("input_1.npy", "i64[1,2]{1, 1}");
    const char *compare = "clika-run model.onnx --input-dir . --compare --link-kv " KV;
    assert_prints(compare, "relative error 0,");
    assert_prints(text("%s --kv-dtype i8", compare), "relative error 0.00");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOOL_TEST(a_generation_needs_no_other_flags),
        TOOL_TEST(a_generation_stays_within_given_ranges),
        TOOL_TEST(the_mask_follows_the_cache_and_the_step),
        TOOL_TEST(corners_respect_the_total),
        TOOL_TEST(linked_caches_are_not_written),
        TOOL_TEST(caches_can_be_narrower),
        TOOL_TEST(a_comparison_is_with_the_declared_caches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
