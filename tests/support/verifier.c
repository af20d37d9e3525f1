#include "tests/support/verifier.h"

#include <stdio.h>
#include <stdlib.h>

#include "graph/ir/constants.h"
#include "runtime/compile/observed.h"

/* Goes from the last node to the first and takes each use off its value's count. So a count that is not 0 at the
 * value's definition is wrong, or the value is used too early. A second walk puts the uses back. */
typedef struct walk {
    int32_t change;
    size_t nodes;
    const char *fault;
} walk;

static void expect(walk *state, bool holds, const char *fault)
{
    if (!holds && state->change < 0 && !state->fault)
        state->fault = fault;
}

static bool encloses(const block *outer, const block *inner)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}

static void visit_use(walk *state, const block *user, value *used)
{
    used = value_resolve(used);
    if (is_constant(used))
        expect(state, !constant_is_freed(used), "a constant in use is freed");
    /* Variants of a graph share the other kinds, and so their counts. */
    if (!used || (used->kind != VALUE_COMPUTED && used->kind != VALUE_INPUT))
        return;
    used->uses += state->change;
    if (used->kind == VALUE_INPUT)
        return;
    expect(state, used->producer && !used->producer->removed, "a value in use has lost its node");
    expect(state, !used->producer || encloses(used->producer->owner, user), "a value is used outside its block");
}

static void visit_definitions(walk *state, value *const *defined, int32_t count, const node *producer)
{
    for (int32_t i = 0; i < count; i++) {
        expect(state, defined[i]->producer == producer, "a value does not point at its node");
        expect(state, defined[i]->uses == 0, "a value's count of uses is wrong, or it is used before it is made");
    }
}

static bool has_valid_types(const node *op)
{
    if (op->block_count || op->input_count > MAX_NAMED_INPUTS || op->output_count > MAX_NAMED_INPUTS)
        return true;
    clika_dtype inputs[MAX_NAMED_INPUTS] = {0};
    clika_dtype outputs[MAX_NAMED_INPUTS];
    for (int32_t i = 0; i < op->input_count; i++)
        inputs[i] = op->inputs[i] ? value_resolve(op->inputs[i])->type.dtype : 0;
    return schema_check_types(op->schema, op->attrs, inputs, op->input_count, outputs, op->output_count, NULL) ==
               CLIKA_OK &&
           outputs[0] == op->outputs[0]->type.dtype;
}

static void visit_block(walk *state, const block *current)
{
    for (int32_t i = 0; i < current->output_count; i++)
        visit_use(state, current, current->outputs[i]);
    const node *after = NULL;
    for (const node *op = current->last; op; after = op, op = op->previous) {
        state->nodes++;
        expect(state, op->next == after && op->owner == current && !op->removed, "a block's list of nodes is broken");
        expect(state, state->change > 0 || has_valid_types(op), "a node's types do not fit its schema");
        visit_definitions(state, op->outputs, op->output_count, op);
        for (int32_t i = 0; i < op->block_count; i++)
            visit_block(state, op->blocks[i]);
        for (int32_t i = 0; i < op->input_count; i++)
            visit_use(state, current, op->inputs[i]);
    }
    expect(state, current->first == after, "a block's list of nodes is broken");
    visit_definitions(state, current->inputs, current->input_count, NULL);
}

const char *find_graph_fault(const graph *checked, size_t *walked)
{
    walk taking = {.change = -1};
    visit_block(&taking, &checked->main);
    visit_block(&(walk){.change = 1}, &checked->main);
    *walked += taking.nodes;
    return taking.fault;
}

static void verify(verifier *self, const graph *checked, const char *after, const char *node_name)
{
    const char *fault = find_graph_fault(checked, &self->debt);
    if (!fault)
        return;
    fprintf(stderr, "after %s at \"%s\": %s\n", after, node_name, fault);
    abort();
}

/* A larger graph is checked after every few rewrites, so that the time stays linear. */
static void verify_rewrite(graph_observer *observer, const graph *owner, const char *rule, const char *node_name)
{
    enum { NODES_PER_REWRITE = 128 };
    verifier *self = (verifier *)observer;
    self->debt -= self->debt < NODES_PER_REWRITE ? self->debt : NODES_PER_REWRITE;
    if (self->debt == 0)
        verify(self, owner, rule, node_name);
}

static void verify_finished(graph_observer *observer, const graph *owner, bool specialized)
{
    verify((verifier *)observer, owner, "the last pass", specialized ? "the specialized graph" : "the general graph");
}

verifier new_verifier(void)
{
    return (verifier){{.fired = verify_rewrite, .finished = verify_finished}};
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses the name. */
__typeof__(clika_compile) __wrap_clika_compile;

clika_status __wrap_clika_compile(const clika_model *model, const clika_specs *specs, const clika_options *options,
                                  clika_graph **result, clika_error *error)
{
    verifier checking = new_verifier();
    return compile_observed(model, specs, options, &checking.observer, result, error);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
