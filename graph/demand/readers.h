/* Nodes that read only some rows of an input: a selection of one token, or a mask that zeroes or replaces the rest. */
#pragma once

#include "graph/builder/builder.h"
#include "graph/demand/places.h"

typedef struct row_reader {
    const node *op;
    int32_t input;
    row_axes place;
    value *mask;       /* with one element for each row; NULL for a selection */
    bool inverted;     /* rows are read where it is false */
    bool tokens_first; /* of the mask's axes */
} row_reader;

bool find_row_reader(row_grid grid, const node *op, row_reader *found);

/* What the reader's rows depend on: its mask or its index. Some are NULL. */
enum { MAX_READER_NEEDS = 4 };
void list_reader_needs(const row_reader *reader, value **needs);

/* A bool [items, tokens] that is true for each row that it reads. */
value *build_read_rows(builder *b, row_grid grid, const row_reader *reader);
