/* How many threads to use when the host does not say. */
#include <sched.h>
#include <unistd.h>

#include "runtime/threads/quota.h"
#include "runtime/threads/thread_pool.h"

int32_t available_processors(void)
{
    cpu_set_t allowed;
    int64_t count =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    int64_t quota = cgroup_quota("/proc/self/cgroup", "/proc/self/mountinfo");
    return (int32_t)clamp_i64(count, 1, min_i64(quota, MAX_THREADS));
}
