/* Beam search on linked caches. Prints each beam's log probability and tokens, best first.
 *
 *   example-beam MODEL BEAMS COUNT ID...
 *
 * The model takes input_ids, and perhaps attention_mask and position_ids, as Hugging Face exports do. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <clika/clika.h>

enum { MAX_BEAMS = 16, MAX_PROMPT = 64, MAX_TOKENS = 512 };

typedef struct beam {
    double score;
    int64_t tokens[MAX_TOKENS]; /* the prompt, then what was generated */
} beam;

typedef struct extension {
    double score;
    int64_t row, token;
} extension;

typedef struct search {
    clika_model *model;
    clika_graph *graph;
    clika_session *session;
    clika_error error;
    int64_t width, count; /* the beams that are wanted, and those that there are */
    beam beams[MAX_BEAMS], previous[MAX_BEAMS];
    int64_t ids[MAX_BEAMS * MAX_PROMPT], positions[MAX_BEAMS * MAX_PROMPT], mask[MAX_BEAMS * MAX_TOKENS];
} search;

/* Each beam is a row of the batch. The prompt needs only one. */
static bool open_search(search *host, const char *path)
{
    clika_range past = {0, MAX_TOKENS / 4, MAX_TOKENS - 1};
    clika_range step = {1, 1, MAX_PROMPT};
    clika_specs *specs = NULL;
    if (clika_model_load(path, &host->model, &host->error) ||
        clika_generate_kv_input_specs(host->model, past, step, MAX_TOKENS, &specs, &host->error))
        return false;
    clika_specs_bind(specs, "batch_size", (clika_range){1, host->width, host->width});
    clika_specs_link_kv(specs);
    clika_specs_read_at(specs, "logits", 1, -1);
    clika_status status = clika_compile(host->model, specs, NULL, &host->graph, &host->error);
    clika_specs_destroy(specs);
    return status == CLIKA_OK && clika_session_create(host->graph, NULL, &host->session, &host->error) == CLIKA_OK;
}

/* Skips an input that the model does not have. */
static bool bind_rows(search *host, const char *name, const int64_t *values, int64_t length)
{
    clika_tensor rows = {CLIKA_I64, 2, {host->count, length}, values, (size_t)(host->count * length) * sizeof *values};
    for (size_t i = 0; i < clika_graph_input_count(host->graph); i++) {
        if (strcmp(clika_graph_input(host->graph, i)->name, name) == 0)
            return clika_session_bind(host->session, name, &rows, &host->error) == CLIKA_OK;
    }
    return true;
}

/* Feeds each beam's tokens from past up to total. The session remembers those before. */
static bool feed(search *host, int64_t past, int64_t total)
{
    int64_t step = total - past;
    for (int64_t i = 0; i < host->count * step; i++) {
        host->ids[i] = host->beams[i / step].tokens[past + i % step];
        host->positions[i] = past + i % step;
    }
    for (int64_t i = 0; i < host->count * total; i++)
        host->mask[i] = 1;
    return bind_rows(host, "input_ids", host->ids, step) && bind_rows(host, "position_ids", host->positions, step) &&
           bind_rows(host, "attention_mask", host->mask, total) &&
           clika_session_run(host->session, &host->error) == CLIKA_OK;
}

static double log_sum_exp(const float *scores, int64_t count)
{
    double largest = -INFINITY;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, scores[i]);
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += exp(scores[i] - largest);
    return largest + log(sum);
}

/* Keeps best in order, with at most width in it, and returns its new length. */
static int64_t offer(extension *best, int64_t length, int64_t width, extension offered)
{
    int64_t place = length;
    for (; place > 0 && offered.score > best[place - 1].score; place--) {
        if (place < width)
            best[place] = best[place - 1];
    }
    if (place < width)
        best[place] = offered;
    return length < width ? length + 1 : width;
}

/* logits is beams x 1 x vocabulary. The caches follow the beams that survive. */
static bool extend_beams(search *host, const clika_tensor *logits, int64_t total)
{
    int64_t vocabulary = logits->shape[2];
    extension best[MAX_BEAMS];
    int64_t found = 0;
    for (int64_t row = 0; row < host->count; row++) {
        const float *scores = (const float *)logits->data + row * vocabulary;
        double base = host->beams[row].score - log_sum_exp(scores, vocabulary);
        for (int64_t token = 0; token < vocabulary; token++)
            found = offer(best, found, host->width, (extension){base + scores[token], row, token});
    }

    int64_t rows[MAX_BEAMS];
    memcpy(host->previous, host->beams, (size_t)host->count * sizeof(beam));
    for (int64_t i = 0; i < found; i++) {
        rows[i] = best[i].row;
        host->beams[i] = host->previous[best[i].row];
        host->beams[i].score = best[i].score;
        host->beams[i].tokens[total] = best[i].token;
    }
    host->count = found;
    return clika_session_reorder(host->session, rows, (size_t)found, &host->error) == CLIKA_OK;
}

static bool generate(search *host, int64_t prompt_length, int64_t count)
{
    host->count = 1;
    for (int64_t past = 0, total = prompt_length; total < prompt_length + count; past = total++) {
        if (!feed(host, past, total))
            return false;
        const clika_tensor *logits = clika_session_output_named(host->session, "logits");
        if (!logits || logits->dtype != CLIKA_F32 || logits->rank != 3) {
            snprintf(host->error.message, sizeof host->error.message, "the model has no f32 logits of rank 3");
            return false;
        }
        if (!extend_beams(host, logits, total))
            return false;
    }
    for (const beam *found = host->beams; found < host->beams + host->count; found++) {
        printf("%.4f:", found->score);
        for (int64_t i = prompt_length; i < prompt_length + count; i++)
            printf(" %" PRId64, found->tokens[i]);
        printf("\n");
    }
    return true;
}

static bool parse_number(const char *text, int64_t least, int64_t most, int64_t *number)
{
    char *end = NULL;
    *number = strtoll(text, &end, 10);
    return end != text && *end == '\0' && *number >= least && *number <= most;
}

int main(int argc, char **argv)
{
    static search host;
    int64_t prompt_length = argc - 4;
    int64_t count = 0;
    bool valid = prompt_length > 0 && prompt_length <= MAX_PROMPT && parse_number(argv[2], 1, MAX_BEAMS, &host.width) &&
                 parse_number(argv[3], 0, MAX_TOKENS - prompt_length, &count);
    for (int64_t i = 0; valid && i < prompt_length; i++)
        valid = parse_number(argv[4 + i], 0, INT64_MAX, &host.beams[0].tokens[i]);
    if (!valid) {
        fprintf(stderr, "usage: %s MODEL BEAMS COUNT ID...\nat most %d beams, %d IDs and %d tokens in all\n", argv[0],
                MAX_BEAMS, MAX_PROMPT, MAX_TOKENS);
        return 2;
    }

    bool done = open_search(&host, argv[1]) && generate(&host, prompt_length, count);
    if (!done)
        fprintf(stderr, "%s\n", host.error.message);
    clika_session_destroy(host.session);
    clika_graph_destroy(host.graph);
    clika_model_destroy(host.model);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
