/* Answers requests from a pool of threads that share one graph, and so one copy of the weights.
 *
 *   example-workers digits.onnx BATCH...
 *
 * Each BATCH is a request for that many images. One outside the profile gets the error's fields as its reply. */
#include <clika/clika.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORKERS = 4, SIDE = 8, DIGITS = 10, MAX_BATCH = 16, LARGEST_REQUEST = 1000 };

typedef struct request {
    clika_tensor images;
    clika_status status;
    clika_error error;
    char digits[MAX_BATCH + 1];
} request;

typedef struct queue {
    request *requests;
    size_t count;
    atomic_size_t next;
} queue;

typedef struct worker {
    pthread_t thread;
    bool started;
    clika_session *session;
    queue *work;
} worker;

/* Stands for what clients would send: image i is an upright stroke in column i % 8. */
static float strokes[LARGEST_REQUEST][SIDE][SIDE];

static void answer(clika_session *session, request *asked)
{
    asked->status = clika_session_bind(session, "image", &asked->images, &asked->error);
    if (asked->status == CLIKA_OK)
        asked->status = clika_session_run(session, &asked->error);
    if (asked->status != CLIKA_OK)
        return;
    /* The output is the session's until its next run, so the reply is made now. */
    const float(*scores)[DIGITS] = clika_session_output(session, 0)->data;
    for (int64_t image = 0; image < asked->images.shape[0]; image++) {
        int best = 0;
        for (int digit = 1; digit < DIGITS; digit++)
            best = scores[image][digit] > scores[image][best] ? digit : best;
        asked->digits[image] = (char)('0' + best);
    }
}

static void *serve(void *context)
{
    const worker *self = context;
    for (size_t taken = self->work->next++; taken < self->work->count; taken = self->work->next++)
        answer(self->session, &self->work->requests[taken]);
    return NULL;
}

static clika_status run_pool(const clika_graph *graph, queue *work, clika_error *error)
{
    /* Requests run side by side, so each gets one thread. */
    const clika_session_options options = {.size = sizeof options, .threads = 1, .flags = CLIKA_SESSION_PREFAULT};
    worker pool[WORKERS] = {0};
    clika_status status = CLIKA_OK;
    for (worker *each = pool; each < pool + WORKERS && status == CLIKA_OK; each++) {
        each->work = work;
        status = clika_session_create(graph, &options, &each->session, error);
        each->started = status == CLIKA_OK && pthread_create(&each->thread, NULL, serve, each) == 0;
        if (status == CLIKA_OK && !each->started)
            serve(each);
    }
    for (worker *each = pool; each < pool + WORKERS; each++) {
        if (each->started)
            pthread_join(each->thread, NULL);
        clika_session_destroy(each->session);
    }
    return status;
}

static void print_reply(const clika_graph *graph, const request *asked)
{
    const clika_error *error = &asked->error;
    if (asked->status == CLIKA_OK)
        printf("{\"digits\": \"%s\"}\n", asked->digits);
    else if (asked->status == CLIKA_OUT_OF_PROFILE && error->axis >= 0)
        printf("{\"refused\": \"%s\", \"axis\": %d, \"extent\": %" PRId64 ", \"min\": %" PRId64 ", \"max\": %" PRId64
               "}\n",
               clika_graph_input(graph, (size_t)error->input)->name, error->axis, error->extent, error->min,
               error->max);
    else
        printf("{\"failed\": \"%s\"}\n", clika_status_name(asked->status));
}

static bool read_requests(char **batches, queue *work)
{
    for (int image = 0; image < LARGEST_REQUEST; image++) {
        for (int y = 0; y < SIDE; y++)
            strokes[image][y][image % SIDE] = 1;
    }
    for (size_t i = 0; i < work->count; i++) {
        char *end = NULL;
        int64_t batch = strtoll(batches[i], &end, 10);
        if (end == batches[i] || *end || batch < 0 || batch > LARGEST_REQUEST)
            return false;
        work->requests[i].images = (clika_tensor){CLIKA_F32, 4, {batch, 1, SIDE, SIDE}, strokes, sizeof strokes};
    }
    return true;
}

int main(int argc, char **argv)
{
    queue work = {.requests = calloc((size_t)argc, sizeof(request)), .count = (size_t)argc - 2};
    if (argc < 3 || !work.requests || !read_requests(argv + 2, &work)) {
        fprintf(stderr, "usage: %s digits.onnx BATCH...\neach BATCH is 0 to %d\n", argv[0], LARGEST_REQUEST);
        free(work.requests);
        return 2;
    }

    clika_error error;
    clika_model *model = NULL;
    clika_graph *graph = NULL;
    clika_specs *specs = clika_specs_bind(clika_specs_create(), "batch", (clika_range){1, 4, MAX_BATCH});
    bool done = clika_model_load(argv[1], &model, &error) == CLIKA_OK &&
                clika_compile(model, specs, NULL, &graph, &error) == CLIKA_OK &&
                run_pool(graph, &work, &error) == CLIKA_OK;
    for (size_t i = 0; done && i < work.count; i++)
        print_reply(graph, &work.requests[i]);
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    clika_graph_destroy(graph);
    clika_specs_destroy(specs);
    clika_model_destroy(model);
    free(work.requests);
    return done ? 0 : 1;
}
