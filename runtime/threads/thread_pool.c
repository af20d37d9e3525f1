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

typedef struct thread_pool thread_pool;

/* Each worker starts on its own share of a job, which tends to be the data it touched last, and then helps others. */
typedef struct worker {
    alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
    thread_pool *pool;
    pthread_t thread;
} worker;

struct thread_pool {
    workers base;
    int32_t started;
    unsigned generation; /* that of the process which has the threads */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    uint64_t job_count;

    alignas(CACHE_LINE) _Atomic uint64_t open_job; /* its number; 0: none */
    atomic_bool stopping;
    parallel_task task;
    void *context;
    int64_t grain;

    alignas(CACHE_LINE) atomic_int busy; /* workers inside the job */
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
static bool is_inherited(const thread_pool *pool)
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

static void work(thread_pool *pool, int32_t self)
{
    for (int32_t i = 0; i < pool->base.count; i++) {
        worker *share = &pool->members[(self + i) % pool->base.count];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            int64_t begin = atomic_fetch_add_explicit(&share->next, pool->grain, memory_order_relaxed);
            if (begin < share->end)
                pool->task(pool->context, begin, min_i64(begin + pool->grain, share->end), self);
        }
    }
}

static bool has_news(thread_pool *pool, uint64_t last_job)
{
    uint64_t job = pool->open_job;
    return (job && job != last_job) || pool->stopping;
}

static void await_news(thread_pool *pool, uint64_t last_job)
{
    for (int spins = 1; spins <= SPINS_BEFORE_SLEEP; spins++) {
        if (has_news(pool, last_job))
            return;
        spin(spins);
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleeping++;
    /* Once only: the job may be over by now, and the next one is worth spinning for. */
    if (!has_news(pool, last_job))
        pthread_cond_wait(&pool->wake, &pool->lock);
    pool->sleeping--;
    pthread_mutex_unlock(&pool->lock);
}

static void *worker_main(void *argument)
{
    worker *self = argument;
    thread_pool *pool = self->pool;
    uint64_t last_job = 0;
    while (!pool->stopping) {
        await_news(pool, last_job);
        /* Announce first, then look: the caller closes a job first, then waits for those announced. */
        pool->busy++;
        uint64_t job = pool->open_job;
        if (job && job != last_job) {
            work(pool, (int32_t)(self - pool->members));
            last_job = job;
        }
        pool->busy--;
    }
    return NULL;
}

static void wake_all(thread_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static void run_job(workers *self, int64_t count, int64_t grain, parallel_task task, void *context)
{
    thread_pool *pool = (thread_pool *)self;
    if (is_inherited(pool)) {
        for (int64_t begin = 0; begin < count; begin += grain)
            task(context, begin, min_i64(begin + grain, count), 0);
        return;
    }
    pool->task = task;
    pool->context = context;
    pool->grain = grain;
    int64_t share = ceil_div(count, self->count);
    for (int32_t i = 0; i < self->count; i++) {
        atomic_store_explicit(&pool->members[i].next, min_i64(i * share, count), memory_order_relaxed);
        pool->members[i].end = min_i64((i + 1) * share, count);
    }
    pool->open_job = ++pool->job_count;
    if (pool->sleeping)
        wake_all(pool);
    work(pool, 0);
    pool->open_job = 0;
    for (unsigned spins = 1; pool->busy; spins++)
        spin((int)(spins % SPINS_PER_YIELD));
}

/* Workers block every signal, so that the host's handlers run only on its own threads. */
static int start_threads(thread_pool *pool)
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
    while (!failure && pool->started + 1 < pool->base.count) {
        worker *member = &pool->members[pool->started + 1];
        member->pool = pool;
        failure = pthread_create(&member->thread, &attributes, worker_main, member);
        pool->started += !failure;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return failure;
}

clika_status thread_pool_create(int32_t count, workers **pool, clika_error *error)
{
    size_t bytes = sizeof(thread_pool) + (size_t)count * sizeof(worker);
    thread_pool *created = aligned_alloc(CACHE_LINE, bytes);
    if (!created)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "out of memory");
    memset(created, 0, bytes);
    created->base = (workers){count, run_job};
    created->generation = process_generation;
    pthread_mutex_init(&created->lock, NULL);
    pthread_cond_init(&created->wake, NULL);
    if (count > 1 && start_threads(created) != 0) {
        thread_pool_destroy(&created->base);
        return error_set(error, CLIKA_OUT_OF_MEMORY, "cannot start %d threads", count);
    }
    *pool = &created->base;
    return CLIKA_OK;
}

static void stop_threads(thread_pool *pool)
{
    pool->stopping = true;
    wake_all(pool);
    for (int32_t i = 1; i <= pool->started; i++)
        pthread_join(pool->members[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
}

void thread_pool_destroy(workers *pool)
{
    thread_pool *self = (thread_pool *)pool;
    if (self && !is_inherited(self))
        stop_threads(self);
    free(self);
}
