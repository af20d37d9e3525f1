#include "bench/command/timing.h"

#include <stdlib.h>
#include <time.h>

#include "spec/integers.h"

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double percentile(const samples *sorted, int64_t percent)
{
    return sorted->items[ceil_div((int64_t)sorted->count * percent, 100) - 1];
}

latency summarize(samples *times)
{
    qsort(times->items, times->count, sizeof *times->items, compare_times);
    double sum = 0;
    for (size_t i = 0; i < times->count; i++)
        sum += times->items[i];
    return (latency){
        .min = times->items[0],
        .p50 = percentile(times, 50),
        .p90 = percentile(times, 90),
        .p99 = percentile(times, 99),
        .max = percentile(times, 100),
        .mean = sum / (double)times->count,
    };
}

double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}
