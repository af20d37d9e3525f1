/* CPU quotas, in made-up trees of control groups. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/threads/quota.h"
#include "tests/support/folders.h"
#include "tests/support/testing.h"

static const char *folder;

static void write_text(const char *path, const char *contents)
{
    for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/'))
        mkdir(text("%.*s", (int)(end - path), path), 0700);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(contents, file);
    fclose(file);
}

static void set_v1_quota(const char *group, const char *quota)
{
    write_text(text("%s/cpu.cfs_quota_us", group), quota);
    write_text(text("%s/cpu.cfs_period_us", group), "100000\n");
}

static int64_t quota_of(const char *groups, const char *mounts)
{
    write_text("cgroup", groups);
    write_text("mountinfo", text("1 0 8:1 / / rw - ext4 /dev/sda rw\n%s", mounts));
    return cgroup_quota("cgroup", "mountinfo");
}

static void version_1_takes_the_tightest_ancestor(void **state)
{
    const char *mounts = "2 1 0:3 / set rw - cgroup cgroup rw,cpuset\n"
                         "3 1 0:4 / one rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n";
    set_v1_quota("set", "100000\n");
    set_v1_quota("one", "-1\n");
    set_v1_quota("one/pod", "250000\n");
    set_v1_quota("one/pod/job", "-1\n");
    set_v1_quota("one/pod/small", "50000\n");
    assert_int_equal(quota_of("4:cpuset:/pod/small\n3:cpu,cpuacct:/pod/job\n0::/\n", mounts), 3);
    assert_int_equal(quota_of("3:cpuacct,cpu:/pod/small\n", mounts), 1);
    assert_int_equal(quota_of("3:cpu,cpuacct:/\n", mounts), INT64_MAX);
}

static void a_container_sees_only_its_part_of_the_tree(void **state)
{
    const char *mounts = "3 1 0:4 /docker/abc part ro - cgroup cgroup rw,cpu\n";
    set_v1_quota("part", "400000\n");
    set_v1_quota("part/inner", "200000\n");
    assert_int_equal(quota_of("1:cpu:/docker/abc\n", mounts), 4);
    assert_int_equal(quota_of("1:cpu:/docker/abc/inner\n", mounts), 2);
    assert_int_equal(quota_of("1:cpu:/\n", mounts), 4);
}

static void version_2_takes_the_tightest_ancestor(void **state)
{
    const char *mounts = "3 1 0:4 / two rw - cgroup2 cgroup2 rw,nsdelegate\n";
    write_text("two/cpu.max", "800000 100000\n");
    write_text("two/pod/cpu.max", "100000 50000\n");
    write_text("two/pod/a:b/cpu.max", "max 100000\n");
    assert_int_equal(quota_of(text("10:pids:/%02000d\n0::/pod/a:b\n", 0), mounts), 2);
    assert_int_equal(quota_of("0::/\n", mounts), 8);
}

static void what_cannot_be_read_sets_no_quota(void **state)
{
    assert_int_equal(cgroup_quota("absent", "absent"), INT64_MAX);
    assert_int_equal(quota_of("nonsense\n0::/\n", "\n - \n3 1 - cgroup2\n"), INT64_MAX);
}

static int enter_folder(void **state)
{
    folder = enter_new_folder("clika-quota-XXXXXX");
    return !folder;
}

static int leave_folder(void **state)
{
    return remove_folder(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_takes_the_tightest_ancestor),
        cmocka_unit_test(a_container_sees_only_its_part_of_the_tree),
        cmocka_unit_test(version_2_takes_the_tightest_ancestor),
        cmocka_unit_test(what_cannot_be_read_sets_no_quota),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
