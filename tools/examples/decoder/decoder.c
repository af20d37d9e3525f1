/* Generates greedy tokens with a decoder whose key/value caches stay inside the session.
 *
 *   example-decoder MODEL COUNT ID...
 *
 * The model takes input_ids, and perhaps attention_mask and position_ids, as Hugging Face exports do. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <clika/clika.h>

enum { MAX_PROMPT = 256, MAX_TOKENS = 1024 };

typedef struct decoder {
    clika_model *model;
    clika_graph *graph;
    clika_session *session;
    clika_error error;
    int64_t tokens[MAX_TOKENS]; /* the prompt, then what was generated */
    int64_t positions[MAX_TOKENS];
    int64_t mask[MAX_TOKENS];
} decoder;

/* Declares one sequence that mostly grows by a token at a time. After this, no step allocates. */
static bool open_decoder(decoder *host, const char *path)
{
    clika_range past = {0, MAX_TOKENS / 2, MAX_TOKENS - 1};
    clika_range step = {1, 1, MAX_PROMPT};
    clika_specs *specs = NULL;
    if (clika_model_load(path, &host->model, &host->error) ||
        clika_generate_kv_input_specs(host->model, past, step, MAX_TOKENS, &specs, &host->error))
        return false;
    clika_specs_bind(specs, "batch_size", (clika_range){1, 1, 1});
    clika_specs_link_kv(specs);
    clika_specs_read_at(specs, "logits", 1, -1); /* a prompt needs only its last token's */
    clika_status status = clika_compile(host->model, specs, NULL, &host->graph, &host->error);
    clika_specs_destroy(specs);
    return status == CLIKA_OK && clika_session_create(host->graph, NULL, &host->session, &host->error) == CLIKA_OK;
}

/* Skips an input that the model does not have. */
static bool bind_row(decoder *host, const char *name, const int64_t *values, int64_t count)
{
    clika_tensor row = {CLIKA_I64, 2, {1, count}, values, (size_t)count * sizeof *values};
    for (size_t i = 0; i < clika_graph_input_count(host->graph); i++) {
        if (strcmp(clika_graph_input(host->graph, i)->name, name) == 0)
            return clika_session_bind(host->session, name, &row, &host->error) == CLIKA_OK;
    }
    return true;
}

/* Feeds the tokens from past up to total. The session remembers those before. */
static bool feed(decoder *host, int64_t past, int64_t total)
{
    for (int64_t i = past; i < total; i++) {
        host->positions[i] = i;
        host->mask[i] = 1;
    }
    return bind_row(host, "input_ids", host->tokens + past, total - past) &&
           bind_row(host, "position_ids", host->positions + past, total - past) &&
           bind_row(host, "attention_mask", host->mask, total) &&
           clika_session_run(host->session, &host->error) == CLIKA_OK;
}

/* logits is 1 x 1 x vocabulary. */
static int64_t likeliest_next(const clika_tensor *logits)
{
    const float *scores = logits->data;
    int64_t best = 0;
    for (int64_t token = 1; token < logits->shape[2]; token++) {
        if (scores[token] > scores[best])
            best = token;
    }
    return best;
}

static bool generate(decoder *host, int64_t prompt_length, int64_t count)
{
    for (int64_t past = 0, total = prompt_length; total < prompt_length + count; past = total++) {
        if (!feed(host, past, total))
            return false;
        const clika_tensor *logits = clika_session_output_named(host->session, "logits");
        if (!logits || logits->dtype != CLIKA_F32 || logits->rank != 3) {
            snprintf(host->error.message, sizeof host->error.message, "the model has no f32 logits of rank 3");
            return false;
        }
        host->tokens[total] = likeliest_next(logits);
        printf("%" PRId64 "\n", host->tokens[total]);
    }
    return true;
}

static bool parse_number(const char *text, int64_t *number)
{
    char *end = NULL;
    *number = strtoll(text, &end, 10);
    return end != text && *end == '\0' && *number >= 0;
}

int main(int argc, char **argv)
{
    static decoder host;
    int64_t prompt_length = argc - 3;
    int64_t count = 0;
    bool valid = prompt_length > 0 && parse_number(argv[2], &count) && count <= MAX_TOKENS - prompt_length;
    for (int64_t i = 0; valid && i < prompt_length; i++)
        valid = parse_number(argv[3 + i], &host.tokens[i]);
    if (!valid) {
        fprintf(stderr, "usage: %s MODEL COUNT ID...\nat most %d tokens in all\n", argv[0], MAX_TOKENS);
        return 2;
    }

    bool done = open_decoder(&host, argv[1]) && generate(&host, prompt_length, count);
    if (!done)
        fprintf(stderr, "%s\n", host.error.message);
    clika_session_destroy(host.session);
    clika_graph_destroy(host.graph);
    clika_model_destroy(host.model);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
