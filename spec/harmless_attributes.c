/* The attributes that no schema reads, and that a node may have all the same. */
#include <string.h>

#include "spec/base/integers.h"
#include "spec/schema.h"

typedef struct harmless_attribute {
    const char *name;
    const char *operators; /* separated by spaces; NULL: all */
} harmless_attribute;

static const harmless_attribute harmless[] = {
    /* Told the first runtimes which buffers they could overwrite. */
    {"consumed_inputs"},

    /* These allow a lower precision, or ask for f32 sums of halves, which clika always takes. */
    {"softmax_precision", "Attention"},
    {"stash_type", "GroupNormalization LayerNormalization RMSNormalization Range SimplifiedLayerNormalization"},

    /* These matter only in training. */
    {"is_test", "BatchNormalization Dropout"},
    {"ratio", "Dropout"},
    {"seed", "Dropout"},

    /* These repeat what the node's shapes, or the outputs that it lists, say. */
    {"broadcast", "Gemm"},
    {"hidden_size", "GRU LSTM RNN com.microsoft.DynamicQuantizeLSTM"},
    {"is_packed_batching", "com.microsoft.RotaryEmbedding"},
    {"mask_index_type", "com.microsoft.EmbedLayerNormalization"},
    {"output_sequence", "GRU LSTM RNN"},

    /* Suggests how to divide the work. */
    {"chunk_size", "LinearAttention"},

    /* Allows any order, of which the sorted one is one. */
    {"sorted", "TopK"},

    /* ONNX Runtime, which defines the operator, never applies it. */
    {"scale", "com.microsoft.RotaryEmbedding"},
};

static bool lists_word(const char *words, const char *word)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
        words += length + strspn(words + length, " ");
    }
    return false;
}

bool attribute_is_harmless(const char *op, const char *name)
{
    /* ONNX keeps these names for a tool's own notes. */
    if (strncmp(name, "__", 2) == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        if (strcmp(harmless[i].name, name) == 0 && (!harmless[i].operators || lists_word(harmless[i].operators, op)))
            return true;
    }
    return false;
}
