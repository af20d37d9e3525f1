/* What belongs to the host's process is the same after the library has been used. */
#include <dirent.h>
#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/sessions.h"
#include "tests/support/uses.h"

/* Makes no assertion, so that it can run while the output is redirected. Returns how many uses went as they should. */
static int use_the_library(void)
{
    int as_expected = 0;
    library_use use;
    for (size_t i = 0; library_use_at(i, &use); i++) {
        uint64_t digest;
        as_expected += perform_use(&use, OPTIONS(.threads = 2), &digest, NULL) == CLIKA_OK;
        as_expected += perform_use(&use, OPTIONS(.threads = 2, .kernels = "openblas"), &digest, NULL) == CLIKA_OK;
        use.tensor_count = 0;
        as_expected += perform_use(&use, NULL, &digest, NULL) == CLIKA_INVALID_ARGUMENT;
        use.bytes.size /= 2;
        as_expected += perform_use(&use, NULL, &digest, NULL) == CLIKA_INVALID_MODEL;
    }
    return as_expected;
}

static void assert_used(int as_expected)
{
    library_use use;
    size_t count = 0;
    while (library_use_at(count, &use))
        count++;
    assert_int_equal(as_expected, 4 * count);
}

static void nothing_is_printed(void **state)
{
    FILE *capture = tmpfile();
    fflush(NULL);
    int saved[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
    dup2(fileno(capture), STDOUT_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
    int as_expected = use_the_library();
    fflush(NULL);
    dup2(saved[0], STDOUT_FILENO);
    dup2(saved[1], STDERR_FILENO);

    assert_used(as_expected);
    assert_int_equal(lseek(fileno(capture), 0, SEEK_END), 0);
    close(saved[0]);
    close(saved[1]);
    fclose(capture);
}

static const char *describe_signals(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    const char *description = "";
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        description = text("%s%jx/%d ", description, (uintmax_t)action.sa_handler, sigismember(&blocked, number));
    }
    return description;
}

static void signal_handlers_and_the_mask_stay(void **state)
{
    const char *before = describe_signals();
    assert_used(use_the_library());
    assert_string_equal(describe_signals(), before);
}

static void the_locales_of_the_process_and_the_thread_stay(void **state)
{
    assert_non_null(setlocale(LC_ALL, "C.UTF-8"));
    locale_t own = duplocale(LC_GLOBAL_LOCALE);
    uselocale(own);
    assert_used(use_the_library());
    assert_ptr_equal(uselocale(LC_GLOBAL_LOCALE), own);
    assert_string_equal(setlocale(LC_ALL, NULL), "C.UTF-8");
    freelocale(own);
    setlocale(LC_ALL, "C");
}

static void rounding_traps_and_subnormals_stay(void **state)
{
    fesetround(FE_TOWARDZERO);
    int as_expected = use_the_library();
    volatile float third = 1;
    third /= 3;
    int rounding = fegetround();
    fesetround(FE_TONEAREST);

    assert_used(as_expected);
    assert_int_equal(rounding, FE_TOWARDZERO);
    assert_true(third < 1.0 / 3);
    assert_int_equal(fegetexcept(), 0);
    volatile float subnormal = FLT_MIN;
    subnormal /= 4;
    assert_true(subnormal * 4 == FLT_MIN);
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    assert_non_null(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void no_thread_or_descriptor_is_left(void **state)
{
    int threads = count_entries("/proc/self/task");
    int descriptors = count_entries("/proc/self/fd");
    assert_used(use_the_library());
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    /* The kernel lists a thread for a moment after it has been joined. */
    for (int tries = 0; tries < 10000 && count_entries("/proc/self/task") > threads; tries++)
        usleep(1000);
    assert_true(count_entries("/proc/self/task") <= threads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_thread_or_descriptor_is_left),
        cmocka_unit_test(signal_handlers_and_the_mask_stay),
        cmocka_unit_test(nothing_is_printed),
        cmocka_unit_test(the_locales_of_the_process_and_the_thread_stay),
        cmocka_unit_test(rounding_traps_and_subnormals_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
