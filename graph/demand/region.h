/* Finding the nodes of which only some rows are needed. Demand flows backwards: a node is in the region when its rows
 * are independent, and all that uses it reads by row, from inside the region or as a row_reader or attention's keys. */
#pragma once

#include "graph/demand/readers.h"

/* Of a value. */
typedef struct row_demand {
    int32_t row_uses; /* at this place */
    row_axes place;
    bool leaves; /* one of them is outside the region */
    bool in_region;
    value *packed; /* for whoever rebuilds the region */
} row_demand;

typedef struct region_node {
    node *op;
    row_axes place;
    input_rows *inputs;
    bool attends; /* to keys of the grid, which it may hide */
} region_node;

typedef struct row_region {
    row_grid grid;
    map demands;
    region_node *nodes; /* the last first */
    row_reader *readers;
    const node **onlookers; /* attention outside the region, with keys or values from inside */
    size_t node_count, reader_count, onlooker_count;
    bool has_attention;
} row_region;

/* Whether it is attention that may hide some of its keys. If so, gives their grid. */
bool find_key_grid(const node *op, row_grid *grid);

/* In the main block. The result lies in the graph's temporary arena. */
row_region find_row_region(graph *owner, row_grid grid);

row_demand *demand_of(row_region *region, const value *wanted);
