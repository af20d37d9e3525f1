#include <string.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "spec/operators/categories.h"

static value *build_text(builder *b, const char *text)
{
    clika_string item = {text, strlen(text)};
    return constant_borrow(b->graph,
                           &(tensor){CLIKA_STRING, .data = arena_copy(b->graph->memory, &item, 1, sizeof item)});
}

/* Columns that a sparse map leaves out are 0, and in text "0.f", as ONNX Runtime writes it. */
static void expand_cast_map(builder *b, const expansion_call *call)
{
    const cast_map_attrs *attrs = call->attrs;
    value *results[2];
    build_node(b, "clika.MapValues", attrs, call->inputs, 1, results, 2);
    value *row = results[0];
    value *is_filled = results[1];
    if (attrs->to == CLIKA_STRING)
        row = BUILD(b, "Where", is_filled, build_cast(b, row, CLIKA_STRING), build_text(b, "0.f"));
    else if (row->type.dtype == CLIKA_STRING)
        row = BUILD(b, "Where", is_filled, row, build_text(b, "0"));
    call->outputs[0] = build_cast(b, row, attrs->to);
}

const expansion map_expansions[] = {
    {"ai.onnx.ml.CastMap", expand_cast_map},
    {0},
};
