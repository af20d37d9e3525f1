/* cache_dir: whatever state the folder is in, the answers are those of a compile without it. */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/cache/digest.h"
#include "tests/support/allocations.h"
#include "tests/support/dice.h"
#include "tests/support/folders.h"
#include "tests/support/scanner.h"
#include "tests/support/sessions.h"
#include "tests/support/uses.h"

static const char folder[] = "deep/er/cache";

static int enter_folder(void **state)
{
    *state = (void *)enter_new_folder("clika-cache-XXXXXX");
    return !*state;
}

static int leave_folder(void **state)
{
    return remove_folder(*state);
}

static library_use layers_of(int seed)
{
    if (!has_tuned_kernels())
        skip();
    const char *source = text("input x: f32[2, 16]\n"
                              "y = MatMul(Relu(MatMul(x, f32[16,32]{random})), f32[32,16]{random seed %d}); output y",
                              seed);
    return prepare_use((library_use){"layers", source, "f32[2,16]{random}"});
}

static uint64_t answer_of(const library_use *use, const char *cache_dir, const char *kernels)
{
    uint64_t answer;
    assert_ok(
        perform_use(use, OPTIONS(.threads = 1, .kernels = kernels, .cache_dir = cache_dir), &answer, &last_error));
    return answer;
}

typedef struct listing {
    size_t count;
    const char *paths[16];
    ino_t inodes[16];
} listing;

static listing list_folder(void)
{
    glob_t found = {0};
    glob(text("%s/*", folder), 0, NULL, &found);
    listing files = {found.gl_pathc};
    for (size_t i = 0; i < files.count && i < COUNT_OF(files.paths); i++) {
        struct stat facts;
        files.paths[i] = text("%s", found.gl_pathv[i]);
        assert_int_equal(lstat(files.paths[i], &facts), 0);
        files.inodes[i] = facts.st_ino;
    }
    globfree(&found);
    return files;
}

static int mappings_kept(const library_use *use)
{
    clika_graph *compiled;
    watch_system_use(0);
    assert_ok(compile_use(use, OPTIONS(.threads = 1, .cache_dir = folder), &compiled, &last_error));
    int kept = system_use_since().mappings;
    clika_graph_destroy(compiled);
    assert_int_equal(system_use_since().mappings, 0);
    return kept;
}

/* ---- Keys ---- */

static void entries_are_written_once_and_then_mapped(void **state)
{
    library_use use = layers_of(1);
    uint64_t expected = answer_of(&use, NULL, NULL);
    assert_int_equal(answer_of(&use, folder, NULL), expected);
    listing cold = list_folder();
    assert_int_equal(cold.count, 2);
    assert_int_equal(answer_of(&use, folder, NULL), expected);
    assert_int_equal(mappings_kept(&use), 2);
    assert_memory_equal(list_folder().inodes, cold.inodes, sizeof cold.inodes);
}

static void other_weights_kernels_and_attributes_get_their_own_entries(void **state)
{
    library_use first = layers_of(1);
    library_use second = layers_of(2);
    answer_of(&first, folder, NULL);
    assert_int_equal(answer_of(&second, folder, NULL), answer_of(&second, NULL, NULL));
    assert_int_equal(list_folder().count, 3);
    for (int transposed = 0; transposed < 2; transposed++) {
        const char *source =
            text("input x: f32[2, 32]; y = Gemm<transB=%d>(x, f32[32,32]{random}); output y", transposed);
        library_use square = prepare_use((library_use){"square", source, "f32[2,32]{random}"});
        assert_int_equal(answer_of(&square, folder, NULL), answer_of(&square, NULL, NULL));
    }
    assert_int_equal(list_folder().count, 5);
    if (!kernel_set_name(2))
        return;
    assert_int_equal(answer_of(&first, folder, kernel_set_name(1)), answer_of(&first, NULL, kernel_set_name(1)));
    assert_int_equal(list_folder().count, 7);
}

static void each_precision_gets_what_it_would_pack(void **state)
{
    const char *source = "input x: f32[2, 128]; y = MatMul(x, f32[128,128]{random}); output y";
    library_use use = prepare_use((library_use){"wide", source, "f32[2,128]{random}"});
    for (int round = 0; round < 8; round++) {
        clika_options options = *OPTIONS(.threads = 1 + round / 4, .precision = (clika_precision)(round % 4));
        uint64_t expected;
        uint64_t answer;
        assert_ok(perform_use(&use, &options, &expected, &last_error));
        options.cache_dir = folder;
        assert_ok(perform_use(&use, &options, &answer, &last_error));
        assert_int_equal(answer, expected);
    }
}

static void every_kind_of_use_keeps_its_bits(void **state)
{
    library_use use;
    for (size_t i = 0; library_use_at(i, &use); i++) {
        uint64_t expected = answer_of(&use, NULL, NULL);
        assert_int_equal(answer_of(&use, folder, NULL), expected);
        assert_int_equal(answer_of(&use, folder, NULL), expected);
    }
}

static void a_large_folded_constant_is_shared_too(void **state)
{
    const char *source = "input at: i64[3]; table = Neg(f32[300,64]{random})\n"
                         "y = Concat<axis=0>(Gather(table, at), Gather(Reshape(Gather(Reshape(table, [30, 640]), at), "
                         "[30, 64]), at)); output y";
    library_use use = prepare_use((library_use){"table", source, "i64[3]{7, 0, 29}"});
    assert_int_equal(answer_of(&use, folder, NULL), answer_of(&use, NULL, NULL));
    assert_int_equal(mappings_kept(&use), 1);
}

/* ---- Damage ---- */

static void any_changed_byte_changes_the_digest(void **state)
{
    enum { BYTES = (128 << 10) + 77 };
    workers alone = {.count = 1};
    unsigned char *data = arena_alloc(test_memory(), BYTES, 1);
    dice random = {1};
    for (size_t length = 1; length <= 70; length++) {
        digest whole = digest_add((digest){0}, data, length, &alone);
        digest shorter = digest_add((digest){0}, data, length - 1, &alone);
        assert_memory_not_equal(&whole, &shorter, sizeof whole);
        for (size_t bit = 0; bit < 8 * length; bit++) {
            data[bit / 8] ^= 1U << bit % 8;
            digest changed = digest_add((digest){0}, data, length, &alone);
            data[bit / 8] = 0;
            for (int lane = 0; lane < DIGEST_LANES; lane++)
                assert_int_not_equal(changed.lanes[lane], whole.lanes[lane]);
        }
    }
    digest whole = digest_add((digest){0}, data, BYTES, &alone);
    for (int i = 0; i < 100; i++) {
        size_t at = i < 80 ? BYTES - 1 - (size_t)i : (size_t)roll(&random, 0, BYTES - 1);
        data[at] = (unsigned char)roll(&random, 1, 255);
        digest changed = digest_add((digest){0}, data, BYTES, &alone);
        data[at] = 0;
        assert_memory_not_equal(&changed, &whole, sizeof whole);
    }
}

static off_t size_of(const char *path)
{
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    return facts.st_size;
}

static unsigned char flip_byte(const char *path, off_t at, unsigned char bits)
{
    int file = open(path, O_RDWR);
    unsigned char byte = 0;
    assert_int_equal(pread(file, &byte, 1, at), 1);
    assert_int_equal(pwrite(file, &(unsigned char){byte ^ bits}, 1, at), 1);
    close(file);
    return byte;
}

static void a_damaged_entry_is_rebuilt(void **state)
{
    library_use use = layers_of(1);
    uint64_t expected = answer_of(&use, folder, NULL);
    const listing files = list_folder();
    const char *entry = files.paths[0];
    const off_t size = size_of(entry);
    for (off_t at = size - 1; at >= 0; at -= at > size - 36 ? 1 : 67) {
        unsigned char byte = flip_byte(entry, at, 0x40);
        assert_int_equal(answer_of(&use, folder, NULL), expected);
        assert_int_equal(flip_byte(entry, at, 0), byte);
    }
    const off_t wrong_sizes[] = {0, size / 2, size - 1, size + 1};
    for (size_t i = 0; i < COUNT_OF(wrong_sizes); i++) {
        assert_int_equal(truncate(entry, wrong_sizes[i]), 0);
        assert_int_equal(answer_of(&use, folder, NULL), expected);
        assert_int_equal(size_of(entry), size);
    }
    /* The other entry is sound and of the same size, but under the wrong name. */
    assert_int_equal(size_of(files.paths[1]), size);
    assert_int_equal(rename(files.paths[1], entry), 0);
    assert_int_equal(mkfifo(files.paths[1], 0600), 0);
    assert_int_equal(answer_of(&use, folder, NULL), expected);
    assert_int_equal(mappings_kept(&use), 2);

    assert_int_equal(unlink(entry), 0);
    assert_int_equal(mkdir(entry, 0700), 0);
    assert_int_equal(answer_of(&use, folder, NULL), expected);
    assert_int_equal(list_folder().count, 2);
}

static void a_folder_that_takes_nothing_costs_only_speed(void **state)
{
    library_use use = layers_of(1);
    uint64_t expected = answer_of(&use, NULL, NULL);
    close(creat("file", 0600));
    assert_int_equal(answer_of(&use, "file", NULL), expected);
    assert_int_equal(answer_of(&use, "file/below", NULL), expected);
    assert_int_equal(answer_of(&use, "", NULL), expected);

    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, before.rlim_max}), 0);
    uint64_t answer = 0;
    clika_status status = perform_use(&use, OPTIONS(.cache_dir = folder), &answer, &last_error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_ok(status);
    assert_int_equal(answer, expected);
    assert_int_equal(list_folder().count, 0);
}

/* ---- Writers ---- */

static void remove_entries(void)
{
    listing files = list_folder();
    for (size_t i = 0; i < files.count && i < COUNT_OF(files.paths); i++)
        unlink(files.paths[i]);
}

/* The alarm ends a child that nobody kills. */
_Noreturn static void keep_writing(const library_use *use)
{
    alarm(10);
    uint64_t answer;
    while (perform_use(use, OPTIONS(.threads = 1, .cache_dir = folder), &answer, NULL) == CLIKA_OK)
        remove_entries();
    _exit(1);
}

static void a_writer_may_be_killed_at_any_moment(void **state)
{
    library_use use = layers_of(1);
    uint64_t expected = answer_of(&use, NULL, NULL);
    dice random = {1};
    for (int round = 0; round < 20; round++) {
        pid_t writer = fork();
        assert_true(writer >= 0);
        if (writer == 0)
            keep_writing(&use);
        usleep((useconds_t)roll(&random, 0, 5000));
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        assert_int_equal(answer_of(&use, folder, NULL), expected);
        remove_entries();
    }
}

typedef struct writer {
    const library_use *use;
    uint64_t answer;
    pthread_t thread;
} writer;

static void *write_cache(void *argument)
{
    writer *self = argument;
    return perform_use(self->use, OPTIONS(.threads = 2, .cache_dir = folder), &self->answer, NULL) ? self : NULL;
}

static void writers_may_race(void **state)
{
    library_use use = layers_of(1);
    uint64_t expected = answer_of(&use, NULL, NULL);
    for (int round = 0; round < 4; round++) {
        writer writers[4] = {{&use}, {&use}, {&use}, {&use}};
        for (size_t i = 0; i < COUNT_OF(writers); i++)
            assert_int_equal(pthread_create(&writers[i].thread, NULL, write_cache, &writers[i]), 0);
        for (size_t i = 0; i < COUNT_OF(writers); i++) {
            pthread_join(writers[i].thread, NULL);
            assert_int_equal(writers[i].answer, expected);
        }
        assert_int_equal(list_folder().count, 2);
        remove_entries();
    }
}

/* A mapping that fails is only a miss, so the compile may well succeed. */
static void failed_requests_leak_nothing(void **state)
{
    library_use use = layers_of(1);
    uint64_t expected = answer_of(&use, NULL, NULL);
    int lowest_descriptor = dup(0);
    close(lowest_descriptor);
    for (size_t round = 2;; round++) {
        uint64_t answer = 0;
        if (round % 2 == 0)
            remove_entries();
        else
            answer_of(&use, folder, NULL);
        watch_system_use(round / 2);
        clika_status status = perform_use(&use, OPTIONS(.threads = 1, .cache_dir = folder), &answer, &last_error);
        system_use used = system_use_since();
        assert_true(status == CLIKA_OUT_OF_MEMORY || (status == CLIKA_OK && answer == expected));
        assert_int_equal(used.mappings, 0);
        assert_int_equal(dup(0), lowest_descriptor);
        close(lowest_descriptor);
        if (round % 2 == 0 && used.requests < round / 2)
            break;
    }
}

#define CACHE_TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CACHE_TEST(entries_are_written_once_and_then_mapped),
        CACHE_TEST(other_weights_kernels_and_attributes_get_their_own_entries),
        CACHE_TEST(each_precision_gets_what_it_would_pack),
        CACHE_TEST(every_kind_of_use_keeps_its_bits),
        CACHE_TEST(a_large_folded_constant_is_shared_too),
        cmocka_unit_test(any_changed_byte_changes_the_digest),
        CACHE_TEST(a_damaged_entry_is_rebuilt),
        CACHE_TEST(a_folder_that_takes_nothing_costs_only_speed),
        CACHE_TEST(a_writer_may_be_killed_at_any_moment),
        CACHE_TEST(writers_may_race),
        CACHE_TEST(failed_requests_leak_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
