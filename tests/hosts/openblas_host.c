/* openblas_host MODEL CALLERS: squares a matrix of ones on that many threads at once, and reports on the process.
 * Built with OWN_OPENBLAS or with OpenMP, it sets a thread count of its own first. */
#include <clika/clika.h>
#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef OWN_OPENBLAS
#include <cblas.h>
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

enum { SIDE = 200, MAX_CALLERS = 400, OWN_THREADS = 3 };

static clika_graph *compiled;
static clika_tensor ones;
static pthread_barrier_t start;
static atomic_int right_answers;

static int count_threads(void)
{
    DIR *folder = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    if (folder)
        closedir(folder);
    return count;
}

static void fill_with_ones(clika_dtype dtype)
{
    static double wide[SIDE * SIDE];
    static float narrow[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        wide[i] = narrow[i] = 1;
    ones = (clika_tensor){dtype, 2, {SIDE, SIDE}, wide, sizeof wide};
    if (dtype == CLIKA_F32)
        ones = (clika_tensor){dtype, 2, {SIDE, SIDE}, narrow, sizeof narrow};
}

static bool is_square_of_ones(const clika_tensor *y)
{
    for (int i = 0; i < SIDE * SIDE; i++) {
        if ((y->dtype == CLIKA_F32 ? ((const float *)y->data)[i] : ((const double *)y->data)[i]) != SIDE)
            return false;
    }
    return true;
}

static void *square(void *unused)
{
    clika_session *session = NULL;
    bool failed = clika_session_create(compiled, NULL, &session, NULL) || clika_session_bind(session, "x", &ones, NULL);
    pthread_barrier_wait(&start);
    if (!failed && !clika_session_run(session, NULL))
        right_answers += is_square_of_ones(clika_session_output(session, 0));
    clika_session_destroy(session);
    return unused;
}

static void square_together(int callers)
{
    pthread_t threads[MAX_CALLERS];
    pthread_barrier_init(&start, NULL, (unsigned)callers);
    for (int i = 1; i < callers; i++)
        pthread_create(&threads[i], NULL, square, NULL);
    square(NULL);
    for (int i = 1; i < callers; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
#ifdef OWN_OPENBLAS
    openblas_set_num_threads(OWN_THREADS);
#endif
#ifdef _OPENMP
    omp_set_num_threads(OWN_THREADS);
#endif
    printf("threads_before=%d\n", count_threads());
    clika_model *model;
    clika_error error;
    const clika_options options = {.size = sizeof options, .threads = 1};
    if (clika_model_load(argv[1], &model, &error) || clika_compile(model, NULL, &options, &compiled, &error)) {
        printf("refusal=%s: %s\n", clika_status_name(error.status), error.message);
        return 0;
    }
    fill_with_ones(clika_graph_input(compiled, 0)->dtype);
    square_together((int)strtol(argv[argc - 1], NULL, 10));
    printf("right_answers=%d\nthreads_after=%d\n", right_answers, count_threads());
#ifdef OWN_OPENBLAS
    printf("openblas_threads=%d\n", openblas_get_num_threads());
#endif
#ifdef _OPENMP
    printf("openmp_threads=%d\n", omp_get_max_threads());
#endif
    return 0;
}
