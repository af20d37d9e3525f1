#include "tools/common/dimensions.h"

#include <inttypes.h>
#include <string.h>

#include "spec/admission/specs.h"
#include "spec/base/integers.h"

/* Exporters reuse some names for axes that have nothing to do with each other. */
static bool is_real_name(const char *name)
{
    return *name && strcmp(name, "?") != 0 && strcmp(name, "None") != 0;
}

static bool same_range(clika_range a, clika_range b)
{
    return a.min == b.min && a.opt == b.opt && a.max == b.max;
}

static clika_range range_of(const clika_dim_domain *domain)
{
    return (clika_range){domain->min, domain->opt, domain->max};
}

static bool move_together(const clika_dim_domain *a, const clika_dim_domain *b)
{
    if (a->kind == CLIKA_DIM_FIXED || strcmp(a->name, b->name) != 0 || !same_range(range_of(a), range_of(b)))
        return false;
    return a->kind == CLIKA_DIM_RANGE || is_real_name(a->name);
}

static size_t add_dimension(arena *memory, dimension_set *dimensions, dimension item)
{
    ARENA_APPEND(memory, dimensions->items, dimensions->count, item);
    return dimensions->count - 1;
}

static size_t dimension_of(arena *memory, dimension_set *dimensions, const clika_port *port, int32_t axis)
{
    const clika_dim_domain *domain = &port->dims[axis];
    for (size_t i = dimensions->decoder ? DIMENSION_MASK + 1 : 0; i < dimensions->count; i++)
        if (move_together(domain, &dimensions->items[i].domain))
            return i;
    const char *name = is_real_name(domain->name) ? domain->name : arena_format(memory, "%s:%d", port->name, axis);
    return add_dimension(memory, dimensions, (dimension){name, *domain, domain->opt});
}

/* Whether this axis has the part that the example has. The rank tells caches from tokens when their ranges agree. */
static bool resembles(const clika_specs *decoder, const clika_entry *entry, int32_t axis, input_axis_name example)
{
    const clika_entry *model = example.input ? find_entry(decoder, 0, example.input) : NULL;
    if (!model || !same_range(entry->axes[axis], model->axes[example.axis]))
        return false;
    bool from_end = entry->rank - axis == model->rank - example.axis;
    bool varies = entry->axes[axis].min != entry->axes[axis].max;
    return varies || (entry->rank == model->rank && from_end);
}

/* One of DIMENSION_PAST, _STEP and _MASK, or -1. */
static int decoder_part(const clika_specs *decoder, const clika_port *port, int32_t axis)
{
    const clika_entry *entry = decoder ? find_entry(decoder, 0, port->name) : NULL;
    if (!entry)
        return -1;
    const decoder_limits *limits = specs_decoder_limits(decoder, 0);
    if (resembles(decoder, entry, axis, limits->past) &&
        entry->rank == find_entry(decoder, 0, limits->past.input)->rank)
        return DIMENSION_PAST;
    bool is_mask = limits->mask.input && strcmp(limits->mask.input, port->name) == 0 && limits->mask.axis == axis;
    if (!is_mask && resembles(decoder, entry, axis, limits->step))
        return DIMENSION_STEP;
    if (resembles(decoder, entry, axis, limits->mask))
        return DIMENSION_MASK;
    return resembles(decoder, entry, axis, limits->past) ? DIMENSION_PAST : -1;
}

/* A part that the model lacks is fixed, and no axis has it. */
static void add_decoder_dimension(tool *self, dimension_set *dimensions, const char *name, input_axis_name example)
{
    clika_dim_domain domain = {CLIKA_DIM_FIXED, 0, 0, 0, name};
    size_t input = 0;
    if (example.input && find_port(&self->inputs, example.input, &input, NULL) == CLIKA_OK)
        domain = self->inputs.items[input].dims[example.axis];
    add_dimension(self->memory, dimensions, (dimension){name, domain, domain.opt});
}

static void add_decoder_dimensions(tool *self, dimension_set *dimensions, const decoder_limits *limits)
{
    add_decoder_dimension(self, dimensions, "past", limits->past);
    add_decoder_dimension(self, dimensions, "step", limits->step);
    add_decoder_dimension(self, dimensions, "total", limits->mask);
    dimensions->decoder = true;
    dimensions->max_total = limits->max_total;
}

clika_status find_dimensions(tool *self, dimension_set *dimensions)
{
    clika_specs *decoder = NULL;
    TRY(generate_decoder_specs(&self->flags, self->model, &decoder, self->error));
    *dimensions = (dimension_set){.inputs = ARENA_ARRAY(self->memory, input_dimensions, self->inputs.count)};
    if (decoder)
        add_decoder_dimensions(self, dimensions, specs_decoder_limits(decoder, 0));
    for (size_t i = 0; i < self->inputs.count; i++) {
        const clika_port *port = &self->inputs.items[i];
        dimensions->inputs[i].rank = port->rank;
        for (int32_t axis = 0; axis < port->rank; axis++) {
            int part = decoder_part(decoder, port, axis);
            dimensions->inputs[i].of_axis[axis] =
                part >= 0 ? (size_t)part : dimension_of(self->memory, dimensions, port, axis);
        }
    }
    clika_specs_destroy(decoder);
    return CLIKA_OK;
}

void give_shape(arena *memory, dimension_set *dimensions, size_t input, int32_t rank, const int64_t *shape)
{
    input_dimensions *axes = &dimensions->inputs[input];
    for (int32_t axis = 0; axis < rank; axis++) {
        dimension *shared = axes->rank == rank ? &dimensions->items[axes->of_axis[axis]] : NULL;
        if (shared && (!shared->given || shared->usual == shape[axis])) {
            shared->usual = shape[axis];
            shared->given = true;
        } else {
            clika_dim_domain fixed = {CLIKA_DIM_FIXED, shape[axis], shape[axis], shape[axis], ""};
            axes->of_axis[axis] = add_dimension(memory, dimensions, (dimension){"", fixed, shape[axis], true});
        }
    }
    axes->rank = rank;
}

int64_t *usual_extents(arena *memory, const dimension_set *dimensions)
{
    int64_t *extents = ARENA_ARRAY(memory, int64_t, dimensions->count);
    for (size_t i = 0; i < dimensions->count; i++)
        extents[i] = dimensions->items[i].usual;
    if (dimensions->decoder && !dimensions->items[DIMENSION_MASK].given)
        extents[DIMENSION_MASK] = saturating_add(extents[DIMENSION_PAST], extents[DIMENSION_STEP]);
    return extents;
}

void settle_decoder(const dimension_set *dimensions, int64_t *extents)
{
    if (!dimensions->decoder)
        return;
    int64_t least_past = dimensions->items[DIMENSION_PAST].domain.min;
    extents[DIMENSION_STEP] = min_i64(extents[DIMENSION_STEP], dimensions->max_total - least_past);
    extents[DIMENSION_PAST] = min_i64(extents[DIMENSION_PAST], dimensions->max_total - extents[DIMENSION_STEP]);
    extents[DIMENSION_MASK] = extents[DIMENSION_PAST] + extents[DIMENSION_STEP];
}

clika_tensor input_at(const tool *self, const dimension_set *dimensions, size_t input, const int64_t *extents)
{
    const input_dimensions *axes = &dimensions->inputs[input];
    clika_tensor value = {self->inputs.items[input].dtype, axes->rank};
    for (int32_t axis = 0; axis < axes->rank; axis++)
        value.shape[axis] = extents[axes->of_axis[axis]];
    return value;
}

const char *extents_text(arena *memory, const dimension_set *dimensions, const int64_t *extents)
{
    const char *text = "";
    for (size_t i = 0; i < dimensions->count; i++)
        if (dimensions->items[i].domain.kind != CLIKA_DIM_FIXED && extents[i] >= 0)
            text =
                arena_format(memory, "%s%s%s=%" PRId64, text, *text ? " " : "", dimensions->items[i].name, extents[i]);
    return text;
}
