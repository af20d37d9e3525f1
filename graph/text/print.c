#include "graph/text/print.h"

#include <string.h>

#include "graph/text/attributes.h"

typedef struct printer {
    writer out;
    map names; /* of values */
    map taken; /* the names of ports */
    int numbered;
} printer;

/* ---- Names ---- */

static const char *known_name(const printer *state, const value *named)
{
    return map_find(&state->names, &named, sizeof(value *));
}

static void give_name(printer *state, const value *named, const char *name)
{
    *map_slot(&state->taken, name, strlen(name)) = state;
    if (!known_name(state, named))
        *map_slot(&state->names, &named, sizeof(value *)) = (void *)name;
}

static const char *name_of(printer *state, const value *named)
{
    while (!known_name(state, named)) {
        const char *name = arena_format(state->out.memory, "%c%d", is_constant(named) ? 'c' : 't', ++state->numbered);
        if (!map_find(&state->taken, name, strlen(name)))
            give_name(state, named, name);
    }
    return known_name(state, named);
}

static void write_operands(printer *state, value *const *operands, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        write_comma(&state->out, i);
        if (!operands[i])
            write_text(&state->out, "_");
        else if (is_written_in_place(operands[i]))
            write_literal(&state->out, &operands[i]->type);
        else
            write_name(&state->out, name_of(state, operands[i]));
    }
}

/* ---- Statements ---- */

static void begin_line(printer *state, int depth, const char *keyword)
{
    enum { INDENT = 4, MAX_INDENTS = 16 };
    write_text(&state->out, "%*s%s", INDENT * (depth < MAX_INDENTS ? depth : MAX_INDENTS), "", keyword);
}

static void declare_constants(printer *state, value *const *operands, int32_t count, int depth)
{
    for (int32_t i = 0; i < count; i++) {
        if (!is_constant(operands[i]) || is_written_in_place(operands[i]) || known_name(state, operands[i]))
            continue;
        begin_line(state, depth, "const ");
        write_text(&state->out, "%s = ", name_of(state, operands[i]));
        write_type(&state->out, &operands[i]->type);
        write_text(&state->out, "{...}\n");
    }
}

static void write_block(printer *state, const block *written, int depth);

static void write_blocks(printer *state, const node *op, int depth)
{
    for (int32_t i = 0; i < op->block_count; i++) {
        const char *name = i == 0 ? "then_branch" : "else_branch";
        write_text(&state->out, "%s%s={\n", i == 0 ? "<" : ", ", op->block_count == 1 ? "body" : name);
        write_block(state, op->blocks[i], depth + 1);
        begin_line(state, depth, "}");
    }
    write_text(&state->out, ">");
}

static void write_node(printer *state, const node *op, int depth)
{
    writer *out = &state->out;
    declare_constants(state, op->inputs, op->input_count, depth);
    begin_line(state, depth, "");
    write_operands(state, op->outputs, op->output_count);
    write_text(out, " = %s", op->schema->name);
    if (op->block_count)
        write_blocks(state, op, depth);
    else
        write_attributes(out, op);
    write_text(out, "(");
    write_operands(state, op->inputs, op->input_count);
    write_text(out, ")  # ");
    for (int32_t i = 0; i < op->output_count; i++) {
        write_comma(out, i);
        write_type(out, &op->outputs[i]->type);
    }
    write_text(out, " from ");
    write_name(out, op->name);
    write_text(out, "\n");
}

static void write_block(printer *state, const block *written, int depth)
{
    for (int32_t i = 0; i < written->input_count; i++) {
        begin_line(state, depth, "input ");
        write_name(&state->out, name_of(state, written->inputs[i]));
        write_text(&state->out, ": ");
        write_type(&state->out, &written->inputs[i]->type);
        write_text(&state->out, "\n");
    }
    for (const node *op = written->first; op; op = op->next)
        write_node(state, op, depth);
    declare_constants(state, written->outputs, written->output_count, depth);
    begin_line(state, depth, "output ");
    write_operands(state, written->outputs, written->output_count);
    write_text(&state->out, "\n");
}

const char *graph_to_text(arena *memory, const graph *source)
{
    printer state = {{memory, source}, {memory}, {memory}};
    const model_graph *ports = &source->model->graph;
    for (int32_t i = 0; i < source->main.input_count && (size_t)i < ports->input_count; i++)
        give_name(&state, source->main.inputs[i], ports->inputs[i].name);
    for (int32_t i = 0; i < source->main.output_count && (size_t)i < ports->output_count; i++)
        give_name(&state, source->main.outputs[i], ports->outputs[i].name);
    write_block(&state, &source->main, 0);
    ARENA_APPEND(memory, state.out.text, state.out.size, '\0');
    return state.out.text;
}
