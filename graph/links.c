#include "graph/links.h"

clika_status graph_link_state(graph *target, admission *rules, const clika_specs *specs, linked_state **links,
                              size_t *count, clika_error *error)
{
    (void)target, (void)rules, (void)links, (void)count;
    if (specs_link(specs, 0) || specs_links_kv(specs))
        return error_set(error, CLIKA_UNSUPPORTED, "linked state is not supported");
    return CLIKA_OK;
}
