#include "tools/common/npy.h"

#include <inttypes.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/text/utf8.h"
#include "spec/types/tensor.h"
#include "tools/common/text.h"

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = sizeof MAGIC - 1, VERSION_BYTES = 2, HEADER_ALIGNMENT = 64, UTF32_BYTES = 4 };

static const struct {
    const char *code;
    clika_dtype dtype;
} number_types[] = {
    {"f2", CLIKA_F16}, {"f4", CLIKA_F32}, {"f8", CLIKA_F64}, {"i1", CLIKA_I8},  {"i2", CLIKA_I16}, {"i4", CLIKA_I32},
    {"i8", CLIKA_I64}, {"u1", CLIKA_U8},  {"u2", CLIKA_U16}, {"u4", CLIKA_U32}, {"u8", CLIKA_U64}, {"b1", CLIKA_BOOL},
};

/* The Python dictionary that heads a file. */
typedef struct npy_header {
    const char *descr;
    bool fortran_order;
    int32_t rank; /* may pass CLIKA_MAX_RANK; -1 until read */
    int64_t shape[CLIKA_MAX_RANK];
} npy_header;

typedef struct element_format {
    clika_dtype dtype;
    bool big_endian;
    size_t bytes;
    size_t word_bytes; /* what byte order applies to: a number, or one character of a string */
} element_format;

static bool accept(const char **cursor, const char *token)
{
    *cursor += strspn(*cursor, " \t\r\n");
    size_t length = strlen(token);
    if (strncmp(*cursor, token, length) != 0)
        return false;
    *cursor += length;
    return true;
}

static const char *scan_quoted(arena *memory, const char **cursor)
{
    if (!accept(cursor, "'") && !accept(cursor, "\""))
        return NULL;
    const char *start = *cursor;
    const char *end = strchr(start, start[-1]);
    if (!end)
        return NULL;
    *cursor = end + 1;
    return copy_text(memory, start, (size_t)(end - start));
}

static bool scan_shape(const char **cursor, npy_header *header)
{
    if (!accept(cursor, "("))
        return false;
    for (header->rank = 0; !accept(cursor, ")"); header->rank++) {
        int64_t extent;
        if (!scan_count(cursor, &extent))
            return false;
        if (header->rank < CLIKA_MAX_RANK)
            header->shape[header->rank] = extent;
        accept(cursor, "L"); /* from Python 2 */
        accept(cursor, ",");
    }
    return true;
}

static bool scan_field(arena *memory, const char **cursor, npy_header *header)
{
    const char *key = scan_quoted(memory, cursor);
    if (!key || !accept(cursor, ":"))
        return false;
    if (strcmp(key, "shape") == 0)
        return scan_shape(cursor, header);
    if (strcmp(key, "fortran_order") == 0) {
        header->fortran_order = accept(cursor, "True");
        return header->fortran_order || accept(cursor, "False");
    }
    if (strcmp(key, "descr") != 0)
        return false;
    header->descr = scan_quoted(memory, cursor);
    return header->descr != NULL;
}

static bool scan_header(arena *memory, const char *cursor, npy_header *header)
{
    *header = (npy_header){.rank = -1};
    if (!accept(&cursor, "{"))
        return false;
    while (!accept(&cursor, "}")) {
        if (!scan_field(memory, &cursor, header))
            return false;
        accept(&cursor, ",");
    }
    return header->descr && header->rank >= 0;
}

/* Takes the header off the front of file. */
static clika_status read_header(arena *memory, clika_string *file, npy_header *header, clika_error *error)
{
    if (!npy_has_magic(file->data, file->size))
        return error_set(error, CLIKA_INVALID_INPUT, "not a .npy file");
    uint32_t length = 0;
    size_t start = MAGIC_BYTES + VERSION_BYTES;
    if (file->size < start + sizeof length)
        return error_set(error, CLIKA_INVALID_INPUT, "the file is cut off in its header");
    int version = (uint8_t)file->data[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return error_set(error, CLIKA_UNSUPPORTED, ".npy version %d is not supported", version);

    size_t length_bytes = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    memcpy(&length, file->data + start, length_bytes);
    start += length_bytes;
    if (length > file->size - start)
        return error_set(error, CLIKA_INVALID_INPUT, "the file is cut off in its header");
    const char *text = copy_text(memory, file->data + start, length);
    if (length > INT32_MAX || !scan_header(memory, text, header))
        return error_set(error, CLIKA_INVALID_INPUT, "the header does not describe a plain array: %.*s",
                         (int)min_i64((int64_t)strcspn(text, "}\n") + 1, 200), text);
    *file = (clika_string){file->data + start + length, file->size - start - length};
    return CLIKA_OK;
}

static bool parse_format(const char *descr, element_format *format)
{
    bool big_endian = *descr == '>';
    const char *code = descr + (*descr && strchr("<>|=", *descr));
    for (size_t i = 0; i < COUNT_OF(number_types); i++) {
        size_t bytes = dtype_size(number_types[i].dtype);
        *format = (element_format){number_types[i].dtype, big_endian, bytes, bytes};
        if (strcmp(code, number_types[i].code) == 0)
            return true;
    }
    if (*code != 'U' && *code != 'S')
        return false;
    size_t word_bytes = *code++ == 'U' ? UTF32_BYTES : 1;
    int64_t width;
    if (!scan_count(&code, &width) || *code || width == 0 || width > INT32_MAX)
        return false;
    *format = (element_format){CLIKA_STRING, big_endian, (size_t)width * word_bytes, word_bytes};
    return true;
}

/* Where the element with this row-major index lies when the first axis varies fastest. */
static size_t fortran_index(const npy_header *header, int64_t index)
{
    int64_t result = 0;
    for (int32_t axis = header->rank - 1; axis >= 0; axis--) {
        result = result * header->shape[axis] + index % header->shape[axis];
        index /= header->shape[axis];
    }
    return (size_t)result;
}

static void reverse_words(char *data, size_t size, size_t word_bytes)
{
    for (char *word = data; word < data + size; word += word_bytes) {
        for (size_t i = 0; i < word_bytes / 2; i++) {
            char first = word[i];
            word[i] = word[word_bytes - 1 - i];
            word[word_bytes - 1 - i] = first;
        }
    }
}

static char *native_elements(arena *memory, const npy_header *header, element_format format, const char *source,
                             size_t count)
{
    size_t size = count * format.bytes;
    char *data = memcpy(arena_alloc_buffer(memory, size), source, size);
    for (size_t i = 0; header->fortran_order && i < count; i++)
        memcpy(data + i * format.bytes, source + fortran_index(header, (int64_t)i) * format.bytes, format.bytes);
    if (format.big_endian)
        reverse_words(data, size, format.word_bytes);
    for (size_t i = 0; format.dtype == CLIKA_BOOL && i < count; i++)
        data[i] = (char)(data[i] != 0);
    return data;
}

/* Works in place, as UTF-8 is never longer than UTF-32. NumPy pads with zeros. */
static bool decode_string(char *field, element_format format, clika_string *string)
{
    size_t size = format.word_bytes == UTF32_BYTES ? 0 : format.bytes;
    for (size_t at = size; at < format.bytes; at += UTF32_BYTES) {
        uint32_t character;
        memcpy(&character, field + at, sizeof character);
        if (!is_unicode(character))
            return false;
        size += utf8_write(character, field + size);
    }
    while (size > 0 && field[size - 1] == '\0')
        size--;
    *string = (clika_string){field, size};
    return true;
}

bool npy_has_magic(const void *bytes, size_t size)
{
    return size >= MAGIC_BYTES && memcmp(bytes, MAGIC, MAGIC_BYTES) == 0;
}

clika_status npy_decode(arena *memory, const void *bytes, size_t size, clika_tensor *value, clika_error *error)
{
    clika_string file = {bytes, size};
    npy_header header = {.descr = ""};
    TRY(read_header(memory, &file, &header, error));
    element_format format;
    if (!parse_format(header.descr, &format))
        return error_set(error, CLIKA_UNSUPPORTED, "NumPy's type '%s' is not supported%s", header.descr,
                         strchr(header.descr, 'O') ? ": it holds pickled objects; save numbers or str" : "");
    if (header.rank > CLIKA_MAX_RANK)
        return error_set(error, CLIKA_UNSUPPORTED, "rank %d is beyond %d", header.rank, CLIKA_MAX_RANK);
    if (!shape_is_valid(format.dtype, header.rank, header.shape))
        return error_set(error, CLIKA_INVALID_INPUT, "the shape %s is too large",
                         shape_to_text(header.rank, header.shape).text);
    int64_t count = shape_product(header.shape, 0, header.rank);
    int64_t needed = saturating_mul(count, (int64_t)format.bytes);
    if ((size_t)needed > file.size)
        return error_set(error, CLIKA_INVALID_INPUT, "the file is cut off: it has %zu of %" PRId64 " bytes of data",
                         file.size, needed);

    char *data = native_elements(memory, &header, format, file.data, (size_t)count);
    *value = (clika_tensor){format.dtype, header.rank, .data = data, .bytes = (size_t)dtype_bytes(format.dtype, count)};
    memcpy(value->shape, header.shape, sizeof header.shape);
    if (format.dtype != CLIKA_STRING)
        return CLIKA_OK;
    clika_string *strings = ARENA_ARRAY(memory, clika_string, (size_t)count);
    for (size_t i = 0; i < (size_t)count; i++)
        if (!decode_string(data + i * format.bytes, format, &strings[i]))
            return error_set(error, CLIKA_INVALID_INPUT, "string %zu is not Unicode", i);
    value->data = strings;
    return CLIKA_OK;
}

/* Returns the number of characters, or -1 where NumPy could not give the string back. characters may be NULL. */
static int64_t widen_string(clika_string string, uint32_t *characters)
{
    int64_t count = 0;
    const char *end = string.size ? string.data + string.size : string.data;
    for (const char *at = string.data; at != end; count++) {
        uint32_t character = utf8_read(&at, end);
        if (!is_unicode(character) || (character == 0 && at == end))
            return -1;
        if (characters)
            characters[count] = character;
    }
    return count;
}

/* These two return the descr, or NULL. */
static const char *encode_strings(arena *memory, const clika_string *strings, size_t count, clika_string *data)
{
    int64_t width = 1;
    for (size_t i = 0; i < count; i++) {
        int64_t length = widen_string(strings[i], NULL);
        if (length < 0)
            return NULL;
        width = max_i64(width, length);
    }
    uint32_t *characters = arena_alloc(memory, count, (size_t)width * UTF32_BYTES);
    for (size_t i = 0; i < count; i++)
        widen_string(strings[i], characters + i * (size_t)width);
    *data = (clika_string){(const char *)characters, count * (size_t)width * UTF32_BYTES};
    return arena_format(memory, "<U%" PRId64, width);
}

static const char *encode_elements(arena *memory, const clika_tensor *value, clika_string *data)
{
    int64_t count = shape_product(value->shape, 0, value->rank);
    if (value->dtype == CLIKA_STRING)
        return encode_strings(memory, value->data, (size_t)count, data);
    *data = (clika_string){value->data, (size_t)dtype_bytes(value->dtype, count)};
    for (size_t i = 0; i < COUNT_OF(number_types); i++)
        if (number_types[i].dtype == value->dtype)
            return arena_format(memory, "%c%s", dtype_size(value->dtype) == 1 ? '|' : '<', number_types[i].code);
    return NULL;
}

clika_status npy_encode(arena *memory, const clika_tensor *value, clika_string *bytes, clika_error *error)
{
    clika_string data;
    const char *descr = encode_elements(memory, value, &data);
    if (!descr)
        return error_set(error, CLIKA_UNSUPPORTED, ".npy cannot hold %s",
                         value->dtype == CLIKA_STRING ? "strings that are not text" : clika_dtype_name(value->dtype));
    const char *shape = "";
    for (int32_t axis = 0; axis < value->rank; axis++)
        shape = arena_format(memory, "%s%" PRId64 ", ", shape, value->shape[axis]);
    const char *header = arena_format(memory, "{'descr': '%s', 'fortran_order': False, 'shape': (%s)}", descr, shape);

    uint16_t length;
    size_t start = MAGIC_BYTES + VERSION_BYTES + sizeof length;
    size_t data_start = (size_t)round_up((int64_t)(start + strlen(header) + 1), HEADER_ALIGNMENT);
    length = (uint16_t)(data_start - start);
    char *file = arena_alloc_buffer(memory, data_start + data.size);
    char *cursor = mempcpy(file, MAGIC "\1\0", MAGIC_BYTES + VERSION_BYTES);
    cursor = mempcpy(cursor, &length, sizeof length);
    cursor = mempcpy(cursor, arena_format(memory, "%-*s\n", length - 1, header), length);
    if (data.size)
        memcpy(cursor, data.data, data.size);
    *bytes = (clika_string){file, data_start + data.size};
    return CLIKA_OK;
}
