/* Folders for tests that write files. */
#pragma once

/* Makes a folder from a mkdtemp pattern under TMPDIR, and enters it. NULL on failure. */
const char *enter_new_folder(const char *pattern);
/* With all that it holds. Returns 0 on success, as a fixture does. */
int remove_folder(const char *path);
