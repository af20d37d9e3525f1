/* The threads behind parallel_for. The caller works too; the others spin briefly for the next job, and then sleep. */
#pragma once

#include "kernels/kernel.h"

enum { MAX_THREADS = 1024 };

/* Threads for one caller. With a count of 1 it starts no thread, and running takes no lock and makes no system call.
 * In a forked child, an inherited pool does its jobs on the calling thread. */
clika_status thread_pool_create(int32_t count, workers **result, clika_error *error);
/* The same from a pool that callers share, which this keeps alive. There may be fewer than count. */
clika_status thread_pool_join(clika_pool *pool, int32_t count, workers **result, clika_error *error);
void thread_pool_destroy(workers *threads);

/* The CPUs that affinity and the cgroup's quota allow this process. */
int32_t available_processors(void);
