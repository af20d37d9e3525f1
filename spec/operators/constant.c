#include "spec/operators/constant.h"

#include "spec/base/integers.h"

static void constant_read(attribute_reader *reader, void *attrs)
{
    static const char *const forms[] = {"value",     "sparse_value", "value_float",  "value_floats",
                                        "value_int", "value_ints",   "value_string", "value_strings"};
    constant_attrs *constant = attrs;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const tensor *given = read_as_tensor(reader, forms[i]);
        if (given && constant->contents)
            reject_value(reader, "attribute \"%s\" gives it a second value", forms[i]);
        if (given)
            constant->contents = given;
    }
}

const op_schema constant_schema = {"Constant", "-> any", ATTRS(constant_attrs, constant_read)};
