#include "tools/common/table.h"

#include <stdio.h>
#include <string.h>

#include "spec/base/integers.h"
#include "tools/common/text.h"

void table_add(table *rows, const char *const *cells)
{
    for (size_t column = 0; rows->alignment[column]; column++)
        ARENA_APPEND(rows->memory, rows->cells, rows->cell_count, printable(rows->memory, cells[column]));
}

static int character_count(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += (uint8_t)*text >> 6 != 2;
    return count;
}

/* Spaces wait for the text that follows them, so that no line ends in any. */
static void print_row(const char *const *cells, const char *alignment, const int *widths)
{
    int spaces = 0;
    for (size_t column = 0; alignment[column]; column++) {
        int padding = widths[column] - character_count(cells[column]);
        bool right = alignment[column] == 'r';
        spaces += right ? padding : 0;
        if (*cells[column]) {
            printf("%*s%s", spaces, "", cells[column]);
            spaces = 0;
        }
        spaces += (right ? 0 : padding) + 2;
    }
    putchar('\n');
}

void table_print(const table *rows)
{
    size_t columns = strlen(rows->alignment);
    int *widths = ARENA_ARRAY(rows->memory, int, columns);
    for (size_t first = 0; first < rows->cell_count; first += columns)
        for (size_t column = 0; column < columns; column++)
            widths[column] = (int)max_i64(widths[column], character_count(rows->cells[first + column]));
    for (size_t first = 0; first < rows->cell_count; first += columns)
        print_row(rows->cells + first, rows->alignment, widths);
}
