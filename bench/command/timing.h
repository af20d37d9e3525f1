/* The clock, and statistics over its readings. Times are in seconds. */
#pragma once

#include "spec/base/arena.h"

typedef struct samples {
    double *items;
    size_t count;
} samples;

typedef struct latency {
    double min, p50, p90, p99, max, mean;
} latency;

enum { MOST_KEPT_SAMPLES = 1 << 18 };

/* Any number of readings in bounded memory. Past MOST_KEPT_SAMPLES it keeps a uniform choice for the percentiles, and
 * the other figures stay exact. Start from {0}. The arena is guarded. */
typedef struct tally {
    samples kept;
    size_t count;
    double min, max, sum;
    unsigned short random[3];
} tally;

void tally_add(arena *memory, tally *readings, double seconds);
void tally_merge(arena *memory, tally *all, const tally *more);
latency tally_summary(tally *readings);

double clock_seconds(void);
/* Sorts the samples, of which there is at least one. Each percentile is one of them: the nearest rank. */
latency summarize(samples *times);
/* 0 when the whole is. */
double ratio(double part, double whole);
