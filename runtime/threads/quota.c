#include "runtime/threads/quota.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spec/base/integers.h"

/* A line of mountinfo: the folder root of a file system can be seen at point. */
typedef struct mount {
    const char *root, *point, *type, *options;
} mount;

static bool lists_cpu(const char *names)
{
    for (const char *at = names; (at = strstr(at, "cpu")); at++) {
        if ((at == names || at[-1] == ',') && (at[3] == ',' || at[3] == '\0'))
            return true;
    }
    return false;
}

/* The first two numbers of a file. What is missing, or "max", reads as 0. */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2])
{
    char path[PATH_MAX + 32];
    char text[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    char *rest;
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int64_t quota_of_folder(const char *folder, bool version_2)
{
    int64_t numbers[3];
    read_numbers(folder, version_2 ? "cpu.max" : "cpu.cfs_quota_us", numbers);
    if (!version_2)
        read_numbers(folder, "cpu.cfs_period_us", numbers + 1);
    return numbers[0] > 0 && numbers[1] > 0 ? ceil_div(numbers[0], numbers[1]) : INT64_MAX;
}

/* A container often sees only its own part of the tree, so a group's folder is its path below the mount's root. */
static int64_t quota_in_mount(const mount *tree, const char *group, bool version_2)
{
    size_t shared = strcmp(tree->root, "/") == 0 ? 0 : strlen(tree->root);
    bool is_below = strncmp(group, tree->root, shared) == 0 && (group[shared] == '/' || group[shared] == '\0');
    char folder[PATH_MAX];
    int length = snprintf(folder, sizeof folder, "%s%s", tree->point, is_below ? group + shared : "");
    if (length >= (int)sizeof folder)
        return INT64_MAX;

    int64_t quota = INT64_MAX;
    const char *top = folder + strlen(tree->point);
    for (char *end = folder + length; end && end >= top; end = strrchr(folder, '/')) {
        *end = '\0';
        quota = min_i64(quota, quota_of_folder(folder, version_2));
    }
    return quota;
}

static char *field_after(char **line, int skipped)
{
    for (int i = 0; i < skipped; i++)
        strsep(line, " ");
    return strsep(line, " \n");
}

static bool parse_mount(char *line, mount *parsed)
{
    char *rest = strstr(line, " - ");
    parsed->root = field_after(&line, 3);
    parsed->point = field_after(&line, 0);
    parsed->type = field_after(&rest, 2);
    parsed->options = field_after(&rest, 1);
    return parsed->point && parsed->options;
}

static int64_t quota_of_group(const char *mountinfo_file, const char *group, bool version_2)
{
    FILE *mounts = fopen(mountinfo_file, "re");
    if (!mounts)
        return INT64_MAX;
    int64_t quota = INT64_MAX;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, mounts) > 0;) {
        mount tree;
        if (!parse_mount(line, &tree) || strcmp(tree.type, version_2 ? "cgroup2" : "cgroup") != 0)
            continue;
        if (version_2 || lists_cpu(tree.options))
            quota = min_i64(quota, quota_in_mount(&tree, group, version_2));
    }
    free(line);
    fclose(mounts);
    return quota;
}

int64_t cgroup_quota(const char *cgroup_file, const char *mountinfo_file)
{
    FILE *groups = fopen(cgroup_file, "re");
    if (!groups)
        return INT64_MAX;
    int64_t quota = INT64_MAX;
    char *line = NULL;
    /* Each line is "id:controllers:path", and that of version 2 names no controller. */
    for (size_t room = 0; getline(&line, &room, groups) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (group && (!*controllers || lists_cpu(controllers)))
            quota = min_i64(quota, quota_of_group(mountinfo_file, group, !*controllers));
    }
    free(line);
    fclose(groups);
    return quota;
}
