/* Operators that leave out the rows which nobody reads: see graph/demand/padding.h. */
#pragma once

#include "spec/schema.h"

/* clika.MaskRows(x, mask) is x where the mask, whose axes are x's leading ones, is true. Other rows are zeros. */

/* What the queries of some attention nodes can see. */
typedef struct sight {
    float margin;     /* a key whose mask is this far below a query's highest gets no weight */
    bool every_query; /* the queries are not the rows, and all of them count */
} sight;

/* clika.KeptRows(read, then for each sight: mask?, begins?, ends?) finds the rows that must be computed: those that
 * read, a bool [batch, tokens], flags, and any key to which a query that counts may give weight.
 * It gives rows, i64 [kept, 2], the item and token of each in order; and starts, i64 [batch + 1], where in that list
 * each item begins. */
typedef struct kept_rows_attrs {
    const sight *sights;
    int64_t sight_count;
} kept_rows_attrs;

enum { SIGHT_MASK, SIGHT_BEGINS, SIGHT_ENDS, SIGHT_INPUT_COUNT };
enum { ROW_ITEM, ROW_TOKEN, ROW_FIELDS };

enum { NO_AXIS = -1 };

/* Where a tensor has its rows. Packed, it has extent 1 on the batch axis, and the kept rows along the token axis.
 *
 * clika.PackRows(x, rows) packs; either axis of x may broadcast, and without a batch axis all items share x.
 * clika.UnpackRows(packed, rows, read) goes back to read's extents, with zeros in the other rows. */
typedef struct row_axes {
    int32_t batch, token;
} row_axes;

/* clika.PackScores(x, rows, starts, read) is for packed attention's mask, or another input that broadcasts to its
 * scores. It moves each item's kept queries and keys to the front of their axes, and fills the rest with zeros.
 * clika.PackLimits(x, rows, starts, read) does so for begins or ends, which then count only kept keys. */
enum { PACKING_INPUT, PACKING_ROWS, PACKING_STARTS, PACKING_READ };
