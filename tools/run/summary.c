#include "tools/run/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "spec/types/tensor.h"
#include "tools/common/ports.h"
#include "tools/common/text.h"
#include "tools/run/elements.h"

enum { SHOWN_ELEMENTS = 10, SHOWN_ITEMS = 8 };

static void print_statistics(arena *memory, const clika_tensor *value)
{
    int64_t count = element_count(value);
    int64_t nans = 0;
    int64_t min_at = 0;
    int64_t max_at = 0;
    double min = NAN;
    double max = NAN;
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double number = element_as_number(value->dtype, value->data, i);
        if (isnan(number)) {
            nans++;
            continue;
        }
        sum += number;
        if (isnan(min) || number < min) {
            min = number;
            min_at = i;
        }
        if (isnan(max) || number > max) {
            max = number;
            max_at = i;
        }
    }
    if (nans < count)
        printf("  min %s  max %s (at %" PRId64 ")  mean %g", element_text(memory, value, min_at),
               element_text(memory, value, max_at), max_at, sum / (double)(count - nans));
    if (nans > 0)
        printf("  %" PRId64 " NaN", nans);
}

static void print_tensor(arena *memory, const char *label, const clika_tensor *value)
{
    int64_t count = element_count(value);
    printf("%s: %s %s", label, clika_dtype_name(value->dtype), shape_to_text(value->rank, value->shape).text);
    if (count == 0 || !value->data) {
        puts(count ? "  kept in the session" : "");
        return;
    }
    if (count > 1 && dtype_in(value->dtype, TYPES_NUMBER))
        print_statistics(memory, value);
    printf("\n ");
    for (int64_t i = 0; i < count && i < SHOWN_ELEMENTS; i++)
        printf(" %s", element_text(memory, value, i));
    puts(count > SHOWN_ELEMENTS ? " ..." : "");
}

static void print_map(arena *memory, const clika_tensor *keys, const clika_tensor *rows, int64_t row)
{
    int64_t width = keys->shape[0];
    printf("  {");
    for (int64_t i = 0; i < width && i < SHOWN_ELEMENTS; i++)
        printf("%s%s: %s", i ? ", " : "", element_text(memory, keys, i), element_text(memory, rows, row * width + i));
    puts(width > SHOWN_ELEMENTS ? ", ...}" : "}");
}

static void print_maps(arena *memory, const char *name, const clika_port *port, const clika_tensor *rows)
{
    printf("%s: %s, length %" PRId64 "\n", name, port_type_text(memory, port), rows->shape[0]);
    for (int64_t row = 0; row < rows->shape[0] && row < SHOWN_ITEMS; row++)
        print_map(memory, port->keys, rows, row);
}

bool has_no_data(const clika_port *port, const clika_sequence *value)
{
    return port->unread || (value->count == 1 && !value->items->data && element_count(value->items) > 0);
}

void print_summary(arena *memory, const clika_port *port, const clika_sequence *value)
{
    const char *name = printable(memory, port->name);
    if (port->unread) {
        printf("%s: %s, not read\n", name, port_type_text(memory, port));
    } else if (!value->present) {
        printf("%s: %s, absent\n", name, port_type_text(memory, port));
    } else if (port->keys) {
        print_maps(memory, name, port, value->items);
    } else if (port->kind == CLIKA_PORT_TENSOR || port->kind == CLIKA_PORT_OPTIONAL_TENSOR) {
        print_tensor(memory, name, value->items);
    } else {
        printf("%s: %s, length %zu\n", name, port_type_text(memory, port), value->count);
        for (size_t i = 0; i < value->count && i < SHOWN_ITEMS; i++)
            print_tensor(memory, arena_format(memory, "%s[%zu]", name, i), &value->items[i]);
    }
}
