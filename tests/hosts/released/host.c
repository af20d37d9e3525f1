/* A host of the first release. The header beside it is that release's, and never changes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "clika.h"

/* A copy after whose last byte nothing can be read. */
static void *before_guard_page(const void *data, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE) != 0)
        abort();
    return memcpy(pages + page - size, data, size);
}

static void check(clika_status status, const clika_error *error)
{
    if (status == CLIKA_OK)
        return;
    puts(error->message);
    exit(1);
}

int main(int argc, char **argv)
{
    static float pixels[8 * 8];
    clika_tensor image = {CLIKA_F32, 4, {1, 1, 8, 8}, pixels, sizeof pixels};
    clika_options graph_options = {.size = sizeof graph_options, .threads = 3, .flags = CLIKA_STRICT_PROFILES};
    clika_session_options session_options = {sizeof session_options, 2, CLIKA_SESSION_PREFAULT};
    clika_options *options = before_guard_page(&graph_options, sizeof graph_options);
    clika_session_options *own = before_guard_page(&session_options, sizeof session_options);
    clika_error *error = before_guard_page(&(clika_error){0}, sizeof *error);
    clika_specs *specs = clika_specs_bind(clika_specs_create(), "batch", (clika_range){1, 1, 16});
    clika_model *model;
    clika_graph *graph;
    clika_session *session;

    check(clika_model_load(argv[argc - 1], &model, error), error);
    check(clika_compile(model, specs, options, &graph, error), error);
    check(clika_session_create(graph, own, &session, error), error);
    check(clika_session_bind(session, "image", before_guard_page(&image, sizeof image), error), error);
    check(clika_session_run(session, error), error);
    printf("%d %d %g\n", clika_graph_threads(graph), clika_graph_memory(graph)->bounded,
           *(const float *)clika_session_output(session, 0)->data);
    clika_session_destroy(session);

    options->size -= sizeof(size_t);
    own->size -= sizeof(size_t);
    clika_graph *refused;
    puts(clika_status_name(clika_compile(model, specs, options, &refused, error)));
    puts(clika_status_name(clika_session_create(graph, own, &session, error)));
    return 0;
}
