/* Serves several conversations that begin with one prompt. The prompt is computed once, and each step of all the
 * conversations is one pass over the weights. Each prints its line as it ends.
 *
 *   example-chat MODEL [--temperature T] [--top-p P] [--seed N] [--tokens N] [--stop ID] PROMPT TURN...
 *
 * PROMPT and each TURN are token ids, as in 1,9690,198. A temperature of 0 takes the likeliest token.
 * The model takes input_ids, and perhaps attention_mask and position_ids, as Hugging Face exports do. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <clika/clika.h>

/* A long turn is fed in steps, so that it holds the other conversations up only briefly. */
enum { MAX_STEP = 64, MAX_TOKENS = 2048, MAX_CONVERSATIONS = 32 };

typedef struct conversation {
    clika_session *session;
    int64_t tokens[MAX_TOKENS];
    int64_t cached, known; /* how many the session has seen, and how many there are */
    int64_t first_reply;
    uint64_t random;
    bool ended;
} conversation;

typedef struct candidate {
    double weight;
    int64_t token;
} candidate;

typedef struct server {
    double temperature, top_p, seed, reply_tokens, stop;
    clika_graph *graph;
    clika_pool *pool;
    conversation prompt, conversations[MAX_CONVERSATIONS];
    int count;
    int64_t positions[MAX_TOKENS], mask[MAX_TOKENS];
    candidate *candidates;
    clika_error error;
} server;

static bool fail(server *host, const char *message)
{
    snprintf(host->error.message, sizeof host->error.message, "%s", message);
    return false;
}

/* ---- Sampling ---- */

/* From 0 up to 1, by a linear congruential generator. */
static double draw(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-53;
}

static int heavier_first(const void *left, const void *right)
{
    const candidate *a = left;
    const candidate *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->token < b->token ? -1 : 1;
}

/* Draws among the fewest tokens whose probabilities add up to top_p. */
static int64_t sample(const server *host, const float *scores, int64_t vocabulary, uint64_t *random)
{
    int64_t best = 0;
    for (int64_t token = 1; token < vocabulary; token++)
        best = scores[token] > scores[best] ? token : best;
    if (host->temperature == 0)
        return best;

    candidate *candidates = host->candidates;
    double total = 0;
    for (int64_t token = 0; token < vocabulary; token++) {
        candidates[token] = (candidate){exp((scores[token] - scores[best]) / host->temperature), token};
        total += candidates[token].weight;
    }
    /* All that are lighter than this cannot make up the rest between them, so they need no sorting. */
    double least = (1 - host->top_p) * total / (double)vocabulary;
    size_t count = 0;
    for (int64_t token = 0; token < vocabulary; token++) {
        if (token == best || candidates[token].weight >= least)
            candidates[count++] = candidates[token];
    }
    qsort(candidates, count, sizeof *candidates, heavier_first);

    size_t kept = 1;
    double mass = candidates[0].weight;
    while (kept < count && mass < host->top_p * total)
        mass += candidates[kept++].weight;
    double target = draw(random) * mass;
    size_t chosen = 0;
    while (chosen + 1 < kept && target >= candidates[chosen].weight)
        target -= candidates[chosen++].weight;
    return candidates[chosen].token;
}

/* ---- Conversations ---- */

static bool compile(server *host, const char *path)
{
    clika_model *model = NULL;
    clika_specs *specs = NULL;
    clika_range past = {0, MAX_TOKENS / 4, MAX_TOKENS - 1};
    clika_range step = {1, 1, MAX_STEP};
    bool done = clika_model_load(path, &model, &host->error) == CLIKA_OK &&
                clika_generate_kv_input_specs(model, past, step, MAX_TOKENS, &specs, &host->error) == CLIKA_OK;
    if (done) {
        clika_specs_link_kv(clika_specs_bind(specs, "batch_size", (clika_range){1, 1, 1}));
        clika_specs_read_at(specs, "logits", 1, -1);
        done = clika_compile(model, specs, NULL, &host->graph, &host->error) == CLIKA_OK;
    }
    clika_specs_destroy(specs);
    clika_model_destroy(model);
    return done;
}

/* Any conversation may come first in a step and lend its threads, so they all use one pool. */
static bool open_session(server *host, conversation *talk)
{
    const clika_session_options options = {.size = sizeof options, .pool = host->pool};
    return clika_session_create(host->graph, &options, &talk->session, &host->error) == CLIKA_OK;
}

/* Skips an input that the model does not have. */
static bool bind_row(server *host, conversation *talk, const char *name, const int64_t *values, int64_t count)
{
    clika_tensor row = {CLIKA_I64, 2, {1, count}, values, (size_t)count * sizeof *values};
    for (size_t i = 0; i < clika_graph_input_count(host->graph); i++) {
        if (strcmp(clika_graph_input(host->graph, i)->name, name) == 0)
            return clika_session_bind(talk->session, name, &row, &host->error) == CLIKA_OK;
    }
    return true;
}

/* The next tokens that the session has not seen. */
static bool bind_step(server *host, conversation *talk)
{
    int64_t past = talk->cached;
    int64_t step = talk->known - past < MAX_STEP ? talk->known - past : MAX_STEP;
    talk->cached += step;
    return bind_row(host, talk, "input_ids", talk->tokens + past, step) &&
           bind_row(host, talk, "position_ids", host->positions + past, step) &&
           bind_row(host, talk, "attention_mask", host->mask, past + step);
}

static bool run_prompt(server *host)
{
    conversation *prompt = &host->prompt;
    if (!open_session(host, prompt))
        return false;
    while (prompt->cached < prompt->known) {
        if (!bind_step(host, prompt) || clika_session_run(prompt->session, &host->error) != CLIKA_OK)
            return false;
    }
    const clika_tensor *logits = clika_session_output_named(prompt->session, "logits");
    if (!logits || logits->dtype != CLIKA_F32 || logits->rank != 3 || logits->shape[2] == 0)
        return fail(host, "the model has no f32 logits of rank 3");
    host->candidates = calloc((size_t)logits->shape[2], sizeof *host->candidates);
    /* From here on it is only copied from. */
    clika_session_trim(prompt->session);
    return host->candidates || fail(host, "out of memory");
}

static bool join(server *host, conversation *talk)
{
    talk->cached = host->prompt.cached;
    return open_session(host, talk) &&
           clika_session_copy_state(talk->session, host->prompt.session, &host->error) == CLIKA_OK;
}

static void reply(server *host, conversation *talk)
{
    const clika_tensor *logits = clika_session_output_named(talk->session, "logits");
    int64_t token = sample(host, logits->data, logits->shape[2], &talk->random);
    talk->tokens[talk->known++] = token;
    talk->ended = (double)token == host->stop || (double)(talk->known - talk->first_reply) >= host->reply_tokens ||
                  talk->known == MAX_TOKENS;
    if (!talk->ended)
        return;
    printf("%d:", (int)(talk - host->conversations));
    for (int64_t i = talk->first_reply; i < talk->known; i++)
        printf(" %" PRId64, talk->tokens[i]);
    printf("\n");
}

/* A conversation that fails ends there, and the others go on. */
static bool serve(server *host)
{
    bool all_well = true;
    for (;;) {
        conversation *active[MAX_CONVERSATIONS];
        clika_session *sessions[MAX_CONVERSATIONS];
        size_t count = 0;
        for (conversation *talk = host->conversations; talk < host->conversations + host->count; talk++) {
            if (talk->ended)
                continue;
            if (!bind_step(host, talk))
                return false;
            active[count] = talk;
            sessions[count++] = talk->session;
        }
        if (count == 0)
            return all_well;

        clika_status statuses[MAX_CONVERSATIONS];
        all_well &= clika_session_run_together(sessions, count, statuses, &host->error) == CLIKA_OK;
        for (size_t i = 0; i < count; i++) {
            if (statuses[i] != CLIKA_OK)
                active[i]->ended = true;
            else if (active[i]->cached == active[i]->known)
                reply(host, active[i]);
        }
    }
}

/* ---- The command line ---- */

static bool append_tokens(conversation *talk, const char *text)
{
    char *end = NULL;
    do {
        talk->tokens[talk->known++] = strtoll(text, &end, 10);
        if (end == text || talk->known == MAX_TOKENS)
            return false;
        text = end + 1;
    } while (*end == ',');
    talk->first_reply = talk->known;
    return *end == '\0';
}

static bool read_option(server *host, const char *name, const char *text)
{
    const char *names[] = {"--temperature", "--top-p", "--seed", "--tokens", "--stop"};
    double *places[] = {&host->temperature, &host->top_p, &host->seed, &host->reply_tokens, &host->stop};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char *end = NULL;
        if (strcmp(name, names[i]) == 0) {
            *places[i] = strtod(text, &end);
            return end != text && *end == '\0' && *places[i] >= 0 && *places[i] < 1e15;
        }
    }
    return false;
}

static bool read_arguments(server *host, int argc, char **argv)
{
    int at = 2;
    for (; at + 1 < argc && strncmp(argv[at], "--", 2) == 0; at += 2) {
        if (!read_option(host, argv[at], argv[at + 1]))
            return false;
    }
    host->count = argc - at - 1;
    bool valid = host->count > 0 && host->count <= MAX_CONVERSATIONS && host->top_p <= 1 && host->reply_tokens >= 1 &&
                 append_tokens(&host->prompt, argv[at]);
    for (int i = 0; valid && i < host->count; i++) {
        host->conversations[i] = host->prompt;
        host->conversations[i].random = ((uint64_t)host->seed * MAX_CONVERSATIONS + (uint64_t)i) * 0x9e3779b97f4a7c15U;
        valid = append_tokens(&host->conversations[i], argv[at + 1 + i]);
    }
    return valid;
}

int main(int argc, char **argv)
{
    static server host = {.temperature = 0.7, .top_p = 0.9, .reply_tokens = 32, .stop = -1};
    if (!read_arguments(&host, argc, argv)) {
        fprintf(stderr,
                "usage: %s MODEL [--temperature T] [--top-p P] [--seed N] [--tokens N] [--stop ID] PROMPT TURN...\n"
                "PROMPT and up to %d TURNs are token ids, as in 1,9690,198; fewer than %d in a conversation\n",
                argv[0], MAX_CONVERSATIONS, MAX_TOKENS);
        return 2;
    }
    for (int64_t i = 0; i < MAX_TOKENS; i++) {
        host.positions[i] = i;
        host.mask[i] = 1;
    }

    bool done =
        compile(&host, argv[1]) && clika_pool_create(0, &host.pool, &host.error) == CLIKA_OK && run_prompt(&host);
    for (int i = 0; done && i < host.count; i++)
        done = join(&host, &host.conversations[i]);
    done = done && serve(&host);
    if (!done)
        fprintf(stderr, "%s\n", host.error.message);
    for (int i = 0; i < host.count; i++)
        clika_session_destroy(host.conversations[i].session);
    clika_session_destroy(host.prompt.session);
    clika_pool_destroy(host.pool);
    clika_graph_destroy(host.graph);
    free(host.candidates);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
