#include "kernels/products/openblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "spec/base/integers.h"

#pragma weak cblas_sgemm
#pragma weak cblas_dgemm
#pragma weak openblas_get_parallel
#pragma weak openblas_get_num_threads

/* Each caller takes a buffer from a table of 50 or more, and version 0.3.21 crashes when they run out. */
enum { MAX_CALLERS = 48 };

typedef struct library_file {
    const char *name, *symbol_prefix;
} library_file;

typedef void *(*library_opener)(const char *name, int flags);

/* SciPy's build, which the Python package depends on, and the system's. */
static const library_file files[] = {{"libscipy_openblas.so", "scipy_"}, {"libopenblas.so.0", ""}};

/* The whole process shares OpenBLAS, so this is global too. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    openblas functions;
    int caller_limit; /* 0 until it is loaded */
    int callers, forks;
} shared = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

/* ---- Callers ---- */

const openblas *openblas_enter(void)
{
    pthread_mutex_lock(&shared.lock);
    bool loaded = shared.caller_limit > 0;
    while (loaded && (shared.callers == shared.caller_limit || shared.forks))
        pthread_cond_wait(&shared.changed, &shared.lock);
    shared.callers += loaded;
    pthread_mutex_unlock(&shared.lock);
    return loaded ? &shared.functions : NULL;
}

void openblas_leave(void)
{
    pthread_mutex_lock(&shared.lock);
    shared.callers--;
    if (shared.forks)
        pthread_cond_broadcast(&shared.changed);
    else
        pthread_cond_signal(&shared.changed);
    pthread_mutex_unlock(&shared.lock);
}

/* ---- Forks, which wait for the callers: a child would inherit the locks that they hold inside OpenBLAS ---- */

static void before_fork(void)
{
    pthread_mutex_lock(&shared.lock);
    shared.forks++;
    while (shared.callers)
        pthread_cond_wait(&shared.changed, &shared.lock);
    pthread_mutex_unlock(&shared.lock);
}

static void resume_in_parent(void)
{
    pthread_mutex_lock(&shared.lock);
    shared.forks--;
    pthread_cond_broadcast(&shared.changed);
    pthread_mutex_unlock(&shared.lock);
}

static void resume_in_child(void)
{
    pthread_mutex_init(&shared.lock, NULL);
    pthread_cond_init(&shared.changed, NULL);
    shared.forks = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, resume_in_parent, resume_in_child);
}

/* ---- Loading ---- */

static bool is_complete(const openblas *functions)
{
    return functions->sgemm && functions->dgemm && functions->get_parallel && functions->get_num_threads;
}

static void *find_symbol(void *library, const library_file *file, const char *name)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "%s%s", file->symbol_prefix, name);
    return dlsym(library, symbol);
}

/* Its workers start as it loads, and inherit this thread's signal mask. clika has no use for them. */
static void *open_without_workers(library_opener open_library, const library_file *file)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    void *library = open_library(file->name, RTLD_NOW);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!library)
        return NULL;

    int (*get_parallel)(void) = find_symbol(library, file, "openblas_get_parallel");
    void (*set_num_threads)(int) = find_symbol(library, file, "openblas_set_num_threads");
    int (*end_workers)(void) = find_symbol(library, file, "blas_thread_shutdown_");
    /* The OpenMP build has no workers yet, and its count is the host's own. */
    if (get_parallel && set_num_threads && get_parallel() == OPENBLAS_THREAD) {
        set_num_threads(1);
        if (end_workers)
            end_workers();
    }
    return library;
}

static clika_status open_functions(library_opener open_library, openblas *functions, clika_error *error)
{
    for (const library_file *file = files; file < files + COUNT_OF(files); file++) {
        void *library = open_library(file->name, RTLD_NOW | RTLD_NOLOAD);
        if (!library)
            library = open_without_workers(open_library, file);
        if (!library)
            continue;
        functions->sgemm = find_symbol(library, file, "cblas_sgemm");
        functions->dgemm = find_symbol(library, file, "cblas_dgemm");
        functions->get_parallel = find_symbol(library, file, "openblas_get_parallel");
        functions->get_num_threads = find_symbol(library, file, "openblas_get_num_threads");
        if (is_complete(functions))
            return CLIKA_OK;
    }
    const char *cause = dlerror();
    return error_set(error, CLIKA_UNSUPPORTED, "this product needs OpenBLAS (libopenblas0), which cannot be loaded: %s",
                     cause ? cause : "it lacks a function");
}

static clika_status load_functions(clika_error *error)
{
    openblas functions = {cblas_sgemm, cblas_dgemm, openblas_get_parallel, openblas_get_num_threads};
    if (!is_complete(&functions)) {
        /* By name, so that a fully static program finds none, and links without glibc's warning about it. */
        library_opener open_library = dlsym(RTLD_DEFAULT, "dlopen");
        if (!open_library)
            return CLIKA_OK;
        TRY(open_functions(open_library, &functions, error));
    }
    shared.functions = functions;
    /* The serial build is not thread-safe. */
    shared.caller_limit = functions.get_parallel() == OPENBLAS_SEQUENTIAL ? 1 : MAX_CALLERS;
    return CLIKA_OK;
}

clika_status openblas_load(clika_error *error)
{
    pthread_mutex_lock(&shared.lock);
    while (shared.forks)
        pthread_cond_wait(&shared.changed, &shared.lock);
    clika_status status = shared.caller_limit ? CLIKA_OK : load_functions(error);
    pthread_mutex_unlock(&shared.lock);
    return status;
}
