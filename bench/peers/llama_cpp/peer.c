/* llama.cpp with its default settings, behind calls that need none of its structs, so that ctypes can make them. */
#include <llama.h>
#include <stdio.h>
#include <string.h>

static void print_errors(enum ggml_log_level level, const char *text, void *unused)
{
    (void)unused;
    if (level == GGML_LOG_LEVEL_ERROR)
        fputs(text, stderr);
}

const char *peer_start(void)
{
    llama_log_set(print_errors, NULL);
    llama_backend_init();
    return llama_print_system_info();
}

bool peer_quantize(const char *source, const char *target, int bits)
{
    llama_model_quantize_params settings = llama_model_quantize_default_params();
    settings.ftype = bits == 4 ? LLAMA_FTYPE_MOSTLY_Q4_0 : LLAMA_FTYPE_MOSTLY_Q8_0;
    return llama_model_quantize(source, target, &settings) == 0;
}

struct llama_model *peer_load(const char *path)
{
    return llama_model_load_from_file(path, llama_model_default_params());
}

int peer_vocabulary(const struct llama_model *model)
{
    return llama_vocab_n_tokens(llama_model_get_vocab(model));
}

struct llama_context *peer_open(struct llama_model *model, int threads, int conversations, int capacity)
{
    struct llama_context_params settings = llama_context_default_params();
    settings.n_ctx = (uint32_t)(conversations * capacity);
    settings.n_batch = settings.n_ctx;
    settings.n_seq_max = (uint32_t)conversations;
    settings.n_threads = threads;
    settings.n_threads_batch = threads;
    return llama_init_from_model(model, settings);
}

bool peer_truncate(struct llama_context *context, int tokens)
{
    bool removed = true;
    for (uint32_t conversation = 0; conversation < llama_n_seq_max(context); conversation++)
        removed &= llama_memory_seq_rm(llama_get_memory(context), (llama_seq_id)conversation, tokens, -1);
    return removed;
}

/* Gives each conversation its next `count` tokens, and writes the logits of the last `scored` of them. */
bool peer_feed(struct llama_context *context, const llama_token *tokens, int past, int count, int scored, float *logits)
{
    int total = (int)llama_n_seq_max(context) * count;
    struct llama_batch_ext *batch = llama_batch_ext_init(context);
    bool done = true;
    for (int at = 0; done && at < total; at++) {
        llama_pos position = past + at % count;
        done = llama_batch_ext_add_token(batch, at / count, tokens[at]) == at &&
               llama_batch_ext_set_pos(batch, at, &position) &&
               llama_batch_ext_set_output_logits(batch, at, at % count >= count - scored);
    }
    done = done && llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch) == 0;
    llama_batch_ext_free(batch);

    size_t vocabulary = (size_t)peer_vocabulary(llama_get_model(context));
    for (int at = 0; done && at < total; at++) {
        if (at % count >= count - scored) {
            memcpy(logits, llama_get_logits_ith(context, at), vocabulary * sizeof *logits);
            logits += vocabulary;
        }
    }
    return done;
}

void peer_close(struct llama_context *context)
{
    llama_free(context);
}

void peer_unload(struct llama_model *model)
{
    llama_model_free(model);
}
