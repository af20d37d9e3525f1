/* The generators are seeded, so the limits below, about five standard errors, hold in every run or in none. */
#include <math.h>
#include <string.h>

#include "tests/support/sessions.h"

enum { DRAWS = 10000 };

typedef struct sample {
    double min, max, mean, deviation;
} sample;

static sample draw(const char *call, clika_dtype dtype)
{
    tensor drawn = tensor_from_public(run_model(text("y = %s; output y", call), NULL, NULL, ""));
    assert_int_equal(drawn.dtype, dtype);
    assert_int_equal(tensor_count(&drawn), DRAWS);
    sample seen = {INFINITY, -INFINITY};
    double squares = 0;
    for (int64_t i = 0; i < DRAWS; i++) {
        double number = tensor_number(&drawn, i);
        seen = (sample){fmin(seen.min, number), fmax(seen.max, number), seen.mean + number / DRAWS};
        squares += number * number / DRAWS;
    }
    seen.deviation = sqrt(squares - seen.mean * seen.mean);
    return seen;
}

static void uniform_numbers_fill_their_interval(void **state)
{
    sample seen = draw("RandomUniform<shape=[100, 100], low=2.0, high=6.0, seed=1.0>()", CLIKA_F32);
    assert_true(seen.min >= 2 && seen.min < 2.01 && seen.max > 5.99 && seen.max < 6);
    assert_float_equal(seen.mean, 4, 0.06);
    assert_float_equal(seen.deviation, 4 / sqrt(12), 0.03);
}

static void normal_numbers_have_their_mean_and_scale(void **state)
{
    sample seen = draw("RandomNormalLike<mean=-1.0, scale=2.0, seed=2.0>(f64[10000]{0})", CLIKA_F64);
    assert_float_equal(seen.mean, -1, 0.1);
    assert_float_equal(seen.deviation, 2, 0.07);
    assert_true(seen.min < -7 && seen.max > 5);
}

static void bernoulli_follows_its_probabilities(void **state)
{
    assert_float_equal(draw("Bernoulli<dtype=bool, seed=3.0>(f32[10000]{0.25})", CLIKA_BOOL).mean, 0.25, 0.022);
    assert_computes("input p: f32[4]; y = Bernoulli(p); output y", "f32[4]{0, 1, 1, 0}", "f32[4]{0, 1, 1, 0}");
}

static void multinomial_takes_log_probabilities_by_row(void **state)
{
    const char *three_to_one = text("Multinomial<sample_size=10000, seed=4.0>(f32[1,2]{100, %f})", 100 + log(3));
    assert_float_equal(draw(three_to_one, CLIKA_I32).mean, 0.75, 0.022);
    assert_computes("input x: f32[2,3]; y = Multinomial<sample_size=2, dtype=i64>(x); output y",
                    "f32[2,3]{-1000, 0, -1000, 0, -1000, -1000}", "i64[2,2]{1, 1, 0, 0}");
}

static void a_seed_gives_the_same_numbers_on_any_kernels_and_threads(void **state)
{
    assert_matches_unoptimized("y = RandomNormal<shape=[5000], seed=5.0>(); output y", NULL, "", 0);
}

static void without_a_seed_each_node_and_each_run_draws_anew(void **state)
{
    clika_session *session = open_session(
        compile_text("a = RandomUniform<shape=[8]>(); b = RandomUniform<shape=[8]>(); output a, b", NULL, NULL));
    assert_ok(run_with(session, ""));
    clika_tensor first = keep_output(session, 0);
    assert_memory_not_equal(first.data, clika_session_output(session, 1)->data, first.bytes);
    assert_ok(run_with(session, ""));
    assert_memory_not_equal(first.data, clika_session_output(session, 0)->data, first.bytes);
}

static void assert_drew(const clika_session *session, const clika_tensor *earlier, bool same)
{
    assert_int_equal(memcmp(earlier->data, clika_session_output(session, 0)->data, earlier->bytes) == 0, same);
}

static void a_seeded_stream_advances_until_a_reset_and_not_in_a_failed_run(void **state)
{
    const clika_graph *compiled =
        compile_text("input at: i64[8]; y = Gather(RandomUniform<shape=[8], seed=0.0>(), at); output y", NULL, NULL);
    const char *all = "at=i64[8]{0, 1, 2, 3, 4, 5, 6, 7}";
    clika_session *session = open_session(compiled);
    assert_ok(run_with(session, all));
    clika_tensor first = keep_output(session, 0);
    assert_ok(run_with(session, all));
    assert_drew(session, &first, false);
    clika_tensor second = keep_output(session, 0);
    clika_session_reset(session);

    clika_session *restarted[] = {session, open_session(compiled)};
    for (size_t i = 0; i < COUNT_OF(restarted); i++) {
        assert_ok(run_with(restarted[i], all));
        assert_drew(restarted[i], &first, true);
        assert_int_equal(run_with(restarted[i], "at=i64[8]{99}"), CLIKA_INVALID_INPUT);
        assert_ok(run_with(restarted[i], all));
        assert_drew(restarted[i], &second, true);
    }
}

static void each_trip_and_each_node_of_one_seed_draws_anew(void **state)
{
    const char *model = "y = Loop<body={input i: i64[], go: bool[]; a = RandomNormal<shape=[2], seed=0.0>()\n"
                        "  both = Concat<axis=0>(a, RandomNormal<shape=[2], seed=0.0>()); output go, both}>(3, _)\n"
                        "output y";
    const float *drawn = run_model(model, NULL, NULL, "")->data;
    for (int i = 0; i < 12; i++) {
        for (int earlier = 0; earlier < i; earlier++)
            assert_true(drawn[i] != drawn[earlier]);
    }
    assert_matches_unoptimized(model, NULL, "", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uniform_numbers_fill_their_interval),
        cmocka_unit_test(normal_numbers_have_their_mean_and_scale),
        cmocka_unit_test(bernoulli_follows_its_probabilities),
        cmocka_unit_test(multinomial_takes_log_probabilities_by_row),
        cmocka_unit_test(a_seed_gives_the_same_numbers_on_any_kernels_and_threads),
        cmocka_unit_test(without_a_seed_each_node_and_each_run_draws_anew),
        cmocka_unit_test(a_seeded_stream_advances_until_a_reset_and_not_in_a_failed_run),
        cmocka_unit_test(each_trip_and_each_node_of_one_seed_draws_anew),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
