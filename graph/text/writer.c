#include "graph/text/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spec/extents/expression.h"

void write_text(writer *out, const char *format, ...)
{
    char piece[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    for (const char *at = piece; *at; at++)
        ARENA_APPEND(out->memory, out->text, out->size, *at);
}

void write_comma(writer *out, int64_t index)
{
    if (index > 0)
        write_text(out, ", ");
}

void write_name(writer *out, const char *name)
{
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.0123456789";
    bool bare = name[0] > '9' && strcmp(name, "_") != 0 && !name[strspn(name, word)];
    write_text(out, "%s", bare ? "" : "\"");
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at < ' ')
            write_text(out, "\\x%02x", *at);
        else
            write_text(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    write_text(out, "%s", bare ? "" : "\"");
}

void write_float(writer *out, double number, clika_dtype dtype)
{
    enum { FIRST_DIGITS = 6, MAX_DIGITS = 17 };
    char digits[32];
    for (int count = FIRST_DIGITS; count <= MAX_DIGITS; count++) {
        snprintf(digits, sizeof digits, "%.*g", count, number);
        if ((dtype == CLIKA_F64 ? strtod(digits, NULL) : strtof(digits, NULL)) == number)
            break;
    }
    write_text(out, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
}

/* ---- Extents. Expressions share their operands, so deep ones are cut off as ?. ---- */

static void write_nested(writer *out, extent size, int depth);

static void write_dimension(writer *out, const expression *dimension)
{
    const clika_port *port = &out->source->model->graph.inputs[dimension->input];
    const char *name = dimension->axis < port->rank ? port->dims[dimension->axis].name : "";
    write_name(out, name[0] ? name : arena_format(out->memory, "%s.%d", port->name, dimension->axis));
}

static void write_term(writer *out, const term *product, bool first, int depth)
{
    bool negative = product->coefficient < 0;
    uint64_t magnitude = negative ? -(uint64_t)product->coefficient : (uint64_t)product->coefficient;
    if (negative || !first)
        write_text(out, first ? "%s" : " %s ", negative ? "-" : "+");
    if (magnitude != 1 || !product->factors[0])
        write_text(out, "%" PRIu64, magnitude);
    for (int i = 0; product->factors[i]; i++) {
        write_text(out, "%s", i > 0 || magnitude != 1 ? "*" : "");
        write_nested(out, (extent){0, product->factors[i]}, depth);
    }
}

static void write_function(writer *out, const expression *call, int depth)
{
    static const struct {
        const char *name;
        int operand_count;
    } functions[] = {
        [EXPRESSION_ADD] = {"add", 2},
        [EXPRESSION_MUL] = {"mul", 2},
        [EXPRESSION_FLOOR_DIV] = {"div", 2},
        [EXPRESSION_MOD] = {"mod", 2},
        [EXPRESSION_MIN] = {"min", 2},
        [EXPRESSION_MAX] = {"max", 2},
        [EXPRESSION_BROADCAST] = {"broadcast", 2},
        [EXPRESSION_IS_ZERO] = {"is_zero", 1},
        [EXPRESSION_LESS] = {"less", 2},
        [EXPRESSION_SELECT] = {"select", 3},
    };
    write_text(out, "%s(", functions[call->kind].name);
    for (int i = 0; i < functions[call->kind].operand_count; i++) {
        write_comma(out, i);
        write_nested(out, call->operands[i], depth);
    }
    write_text(out, ")");
}

static void write_nested(writer *out, extent size, int depth)
{
    enum { MAX_DEPTH = 4 };
    const expression *formula = size.expression;
    if (!formula) {
        write_text(out, "%" PRId64, size.constant);
    } else if (formula->kind == EXPRESSION_DIMENSION) {
        write_dimension(out, formula);
    } else if (formula->kind == EXPRESSION_DATA || depth == MAX_DEPTH) {
        write_text(out, "?");
    } else if (formula->kind == EXPRESSION_POLYNOMIAL) {
        for (int32_t i = 0; i < formula->term_count; i++)
            write_term(out, &formula->terms[i], i == 0, depth + 1);
    } else {
        write_function(out, formula, depth + 1);
    }
}

void write_extent(writer *out, extent size)
{
    write_nested(out, size, 0);
}

void write_type(writer *out, const tensor_type *type)
{
    write_text(out, "%s%s%s", type->dtype & DTYPE_OPTIONAL ? "optional " : "",
               type->dtype & DTYPE_SEQUENCE ? "seq " : "", clika_dtype_name(dtype_without_containers(type->dtype)));
    if (type->rank == RANK_UNKNOWN || dtype_is_container(type->dtype))
        return;
    write_text(out, "[");
    for (int32_t axis = 0; axis < type->rank; axis++) {
        write_comma(out, axis);
        write_extent(out, type->shape[axis]);
    }
    write_text(out, "]");
}

/* ---- Literals ---- */

bool is_written_in_place(const value *operand)
{
    enum { MAX_WRITTEN_ELEMENTS = 8 };
    return operand->kind == VALUE_EXTENTS ||
           (is_constant(operand) && dtype_in(operand->type.dtype, TYPES_NUMBER | TYPE(BOOL)) &&
            type_count(&operand->type).constant <= MAX_WRITTEN_ELEMENTS);
}

static void write_element(writer *out, const tensor_type *type, int64_t index)
{
    if (!type->data)
        write_extent(out, type->elements[index]);
    else if (dtype_in(type->dtype, TYPES_FLOAT))
        write_float(out, element_as_number(type->dtype, type->data, index), type->dtype);
    else if (type->dtype == CLIKA_U64)
        write_text(out, "%" PRIu64, (uint64_t)element_as_integer(type->dtype, type->data, index));
    else
        write_text(out, "%" PRId64, element_as_integer(type->dtype, type->data, index));
}

void write_literal(writer *out, const tensor_type *type)
{
    bool is_real = type->dtype == CLIKA_F32 && type->rank == 0 && isfinite(element_as_number(CLIKA_F32, type->data, 0));
    if (is_real || (type->dtype == CLIKA_I64 && type->rank == 0)) {
        write_element(out, type, 0);
        return;
    }
    bool is_list = type->dtype == CLIKA_I64 && type->rank == 1;
    if (!is_list)
        write_type(out, type);
    write_text(out, is_list ? "[" : "{");
    for (int64_t i = 0; i < type_count(type).constant; i++) {
        write_comma(out, i);
        write_element(out, type, i);
    }
    write_text(out, is_list ? "]" : "}");
}
