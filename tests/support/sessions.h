/* Graphs and sessions for tests that go through the public API step by step. */
#pragma once

#include "tests/support/testing.h"

/* What the last call here, or one in the test that passed it, reported. */
extern clika_error last_error;

void assert_ok(clika_status status);
/* Checks a call that wrote to last_error. */
void assert_fails(clika_status returned, clika_status status, const char *fragment);

/* What these give lives until close_sessions. specs, bindings and options may be NULL. */
clika_specs *new_specs(const char *bindings);
const clika_graph *compile_text(const char *source, const clika_specs *specs, const clika_options *options);
clika_session *open_session(const clika_graph *compiled);
/* A group's teardown. */
int close_sessions(void **state);

clika_status try_compile(const char *source, const clika_specs *specs, const clika_options *options);

#define OPTIONS(...) (&(clika_options){.size = sizeof(clika_options), __VA_ARGS__})

clika_status bind_text(clika_session *session, const char *input, const char *literal);
/* Binds "x=f32[1]{2}; y=i64[]{3}" and runs, up to the first failure. */
clika_status run_with(clika_session *session, const char *inputs);
/* Checks an output within 1e-5. */
void assert_output(const clika_session *session, size_t index, const char *literal);
/* As "2x3", with -1 for what is not known. */
void assert_output_shape(const clika_session *session, size_t index, const char *shape);
/* A copy that outlasts the next run. */
clika_tensor keep_output(const clika_session *session, size_t index);
