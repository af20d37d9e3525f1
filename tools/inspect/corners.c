#include "tools/inspect/corners.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "spec/base/integers.h"
#include "spec/types/tensor.h"
#include "tools/common/dimensions.h"
#include "tools/common/inputs.h"
#include "tools/common/table.h"

static const char *const corner_names[CORNER_COUNT] = {"min", "opt", "max"};

static int64_t at_corner(clika_range range, int which)
{
    const int64_t extents[CORNER_COUNT] = {range.min, range.opt, range.max};
    return extents[which];
}

static clika_status largest_input(tool *self, const dimension_set *dimensions, const int64_t *extents, size_t *bytes)
{
    *bytes = 1;
    for (size_t i = 0; i < self->inputs.count; i++) {
        clika_tensor value = input_at(self, dimensions, i, extents);
        if (!shape_is_valid(value.dtype, value.rank, value.shape))
            return error_set(self->error, CLIKA_OUT_OF_MEMORY, "input \"%s\" is too large", self->inputs.items[i].name);
        *bytes = (size_t)max_i64((int64_t)*bytes, dtype_bytes(value.dtype, shape_product(value.shape, 0, value.rank)));
    }
    return CLIKA_OK;
}

static clika_status bind_and_plan(tool *self, const dimension_set *dimensions, const int64_t *extents,
                                  clika_string zeros)
{
    for (size_t i = 0; i < self->inputs.count; i++) {
        const clika_port *port = &self->inputs.items[i];
        if (port->kind == CLIKA_PORT_MAP) {
            TRY(bind_empty_map(self->sessions[0], port, self->error));
            continue;
        }
        clika_tensor item = input_at(self, dimensions, i, extents);
        item.data = zeros.data;
        item.bytes = zeros.size;
        /* Items of a sequence would be copied, and a plan does not look at them. */
        bool single = port->kind == CLIKA_PORT_TENSOR || port->kind == CLIKA_PORT_OPTIONAL_TENSOR;
        const clika_sequence value = {.present = true, .count = single, .items = &item};
        TRY(bind_value(self->sessions[0], port, &value, self->error));
    }
    return clika_session_plan(self->sessions[0], self->error);
}

/* Neither bind nor plan reads data, so pages that are never touched serve for inputs of any size. */
static clika_status plan_at(tool *self, const dimension_set *dimensions, const int64_t *extents)
{
    clika_session *session = NULL;
    if (self->session_count == 0)
        TRY(tool_add_session(self, &session));
    size_t bytes = 0;
    TRY(largest_input(self, dimensions, extents, &bytes));
    void *zeros = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (zeros == MAP_FAILED)
        return error_set(self->error, CLIKA_OUT_OF_MEMORY, "no room for an input of %zu bytes", bytes);
    clika_status status = bind_and_plan(self, dimensions, extents, (clika_string){zeros, bytes});
    clika_session_unbind_all(self->sessions[0]);
    munmap(zeros, bytes);
    return status;
}

static const clika_entry *entry_in_profile(const clika_specs *specs, size_t profile, const char *input)
{
    const clika_entry *entry = find_entry(specs, profile, input);
    return entry ? entry : find_entry(specs, 0, input);
}

/* A free dimension is taken as 1. */
static clika_status corner_dimensions(tool *self, const clika_specs *entries, size_t profile, int which,
                                      dimension_set *dimensions)
{
    TRY(find_dimensions(self, dimensions));
    for (size_t i = 0; i < dimensions->count; i++) {
        const clika_dim_domain *domain = &dimensions->items[i].domain;
        clika_range range = {domain->min, domain->opt, domain->max};
        dimensions->items[i].usual = domain->kind == CLIKA_DIM_FREE ? 1 : at_corner(range, which);
    }
    for (size_t i = 0; i < self->inputs.count; i++) {
        const clika_entry *entry = entry_in_profile(entries, profile, self->inputs.items[i].name);
        if (!entry)
            continue;
        int64_t shape[CLIKA_MAX_RANK];
        for (int32_t axis = 0; axis < entry->rank; axis++)
            shape[axis] = at_corner(entry->axes[axis], which);
        give_shape(self->memory, dimensions, i, entry->rank, shape);
    }
    return CLIKA_OK;
}

/* Moves one dimension away from opt, where the others stay. */
static bool plans_with(tool *self, const dimension_set *opt, size_t index, int64_t extent)
{
    int64_t *extents = usual_extents(self->memory, opt);
    extents[index] = extent;
    settle_decoder(opt, extents);
    return plan_at(self, opt, extents) == CLIKA_OK;
}

static void find_limit(tool *self, const dimension_set *opt, size_t index, int64_t refused, corner *result)
{
    int64_t planned = opt->items[index].usual;
    if (plans_with(self, opt, index, refused) || !plans_with(self, opt, index, planned))
        return;
    while (llabs(refused - planned) > 1) {
        int64_t middle = planned + (refused - planned) / 2;
        if (plans_with(self, opt, index, middle))
            planned = middle;
        else
            refused = middle;
    }
    const char *limit = arena_format(self->memory, "%s=%" PRId64 " plans, and %" PRId64 " does not",
                                     opt->items[index].name, planned, refused);
    ARENA_APPEND(self->memory, result->limits.items, result->limits.count, limit);
}

static clika_status check_corner(tool *self, const clika_specs *entries, corner *result)
{
    dimension_set dimensions;
    TRY(corner_dimensions(self, entries, result->profile, result->which, &dimensions));
    int64_t *extents = usual_extents(self->memory, &dimensions);
    settle_decoder(&dimensions, extents);
    result->extents = extents_text(self->memory, &dimensions, extents);
    if (plan_at(self, &dimensions, extents) == CLIKA_OK)
        return CLIKA_OK;
    result->refusal = arena_format(self->memory, "%s", self->error->message);

    dimension_set opt;
    TRY(corner_dimensions(self, entries, result->profile, CORNER_OPT, &opt));
    for (size_t i = 0; i < opt.count && i < dimensions.count; i++)
        if (opt.items[i].domain.kind == CLIKA_DIM_RANGE)
            find_limit(self, &opt, i, extents[i], result);
    return CLIKA_OK;
}

static clika_status check_profiles(tool *self, clika_specs *entries, corner_list *corners)
{
    const compile_flags shape_flags = {.profiles = self->flags.profiles};
    TRY(add_specs_from_flags(self->memory, &shape_flags, self->model, entries, self->error));
    for (size_t profile = 0; profile == 0 || profile < clika_specs_profile_count(entries); profile++) {
        for (int which = 0; which < CORNER_COUNT; which++) {
            corner result = {profile, which};
            TRY(check_corner(self, entries, &result));
            ARENA_APPEND(self->memory, corners->items, corners->count, result);
        }
    }
    return CLIKA_OK;
}

static bool has_corners(const port_list *inputs)
{
    bool found = false;
    for (size_t i = 0; i < inputs->count; i++) {
        if (inputs->items[i].rank < 0)
            return false;
        for (int32_t axis = 0; axis < inputs->items[i].rank; axis++)
            found |= inputs->items[i].dims[axis].kind == CLIKA_DIM_RANGE;
    }
    return found;
}

clika_status check_corners(tool *self, corner_list *corners)
{
    if (!has_corners(&self->inputs))
        return CLIKA_OK;
    /* Linked state reaches its larger shapes only by running. */
    if (self->flags.link_kv || self->flags.links.count) {
        self->flags.link_kv = false;
        self->flags.links = (text_list){0};
        self->flags.max_session_bytes = 0;
        TRY(tool_compile(self));
    }
    clika_specs *entries = clika_specs_create();
    clika_status status = check_profiles(self, entries, corners);
    clika_specs_destroy(entries);
    return status;
}

void print_corners(arena *memory, const corner_list *corners)
{
    table rows = {memory, "lll"};
    for (size_t i = 0; i < corners->count; i++) {
        const corner *item = &corners->items[i];
        TABLE_ROW(&rows, arena_format(memory, "profile %zu %s", item->profile, corner_names[item->which]),
                  item->refusal ? "cannot run" : "plans", item->extents);
        if (item->refusal)
            TABLE_ROW(&rows, "", "", item->refusal);
        for (size_t limit = 0; limit < item->limits.count; limit++)
            TABLE_ROW(&rows, "", "", item->limits.items[limit]);
    }
    if (corners->count > 0)
        putchar('\n');
    table_print(&rows);
}

json_t *corners_json(const corner_list *corners)
{
    json_t *list = json_array();
    for (size_t i = 0; i < corners->count; i++) {
        const corner *item = &corners->items[i];
        json_t *limits = json_array();
        for (size_t limit = 0; limit < item->limits.count; limit++)
            json_array_append_new(limits, json_text(item->limits.items[limit]));
        json_t *row = json_object();
        json_object_set_new(row, "profile", json_count(item->profile));
        json_object_set_new(row, "corner", json_string(corner_names[item->which]));
        json_object_set_new(row, "extents", json_text(item->extents));
        json_object_set_new(row, "refusal", item->refusal ? json_text(item->refusal) : json_null());
        json_object_set_new(row, "limits", limits);
        json_array_append_new(list, row);
    }
    return list;
}
