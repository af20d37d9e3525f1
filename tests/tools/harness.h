/* Runs the tools as a user does: from a shell, in a folder of their own. */
#pragma once

#include <jansson.h>

#include "tests/support/testing.h"

typedef struct outcome {
    const char *command;
    int status;
    const char *out, *err;
} outcome;

/* Fixtures. The folder is the working directory during the test, and the tools are on the PATH. */
int enter_scratch_folder(void **state);
int remove_scratch_folder(void **state);
#define TOOL_TEST(test) cmocka_unit_test_setup_teardown(test, enter_scratch_folder, remove_scratch_folder)

void save_bytes(const char *path, clika_string bytes);
/* Writes model.onnx. */
void save_model(const char *source);
/* Gives model.onnx a name that the text form cannot spell. Both have the same length. */
void rename_in_model(const char *name, const char *replacement);
/* From a tensor literal, as .npy or .pb by the path. */
void save_tensor(const char *path, const char *literal);
void assert_file_holds(const char *path, const char *literal);
/* Ends in a NUL. */
clika_string file_bytes(const char *path);
bool file_exists(const char *path);

/* Checks the exit status. */
outcome run_command(int status, const char *command);
void assert_contains(const char *whole, const char *fragment);
/* Check the status, and a fragment of stdout or of stderr. */
void assert_prints(const char *command, const char *fragment);
void assert_exits(const char *command, int status, const char *fragment);

/* These live until the test ends. */
const json_t *parse_json(const char *source);
/* Follows keys and indices, as in "nodes.0.op". Fails the test where there is none. */
const json_t *json_at(const json_t *root, const char *path);
double number_at(const json_t *root, const char *path);
/* expected is JSON, with ' for ". */
void assert_json(const json_t *root, const char *path, const char *expected);
