/* The CPU quota of a process's control groups. */
#pragma once

#include <stdint.h>

/* The tightest quota from its groups up to their roots, in CPUs, rounded up; INT64_MAX without one. The two files are
 * those of /proc/self. */
int64_t cgroup_quota(const char *cgroup_file, const char *mountinfo_file);
