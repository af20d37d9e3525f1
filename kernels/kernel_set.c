#include "kernels/kernel_set.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "kernels/cpu.h"

typedef void installer(kernel_set *set);

installer install_common_portable;
#define INSTRUCTION_SET(name, processor, runs, flags) installer install_common_##name, install_tuned_##name;
#define VARIANT(set, name, processor, runs, flags) installer install_##name##_##set;
#include "kernels/instruction_sets.inc"
#undef INSTRUCTION_SET
#undef VARIANT

typedef struct set_row {
    const char *name;
    bool (*runs)(void); /* NULL in a build for another processor */
    installer *install_common, *install_tuned;
} set_row;

static const set_row set_rows[] = {
#define INSTRUCTION_SET(name, processor, runs, flags) \
    {#name, ON_##processor(runs, install_common_##name, install_tuned_##name)},
#define VARIANT(set, name, processor, runs, flags)
#include "kernels/instruction_sets.inc"
#undef INSTRUCTION_SET
#undef VARIANT
};

typedef struct variant_row {
    const char *set;
    bool (*runs)(void);
    installer *install;
} variant_row;

static const variant_row variant_rows[] = {
#define INSTRUCTION_SET(name, processor, runs, flags)
#define VARIANT(set, name, processor, runs, flags) {#set, ON_##processor(runs, install_##name##_##set)},
#include "kernels/instruction_sets.inc"
#undef INSTRUCTION_SET
#undef VARIANT
};

static const char tuned_names[] =
#define INSTRUCTION_SET(name, processor, runs, flags) #name ", "
#define VARIANT(set, name, processor, runs, flags)
#include "kernels/instruction_sets.inc"
#undef INSTRUCTION_SET
#undef VARIANT
    ;

/* Written once, by assemble_sets. OpenBLAS comes last. */
static kernel_set runnable[COUNT_OF(set_rows) + 1], plain[COUNT_OF(set_rows) + 1];
static size_t runnable_count;

/* ARM CPUs report none, and a larger one is shared between cores. */
static int64_t cache_bytes(void)
{
    enum { MIN_BYTES = 256 << 10, MAX_BYTES = 2 << 20 };
    return clamp_i64(sysconf(_SC_LEVEL2_CACHE_SIZE), MIN_BYTES, MAX_BYTES);
}

static void add_set(const set_row *row)
{
    kernel_set *base = &plain[runnable_count];
    *base =
        (kernel_set){row->name, {.cache_bytes = cache_bytes()}, .plain = base, .streams_slowly = cpu_streams_slowly()};
    row->install_common(base);
    if (row->install_tuned)
        row->install_tuned(base);

    kernel_set *best = &runnable[runnable_count++];
    *best = *base;
    for (size_t i = 0; i < COUNT_OF(variant_rows); i++) {
        if (strcmp(variant_rows[i].set, row->name) != 0 || !variant_rows[i].runs())
            continue;
        variant_rows[i].install(best);
        best->variants |= (uint32_t)1 << i;
    }
}

static void assemble_sets(void)
{
    for (size_t i = 0; i < COUNT_OF(set_rows); i++) {
        if (set_rows[i].runs && set_rows[i].runs())
            add_set(&set_rows[i]);
    }
    add_set(&(set_row){"openblas", .install_common = install_common_portable});
}

const kernel_set *kernel_set_at(size_t index)
{
    static pthread_once_t assembled = PTHREAD_ONCE_INIT;
    pthread_once(&assembled, assemble_sets);
    return index < runnable_count ? &runnable[index] : NULL;
}

clika_status find_kernel_set(const char *name, const kernel_set **found, clika_error *error)
{
    for (size_t i = 0; kernel_set_at(i); i++) {
        if (!name || strcmp(name, kernel_set_at(i)->name) == 0) {
            *found = kernel_set_at(i);
            return CLIKA_OK;
        }
    }
    for (size_t i = 0; name && i < COUNT_OF(set_rows); i++) {
        if (strcmp(name, set_rows[i].name) == 0)
            return error_set(error, CLIKA_UNSUPPORTED, "this CPU does not run the \"%s\" kernels", name);
    }
    int without_last_comma = (int)(strlen(tuned_names) - strlen(", "));
    return error_set(error, CLIKA_INVALID_ARGUMENT, "no kernels are named \"%s\": try %.*s or openblas", name,
                     without_last_comma, tuned_names);
}
