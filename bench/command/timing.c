#include "bench/command/timing.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "spec/base/integers.h"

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

static void add_totals(tally *all, const tally *more)
{
    all->min = all->count ? fmin(all->min, more->min) : more->min;
    all->max = fmax(all->max, more->max);
    all->sum += more->sum;
    all->count += more->count;
}

void tally_add(arena *memory, tally *readings, double seconds)
{
    add_totals(readings, &(tally){.count = 1, .min = seconds, .max = seconds, .sum = seconds});
    if (readings->kept.count < MOST_KEPT_SAMPLES) {
        ARENA_APPEND(memory, readings->kept.items, readings->kept.count, seconds);
        return;
    }
    size_t slot = (size_t)(erand48(readings->random) * (double)readings->count);
    if (slot < MOST_KEPT_SAMPLES)
        readings->kept.items[slot] = seconds;
}

void tally_merge(arena *memory, tally *all, const tally *more)
{
    if (more->count > 0)
        add_totals(all, more);
    for (size_t i = 0; i < more->kept.count; i++)
        ARENA_APPEND(memory, all->kept.items, all->kept.count, more->kept.items[i]);
}

latency tally_summary(tally *readings)
{
    latency result = summarize(&readings->kept);
    result.min = readings->min;
    result.max = readings->max;
    result.mean = readings->sum / (double)readings->count;
    return result;
}

double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}
