#include "tools/inspect/describe.h"

#include <stdio.h>
#include <string.h>

#include "spec/base/map.h"
#include "tools/common/table.h"
#include "tools/common/text.h"

enum { SCHEMA = 1, SHOWN_METADATA_BYTES = 80 };

typedef struct operator_row {
    const char *name;
    size_t before, after;
    bool supported;
} operator_row;

typedef struct operator_list {
    operator_row *items;
    size_t count;
} operator_list;

static port_list inputs_of(const tool *self)
{
    return self->graph ? self->inputs : model_inputs(self->memory, self->model);
}

static port_list outputs_of(const tool *self)
{
    return self->graph ? self->outputs : model_outputs(self->memory, self->model);
}

/* The file's operators, then those that only the graph has. */
static operator_list list_operators(const tool *self)
{
    operator_list all = {0};
    map in_graph = {.memory = self->memory};
    for (size_t i = 0; self->graph && clika_graph_operator(self->graph, i); i++) {
        const clika_operator_use *use = clika_graph_operator(self->graph, i);
        *map_name_slot(&in_graph, use->name) = (void *)use;
    }
    for (size_t i = 0; clika_model_operator(self->model, i); i++) {
        const clika_operator_use *before = clika_model_operator(self->model, i);
        void **slot = map_name_slot(&in_graph, before->name);
        const clika_operator_use *after = *slot;
        *slot = NULL;
        operator_row row = {before->name, before->count, after ? after->count : 0, before->supported};
        ARENA_APPEND(self->memory, all.items, all.count, row);
    }
    for (size_t i = 0; self->graph && clika_graph_operator(self->graph, i); i++) {
        const clika_operator_use *use = clika_graph_operator(self->graph, i);
        if (map_find_name(&in_graph, use->name))
            ARENA_APPEND(self->memory, all.items, all.count, ((operator_row){use->name, 0, use->count, true}));
    }
    return all;
}

static const char *port_remark(const clika_port *port)
{
    if (port->linked)
        return "linked";
    if (port->unread)
        return "not read";
    return port->has_default ? "has a default" : "";
}

static void add_port_rows(table *rows, port_list ports)
{
    for (size_t i = 0; i < ports.count; i++) {
        const clika_port *port = &ports.items[i];
        TABLE_ROW(rows, ports.role, port->name, port_type_text(rows->memory, port), port_shape_text(rows->memory, port),
                  port_remark(port));
    }
}

static const char *use_text(arena *memory, size_t count)
{
    return count ? count_text(memory, (int64_t)count) : "-";
}

static void print_operators(const tool *self)
{
    operator_list operators = list_operators(self);
    operator_row total = {"in all", .supported = true};
    for (size_t i = 0; i < operators.count; i++) {
        total.before += operators.items[i].before;
        total.after += operators.items[i].after;
    }
    ARENA_APPEND(self->memory, operators.items, operators.count, total);

    table rows = {self->memory, "lrrl"};
    TABLE_ROW(&rows, "operator", "in the file", self->graph ? "compiled" : "", "");
    for (size_t i = 0; i < operators.count; i++) {
        const operator_row *row = &operators.items[i];
        TABLE_ROW(&rows, row->name, use_text(self->memory, row->before),
                  self->graph ? use_text(self->memory, row->after) : "", row->supported ? "" : "unsupported");
    }
    table_print(&rows);
}

static void print_memory(const tool *self)
{
    const clika_memory *needs = clika_graph_memory(self->graph);
    const char *session = bytes_text(self->memory, needs->session_bytes);
    table rows = {self->memory, "ll"};
    TABLE_ROW(&rows, "kernels", clika_graph_kernels(self->graph));
    TABLE_ROW(&rows, "threads", count_text(self->memory, clika_graph_threads(self->graph)));
    TABLE_ROW(&rows, "weights", bytes_text(self->memory, needs->weight_bytes));
    TABLE_ROW(&rows, "session",
              needs->bounded ? arena_format(self->memory, "at most %s", session)
                             : arena_format(self->memory, "no bound: %s", needs->unbounded_reason));
    table_print(&rows);
}

void print_description(const tool *self)
{
    table about = {self->memory, "ll"};
    TABLE_ROW(&about, "model", self->model_path);
    for (size_t i = 0; clika_model_metadata(self->model, i); i++) {
        const clika_metadata *item = clika_model_metadata(self->model, i);
        TABLE_ROW(&about, item->key,
                  arena_format(self->memory, "%.*s%s", SHOWN_METADATA_BYTES, item->value,
                               strlen(item->value) > SHOWN_METADATA_BYTES ? "..." : ""));
    }
    table_print(&about);
    putchar('\n');

    table ports = {self->memory, "lllll"};
    add_port_rows(&ports, inputs_of(self));
    add_port_rows(&ports, outputs_of(self));
    table_print(&ports);
    putchar('\n');
    print_operators(self);
    if (self->graph) {
        putchar('\n');
        print_memory(self);
    }
}

static json_t *dims_json(const clika_port *port)
{
    static const char *const kinds[] = {
        [CLIKA_DIM_FIXED] = "fixed", [CLIKA_DIM_RANGE] = "range", [CLIKA_DIM_FREE] = "free"};
    json_t *dims = port->rank < 0 ? json_null() : json_array();
    for (int32_t axis = 0; axis < port->rank; axis++) {
        const clika_dim_domain *dim = &port->dims[axis];
        json_array_append_new(dims, json_pack("{s:o, s:s, s:I, s:I, s:I}", "name", json_text(dim->name), "kind",
                                              kinds[dim->kind], "min", (json_int_t)dim->min, "opt",
                                              (json_int_t)dim->opt, "max", (json_int_t)dim->max));
    }
    return dims;
}

static json_t *keys_json(arena *memory, const clika_tensor *keys)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < keys->shape[0]; i++) {
        const clika_string *texts = keys->data;
        json_array_append_new(list, keys->dtype == CLIKA_STRING
                                        ? json_text(copy_text(memory, texts[i].data, texts[i].size))
                                        : json_integer(((const int64_t *)keys->data)[i]));
    }
    return json_pack("{s:s, s:o}", "dtype", clika_dtype_name(keys->dtype), "values", list);
}

static json_t *ports_json(arena *memory, port_list ports)
{
    static const char *const kinds[] = {
        [CLIKA_PORT_TENSOR] = "tensor",
        [CLIKA_PORT_SEQUENCE] = "sequence",
        [CLIKA_PORT_OPTIONAL_TENSOR] = "optional_tensor",
        [CLIKA_PORT_OPTIONAL_SEQUENCE] = "optional_sequence",
        [CLIKA_PORT_MAP] = "map",
    };
    json_t *list = json_array();
    for (size_t i = 0; i < ports.count; i++) {
        const clika_port *port = &ports.items[i];
        json_t *row = json_object();
        json_object_set_new(row, "name", json_text(port->name));
        json_object_set_new(row, "kind", json_string(kinds[port->kind]));
        json_object_set_new(row, "dtype", json_string(clika_dtype_name(port->dtype)));
        json_object_set_new(row, "dims", dims_json(port));
        json_object_set_new(row, "linked", json_boolean(port->linked));
        json_object_set_new(row, "has_default", json_boolean(port->has_default));
        json_object_set_new(row, "unread", json_boolean(port->unread));
        if (port->keys)
            json_object_set_new(row, "keys", keys_json(memory, port->keys));
        json_array_append_new(list, row);
    }
    return list;
}

static void add_operators_to_json(const tool *self, json_t *report)
{
    operator_list operators = list_operators(self);
    json_t *all = json_array();
    json_t *unsupported = json_array();
    for (size_t i = 0; i < operators.count; i++) {
        const operator_row *row = &operators.items[i];
        json_array_append_new(all, json_pack("{s:o, s:o, s:o}", "op", json_text(row->name), "before",
                                             json_count(row->before), "after",
                                             self->graph ? json_count(row->after) : json_null()));
        if (!row->supported)
            json_array_append_new(unsupported, json_text(row->name));
    }
    json_object_set_new(report, "operators", all);
    json_object_set_new(report, "unsupported", unsupported);
}

json_t *description_json(const tool *self)
{
    json_t *metadata = json_object();
    for (size_t i = 0; clika_model_metadata(self->model, i); i++) {
        const clika_metadata *item = clika_model_metadata(self->model, i);
        json_object_set_new(metadata, valid_utf8(self->memory, item->key), json_text(item->value));
    }
    json_t *report = json_object();
    json_object_set_new(report, "schema", json_integer(SCHEMA));
    json_object_set_new(report, "model", json_text(self->model_path));
    json_object_set_new(report, "metadata", metadata);
    json_object_set_new(report, "inputs", ports_json(self->memory, inputs_of(self)));
    json_object_set_new(report, "outputs", ports_json(self->memory, outputs_of(self)));
    add_operators_to_json(self, report);
    if (!self->graph)
        return report;

    const clika_memory *needs = clika_graph_memory(self->graph);
    json_object_set_new(report, "kernels", json_text(clika_graph_kernels(self->graph)));
    json_object_set_new(report, "threads", json_integer(clika_graph_threads(self->graph)));
    json_object_set_new(report, "weight_bytes", json_count(needs->weight_bytes));
    json_object_set_new(report, "session_bytes", json_count(needs->session_bytes));
    json_object_set_new(report, "bounded", json_boolean(needs->bounded));
    json_object_set_new(report, "unbounded_reason", json_text(needs->unbounded_reason));
    return report;
}
