/* Model files on disk: what is not a model, and external data. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "graph/model/mapped_file.h"
#include "graph/model/model.h"
#include "graph/onnx/wire.h"
#include "spec/base/integers.h"
#include "tests/support/folders.h"
#include "tests/support/scanner.h"

static const char *folder;

/* Tests run inside the folder, which holds the folders "model" and "blobs". */
static int make_folder(void **state)
{
    folder = enter_new_folder("clika models é XXXXXX");
    return !folder || mkdir("model", 0700) || mkdir("blobs", 0700);
}

static int clean_up(void **state)
{
    return remove_folder(folder);
}

static void write_at(const char *path, off_t offset, const void *data, size_t size)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(pwrite(file, data, size, offset), size);
    close(file);
}

static clika_model *load(const char *path)
{
    clika_model *model;
    clika_error error;
    if (clika_model_load(path, &model, &error) != CLIKA_OK)
        fail_test("%s", error.message);
    return model;
}

static void assert_load_fails(const char *path, clika_status status, const char *fragment)
{
    clika_model *model;
    clika_error error;
    assert_int_equal(clika_model_load(path, &model, &error), status);
    assert_error(&error, status, fragment);
    assert_error(&error, status, path);
}

/* ---- Near misses ---- */

static void what_is_no_regular_file_is_named(void **state)
{
    assert_load_fails("absent.onnx", CLIKA_IO_ERROR, "No such file");
    assert_load_fails("model", CLIKA_IO_ERROR, "folder");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_load_fails("pipe", CLIKA_IO_ERROR, "not a regular file");
}

static void other_formats_are_named(void **state)
{
    const struct {
        const char *bytes;
        size_t size;
        const char *cause;
    } files[] = {
        {"", 0, "empty"},
        {"version https://git-lfs.github.com/spec/v1\n", 43, "Git LFS pointer"},
        {"\n  <!DOCTYPE html>", 18, "HTML"},
        {"PK\x03\x04....", 8, "zip archive or a PyTorch checkpoint"},
        {"\x80\x02\x8a\x0a", 4, "PyTorch checkpoint"},
        {"\x14\0\0\0ORTM", 8, ".ort"},
        {"{\"error\": 404}", 14, "JSON"},
        {"Entry not found", 15, "not an ONNX model"},
        {"\x08\x08\x3a\x02\x0f\x00", 6, "damaged: byte 4"},
        {"\x08\x08\x3a\x06\x0a\x04\x1a\x02x\0", 10, "holds a NUL"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_at("miss.onnx", 0, files[i].bytes, files[i].size);
        assert_load_fails("miss.onnx", CLIKA_INVALID_MODEL, files[i].cause);
    }
}

static const char small_model[] = "input x: f32[n, 2]; const w = f32[2]{1, 2}\n"
                                  "y = If<then_branch={t = Add(x, w); output t}, name=\"a\", pads=[1, 2]>(x); output y";

static void every_truncation_is_called_one(void **state)
{
    clika_string bytes = model_bytes(small_model);
    for (size_t size = 1; size < bytes.size; size++) {
        write_at("cut.onnx", 0, bytes.data, size);
        assert_load_fails("cut.onnx", CLIKA_INVALID_MODEL, "truncated");
    }
}

static void every_flipped_bit_loads_or_is_refused(void **state)
{
    clika_string bytes = model_bytes(small_model);
    uint8_t *changed = (uint8_t *)bytes.data;
    for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
        changed[bit / 8] ^= 1U << bit % 8;
        clika_model *model;
        clika_status status = clika_model_load_memory(changed, bytes.size, NULL, &model, NULL);
        assert_true(status == CLIKA_OK || status == CLIKA_INVALID_MODEL || status == CLIKA_UNSUPPORTED);
        clika_model_destroy(model);
        changed[bit / 8] ^= 1U << bit % 8;
    }
}

static void weights_stay_in_the_mapping_and_outlive_their_pages(void **state)
{
    clika_string bytes = model_bytes("const w = f32[5000]{random seed 1}");
    write_at("weights.ONNX", 0, bytes.data, bytes.size);
    clika_model *model = load("weights.ONNX");
    clika_tensor weights = tensor_to_public(&model->graph.initializers[0].value);
    assert_in_range((const char *)weights.data - model->files->bytes.data, 1, bytes.size - weights.bytes);

    const clika_tensor *on_the_heap = tensor_from_text("f32[5000]{random seed 1}");
    model_release_pages(model, weights.data, weights.bytes);
    model_release_pages(model, on_the_heap->data, on_the_heap->bytes);
    assert_tensors_close(&weights, on_the_heap, 0);
    clika_model_destroy(model);
}

/* ---- External data ---- */

typedef struct place {
    const char *location, *offset, *length, *checksum;
} place;

static ClikaPb__Tensor *external_pair(place where)
{
    const char *const keys[] = {"location", "offset", "length", "checksum"};
    const char *const values[] = {where.location, where.offset, where.length, where.checksum};
    ClikaPb__Tensor *proto = ARENA_NEW(test_memory(), ClikaPb__Tensor);
    clika_pb__tensor__init(proto);
    proto->name = "w";
    proto->has_data_type = proto->has_data_location = true;
    proto->data_type = CLIKA_I16;
    proto->data_location = 1;
    ARENA_APPEND(test_memory(), proto->dims, proto->n_dims, 2);
    for (size_t i = 0; i < COUNT_OF(keys) && values[i]; i++) {
        ClikaPb__Entry *entry = ARENA_NEW(test_memory(), ClikaPb__Entry);
        clika_pb__entry__init(entry);
        entry->key = (char *)keys[i];
        entry->value = (char *)values[i];
        ARENA_APPEND(test_memory(), proto->external_data, proto->n_external_data, entry);
    }
    return proto;
}

/* A model with an i16[2] at each place. */
static clika_string write_external_model(const char *path, const place *places, size_t count)
{
    ProtobufCMessage *message;
    assert_int_equal(wire_unpack(test_memory(), &clika_pb__model__descriptor, model_bytes(""), &message, NULL),
                     CLIKA_OK);
    ClikaPb__Graph *graph = ((ClikaPb__Model *)message)->graph;
    for (size_t i = 0; i < count; i++)
        ARENA_APPEND(test_memory(), graph->initializer, graph->n_initializer, external_pair(places[i]));
    clika_string bytes;
    assert_int_equal(wire_pack(test_memory(), message, &bytes, NULL), CLIKA_OK);
    write_at(path, 0, bytes.data, bytes.size);
    return bytes;
}

static void assert_place_fails(place where, clika_status status, const char *fragment)
{
    write_external_model("model/m.onnx", &where, 1);
    assert_load_fails("model/m.onnx", status, fragment);
}

static void each_data_file_is_mapped_once(void **state)
{
    write_at("model/one.bin", 0, "abcdefghi", 9);
    write_at("model/..two", 0, "wxyz", 4);
    const place places[] = {{"one.bin", "1", "4"}, {"..two"}, {"./one.bin", "5"}};
    write_external_model("model/m.onnx", places, 3);
    clika_model *model = load(text("%s/model/m.onnx", folder));
    assert_memory_equal(model->graph.initializers[0].value.data, "bcde", 4);
    assert_memory_equal(model->graph.initializers[1].value.data, "wxyz", 4);
    assert_memory_equal(model->graph.initializers[2].value.data, "fghi", 4);
    assert_null(model->files->next->next->next);
    clika_model_destroy(model);
}

static void data_may_lie_past_4_gb(void **state)
{
    write_at("large.bin", 5000000001, "abcd", 4);
    write_external_model("m.onnx", &(place){"large.bin", "5000000001"}, 1);
    clika_model *model = load("m.onnx");
    assert_memory_equal(model->graph.initializers[0].value.data, "abcd", 4);
    clika_model_destroy(model);
}

static void links_into_the_folder_of_the_real_model_are_followed(void **state)
{
    write_external_model("blobs/1111", &(place){"linked.data"}, 1);
    write_at("blobs/2222", 0, "abcd", 4);
    assert_int_equal(symlink("../blobs/1111", "model/linked.onnx"), 0);
    assert_int_equal(symlink("../blobs/2222", "model/linked.data"), 0);
    clika_model *model = load("model/linked.onnx");
    assert_memory_equal(model->graph.initializers[0].value.data, "abcd", 4);
    clika_model_destroy(model);
}

static void locations_outside_the_folder_are_refused(void **state)
{
    write_at("model.secret", 0, "abcd", 4);
    assert_int_equal(symlink("../model.secret", "model/escape"), 0);
    const char *const locations[] = {"../model.secret", "a/../../model.secret", text("%s/model.secret", folder),
                                     "escape"};
    for (size_t i = 0; i < COUNT_OF(locations); i++)
        assert_place_fails((place){locations[i]}, CLIKA_INVALID_MODEL, "outside the model's folder");
}

static void faults_of_a_data_file_name_it(void **state)
{
    write_at("model/short", 0, "abcde", 5);
    write_at("model/pointer", 0, "version https://git-lfs.github.com/spec/v1\n", 43);
    assert_place_fails((place){"m.onnx_data"}, CLIKA_IO_ERROR, "model/m.onnx_data is missing");
    assert_place_fails((place){"pointer"}, CLIKA_INVALID_MODEL, "\"pointer\": it is a Git LFS pointer");
    assert_place_fails((place){"short", "2"}, CLIKA_INVALID_MODEL, "\"short\": truncated");
    assert_place_fails((place){"short", "99999999999999999999999"}, CLIKA_INVALID_MODEL, "truncated");
    assert_place_fails((place){"short", "-1"}, CLIKA_INVALID_MODEL, "not a number of bytes");
    assert_place_fails((place){"short", "0", "5"}, CLIKA_INVALID_MODEL, "the shape takes 4");
    assert_place_fails((place){NULL}, CLIKA_INVALID_MODEL, "no location");
}

static void a_model_in_memory_needs_a_data_dir(void **state)
{
    write_at("model/data", 0, "abcd", 4);
    clika_string bytes = write_external_model("m.onnx", &(place){"data"}, 1);
    clika_model *model;
    clika_error error;
    assert_int_not_equal(clika_model_load_memory(bytes.data, bytes.size, NULL, &model, &error), CLIKA_OK);
    assert_error(&error, CLIKA_INVALID_ARGUMENT, "no data_dir");
    assert_int_equal(clika_model_load_memory(bytes.data, bytes.size, "model/", &model, &error), CLIKA_OK);
    assert_memory_equal(model->graph.initializers[0].value.data, "abcd", 4);
    clika_model_destroy(model);
}

static void make_store(void)
{
    const char *const folders[] = {"hub",   "hub/blobs",   "hub/blobs/aa", "hub/blobs/bb",    "hub/a",
                                   "hub/b", "hub/a/blobs", "hub/b/blobs",  "hub/a/snapshots", "hub/a/snapshots/1"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        mkdir(folders[i], 0700);
    write_at("hub/blobs/.huggingface-shared-blobs", 0, "1\n", 2);
}

static void relink(const char *path, const char *target)
{
    unlink(path);
    assert_int_equal(symlink(target, path), 0);
}

/* Makes a file of repository a, which lies in the store if that place is given. Returns where to write it. */
static const char *cached_file(const char *name, const char *stored)
{
    const char *blob = text("hub/a/blobs/%s-etag", name);
    unlink(blob);
    if (stored)
        relink(blob, text("../../blobs/%s", stored));
    relink(text("hub/a/snapshots/1/%s", name), text("../../blobs/%s-etag", name));
    return blob;
}

static void assert_first_weights(const char *path, const char *bytes)
{
    clika_model *model = load(path);
    assert_memory_equal(model->graph.initializers[0].value.data, bytes, 4);
    clika_model_destroy(model);
}

static void either_file_may_lie_in_the_shared_store(void **state)
{
    make_store();
    relink("model/cached.onnx", "../hub/a/snapshots/1/m.onnx");
    relink("model/m.data", text("%s/hub/a/snapshots/1/m.data", folder));
    for (int shared = 0; shared < 4; shared++) {
        write_external_model(cached_file("m.onnx", shared & 1 ? "aa/aa01" : NULL), &(place){"m.data"}, 1);
        write_at(cached_file("m.data", shared & 2 ? "bb/bb02" : NULL), 0, "abcd", 4);
        assert_first_weights("hub/a/snapshots/1/m.onnx", "abcd");
        assert_first_weights("model/cached.onnx", "abcd");
    }
}

static void the_files_of_other_repositories_are_refused(void **state)
{
    make_store();
    write_at("hub/blobs/aa/aa03", 0, "abcd", 4);
    relink("hub/b/blobs/etag", "../../blobs/aa/aa03");
    const char *const targets[] = {"../../../b/blobs/etag", "../../../blobs/aa/aa03"};
    for (size_t i = 0; i < 2 * COUNT_OF(targets); i++) {
        write_external_model(cached_file("m.onnx", i % 2 ? "aa/aa01" : NULL), &(place){"other"}, 1);
        relink("hub/a/snapshots/1/other", targets[i / 2]);
        assert_load_fails("hub/a/snapshots/1/m.onnx", CLIKA_INVALID_MODEL, "outside the model's folder");
    }
}

static void a_store_counts_only_with_its_marker(void **state)
{
    make_store();
    write_external_model(cached_file("m.onnx", NULL), &(place){"m.data"}, 1);
    write_at(cached_file("m.data", "bb/bb02"), 0, "abcd", 4);
    assert_int_equal(unlink("hub/blobs/.huggingface-shared-blobs"), 0);
    assert_load_fails("hub/a/snapshots/1/m.onnx", CLIKA_INVALID_MODEL, "outside the model's folder");
}

/* The digests are from sha1sum. Each length pads its last block in another way. */
static void checksums_are_verified(void **state)
{
    const struct {
        off_t zeros;
        const char *digest;
    } files[] = {{51, "2d3439118e738abe2bf27ee30eb7a6526eb67a64"},
                 {52, "cc4339bcede74f8e9f6441852840deaa19e2039d"},
                 {60, "d47e46af139832d3f79ae7a8026d203c803ef7bc"},
                 {1000, "923ef3db4d9db00c9bbe2977277f7865d954c5ab"}};
    const char *own = "81FE8BFE87576C3ECB22426F8E57847382917ACF";
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *offset = text("%d", (int)files[i].zeros);
        const place places[] = {{"summed", offset, "4", files[i].digest}, {"summed", offset, "4", own}};
        write_external_model("model/m.onnx", places, COUNT_OF(places));
        write_at("model/summed", files[i].zeros, "abcd", 4);
        assert_first_weights("model/m.onnx", "abcd");
        write_at("model/summed", files[i].zeros, "abce", 4);
        assert_load_fails("model/m.onnx", CLIKA_INVALID_MODEL, "checksum");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_no_regular_file_is_named),
        cmocka_unit_test(other_formats_are_named),
        cmocka_unit_test(every_truncation_is_called_one),
        cmocka_unit_test(every_flipped_bit_loads_or_is_refused),
        cmocka_unit_test(weights_stay_in_the_mapping_and_outlive_their_pages),
        cmocka_unit_test(each_data_file_is_mapped_once),
        cmocka_unit_test(data_may_lie_past_4_gb),
        cmocka_unit_test(links_into_the_folder_of_the_real_model_are_followed),
        cmocka_unit_test(locations_outside_the_folder_are_refused),
        cmocka_unit_test(faults_of_a_data_file_name_it),
        cmocka_unit_test(a_model_in_memory_needs_a_data_dir),
        cmocka_unit_test(either_file_may_lie_in_the_shared_store),
        cmocka_unit_test(the_files_of_other_repositories_are_refused),
        cmocka_unit_test(a_store_counts_only_with_its_marker),
        cmocka_unit_test(checksums_are_verified),
    };
    return cmocka_run_group_tests(tests, make_folder, clean_up);
}
