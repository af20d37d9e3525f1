#include "spec/base/integers.h"
#include "tests/support/sessions.h"
#include "tests/support/testing.h"

/* Tuned for large pictures, and run on small ones. */
static const char *const large = "batch=0:1:64, height=1:512:512, width=1:512:512";

static const char *network(const char *batch, const char *middle, const char *outputs)
{
    return text("input x: f32[%s,4,height,width]\n"
                "a = Relu(Conv<pads=[1,1,1,1]>(x, f32[8,4,3,3]{random})); gated = Mul(a, GlobalAveragePool(a))\n"
                "m = %s; b = Add(Conv(m, f32[8,8,1,1]{random}), a); y = Concat<axis=1>(Sigmoid(b), gated); output %s",
                batch, middle, outputs);
}

static size_t bound_of(const char *source, const char *bindings)
{
    return clika_graph_memory(compile_text(source, specs_from_text(bindings), NULL))->session_bytes;
}

static void items_give_what_the_batch_would(void **state)
{
    for (int batch = 0; batch <= 3; batch++) {
        const char *pictures = text("f32[%d,4,5,7]{random}", batch);
        assert_matches_unoptimized(network("batch", "Neg(gated)", "y"), large, pictures, 1e-5);
        assert_matches_unoptimized(network("batch", "Neg(gated)", "y, a, m"), large, pictures, 1e-5);
    }
}

static void tensors_inside_do_not_grow_with_the_batch(void **state)
{
    const char *model = "input x: f32[batch,512,512]; y = ReduceMean(Mul(Tan(Atan(x)), Cos(x)), [1, 2]); output y";
    assert_operators(model, "batch=1:1:64", "Atan, Cos, Mul, ReduceMean, Tan, clika.ForEachItem");
    assert_operators(model, "batch=1", "Atan, Cos, Mul, ReduceMean, Tan");
    assert_true(bound_of(model, "batch=1:1:64") < bound_of(model, "batch=1") + (64 << 20) * 1.01);
}

static void nodes_that_mix_items_see_the_whole_batch(void **state)
{
    static const char *const mixers[] = {"Sub(gated, ReduceMean(gated, [0]))", "Softmax<axis=0>(gated)",
                                         "LayerNormalization<axis=0>(gated, f32[1]{2})",
                                         "Mul(gated, f32[3,1,1,1]{1, 2, 3})", "Slice(gated, [-1], [-9], [0], [-1])"};
    for (size_t i = 0; i < COUNT_OF(mixers); i++)
        assert_matches_unoptimized(network("3", mixers[i], "y"), "height=1:512:512, width=1:512:512",
                                   "f32[3,4,5,7]{random}", 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_give_what_the_batch_would),
        cmocka_unit_test(tensors_inside_do_not_grow_with_the_batch),
        cmocka_unit_test(nodes_that_mix_items_see_the_whole_batch),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
