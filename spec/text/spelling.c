#include "spec/text/spelling.h"

#include <string.h>

#include "spec/base/integers.h"

/* Longer names are compared by their first bytes. */
enum { MAX_COMPARED = 128 };

static size_t edit_distance(const char *a, const char *b)
{
    int64_t length = (int64_t)strnlen(b, MAX_COMPARED);
    int64_t row[MAX_COMPARED + 1];
    for (int64_t j = 0; j <= length; j++)
        row[j] = j;
    for (int64_t i = 0; i < MAX_COMPARED && a[i]; i++) {
        int64_t diagonal = row[0];
        row[0] = i + 1;
        for (int64_t j = 1; j <= length; j++) {
            int64_t replaced = diagonal + (a[i] != b[j - 1]);
            diagonal = row[j];
            row[j] = min_i64(replaced, min_i64(row[j], row[j - 1]) + 1);
        }
    }
    return (size_t)row[length];
}

void nearest_name_offer(nearest_name *search, const char *candidate)
{
    size_t distance = edit_distance(search->wanted, candidate);
    if (!search->found || distance < search->distance) {
        search->found = candidate;
        search->distance = distance;
    }
}

clika_status nearest_name_suggest(const nearest_name *search, clika_status status, clika_error *error)
{
    if (search->found)
        error_append(error, "; the nearest is \"%s\"", search->found);
    return status;
}

clika_status nearest_name_refuse_port(const nearest_name *search, const char *entry, const char *role,
                                      clika_error *error)
{
    error_set(error, CLIKA_INVALID_SPECS, "a %s names the %s \"%s\", which the model does not have", entry, role,
              search->wanted);
    return nearest_name_suggest(search, CLIKA_INVALID_SPECS, error);
}
