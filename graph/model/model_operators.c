/* Which operators a model uses, and whether they can run. */
#include <stdlib.h>
#include <string.h>

#include "graph/model/model.h"
#include "spec/base/integers.h"
#include "spec/base/map.h"
#include "spec/schema.h"

/* What the list of names may take of a message; the rest is for what stands around it. */
enum { NAME_LIST_BYTES = 680, LONGEST_SHOWN_NAME = 100 };

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* ---- Domains ---- */

typedef struct domain {
    const char *name;
    const char *prefix; /* of its operators' names */
    int32_t latest_opset;
} domain;

static const domain domains[] = {
    {"ai.onnx", "", LATEST_OPSET},
    {"ai.onnx.ml", "ai.onnx.ml.", 5},
    {"ai.onnx.preview", "ai.onnx.preview.", 1},
    {"com.microsoft", "com.microsoft.", 1},
};

/* NULL for a domain that clika does not know. */
static const domain *domain_of(const char *op)
{
    for (size_t i = 0; i < COUNT_OF(domains); i++) {
        if (starts_with(op, domains[i].prefix) && !strchr(op + strlen(domains[i].prefix), '.'))
            return &domains[i];
    }
    return NULL;
}

static bool is_too_new(const clika_model *model, const model_node *node)
{
    const domain *known = domain_of(node->op);
    return known && node->opset > known->latest_opset && !model_find_function(model, node->op);
}

/* ---- Listing ---- */

typedef struct census {
    clika_model *model;
    map by_name;
    clika_operator_use **uses;
    size_t count;
} census;

static void count_graph(census *seen, const model_graph *graph);

static void count_subgraphs(census *seen, const attribute *attributes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (attributes[i].graph)
            count_graph(seen, attributes[i].graph);
    }
}

static void count_use(census *seen, const char *name)
{
    clika_operator_use *use = map_find_name(&seen->by_name, name);
    if (!use) {
        use = ARENA_NEW(seen->by_name.memory, clika_operator_use);
        use->name = name;
        *map_name_slot(&seen->by_name, name) = use;
        ARENA_APPEND(seen->by_name.memory, seen->uses, seen->count, use);
    }
    use->count++;
}

static void count_graph(census *seen, const model_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        count_use(seen, graph->nodes[i].op);
        if (is_too_new(seen->model, &graph->nodes[i]))
            seen->model->too_new = &graph->nodes[i];
        count_subgraphs(seen, graph->nodes[i].attributes, graph->nodes[i].attribute_count);
    }
}

bool operator_is_built_in(const char *name)
{
    return !starts_with(name, "clika.") && (strcmp(name, "Constant") == 0 || find_schema(name));
}

static bool is_supported(const clika_model *model, const char *name)
{
    return operator_is_built_in(name) || (!starts_with(name, "clika.") && model_find_function(model, name));
}

static int compare_uses(const void *a, const void *b)
{
    return strcmp(((const clika_operator_use *)a)->name, ((const clika_operator_use *)b)->name);
}

void sort_operator_uses(clika_operator_use *uses, size_t count)
{
    if (count > 0)
        qsort(uses, count, sizeof *uses, compare_uses);
}

void model_list_operators(clika_model *model, arena *scratch)
{
    census seen = {.model = model, .by_name = {.memory = scratch}};
    count_graph(&seen, &model->graph);
    for (size_t i = 0; i < model->function_count; i++) {
        count_graph(&seen, &model->functions[i].body);
        count_subgraphs(&seen, model->functions[i].defaults, model->functions[i].default_count);
    }

    clika_operator_use *operators = ARENA_ARRAY(&model->memory, clika_operator_use, seen.count);
    for (size_t i = 0; i < seen.count; i++) {
        operators[i] = *seen.uses[i];
        operators[i].supported = is_supported(model, operators[i].name);
    }
    sort_operator_uses(operators, seen.count);
    model->operators = operators;
    model->operator_count = seen.count;
}

/* ---- Refusing ---- */

static bool is_missing(const clika_operator_use *use, custom_operators customs)
{
    return !use->supported && !find_custom_operator(customs, use->name);
}

static bool lacks(const clika_model *model, custom_operators customs, const char *prefix)
{
    for (size_t i = 0; i < model->operator_count; i++) {
        if (is_missing(&model->operators[i], customs) && starts_with(model->operators[i].name, prefix))
            return true;
    }
    return false;
}

static void append_unsupported_names(const clika_model *model, custom_operators customs, size_t total,
                                     clika_error *error)
{
    size_t shown = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < model->operator_count; i++) {
        const clika_operator_use *use = &model->operators[i];
        if (!is_missing(use, customs))
            continue;
        bytes += strnlen(use->name, LONGEST_SHOWN_NAME) + strlen(", ");
        if (bytes > NAME_LIST_BYTES)
            break;
        error_append(error, "%s%.*s", shown++ ? ", " : "", LONGEST_SHOWN_NAME, use->name);
    }
    if (shown < total)
        error_append(error, " and %zu more, which clika-inspect lists", total - shown);
}

clika_status model_check_supported(const clika_model *model, custom_operators customs, clika_error *error)
{
    for (size_t i = 0; i < model->port_count; i++) {
        if (!model->ports[i]->dtype)
            return error_set(error, CLIKA_INVALID_MODEL, "input \"%s\" has no data type", model->ports[i]->name);
    }
    if (model->too_new) {
        const domain *known = domain_of(model->too_new->op);
        return error_set(error, CLIKA_UNSUPPORTED,
                         "the model uses %s opset %d, and the newest supported is %d: export it for an older opset",
                         known->name, model->too_new->opset, known->latest_opset);
    }
    size_t total = 0;
    for (size_t i = 0; i < model->operator_count; i++)
        total += is_missing(&model->operators[i], customs);
    if (total == 0 && model->map_misuse)
        return error_set(error, CLIKA_UNSUPPORTED, "%s", model->map_misuse);
    if (total == 0)
        return CLIKA_OK;

    error_set(error, CLIKA_UNSUPPORTED, "the model uses %zu unsupported operator%s: ", total, total > 1 ? "s" : "");
    append_unsupported_names(model, customs, total, error);
    if (lacks(model, customs, "ImageDecoder"))
        error_append(error, ". ImageDecoder is out of scope: decode pictures in the host");
    if (lacks(model, customs, "ai.onnx.preview.training.") || lacks(model, customs, "ai.onnx.training."))
        error_append(error, ". Training operators are out of scope: export the model for inference");
    error_append(error, ". A host can supply operators, in clika_options.operators or Python's operators=");
    return CLIKA_UNSUPPORTED;
}
