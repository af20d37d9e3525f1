#include "tests/support/folders.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/scanner.h"

const char *enter_new_folder(const char *pattern)
{
    const char *parent = getenv("TMPDIR");
    char *path = arena_format(test_memory(), "%s/%s", parent ? parent : "/tmp", pattern);
    return mkdtemp(path) && chdir(path) == 0 ? path : NULL;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    return remove(path);
}

int remove_folder(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
