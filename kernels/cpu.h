/* What the CPU can do, for the rows of instruction_sets.inc. */
#pragma once

#include <stdbool.h>

/* Each keeps its argument only in a build for that processor. */
#ifdef __x86_64__
#define ON_X86_64(...) __VA_ARGS__
#else
#define ON_X86_64(...)
#endif

#ifdef __aarch64__
#define ON_AARCH64(...) __VA_ARGS__
#else
#define ON_AARCH64(...)
#endif

#define INSTRUCTION_SET(name, processor, runs, flags) bool runs(void);
#define VARIANT(set, name, processor, runs, flags) bool runs(void);
#include "kernels/instruction_sets.inc"
#undef INSTRUCTION_SET
#undef VARIANT

/* Whether the hardware's own prefetcher leaves memory bandwidth unused. On AMD's CPUs it does best by itself. */
bool cpu_streams_slowly(void);
