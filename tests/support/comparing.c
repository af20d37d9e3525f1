#include "tests/support/comparing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "spec/types/coordinates.h"
#include "spec/types/packed.h"

static uint64_t element_bits(const clika_tensor *value, int64_t index)
{
    if (dtype_in(value->dtype, TYPES_PACKED))
        return load_code(value->data, index, (int)dtype_bits(value->dtype));
    size_t size = dtype_size(value->dtype);
    uint64_t code = 0;
    memcpy(&code, (const char *)value->data + (size_t)index * size, size);
    return code;
}

static const char *describe_element(const clika_tensor *value, int64_t index)
{
    if (value->dtype == CLIKA_STRING) {
        clika_string string = ((const clika_string *)value->data)[index];
        return text("\"%.*s\"", (int)string.size, string.size ? string.data : "");
    }
    if (dtype_in(value->dtype, TYPES_FLOAT))
        return text("%.*g", value->dtype == CLIKA_F64 ? 17 : 9, element_as_number(value->dtype, value->data, index));
    if (dtype_in(value->dtype, TYPES_SIGNED))
        return text("%" PRId64, element_as_integer(value->dtype, value->data, index));
    return text("%" PRIu64, element_bits(value, index));
}

static const char *describe_type(const clika_tensor *value)
{
    return text("%s %s", clika_dtype_name(value->dtype), shape_to_text(value->rank, value->shape).text);
}

static const char *describe_position(const clika_tensor *value, int64_t index)
{
    clika_coordinates position = coordinates_at(value->rank, value->shape, index);
    const char *list = "";
    for (int32_t axis = 0; axis < position.size; axis++)
        list = text("%s%s%" PRId64, list, axis ? ", " : "", position.at[axis]);
    return text("[%s]", list);
}

static double largest_finite(const clika_tensor *value, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        double magnitude = fabs(element_as_number(value->dtype, value->data, i));
        if (isfinite(magnitude) && magnitude > largest)
            largest = magnitude;
    }
    return largest;
}

static bool elements_match(const clika_tensor *got, const clika_tensor *expected, int64_t index, double allowed)
{
    if (got->dtype == CLIKA_STRING) {
        clika_string a = ((const clika_string *)got->data)[index];
        clika_string b = ((const clika_string *)expected->data)[index];
        return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
    }
    if (allowed < 0)
        return element_bits(got, index) == element_bits(expected, index);
    double a = element_as_number(got->dtype, got->data, index);
    double b = element_as_number(expected->dtype, expected->data, index);
    return a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= allowed;
}

const char *describe_difference(const clika_tensor *got, const clika_tensor *expected, double tolerance)
{
    if (!got)
        return "there is no tensor";
    if (strcmp(describe_type(got), describe_type(expected)) != 0)
        return text("got %s, expected %s", describe_type(got), describe_type(expected));

    int64_t count = shape_product(got->shape, 0, got->rank);
    bool approximate = tolerance >= 0 && dtype_in(got->dtype, TYPES_FLOAT);
    double allowed = approximate ? tolerance * largest_finite(expected, count) : SAME_BITS;
    int64_t first = 0;
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!elements_match(got, expected, i, allowed) && wrong++ == 0)
            first = i;
    }
    if (!wrong)
        return NULL;
    return text("%" PRId64 " of %" PRId64 " elements of %s differ%s; at %s got %s, expected %s", wrong, count,
                describe_type(got), approximate ? text(" by more than %g", allowed) : "", describe_position(got, first),
                describe_element(got, first), describe_element(expected, first));
}

const char *describe_wrong_error(const clika_error *error, clika_status status, const char *fragment)
{
    if (error->status == status && (!fragment || strstr(error->message, fragment)))
        return NULL;
    return text("expected %s with \"%s\", got %s: %s", clika_status_name(status), fragment ? fragment : "",
                clika_status_name(error->status), error->message);
}

void assert_tensors_close(const clika_tensor *got, const clika_tensor *expected, double tolerance)
{
    const char *difference = describe_difference(got, expected, tolerance);
    if (difference)
        fail_test("%s", difference);
}

void assert_error(const clika_error *error, clika_status status, const char *fragment)
{
    const char *difference = describe_wrong_error(error, status, fragment);
    if (difference)
        fail_test("%s", difference);
}
