#include "tests/support/allocations.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>

static atomic_size_t requests, requested_bytes, failing;
/* Only the watching thread's: the workers of other sessions lock as they go to sleep. */
static _Thread_local size_t locks;
static atomic_int mappings, threads;

void watch_system_use(size_t failing_request)
{
    requests = 0;
    requested_bytes = 0;
    locks = 0;
    mappings = 0;
    threads = 0;
    failing = failing_request;
}

system_use system_use_since(void)
{
    failing = 0;
    return (system_use){requests, requested_bytes, locks, mappings, threads};
}

static bool request_fails(size_t bytes)
{
    requested_bytes += bytes;
    if (++requests != failing)
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
int __real_posix_memalign(void **block, size_t alignment, size_t size);
void *__real_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset);
void *__real_mremap(void *address, size_t old_size, size_t size, int flags, ...);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument);
int __real_munmap(void *address, size_t size);
int __real_pthread_join(pthread_t thread, void **result);
int __real_pthread_mutex_lock(pthread_mutex_t *lock);

void *__wrap_malloc(size_t size)
{
    return request_fails(size) ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return request_fails(count * size) ? NULL : __real_calloc(count, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return request_fails(size) ? NULL : __real_aligned_alloc(alignment, size);
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
    return request_fails(size) ? ENOMEM : __real_posix_memalign(block, alignment, size);
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    void *mapped = request_fails(size) ? MAP_FAILED : __real_mmap(address, size, protection, flags, file, offset);
    mappings += mapped != MAP_FAILED;
    return mapped;
}

int __wrap_munmap(void *address, size_t size)
{
    mappings--;
    return __real_munmap(address, size);
}

void *__wrap_mremap(void *address, size_t old_size, size_t size, int flags, ...)
{
    return request_fails(size) ? MAP_FAILED : __real_mremap(address, old_size, size, flags);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    int failure = request_fails(0) ? EAGAIN : __real_pthread_create(thread, attributes, start, argument);
    threads += !failure;
    return failure;
}

int __wrap_pthread_join(pthread_t thread, void **result)
{
    threads--;
    return __real_pthread_join(thread, result);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *lock)
{
    locks++;
    return __real_pthread_mutex_lock(lock);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
