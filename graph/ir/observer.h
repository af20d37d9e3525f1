/* How tools and tests watch the optimizer. An observer changes nothing, and without one nothing is recorded.
 *
 * It is called under the compiler's arena guard, and what it is shown lives only until the compile ends.
 */
#pragma once

#include <stdbool.h>

struct graph;

/* Any of these may be NULL. */
typedef struct graph_observer {
    /* A rule has replaced a node. Nodes are named as the file's node that they stand for. */
    void (*fired)(struct graph_observer *self, const struct graph *owner, const char *rule, const char *node_name);
    /* A rule's pattern was found at a node, and the rule let it be. The names of rules and reasons are static. */
    void (*declined)(struct graph_observer *self, const char *rule, const char *node_name, const char *reason);
    /* A graph is about to become a program: the general one, and then perhaps a specialized one. */
    void (*finished)(struct graph_observer *self, const struct graph *owner, bool specialized);
} graph_observer;
