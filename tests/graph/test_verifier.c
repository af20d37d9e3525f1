/* The verifier notices each way to damage a graph. */
#include <string.h>

#include "graph/ir/edit.h"
#include "runtime/compile/observed.h"
#include "tests/support/testing.h"
#include "tests/support/verifier.h"

enum { DAMAGE_COUNT = 6 };

typedef struct saboteur {
    graph_observer observer;
    const char *faults[DAMAGE_COUNT];
} saboteur;

/* Mends each damage before the next. */
static void damage_in_turn(graph_observer *self, const graph *owner, bool specialized)
{
    const char **fault = ((saboteur *)self)->faults;
    size_t walked = 0;
    node *first = owner->main.first;
    node *second = first->next;
    value *between = first->outputs[0];
    value *input = first->inputs[0];

    between->uses++;
    *fault++ = find_graph_fault(owner, &walked);
    between->uses--;

    first->inputs[0] = between;
    second->inputs[0] = input;
    *fault++ = find_graph_fault(owner, &walked);
    first->inputs[0] = input;
    second->inputs[0] = between;

    first->removed = true;
    *fault++ = find_graph_fault(owner, &walked);
    first->removed = false;

    first->next = NULL;
    *fault++ = find_graph_fault(owner, &walked);
    first->next = second;

    between->type.dtype = CLIKA_F64;
    *fault++ = find_graph_fault(owner, &walked);
    between->type.dtype = CLIKA_F32;

    *fault = find_graph_fault(owner, &walked);
}

static void each_damage_is_found(void **state)
{
    static const char *const expected[] = {"count of uses", "before it is made", "lost its node", "list of nodes",
                                           "types"};
    saboteur damaging = {{.finished = damage_in_turn}};
    const clika_model *model = model_from_text("input x: f32[2]; y = Tan(Cosh(x)); output y");
    clika_graph *compiled;
    assert_int_equal(compile_observed(model, NULL, NULL, &damaging.observer, &compiled, NULL), CLIKA_OK);
    clika_graph_destroy(compiled);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        if (!damaging.faults[i] || !strstr(damaging.faults[i], expected[i]))
            fail_test("expected \"%s\", found \"%s\"", expected[i], damaging.faults[i] ? damaging.faults[i] : "");
    }
    assert_null(damaging.faults[DAMAGE_COUNT - 1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_damage_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
