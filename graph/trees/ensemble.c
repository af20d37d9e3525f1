#include "graph/trees/ensemble.h"

#include <inttypes.h>
#include <stdlib.h>

#include "spec/base/integers.h"

/* Keeps every index of the packed form within 31 bits. */
enum { MAX_LIST_LENGTH = 1 << 27 };

typedef struct linker {
    arena *memory;
    const tree_attrs *lists;
    ensemble *trees;
    clika_error *error;
} linker;

#define damaged(job, ...) error_set((job)->error, CLIKA_INVALID_MODEL, __VA_ARGS__)

static clika_status check_index(const linker *job, const char *what, int64_t index, int64_t count)
{
    if (index < 0 || index >= count)
        return damaged(job, "the trees use %s %" PRId64 ", which does not exist", what, index);
    return CLIKA_OK;
}

/* ---- What both forms share ---- */

static void add_value(ensemble *trees, tree_node *branch, double number)
{
    if (isnan(number))
        return;
    trees->values[trees->value_count++] = number;
    branch->value_count++;
}

/* All but its children and its members. */
static clika_status read_branch(const linker *job, int32_t index, node_mode mode)
{
    const tree_attrs *lists = job->lists;
    int64_t feature = tensor_integer(lists->features, index);
    TRY(check_index(job, "feature", feature, INT32_MAX));
    tree_node *branch = &job->trees->nodes[index];
    branch->mode = mode;
    branch->takes_missing = list_length(lists->missing) && tensor_integer(lists->missing, index);
    branch->feature = (int32_t)feature;
    branch->first_value = job->trees->value_count;
    if (mode != BRANCH_MEMBER)
        add_value(job->trees, branch, tensor_number(lists->thresholds, index));
    return CLIKA_OK;
}

static clika_status add_vote(const linker *job, int32_t node, int32_t vote)
{
    TRY(check_index(job, "target", tensor_integer(job->lists->vote_targets, vote), job->lists->targets));
    job->trees->next_votes[vote] = job->trees->nodes[node].first_vote;
    job->trees->nodes[node].first_vote = vote;
    return CLIKA_OK;
}

static int32_t *count_parents(const linker *job)
{
    const ensemble *trees = job->trees;
    int32_t *parents = ARENA_ARRAY(job->memory, int32_t, (size_t)trees->node_count);
    for (const tree_node *node = trees->nodes; node < trees->nodes + trees->node_count; node++) {
        for (int side = 0; node->mode != NODE_LEAF && side < 2; side++)
            parents[node->children[side]]++;
    }
    return parents;
}

/* Depth first, so that each subtree's nodes stay together. */
static clika_status order_from_the_top(const linker *job)
{
    ensemble *trees = job->trees;
    int32_t *waiting = count_parents(job);
    int32_t *ready = ARENA_ARRAY(job->memory, int32_t, (size_t)trees->node_count);
    int32_t ready_count = 0;
    for (int32_t i = 0; i < trees->node_count; i++) {
        if (waiting[i] == 0)
            ready[ready_count++] = i;
    }
    for (int32_t done = 0; done < trees->node_count; done++) {
        if (ready_count == 0)
            return damaged(job, "a tree has a cycle");
        trees->order[done] = ready[--ready_count];
        const tree_node *node = &trees->nodes[trees->order[done]];
        for (int side = 0; node->mode != NODE_LEAF && side < 2; side++) {
            if (--waiting[node->children[side]] == 0)
                ready[ready_count++] = node->children[side];
        }
    }
    return CLIKA_OK;
}

/* ---- Nodes that are named by ids ---- */

typedef struct node_name {
    int64_t tree, id;
    int32_t index;
} node_name;

static int compare_names(const void *left, const void *right)
{
    const node_name *a = left;
    const node_name *b = right;
    if (a->tree != b->tree)
        return a->tree < b->tree ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static clika_status sort_names(const linker *job, node_name *names)
{
    int32_t count = job->trees->node_count;
    for (int32_t i = 0; i < count; i++)
        names[i] = (node_name){tensor_integer(job->lists->tree_ids, i), tensor_integer(job->lists->node_ids, i), i};
    qsort(names, (size_t)count, sizeof *names, compare_names);
    for (int32_t i = 1; i < count; i++) {
        if (compare_names(&names[i - 1], &names[i]) == 0)
            return damaged(job, "tree %" PRId64 " has node %" PRId64 " twice", names[i].tree, names[i].id);
    }
    return CLIKA_OK;
}

static clika_status find_node(const linker *job, const node_name *names, node_name wanted, int32_t *index)
{
    const node_name *found = bsearch(&wanted, names, (size_t)job->trees->node_count, sizeof *names, compare_names);
    if (!found)
        return damaged(job, "tree %" PRId64 " has no node %" PRId64, wanted.tree, wanted.id);
    *index = found->index;
    return CLIKA_OK;
}

static clika_status read_named_node(const linker *job, const node_name *names, int32_t index)
{
    static const char *const modes[] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",        "BRANCH_GT",
                                        "BRANCH_EQ",  "BRANCH_NEQ", [NODE_LEAF] = "LEAF"};
    const tree_attrs *lists = job->lists;
    const char *given = ((const clika_string *)lists->modes->data)[index].data;
    node_mode mode = BRANCH_LEQ;
    while (mode <= NODE_LEAF && (!modes[mode] || strcmp(modes[mode], given) != 0))
        mode++;
    if (mode > NODE_LEAF)
        return error_set(job->error, CLIKA_UNSUPPORTED, "attribute \"nodes_modes\" cannot be \"%s\"", given);
    for (int side = 0; mode != NODE_LEAF && side < 2; side++) {
        node_name child = {tensor_integer(lists->tree_ids, index), tensor_integer(lists->children[side], index)};
        TRY(find_node(job, names, child, &job->trees->nodes[index].children[side]));
    }
    return mode == NODE_LEAF ? CLIKA_OK : read_branch(job, index, mode);
}

/* A tree's root is the first in the file of its nodes that have no parent. */
static void find_roots(const linker *job, const node_name *names)
{
    ensemble *trees = job->trees;
    const int32_t *parents = count_parents(job);
    const node_name *last = NULL;
    for (const node_name *name = names; name < names + trees->node_count; name++) {
        if (parents[name->index])
            continue;
        if (!last || last->tree != name->tree)
            trees->roots[trees->root_count++] = name->index;
        else if (name->index < trees->roots[trees->root_count - 1])
            trees->roots[trees->root_count - 1] = name->index;
        last = name;
    }
}

static clika_status link_named_nodes(const linker *job)
{
    const tree_attrs *lists = job->lists;
    node_name *names = ARENA_ARRAY(job->memory, node_name, (size_t)job->trees->node_count);
    TRY(sort_names(job, names));
    for (int32_t i = 0; i < job->trees->node_count; i++)
        TRY(read_named_node(job, names, i));
    /* Backward, so that each leaf's votes keep their order. */
    for (int32_t vote = (int32_t)list_length(lists->vote_weights); vote-- > 0;) {
        node_name voter = {tensor_integer(lists->vote_tree_ids, vote), tensor_integer(lists->vote_node_ids, vote)};
        int32_t node = 0;
        TRY(find_node(job, names, voter, &node));
        TRY(add_vote(job, node, vote));
    }
    find_roots(job, names);
    return CLIKA_OK;
}

/* ---- Nodes that are counted: the branches, then the leaves ---- */

/* Each set ends at a NaN, or with the list. */
static clika_status read_members(const linker *job, tree_node *branch, int64_t *next)
{
    const tensor *members = job->lists->members;
    if (*next >= list_length(members))
        return damaged(job, "attribute \"membership_values\" has too few sets");
    for (; *next < list_length(members) && !isnan(tensor_number(members, *next)); ++*next)
        add_value(job->trees, branch, tensor_number(members, *next));
    ++*next;
    return CLIKA_OK;
}

static clika_status read_counted_branch(const linker *job, int32_t index, int64_t *next_member)
{
    const tree_attrs *lists = job->lists;
    int64_t branches = list_length(lists->modes);
    int64_t mode = tensor_integer(lists->modes, index);
    if (mode < 0 || mode > BRANCH_MEMBER)
        return error_set(job->error, CLIKA_UNSUPPORTED, "attribute \"nodes_modes\" cannot be %" PRId64, mode);
    TRY(read_branch(job, index, (node_mode)mode));
    tree_node *branch = &job->trees->nodes[index];
    for (int side = 0; side < 2; side++) {
        bool is_leaf = tensor_integer(lists->child_is_leaf[side], index);
        int64_t child = tensor_integer(lists->children[side], index);
        TRY(check_index(job, is_leaf ? "leaf" : "node", child, is_leaf ? list_length(lists->vote_weights) : branches));
        branch->children[side] = (int32_t)(is_leaf ? branches + child : child);
    }
    return mode == BRANCH_MEMBER ? read_members(job, branch, next_member) : CLIKA_OK;
}

static clika_status link_counted_nodes(const linker *job)
{
    const tree_attrs *lists = job->lists;
    ensemble *trees = job->trees;
    int32_t branches = (int32_t)list_length(lists->modes);
    int64_t next_member = 0;
    for (int32_t i = 0; i < branches; i++)
        TRY(read_counted_branch(job, i, &next_member));
    for (int32_t leaf = branches; leaf < trees->node_count; leaf++)
        TRY(add_vote(job, leaf, leaf - branches));
    for (; trees->root_count < list_length(lists->roots); trees->root_count++) {
        int64_t root = tensor_integer(lists->roots, trees->root_count);
        TRY(check_index(job, "node", root, branches));
        trees->roots[trees->root_count] = (int32_t)root;
    }
    return CLIKA_OK;
}

clika_status ensemble_link(arena *memory, const tree_attrs *lists, ensemble *linked, clika_error *error)
{
    bool counted = lists->roots != NULL;
    int64_t votes = list_length(lists->vote_weights);
    int64_t nodes = list_length(lists->modes) + (counted ? votes : 0);
    int64_t values = list_length(lists->modes) + (counted ? list_length(lists->members) : 0);
    int64_t roots = counted ? list_length(lists->roots) : nodes;
    if (max_i64(max_i64(nodes, votes), max_i64(values, roots)) > MAX_LIST_LENGTH)
        return error_set(error, CLIKA_UNSUPPORTED, "the trees have more than %d nodes or weights", MAX_LIST_LENGTH);
    *linked = (ensemble){
        .nodes = ARENA_ARRAY(memory, tree_node, (size_t)nodes),
        .node_count = (int32_t)nodes,
        .order = ARENA_ARRAY(memory, int32_t, (size_t)nodes),
        .roots = ARENA_ARRAY(memory, int32_t, (size_t)roots),
        .values = ARENA_ARRAY(memory, double, (size_t)values),
        .next_votes = ARENA_ARRAY(memory, int32_t, (size_t)votes),
    };
    for (int64_t i = 0; i < nodes; i++)
        linked->nodes[i] = (tree_node){.mode = NODE_LEAF, .first_vote = NO_VOTE};
    linker job = {memory, lists, linked, error};
    TRY(counted ? link_counted_nodes(&job) : link_named_nodes(&job));
    return order_from_the_top(&job);
}
