#include "runtime/program/compiled.h"

#include <stdlib.h>
#include <sys/mman.h>

clika_graph *graph_retain(const clika_graph *compiled)
{
    clika_graph *shared = (clika_graph *)compiled;
    shared->references++;
    return shared;
}

void clika_graph_destroy(clika_graph *compiled)
{
    if (!compiled || --compiled->references > 0)
        return;
    for (const mapping *each = compiled->mappings; each; each = each->next)
        munmap(each->data, each->bytes);
    arena_clear(&compiled->memory);
    clika_model_destroy(compiled->model);
    free(compiled);
}

size_t clika_graph_input_count(const clika_graph *compiled)
{
    return compiled ? compiled->rules.input_count : 0;
}

size_t clika_graph_output_count(const clika_graph *compiled)
{
    return compiled ? compiled->output_count : 0;
}

const clika_port *clika_graph_input(const clika_graph *compiled, size_t index)
{
    return index < clika_graph_input_count(compiled) ? &compiled->rules.inputs[index].port : NULL;
}

const clika_port *clika_graph_output(const clika_graph *compiled, size_t index)
{
    return index < clika_graph_output_count(compiled) ? &compiled->outputs[index] : NULL;
}

const clika_memory *clika_graph_memory(const clika_graph *compiled)
{
    return compiled ? &compiled->usage : NULL;
}

const char *clika_graph_kernels(const clika_graph *compiled)
{
    return compiled ? compiled->kernels->name : NULL;
}

int32_t clika_graph_threads(const clika_graph *compiled)
{
    return compiled ? compiled->threads : 0;
}

const clika_operator_use *clika_graph_operator(const clika_graph *compiled, size_t index)
{
    return compiled && index < compiled->operator_count ? &compiled->operators[index] : NULL;
}
