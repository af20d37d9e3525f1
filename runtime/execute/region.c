#include "runtime/execute/region.h"

#include <inttypes.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spec/base/integers.h"

clika_status region_reserve(region *space, int64_t bytes, clika_error *error)
{
    size_t wanted = (size_t)max_i64(bytes, 1);
    if (wanted <= space->bytes)
        return CLIKA_OK;
    void *data = space->data
                     ? mremap(space->data, space->bytes, wanted, MREMAP_MAYMOVE)
                     : mmap(NULL, wanted, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "cannot reserve %" PRId64 " bytes", bytes);
    *space = (region){data, wanted};
    return CLIKA_OK;
}

void region_release(region *space)
{
    if (space->data)
        munmap(space->data, space->bytes);
    *space = (region){0};
}

void region_trim(const region *space, size_t kept_bytes)
{
    size_t start = (size_t)round_up((int64_t)kept_bytes, sysconf(_SC_PAGESIZE));
    if (start < space->bytes)
        madvise(space->data + start, space->bytes - start, MADV_DONTNEED);
}

bool region_holds(const region *space, const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)space->data < space->bytes;
}

void trim_system_heap(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
