/* The rules of docs/profiles.md, in order, at their edges. */
#include <inttypes.h>

#include "tests/support/sessions.h"

static const char matrix[] = "input x: f32[rows, columns]; y = Neg(x); output y";
/* Nothing in the graph ties these two together. */
static const char pair[] = "input a: f32[n], b: f32[n]; output a, b";

#define UNSTATED   \
    {              \
        -1, -1, -1 \
    }
#define AXES(...)                                                                          \
    (int32_t)(sizeof((clika_range[]){__VA_ARGS__}) / sizeof(clika_range)), (clika_range[]) \
    {                                                                                      \
        __VA_ARGS__                                                                        \
    }

/* As "fixed 3:3:3, free -1:-1:-1". */
static const char *domains_of(const clika_graph *compiled, size_t input)
{
    static const char *const kinds[] = {"fixed", "range", "free"};
    const clika_port *port = clika_graph_input(compiled, input);
    const char *all = "";
    for (const clika_dim_domain *dim = port->dims; dim < port->dims + port->rank; dim++)
        all = text("%s%s%s %" PRId64 ":%" PRId64 ":%" PRId64, all, *all ? ", " : "", kinds[dim->kind], dim->min,
                   dim->opt, dim->max);
    return all;
}

static void assert_invalid(const char *source, const clika_specs *specs, const char *fragment)
{
    assert_fails(try_compile(source, specs, NULL), CLIKA_INVALID_SPECS, fragment);
}

static void assert_blames(int32_t input, int32_t axis, int64_t refused, int64_t min, int64_t max)
{
    assert_int_equal(last_error.input, input);
    assert_int_equal(last_error.axis, axis);
    assert_int_equal(last_error.extent, refused);
    assert_int_equal(last_error.min, min);
    assert_int_equal(last_error.max, max);
}

static void a_domain_admits_its_extents_and_no_others(void **state)
{
    clika_dim_domain fixed = {CLIKA_DIM_FIXED, 2, 2, 2, ""};
    clika_dim_domain range = {CLIKA_DIM_RANGE, 0, 1, 3, ""};
    clika_dim_domain any = CLIKA_DIM_DOMAIN_INIT;
    for (int64_t size = -2; size < 6; size++) {
        assert_int_equal(clika_dim_domain_admits(&fixed, size), size == 2);
        assert_int_equal(clika_dim_domain_admits(&range, size), size >= 0 && size <= 3);
        assert_int_equal(clika_dim_domain_admits(&any, size), size >= 0);
    }
    assert_true(clika_dim_domain_admits(&any, INT64_MAX));
    assert_false(clika_dim_domain_admits(NULL, 1));
}

static void rule_1_a_declared_size_or_a_single_value_is_fixed(void **state)
{
    const clika_graph *compiled = compile_text("input x: f32[0, 3, -1, n]; output x", new_specs("n=2"), NULL);
    assert_string_equal(domains_of(compiled, 0), "fixed 0:0:0, fixed 3:3:3, free -1:-1:-1, fixed 2:2:2");
    clika_session *session = open_session(compiled);
    assert_ok(run_with(session, "x=f32[0,3,5,2]{}"));
    assert_fails(bind_text(session, "x", "f32[1,3,5,2]{0}"), CLIKA_OUT_OF_PROFILE, "extent 1 is outside 0..0");
    assert_fails(bind_text(session, "x", "f32[0,3,5,1]{}"), CLIKA_OUT_OF_PROFILE, "extent 1 is outside 2..2");
}

static void rule_2_a_range_spans_every_profile_and_the_gaps(void **state)
{
    clika_specs *specs = clika_specs_add(new_specs(NULL), "x", AXES({4, 5, 6}, {2, 2, 2}));
    clika_specs_add_to(specs, 1, "x", AXES({9, 10, 11}, UNSTATED));
    clika_specs_add_to(specs, 2, "x", AXES({1, 1, 1}, {3, 3, 3}));
    const clika_graph *compiled = compile_text(matrix, specs, NULL);
    assert_string_equal(domains_of(compiled, 0), "range 1:5:11, range 2:2:3");
    clika_session *session = open_session(compiled);
    for (int rows = 0; rows <= 12; rows++)
        assert_int_equal(run_with(session, text("x=f32[%d,3]{random}", rows)),
                         rows >= 1 && rows <= 11 ? CLIKA_OK : CLIKA_OUT_OF_PROFILE);
}

static void rule_3_what_nothing_covers_is_free(void **state)
{
    const clika_graph *compiled =
        compile_text(matrix, clika_specs_add(new_specs(NULL), "x", AXES({0, 1, 2}, UNSTATED)), NULL);
    assert_string_equal(domains_of(compiled, 0), "range 0:1:2, free -1:-1:-1");
    assert_string_equal(clika_graph_input(compiled, 0)->dims[1].name, "columns");
    assert_false(clika_graph_memory(compiled)->bounded);
    clika_session *session = open_session(compiled);
    assert_ok(run_with(session, "x=f32[2,0]{}"));
    assert_ok(run_with(session, "x=f32[2,5000]{1}"));
    assert_fails(clika_session_bind(session, "x", &(clika_tensor){CLIKA_F32, 2, {1, -1}}, &last_error),
                 CLIKA_OUT_OF_PROFILE, "negative");
}

static void rule_3_an_unknown_rank_comes_from_the_entries(void **state)
{
    const char *source = "input x: f32; y = Neg(x); output y";
    clika_session *session = open_session(compile_text(source, NULL, NULL));
    assert_ok(run_with(session, "x=f32[]{1}"));
    assert_ok(run_with(session, "x=f32[1,1,1,1,1,1,1,1,1,1,1,2]{1}"));

    clika_specs *specs = clika_specs_add(new_specs(NULL), "x", AXES(UNSTATED, {1, 2, 3}));
    const clika_graph *compiled = compile_text(source, specs, NULL);
    assert_string_equal(domains_of(compiled, 0), "free -1:-1:-1, range 1:2:3");
    assert_fails(bind_text(open_session(compiled), "x", "f32[2]{1}"), CLIKA_OUT_OF_PROFILE, "rank 1");
    assert_invalid(source, clika_specs_add_to(specs, 1, "x", AXES({1, 1, 1})), "rank 1");
}

static void rule_4_a_binding_covers_its_name_and_makes_it_equal(void **state)
{
    const clika_graph *compiled = compile_text(pair, new_specs("n=1:2:4"), NULL);
    assert_string_equal(domains_of(compiled, 0), "range 1:2:4");
    assert_string_equal(domains_of(compiled, 1), "range 1:2:4");
    clika_session *session = open_session(compiled);
    assert_ok(bind_text(session, "a", "f32[2]{1}"));
    assert_ok(bind_text(session, "b", "f32[3]{1}"));
    assert_fails(clika_session_plan(session, &last_error), CLIKA_OUT_OF_PROFILE, "must equal input \"a\" axis 0");
    assert_blames(1, 0, 3, 2, 2);
    assert_ok(run_with(session, "a=f32[3]{1}"));

    session = open_session(compile_text("input x: f32[n, n]; output x", new_specs("n=1:2:4"), NULL));
    assert_fails(run_with(session, "x=f32[1,2]{1}"), CLIKA_OUT_OF_PROFILE, "must equal input \"x\" axis 0");
}

static void rule_4_entries_and_unbound_names_imply_no_equality(void **state)
{
    clika_specs *entries = clika_specs_add(new_specs(NULL), "a", AXES({1, 2, 4}));
    assert_string_equal(domains_of(compile_text(pair, entries, NULL), 1), "free -1:-1:-1");
    clika_specs_add(entries, "b", AXES({1, 2, 4}));
    const clika_specs *choices[] = {NULL, entries};
    for (size_t i = 0; i < 2; i++) {
        clika_session *session = open_session(compile_text(pair, choices[i], NULL));
        assert_ok(run_with(session, "a=f32[1]{1}; b=f32[4]{2}"));
        assert_output(session, 1, "f32[4]{2}");
    }
}

static void rule_5_unknown_names_come_with_the_nearest(void **state)
{
    assert_invalid(matrix, new_specs("colums=1"), "\"colums\"; the nearest is \"columns\"");
    assert_invalid("input x: f32[?]; output x", clika_specs_bind(new_specs(NULL), "", (clika_range){1, 1, 1}),
                   "no input declares");
    assert_invalid("input x: f32[2]; y = Neg(x); output y: f32[late]", new_specs("late=2"), "\"late\"");
    assert_invalid("input ids: f32[n], mask: f32[n]; output ids, mask",
                   clika_specs_add(new_specs(NULL), "masks", AXES({1, 1, 1})), "\"masks\"; the nearest is \"mask\"");
}

static void rule_5_ranks_and_ranges_must_be_valid_in_every_profile(void **state)
{
    assert_invalid(matrix, clika_specs_add(new_specs(NULL), "x", AXES({1, 1, 1})), "input \"x\": an entry has rank 1");
    static const clika_range disordered[] = {{2, 1, 3}, {1, 3, 2}, {-1, 1, 1}, {-1, -1, 0}, {-2, -2, -2}};
    for (size_t i = 0; i < COUNT_OF(disordered); i++) {
        assert_invalid(matrix, clika_specs_bind(new_specs(NULL), "rows", disordered[i]), "axis 0 (rows)");
        clika_specs *specs = clika_specs_add(new_specs(NULL), "x", AXES({1, 1, 1}, {1, 1, 1}));
        assert_invalid(matrix, clika_specs_add_to(specs, 1, "x", AXES({1, 1, 1}, disordered[i])), "axis 1 (columns)");
    }
    assert_invalid(matrix, clika_specs_bind(new_specs(NULL), "rows", (clika_range)UNSTATED), "-1:-1:-1");
}

static void rule_5_a_fixed_axis_can_only_be_repeated(void **state)
{
    const char *source = "input x: f32[3]; output x";
    assert_ok(try_compile(source, clika_specs_add(new_specs(NULL), "x", AXES({3, 3, 3})), NULL));
    assert_invalid(source, clika_specs_add(new_specs(NULL), "x", AXES({3, 3, 4})), "fixes it to 3");
    assert_invalid(source, clika_specs_add(new_specs(NULL), "x", AXES({2, 2, 2})), "fixes it to 3");
}

static void rule_5_statements_about_one_axis_must_be_identical(void **state)
{
    clika_specs *specs = clika_specs_add(new_specs("rows=1:2:4, rows=1:2:4"), "x", AXES({1, 2, 4}, {5, 5, 5}));
    assert_ok(try_compile(matrix, specs, NULL));
    assert_invalid(matrix, new_specs("rows=1:2:4, rows=1:3:4"), "both 1:2:4 and 1:3:4");
    assert_invalid(matrix, clika_specs_add(clika_specs_merge(new_specs(NULL), specs), "x", AXES(UNSTATED, {5, 5, 6})),
                   "both 5:5:5 and 5:5:6");
    assert_invalid(matrix, clika_specs_add_to(specs, 1, "x", AXES({1, 2, 8}, UNSTATED)), "profile 1 gives both");
}

static void rule_5_later_profiles_build_on_the_first(void **state)
{
    assert_invalid(matrix, clika_specs_add_to(new_specs("rows=1"), 1, "x", AXES(UNSTATED, {1, 1, 1})),
                   "profile 0 is empty");
    clika_specs *specs = clika_specs_add(new_specs(NULL), "x", AXES({1, 1, 1}, UNSTATED));
    assert_invalid(matrix, clika_specs_add_to(specs, 2, "x", AXES({2, 2, 2}, UNSTATED)), "profile 1 is empty");
    assert_invalid(matrix, clika_specs_add_to(specs, 1, "x", AXES(UNSTATED, {2, 2, 2})),
                   "axis 1 (columns): profile 1 covers it, and profile 0 does not");
}

static void rule_5_opt_must_run_and_the_corners_need_not(void **state)
{
    const char *halving = "input x: f32[n]; halves = Reshape(x, [2, -1]); output halves";
    assert_ok(try_compile(halving, new_specs("n=1:4:9"), NULL));
    assert_invalid(halving, new_specs("n=2:3:8"), "node \"halves\"");
    assert_invalid(halving, new_specs("n=3"), "node \"halves\"");
    assert_ok(
        try_compile("input x: f32[n], c: bool[]\n"
                    "y = If<then_branch={t = Reshape(x, [2, -1]); output t}, else_branch={output x}>(c); output y",
                    new_specs("n=2:3:8"), NULL));
}

static void rule_5_the_opt_of_a_later_profile_must_run_too(void **state)
{
    const char *halving = "input x: f32[n]; halves = Reshape(x, [2, -1]); output halves";
    clika_specs *specs = clika_specs_add(new_specs(NULL), "x", AXES({2, 2, 4}));
    assert_invalid(halving, clika_specs_add_to(specs, 1, "x", AXES({4, 5, 8})), "profile 1");
}

static void rule_6_every_admitted_shape_runs_in_one_session(void **state)
{
    const char *source = "input x: f32[n, 2]; y = MatMul(x, f32[2,1]{1, 10}); output y";
    clika_specs *specs = clika_specs_add(new_specs(NULL), "x", AXES({0, 1, 2}, UNSTATED));
    const clika_graph *compiled =
        compile_text(source, clika_specs_add_to(specs, 1, "x", AXES({40, 50, 60}, UNSTATED)), NULL);
    assert_true(clika_graph_memory(compiled)->bounded);
    clika_session *session = open_session(compiled);
    assert_ok(run_with(session, "x=f32[0,2]{}"));
    for (int rows = 60; rows > 0; rows--) {
        assert_ok(run_with(session, text("x=f32[%d,2]{2}", rows)));
        assert_output(session, 0, text("f32[%d,1]{22}", rows));
    }
}

static void rule_7_strict_inputs_fit_one_profile_and_bound_less(void **state)
{
    clika_specs *specs = clika_specs_add(new_specs(NULL), "x", AXES({1, 1, 2}, {1, 500, 1000}));
    clika_specs_add_to(specs, 1, "x", AXES({4, 500, 1000}, {1, 1, 2}));
    const clika_graph *loose = compile_text(matrix, specs, NULL);
    const clika_graph *strict = compile_text(matrix, specs, OPTIONS(.flags = CLIKA_STRICT_PROFILES));
    assert_true(clika_graph_memory(loose)->session_bytes >= sizeof(float[1000][1000]));
    assert_in_range(clika_graph_memory(strict)->session_bytes, sizeof(float[2][1000]), sizeof(float[100][1000]));

    clika_session *session = open_session(strict);
    assert_ok(run_with(session, "x=f32[2,1000]{1}"));
    assert_ok(run_with(session, "x=f32[1000,2]{1}"));
    assert_fails(run_with(session, "x=f32[3,1]{1}"), CLIKA_OUT_OF_PROFILE, "no other profile");
    assert_ok(bind_text(session, "x", "f32[4,3]{1}"));
    assert_fails(clika_session_plan(session, &last_error), CLIKA_OUT_OF_PROFILE, "no other profile");
    assert_ok(run_with(open_session(loose), "x=f32[4,3]{1}"));
}

static void rule_7_an_omitted_axis_has_the_range_of_profile_0(void **state)
{
    clika_specs *specs = clika_specs_add(new_specs(NULL), "x", AXES({1, 1, 1}, {1, 1, 2}));
    clika_specs_add_to(specs, 1, "x", AXES({2, 2, 2}, UNSTATED));
    clika_specs_add_to(specs, 2, "x", AXES({3, 3, 3}, {3, 3, 3}));
    clika_session *session = open_session(compile_text(matrix, specs, OPTIONS(.flags = CLIKA_STRICT_PROFILES)));
    assert_ok(run_with(session, "x=f32[2,2]{1}"));
    assert_fails(run_with(session, "x=f32[2,3]{1}"), CLIKA_OUT_OF_PROFILE, "no other profile");
}

static void rule_8_bind_refuses_with_the_input_axis_and_extent(void **state)
{
    const char *source = "input mask: i64[1], input_ids: i64[1, sequence_length]; output mask, input_ids";
    clika_session *session = open_session(compile_text(source, new_specs("sequence_length=1:128:512"), NULL));
    assert_int_equal(bind_text(session, "input_ids", "i64[1,513]{0}"), CLIKA_OUT_OF_PROFILE);
    assert_string_equal(last_error.message,
                        "input \"input_ids\" axis 1 (sequence_length): extent 513 is outside 1..512");
    assert_blames(1, 1, 513, 1, 512);
    assert_fails(bind_text(session, "input_ids", "i64[512]{0}"), CLIKA_OUT_OF_PROFILE, "rank 1");
    assert_blames(1, -1, -1, -1, -1);
    assert_int_equal(clika_session_bind(session, "input_ids", tensor_from_text("i64[1,0]{}"), NULL),
                     CLIKA_OUT_OF_PROFILE);
    assert_ok(run_with(session, "mask=i64[1]{1}; input_ids=i64[1,512]{0}"));
}

static void rule_8_plan_names_the_node_that_cannot_take_a_shape(void **state)
{
    const char *source = "input x: f32[n]; sum = Add(x, f32[4]{1}); y = Relu(sum); output y";
    clika_session *session = open_session(compile_text(source, new_specs("n=1:4:8"), NULL));
    assert_ok(bind_text(session, "x", "f32[5]{1}"));
    assert_fails(clika_session_plan(session, &last_error), CLIKA_INVALID_INPUT, "node \"sum\" (Add)");
    assert_ok(run_with(session, "x=f32[1]{1}"));
    assert_output(session, 0, "f32[4]{2}");
}

static void rule_9_an_initializer_is_a_port_only_when_an_entry_names_it(void **state)
{
    const char *source = "input w: f32[k], x: f32[2]; const w = f32[2]{10, 20}; y = Add(x, w); output y";
    const clika_graph *compiled = compile_text(source, NULL, NULL);
    assert_int_equal(clika_graph_input_count(compiled), 1);
    assert_fails(bind_text(open_session(compiled), "w", "f32[2]{0}"), CLIKA_INVALID_ARGUMENT, "\"w\"");
    assert_invalid(source, new_specs("k=2"), "no input declares");

    compiled = compile_text(source, clika_specs_add(new_specs(NULL), "w", AXES({1, 2, 2})), NULL);
    assert_string_equal(clika_graph_input(compiled, 1)->name, "w");
    assert_true(clika_graph_input(compiled, 1)->has_default);
    clika_session *session = open_session(compiled);
    assert_ok(run_with(session, "x=f32[2]{1, 2}"));
    assert_output(session, 0, "f32[2]{11, 22}");
    assert_ok(run_with(session, "w=f32[1]{5}"));
    assert_output(session, 0, "f32[2]{6, 7}");
    clika_session_unbind_all(session);
    assert_ok(run_with(session, "x=f32[2]{1, 2}"));
    assert_output(session, 0, "f32[2]{11, 22}");
}

static void rule_9_a_default_outside_its_entry_is_never_run(void **state)
{
    const char *source = "input w: f32[k]; const w = f32[300]{1}; y = Neg(w); output y";
    clika_specs *specs = clika_specs_add(new_specs(NULL), "w", AXES({1, 2, 2}));
    const clika_graph *compiled = compile_text(source, specs, NULL);
    assert_false(clika_graph_input(compiled, 0)->has_default);
    clika_session *session = open_session(compiled);
    assert_fails(run_with(session, ""), CLIKA_INVALID_ARGUMENT, "input \"w\" is not bound");
    assert_ok(run_with(session, "w=f32[1]{3}"));
    assert_output(session, 0, "f32[1]{-3}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_domain_admits_its_extents_and_no_others),
        cmocka_unit_test(rule_1_a_declared_size_or_a_single_value_is_fixed),
        cmocka_unit_test(rule_2_a_range_spans_every_profile_and_the_gaps),
        cmocka_unit_test(rule_3_what_nothing_covers_is_free),
        cmocka_unit_test(rule_3_an_unknown_rank_comes_from_the_entries),
        cmocka_unit_test(rule_4_a_binding_covers_its_name_and_makes_it_equal),
        cmocka_unit_test(rule_4_entries_and_unbound_names_imply_no_equality),
        cmocka_unit_test(rule_5_unknown_names_come_with_the_nearest),
        cmocka_unit_test(rule_5_ranks_and_ranges_must_be_valid_in_every_profile),
        cmocka_unit_test(rule_5_a_fixed_axis_can_only_be_repeated),
        cmocka_unit_test(rule_5_statements_about_one_axis_must_be_identical),
        cmocka_unit_test(rule_5_later_profiles_build_on_the_first),
        cmocka_unit_test(rule_5_opt_must_run_and_the_corners_need_not),
        cmocka_unit_test(rule_5_the_opt_of_a_later_profile_must_run_too),
        cmocka_unit_test(rule_6_every_admitted_shape_runs_in_one_session),
        cmocka_unit_test(rule_7_strict_inputs_fit_one_profile_and_bound_less),
        cmocka_unit_test(rule_7_an_omitted_axis_has_the_range_of_profile_0),
        cmocka_unit_test(rule_8_bind_refuses_with_the_input_axis_and_extent),
        cmocka_unit_test(rule_8_plan_names_the_node_that_cannot_take_a_shape),
        cmocka_unit_test(rule_9_an_initializer_is_a_port_only_when_an_entry_names_it),
        cmocka_unit_test(rule_9_a_default_outside_its_entry_is_never_run),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
