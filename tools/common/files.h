/* Whole files. Every arena here is guarded. */
#pragma once

#include "spec/base/arena.h"

/* Reads pipes too. */
clika_status read_file(arena *memory, const char *path, clika_string *bytes, clika_error *error);
/* Afterwards the file is either whole or as it was before. */
clika_status write_file(arena *memory, const char *path, clika_string bytes, clika_error *error);
/* Makes the parents too. */
clika_status make_directory(arena *memory, const char *path, clika_error *error);

/* extension has no dot, and matches in any case. */
bool has_extension(const char *path, const char *extension);
/* Finds DIRECTORY/STEM.pb or else DIRECTORY/STEM.npy; path is NULL with neither. */
clika_status find_value_file(arena *memory, const char *directory, const char *stem, const char **path,
                             clika_error *error);
