/* How tools and tests watch the optimizer. An observer changes nothing, and without one nothing is recorded.
 *
 * It is called under the compiler's arena guard, and what it is shown lives only until the compile ends.
 */
#pragma once

#include <stdbool.h>

struct graph;
struct node;

/* Any of these may be NULL. */
typedef struct graph_observer {
    /* A rule has replaced root, which has left the graph. */
    void (*fired)(struct graph_observer *self, const struct graph *owner, const char *rule, const struct node *root);
    /* A rule's pattern was found at root, and the rule let it be. The names of rules and reasons are static. */
    void (*declined)(struct graph_observer *self, const char *rule, const struct node *root, const char *reason);
    /* A graph is about to become a program: the general one, and then perhaps a specialized one. */
    void (*finished)(struct graph_observer *self, const struct graph *owner, bool specialized);
} graph_observer;
