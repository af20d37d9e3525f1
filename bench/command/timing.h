/* The clock, and statistics over its readings. Times are in seconds. */
#pragma once

#include "spec/arena.h"

typedef struct samples {
    double *items;
    size_t count;
} samples;

typedef struct latency {
    double min, p50, p90, p99, max, mean;
} latency;

double clock_seconds(void);
/* Sorts the samples, of which there is at least one. Each percentile is one of them: the nearest rank. */
latency summarize(samples *times);
/* 0 when the whole is. */
double ratio(double part, double whole);
