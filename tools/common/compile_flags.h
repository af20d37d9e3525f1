/* The flags that every tool takes, and the specs and options that they stand for. The arena is guarded. */
#pragma once

#include "tools/common/flags.h"
#include "tools/common/shape_flags.h"

enum { CORNER_MIN, CORNER_OPT, CORNER_MAX, CORNER_COUNT };

typedef struct binding_list {
    clika_binding *items;
    size_t count;
} binding_list;

typedef struct profile_shapes {
    int64_t number;
    shape_list corners[CORNER_COUNT];
} profile_shapes;

typedef struct profile_list {
    profile_shapes *items;
    size_t count;
    int64_t current; /* the number that --profile last gave */
} profile_list;

typedef struct optional_range {
    bool given;
    clika_range range;
} optional_range;

/* {0} is a command line without any of them. */
typedef struct compile_flags {
    binding_list bindings;
    profile_list profiles;
    optional_range kv_past, kv_step;
    int64_t kv_total;
    text_list links;
    bool link_kv;
    text_list limits, reads;

    int64_t threads;
    const char *kernels, *cache_dir;
    clika_precision precision;
    clika_dtype kv_dtype;
    size_t max_session_bytes;
    bool strict_profiles, no_optimize, direct_convolution;
    struct graph_observer *observer; /* no flag sets it; NULL: none */
} compile_flags;

/* Both fill in a compile_flags. */
extern const flag spec_flag_table[];
extern const flag option_flag_table[];

/* specs is NULL without the --kv flags. */
clika_status generate_decoder_specs(const compile_flags *flags, const clika_model *model, clika_specs **specs,
                                    clika_error *error);
clika_status add_specs_from_flags(arena *memory, const compile_flags *flags, const clika_model *model,
                                  clika_specs *specs, clika_error *error);
clika_status compile_with_flags(arena *memory, const compile_flags *flags, const clika_model *model,
                                clika_graph **graph, clika_error *error);

/* NULL when the profile has none for this input. */
const clika_entry *find_entry(const clika_specs *specs, size_t profile, const char *input);
