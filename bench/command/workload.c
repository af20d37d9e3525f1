#include "bench/command/workload.h"

#include <stdlib.h>
#include <string.h>

#include "spec/types/tensor.h"
#include "tools/common/inputs.h"

bool workload_feeds(const workload *load, size_t input)
{
    const clika_port *port = &load->owner->inputs.items[input];
    return load->files[input] || !(port->linked || port->has_default);
}

bool workload_pins(const workload *load, size_t index)
{
    for (size_t i = 0; i < load->owner->inputs.count; i++) {
        const input_dimensions *axes = &load->dimensions.inputs[i];
        for (int32_t axis = 0; load->files[i] && axis < axes->rank; axis++)
            if (axes->of_axis[axis] == index)
                return true;
    }
    return false;
}

static clika_status check_shape_is_known(const workload *load, size_t input)
{
    tool *self = load->owner;
    const clika_port *port = &self->inputs.items[input];
    const input_dimensions *axes = &load->dimensions.inputs[input];
    if (axes->rank < 0)
        return error_set(self->error, USAGE_ERROR, "input \"%s\" may have any rank: give --shapes %s:SHAPE", port->name,
                         port->name);
    const char *bindings = "";
    bool known = true;
    bool named = true;
    for (int32_t axis = 0; axis < axes->rank; axis++) {
        const dimension *item = &load->dimensions.items[axes->of_axis[axis]];
        if (item->usual >= 0)
            continue;
        known = false;
        named &= *item->domain.name != '\0';
        bindings = arena_format(self->memory, "%s --dim %s=N", bindings, item->domain.name);
    }
    if (known)
        return CLIKA_OK;
    return error_set(self->error, USAGE_ERROR, "input \"%s\" %s has a free dimension: give%s%s --shapes %s:SHAPE",
                     port->name, port_shape_text(self->memory, port), named ? bindings : "", named ? ", or" : "",
                     port->name);
}

static clika_status apply_shapes(workload *load, const shape_list *given)
{
    tool *self = load->owner;
    shape_list shapes;
    TRY(expand_wildcards(self->memory, given, &self->inputs, &shapes, self->error));
    for (size_t i = 0; i < shapes.count; i++) {
        size_t input = 0;
        TRY(find_port(&self->inputs, shapes.items[i].name, &input, self->error));
        if (!load->files[input])
            give_shape(self->memory, &load->dimensions, input, shapes.items[i].rank, shapes.items[i].shape);
    }
    return CLIKA_OK;
}

clika_status workload_prepare(tool *self, const shape_list *shapes, const text_list *files, workload *load)
{
    load->owner = self;
    load->files = ARENA_ARRAY(self->memory, const clika_sequence *, self->inputs.count);
    TRY(find_dimensions(self, &load->dimensions));
    TRY(read_named_inputs(self, files, load->files));
    for (size_t i = 0; i < self->inputs.count; i++) {
        const clika_sequence *file = load->files[i];
        if (file && file->count > 0 && self->inputs.items[i].kind != CLIKA_PORT_MAP)
            give_shape(self->memory, &load->dimensions, i, file->items->rank, file->items->shape);
    }
    TRY(apply_shapes(load, shapes));
    for (size_t i = 0; i < self->inputs.count; i++)
        if (workload_feeds(load, i) && !load->files[i])
            TRY(check_shape_is_known(load, i));
    return CLIKA_OK;
}

/* Values that few models refuse. Ones are valid masks, lengths and divisors; 0 and 1 index nearly any table. */
static void make_up_values(const clika_port *port, int32_t rank, unsigned short random[3], void *data, int64_t count)
{
    static const clika_string word = {"text", 4};
    bool is_mask = port->dtype == CLIKA_BOOL || strcasestr(port->name, "mask");
    long integers = dtype_size(port->dtype) == 1 ? 256 : 2;
    for (int64_t i = 0; i < count; i++) {
        if (port->dtype == CLIKA_STRING)
            ((clika_string *)data)[i] = word;
        else if (dtype_in(port->dtype, TYPES_FLOAT))
            element_set_number(port->dtype, data, i, is_mask ? 1 : 1 - erand48(random));
        else if (dtype_in(port->dtype, TYPES_INTEGER | TYPE(BOOL)))
            element_set_integer(port->dtype, data, i, is_mask || rank < 2 ? 1 : nrand48(random) / 256 % integers);
    }
}

clika_status workload_fill(workload *load, const int64_t *largest)
{
    tool *self = load->owner;
    unsigned short random[3] = {0x330e, (unsigned short)load->seed, (unsigned short)(load->seed >> 16)};
    load->made_up = ARENA_ARRAY(self->memory, clika_string, self->inputs.count);
    for (size_t i = 0; i < self->inputs.count; i++) {
        const clika_port *port = &self->inputs.items[i];
        if (load->files[i] || !workload_feeds(load, i))
            continue;
        clika_tensor value = input_at(self, &load->dimensions, i, largest);
        if (!shape_is_valid(value.dtype, value.rank, value.shape))
            return error_set(self->error, USAGE_ERROR, "input \"%s\": the shape %s is too large", port->name,
                             shape_to_text(value.rank, value.shape).text);
        int64_t count = shape_product(value.shape, 0, value.rank);
        size_t bytes = (size_t)dtype_bytes(value.dtype, count);
        void *data = arena_alloc_buffer(self->memory, bytes);
        load->made_up[i] = (clika_string){data, bytes};
        /* Bind reads no data, so it refuses a mistyped shape before any memory is touched for it. */
        value.data = data;
        value.bytes = bytes;
        if (port->kind == CLIKA_PORT_TENSOR)
            TRY(clika_session_bind(self->sessions[0], port->name, &value, self->error));
        make_up_values(port, value.rank, random, memset(data, 0, bytes), count);
    }
    return CLIKA_OK;
}

clika_status workload_bind(const workload *load, clika_session *session, const int64_t *extents, clika_error *error)
{
    for (size_t i = 0; i < load->owner->inputs.count; i++) {
        if (!workload_feeds(load, i))
            continue;
        if (load->owner->inputs.items[i].kind == CLIKA_PORT_MAP && !load->files[i]) {
            TRY(bind_empty_map(session, &load->owner->inputs.items[i], error));
            continue;
        }
        clika_tensor item = input_at(load->owner, &load->dimensions, i, extents);
        item.data = load->made_up[i].data;
        item.bytes = load->made_up[i].size;
        const clika_sequence made_up = {.present = true, .count = 1, .items = &item};
        TRY(bind_value(session, &load->owner->inputs.items[i], load->files[i] ? load->files[i] : &made_up, error));
    }
    return CLIKA_OK;
}

void workload_draw(const workload *load, unsigned short random[3], int64_t *extents)
{
    for (size_t i = 0; i < load->dimensions.count; i++) {
        const clika_dim_domain *domain = &load->dimensions.items[i].domain;
        if (domain->kind == CLIKA_DIM_RANGE && !workload_pins(load, i))
            extents[i] = domain->min + (int64_t)(erand48(random) * ((double)(domain->max - domain->min) + 1));
    }
    settle_decoder(&load->dimensions, extents);
}
