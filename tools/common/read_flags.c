#include "tools/common/read_flags.h"

#include <stdlib.h>
#include <string.h>

#include "tools/common/ports.h"
#include "tools/common/text.h"

static bool scan_signed(const char **cursor, int64_t *number)
{
    bool negative = **cursor == '-';
    *cursor += negative;
    if (!scan_count(cursor, number))
        return false;
    *number = negative ? -*number : *number;
    return true;
}

static bool scan_position(const char *text, int64_t *axis, int64_t *index)
{
    return scan_signed(&text, axis) && llabs(*axis) <= INT32_MAX && *text++ == '=' && scan_signed(&text, index) &&
           *text == '\0';
}

clika_status add_read(arena *memory, const char *text, const clika_model *model, clika_specs *specs, clika_error *error)
{
    port_list outputs = model_outputs(memory, model);
    port_list inputs = model_inputs(memory, model);
    size_t output = 0;
    const char *part = NULL;
    TRY(take_port(memory, &outputs, text, '@', &output, &part, error));
    const char *name = outputs.items[output].name;

    size_t mask = 0;
    int64_t axis = 0;
    int64_t index = 0;
    if (!part) {
        clika_specs_read(specs, name);
    } else if (scan_position(part, &axis, &index)) {
        clika_specs_read_at(specs, name, (int32_t)axis, index);
    } else if (find_port(&inputs, part, &mask, error) == CLIKA_OK) {
        clika_specs_read_masked(specs, name, inputs.items[mask].name);
    } else {
        return error_prefix(error, USAGE_ERROR, "--read takes AXIS=INDEX or a mask after '@'");
    }
    return CLIKA_OK;
}

/* As ports, so that they are looked up in the same way. */
static port_list named_dimensions(arena *memory, const clika_model *model)
{
    port_list dims = {"dimension"};
    for (size_t i = 0; clika_model_input(model, i); i++) {
        const clika_port *input = clika_model_input(model, i);
        for (int32_t axis = 0; axis < input->rank; axis++) {
            if (*input->dims[axis].name)
                ARENA_APPEND(memory, dims.items, dims.count, (clika_port){input->dims[axis].name});
        }
    }
    return dims;
}

clika_status add_limit(arena *memory, const char *text, const clika_model *model, clika_specs *specs,
                       clika_error *error)
{
    const char *sign = strrchr(text, '=');
    const char *number = sign ? sign + 1 : "";
    int64_t max = 0;
    if (!scan_count(&number, &max) || *number)
        return error_set(error, USAGE_ERROR, "--limit takes DIM*DIM=MAX, as in 'batch*tokens=4096', not \"%s\"", text);

    port_list known = named_dimensions(memory, model);
    const char **dims = NULL;
    size_t count = 0;
    for (const char *rest = copy_text(memory, text, (size_t)(sign - text)); rest;) {
        size_t dim = 0;
        TRY(take_port(memory, &known, rest, '*', &dim, &rest, error));
        ARENA_APPEND(memory, dims, count, known.items[dim].name);
    }
    clika_specs_limit(specs, dims, count, max);
    return CLIKA_OK;
}
