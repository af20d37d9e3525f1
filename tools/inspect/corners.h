/* Whether the min, opt and max shapes of each profile can be planned. */
#pragma once

#include "tools/common/json.h"
#include "tools/common/tool.h"

typedef struct corner {
    size_t profile;
    int which;           /* CORNER_MIN, _OPT or _MAX */
    const char *extents; /* "batch=1 width=8" */
    const char *refusal; /* NULL when it plans */
    text_list limits;    /* for each dimension that is refused on its own, where that begins */
} corner;

typedef struct corner_list {
    corner *items;
    size_t count;
} corner_list;

/* Finds none without a range, or with an input of unknown rank. It may compile anew, without the links. */
clika_status check_corners(tool *self, corner_list *corners);
void print_corners(arena *memory, const corner_list *corners);
json_t *corners_json(const corner_list *corners);
