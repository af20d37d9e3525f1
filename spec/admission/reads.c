#include "spec/admission/reads.h"

#include <string.h>

#include "spec/text/spelling.h"

static clika_status add_position(const stated_read *stated, output_read *read, clika_error *error)
{
    if (read->selects && (read->axis != stated->axis || read->index != stated->index))
        return error_set(error, CLIKA_INVALID_SPECS, "output \"%s\" is read at two positions", stated->output);
    read->selects = true;
    read->axis = stated->axis;
    read->index = stated->index;
    return CLIKA_OK;
}

static clika_status add_mask(const stated_read *stated, const admission *rules, output_read *read, clika_error *error)
{
    nearest_name search = {stated->mask};
    for (size_t i = 0; i < rules->input_count; i++)
        nearest_name_offer(&search, rules->inputs[i].port.name);
    int32_t mask = admission_find_input(rules, stated->mask);
    if (mask < 0)
        return nearest_name_refuse_port(&search, "read", "input", error);
    if (read->mask >= 0 && read->mask != mask)
        return error_set(error, CLIKA_INVALID_SPECS, "output \"%s\" is read through two masks", stated->output);
    read->mask = mask;
    return CLIKA_OK;
}

/* A file may list one output twice. */
static clika_status add_read(const stated_read *stated, const admission *rules, const clika_port *outputs,
                             size_t output_count, output_read *reads, clika_error *error)
{
    nearest_name search = {stated->output};
    bool found = false;
    for (size_t i = 0; i < output_count; i++) {
        nearest_name_offer(&search, outputs[i].name);
        if (strcmp(outputs[i].name, stated->output) != 0)
            continue;
        found = reads[i].wanted = true;
        if (stated->selects)
            TRY(add_position(stated, &reads[i], error));
        if (stated->mask)
            TRY(add_mask(stated, rules, &reads[i], error));
    }
    return found ? CLIKA_OK : nearest_name_refuse_port(&search, "read", "output", error);
}

clika_status admit_reads(arena *memory, const clika_specs *specs, const admission *rules, const clika_port *outputs,
                         size_t output_count, output_read **reads, clika_error *error)
{
    *reads = ARENA_ARRAY(memory, output_read, output_count);
    for (size_t i = 0; i < output_count; i++)
        (*reads)[i] = (output_read){.wanted = !specs_read(specs, 0), .mask = -1};
    for (size_t i = 0; specs_read(specs, i); i++)
        TRY(add_read(specs_read(specs, i), rules, outputs, output_count, *reads, error));
    return CLIKA_OK;
}
