#include "graph/onnx/near_miss.h"

#include <string.h>

#include "spec/base/integers.h"

static const struct {
    size_t offset;
    const char *magic;
    const char *description;
} signatures[] = {
    {8, "{\"", "it is a safetensors file, which holds only weights, not an ONNX model"},
    {0, "PK\x03\x04", "it is a zip archive or a PyTorch checkpoint, not an ONNX model: unpack or export it first"},
    {0, "\x80\x02", "it is a pickle, such as a PyTorch checkpoint, not an ONNX model: export it first"},
    {0, "\x80\x04", "it is a pickle, such as a PyTorch checkpoint, not an ONNX model: export it first"},
    {0, "\x1f\x8b", "it is a gzip archive, not an ONNX model: unpack it first"},
    {4, "ORTM", "it is in ONNX Runtime's own .ort format, not an ONNX model: use the .onnx file that it was made from"},
    {4, "TFL3", "it is a TensorFlow Lite model, not an ONNX model"},
    {0, "GGUF", "it is a GGUF file, not an ONNX model"},
    {0, "\x89HDF", "it is an HDF5 file, such as a Keras model, not an ONNX model"},
    {0, "\x93NUMPY", "it is a NumPy array, not an ONNX model"},
};

static bool has_at(clika_string bytes, size_t offset, const char *magic)
{
    return bytes.size >= offset + strlen(magic) && memcmp(bytes.data + offset, magic, strlen(magic)) == 0;
}

static size_t text_start(clika_string bytes)
{
    const char *byte_order_mark = "\xef\xbb\xbf";
    size_t at = has_at(bytes, 0, byte_order_mark) ? strlen(byte_order_mark) : 0;
    while (at < bytes.size && bytes.data[at] && strchr(" \t\r\n", bytes.data[at]))
        at++;
    return at;
}

bool is_lfs_pointer(clika_string bytes)
{
    return has_at(bytes, 0, "version https://git-lfs");
}

const char *describe_near_miss(clika_string bytes)
{
    if (bytes.size == 0)
        return "it is empty, not an ONNX model";
    if (is_lfs_pointer(bytes))
        return "it is a Git LFS pointer, not an ONNX model: fetch the file with `git lfs pull`";
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        if (has_at(bytes, signatures[i].offset, signatures[i].magic))
            return signatures[i].description;
    }
    if (has_at(bytes, text_start(bytes), "<"))
        return "it is an HTML or XML page, not an ONNX model: check the address that it was downloaded from";
    if (has_at(bytes, text_start(bytes), "{"))
        return "it is JSON text, not an ONNX model";
    /* Writers put fields in order, so a model starts with the tag of ir_version, or else that of the graph. */
    return has_at(bytes, 0, "\x08") || has_at(bytes, 0, "\x3a") ? NULL : "it is not an ONNX model";
}
