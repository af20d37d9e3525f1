#include "runtime/threads/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A worker stays awake for about half a millisecond, which spans the serial nodes between two parallel ones. */
enum { CACHE_LINE = 64, SPINS_PER_YIELD = 256, SPINS_BEFORE_SLEEP = 1 << 14, WORKER_STACK_BYTES = 1 << 20 };

/* Each thread starts on its own share of a job, which tends to be the data it touched last, and then helps others. */
typedef struct share {
    alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} share;

/* One caller's side of a pool, and its job of the moment. */
typedef struct client {
    workers base;
    clika_pool *pool;
    parallel_task task;
    void *context;
    int64_t grain;
    atomic_int seated; /* workers that have come, where the job takes only some of them */
    share shares[];
} client;

/* Where a caller posts a job. One that finds no free desk works alone, as every worker has a job to go to. */
typedef struct desk {
    alignas(CACHE_LINE) client *_Atomic open; /* NULL unless its job wants another worker */
    alignas(CACHE_LINE) atomic_int busy;      /* workers inside the job */
    atomic_bool taken;
} desk;

typedef struct worker {
    clika_pool *pool;
    pthread_t thread;
    desk post; /* any caller's, and any worker serves it */
} worker;

struct clika_pool {
    atomic_size_t references;
    int32_t worker_count, started;
    int32_t desk_count;
    unsigned generation; /* that of the process which has the threads */
    pthread_mutex_t lock;
    pthread_cond_t wake;

    alignas(CACHE_LINE) atomic_bool stopping;
    atomic_int sleeping;
    worker members[];
};

/* How many forks lie between the first process and this one. */
static unsigned process_generation;

static void count_fork(void)
{
    process_generation++;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

/* A forked child has none of the pool's threads, and has its locks as they left them. */
static bool is_inherited(const clika_pool *pool)
{
    return pool->generation != process_generation;
}

/* Yields now and then, so that a pool with more threads than CPUs still gets on. */
static void spin(int spins)
{
    if (spins % SPINS_PER_YIELD == 0)
        sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void work(client *job, int32_t seat)
{
    for (int32_t i = 0; i < job->base.count; i++) {
        share *part = &job->shares[(seat + i) % job->base.count];
        while (atomic_load_explicit(&part->next, memory_order_relaxed) < part->end) {
            int64_t begin = atomic_fetch_add_explicit(&part->next, job->grain, memory_order_relaxed);
            if (begin < part->end)
                job->task(job->context, begin, min_i64(begin + job->grain, part->end), seat);
        }
    }
}

/* ---- Workers ---- */

/* Each worker looks at another desk first, so that they spread over the jobs. NULL if none is open. */
static desk *find_open_desk(clika_pool *pool, int32_t self)
{
    for (int32_t i = 0; i < pool->desk_count; i++) {
        desk *post = &pool->members[(self + i) % pool->desk_count].post;
        if (post->open)
            return post;
    }
    return NULL;
}

static desk *await_job(clika_pool *pool, int32_t self)
{
    for (int spins = 1; spins <= SPINS_BEFORE_SLEEP; spins++) {
        desk *post = find_open_desk(pool, self);
        if (post || pool->stopping)
            return post;
        spin(spins);
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleeping++;
    /* Once only: the job may be over by now, and the next one is worth spinning for. */
    if (!find_open_desk(pool, self) && !pool->stopping)
        pthread_cond_wait(&pool->wake, &pool->lock);
    pool->sleeping--;
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static void serve(const clika_pool *pool, desk *post, int32_t self)
{
    /* Announce first, then look: the caller closes a job first, then waits for those announced. */
    post->busy++;
    client *job = post->open;
    if (job) {
        int32_t seat = job->base.count > pool->worker_count ? self + 1 : ++job->seated;
        if (seat < job->base.count)
            work(job, seat);
        /* It has no seat left, or no items. */
        post->open = NULL;
    }
    post->busy--;
}

static void *worker_main(void *argument)
{
    worker *member = argument;
    clika_pool *pool = member->pool;
    int32_t self = (int32_t)(member - pool->members);
    while (!pool->stopping) {
        desk *post = await_job(pool, self);
        if (post)
            serve(pool, post, self);
    }
    return NULL;
}

/* ---- Callers ---- */

static void wake_all(clika_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static desk *take_desk(clika_pool *pool)
{
    for (int32_t i = 0; i < pool->desk_count; i++) {
        desk *post = &pool->members[i].post;
        if (!atomic_load_explicit(&post->taken, memory_order_relaxed) && !atomic_exchange(&post->taken, true))
            return post;
    }
    return NULL;
}

static void run_job(workers *self, int64_t count, int64_t grain, parallel_task task, void *context)
{
    client *job = (client *)self;
    clika_pool *pool = job->pool;
    desk *post = is_inherited(pool) ? NULL : take_desk(pool);
    if (!post) {
        for (int64_t begin = 0; begin < count; begin += grain)
            task(context, begin, min_i64(begin + grain, count), 0);
        return;
    }
    job->task = task;
    job->context = context;
    job->grain = grain;
    atomic_store_explicit(&job->seated, 0, memory_order_relaxed);
    int64_t each = ceil_div(count, self->count);
    for (int32_t i = 0; i < self->count; i++) {
        atomic_store_explicit(&job->shares[i].next, min_i64(i * each, count), memory_order_relaxed);
        job->shares[i].end = min_i64((i + 1) * each, count);
    }
    post->open = job;
    if (pool->sleeping)
        wake_all(pool);
    work(job, 0);
    post->open = NULL;
    for (unsigned spins = 1; post->busy; spins++)
        spin((int)(spins % SPINS_PER_YIELD));
    atomic_store_explicit(&post->taken, false, memory_order_release);
}

/* ---- Starting and stopping ---- */

/* Workers block every signal, so that the host's handlers run only on its own threads. */
static int start_threads(clika_pool *pool)
{
    pthread_attr_t attributes;
    int failure = pthread_attr_init(&attributes);
    if (failure)
        return failure;
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    while (!failure && pool->started < pool->worker_count) {
        worker *member = &pool->members[pool->started];
        member->pool = pool;
        failure = pthread_create(&member->thread, &attributes, worker_main, member);
        pool->started += !failure;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return failure;
}

static void *allocate_lines(size_t bytes)
{
    void *lines = aligned_alloc(CACHE_LINE, bytes);
    return lines ? memset(lines, 0, bytes) : NULL;
}

static clika_status start_pool(int32_t threads, int32_t desk_count, clika_pool **result, clika_error *error)
{
    clika_pool *pool = allocate_lines(sizeof(clika_pool) + (size_t)(threads - 1) * sizeof(worker));
    if (!pool)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "out of memory");
    atomic_init(&pool->references, 1);
    pool->worker_count = threads - 1;
    pool->desk_count = desk_count;
    pool->generation = process_generation;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    if (threads > 1 && start_threads(pool) != 0) {
        clika_pool_destroy(pool);
        return error_set(error, CLIKA_OUT_OF_MEMORY, "cannot start %d threads", threads);
    }
    *result = pool;
    return CLIKA_OK;
}

clika_status clika_pool_create(int32_t threads, clika_pool **pool, clika_error *error)
{
    if (!pool)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "clika_pool_create needs a place for the pool");
    *pool = NULL;
    if (threads < 0 || threads > MAX_THREADS)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "threads is %d, outside 0..%d", threads, MAX_THREADS);
    if (threads == 0)
        threads = available_processors();
    return start_pool(threads, threads - 1, pool, error);
}

static void stop_threads(clika_pool *pool)
{
    pool->stopping = true;
    wake_all(pool);
    for (int32_t i = 0; i < pool->started; i++)
        pthread_join(pool->members[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
}

void clika_pool_destroy(clika_pool *pool)
{
    if (!pool || --pool->references > 0)
        return;
    if (!is_inherited(pool))
        stop_threads(pool);
    free(pool);
}

clika_status thread_pool_join(clika_pool *pool, int32_t count, workers **result, clika_error *error)
{
    count = (int32_t)min_i64(count, pool->worker_count + 1);
    client *joined = allocate_lines(sizeof(client) + (size_t)count * sizeof(share));
    if (!joined)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "out of memory");
    joined->base = (workers){count, run_job};
    joined->pool = pool;
    pool->references++;
    *result = &joined->base;
    return CLIKA_OK;
}

clika_status thread_pool_create(int32_t count, workers **result, clika_error *error)
{
    clika_pool *pool = NULL;
    clika_status status = start_pool(count, count > 1, &pool, error);
    if (pool)
        status = thread_pool_join(pool, count, result, error);
    clika_pool_destroy(pool);
    return status;
}

void thread_pool_destroy(workers *threads)
{
    client *joined = (client *)threads;
    if (joined)
        clika_pool_destroy(joined->pool);
    free(joined);
}
