/* How many threads to use when the host does not say. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/threads/thread_pool.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The text is empty if the file cannot be read. */
static void read_text(const char *path, char *text, size_t room)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, room - 1);
    text[length > 0 ? length : 0] = '\0';
    if (file >= 0)
        close(file);
}

/* No quota reads as 0 or less. */
static int64_t processors_in_quota(int64_t quota, int64_t period)
{
    return quota > 0 && period > 0 ? ceil_div(quota, period) : MAX_THREADS;
}

static int64_t cgroup_v1_limit(void)
{
    char quota[32];
    char period[32];
    read_text(CGROUP_ROOT "/cpu/cpu.cfs_quota_us", quota, sizeof quota);
    read_text(CGROUP_ROOT "/cpu/cpu.cfs_period_us", period, sizeof period);
    return processors_in_quota(strtoll(quota, NULL, 10), strtoll(period, NULL, 10));
}

/* The tightest quota from this process's group up to the root. */
static int64_t cgroup_v2_limit(void)
{
    char membership[1024];
    read_text("/proc/self/cgroup", membership, sizeof membership);
    char *group = strstr(membership, "0::/");
    if (!group)
        return MAX_THREADS;
    group += strlen("0::");
    group[strcspn(group, "\n")] = '\0';

    int64_t limit = MAX_THREADS;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[sizeof membership + 64];
        char text[64];
        snprintf(path, sizeof path, CGROUP_ROOT "%s/cpu.max", group);
        read_text(path, text, sizeof text);
        char *rest;
        int64_t quota = strtoll(text, &rest, 10);
        limit = min_i64(limit, processors_in_quota(quota, strtoll(rest, NULL, 10)));
    }
    return limit;
}

int32_t available_processors(void)
{
    cpu_set_t allowed;
    int64_t count =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int32_t)clamp_i64(count, 1, min_i64(cgroup_v1_limit(), cgroup_v2_limit()));
}
