#include "graph/onnx/external_data.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "graph/onnx/near_miss.h"
#include "graph/onnx/sha1.h"
#include "graph/onnx/shared_blobs.h"

typedef struct data_file {
    const mapped_file *mapped;
    sha1_digest digest;         /* empty until a tensor asks for it */
    size_t bytes_checked_apart; /* by checksums of single tensors */
} data_file;

/* ---- Which files a model may name ---- */

static bool leaves_folder(const char *location)
{
    if (location[0] == '/')
        return true;
    for (const char *part = location; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", length) == 0)
            return true;
        part += length;
    }
    return false;
}

/* Both are resolved, so only the root ends in a slash. */
static bool lies_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (length == 1 || path[length] == '/');
}

/* The Hugging Face cache links both the model and its data into one other folder, so that one counts too. */
static clika_status check_resolved(const external_store *store, const char *path, const char *resolved,
                                   clika_error *error)
{
    arena *scratch = store->by_path.memory;
    const char *data = owning_path(scratch, path, resolved);
    char other[PATH_MAX];
    if (!realpath(store->folder, other))
        return file_error(error);
    if (lies_under(resolved, other) || (data && lies_under(data, other)))
        return CLIKA_OK;
    if (data && store->model_path) {
        if (!realpath(store->model_path, other))
            return file_error(error);
        const char *model = owning_path(scratch, store->model_path, other);
        if (model && lies_under(data, dirname(arena_format(scratch, "%s", model))))
            return CLIKA_OK;
    }
    return error_set(error, CLIKA_INVALID_MODEL, "it is a link that leads outside the model's folder");
}

static clika_status open_location(external_store *store, const char *location, void **file, clika_error *error)
{
    if (leaves_folder(location))
        return error_set(error, CLIKA_INVALID_MODEL,
                         "it is outside the model's folder: no absolute path or \"..\" is followed");
    if (!store->folder)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the model was loaded from memory with no data_dir");

    const char *path = arena_format(store->by_path.memory, "%s/%s", store->folder, location);
    char resolved[PATH_MAX];
    if (!realpath(path, resolved)) {
        if (errno == ENOENT)
            return error_set(error, CLIKA_IO_ERROR, "%s is missing: copy or download it along with the model", path);
        return file_error(error);
    }
    TRY(check_resolved(store, path, resolved, error));

    void **known = map_name_slot(&store->by_path, resolved);
    if (!*known) {
        TRY(map_file(store->memory, resolved, store->files, error));
        data_file *opened = ARENA_NEW(store->by_path.memory, data_file);
        opened->mapped = *store->files;
        *known = opened;
    }
    *file = *known;
    return CLIKA_OK;
}

/* ---- Where in its file a tensor is ---- */

static const char *find_entry(const ClikaPb__Tensor *proto, const char *key)
{
    for (size_t i = 0; i < proto->n_external_data; i++) {
        if (strcmp(proto->external_data[i]->key, key) == 0)
            return proto->external_data[i]->value;
    }
    return "";
}

/* 0 when absent. A number that is too large saturates. */
static clika_status read_number(const ClikaPb__Tensor *proto, const char *key, uint64_t *number, clika_error *error)
{
    const char *digits = find_entry(proto, key);
    *number = strtoull(digits, NULL, 10);
    if (digits[strspn(digits, "0123456789")])
        return error_set(error, CLIKA_INVALID_MODEL, "the %s \"%s\" is not a number of bytes", key, digits);
    return CLIKA_OK;
}

static clika_status find_in_file(const mapped_file *file, const ClikaPb__Tensor *proto, size_t size, const void **data,
                                 clika_error *error)
{
    uint64_t offset;
    uint64_t length;
    TRY(read_number(proto, "offset", &offset, error));
    TRY(read_number(proto, "length", &length, error));
    if (length && length != size)
        return error_set(error, CLIKA_INVALID_MODEL, "the length is %" PRIu64 " bytes, but the shape takes %zu", length,
                         size);
    if (is_lfs_pointer(file->bytes))
        return error_set(error, CLIKA_INVALID_MODEL, "it is a Git LFS pointer: fetch the file with `git lfs pull`");
    if (offset > file->bytes.size || size > file->bytes.size - offset)
        return error_set(error, CLIKA_INVALID_MODEL,
                         "truncated: it has %zu bytes, and %zu are needed at offset %" PRIu64
                         ". Was a download cut off?",
                         file->bytes.size, size, offset);
    *data = file->bytes.data + offset;
    return CLIKA_OK;
}

/* ---- Checksums ---- */

/* ONNX asks for the whole file's digest. A writer that appends tensor by tensor can only give the tensor's own. */
static bool has_digest(data_file *file, clika_string part, const char *checksum)
{
    clika_string whole = file->mapped->bytes;
    if (!file->digest.digits[0])
        file->digest = sha1_of(whole);
    if (strcasecmp(file->digest.digits, checksum) == 0)
        return true;
    /* Tensors that overlap must not make a load read the file over and over. */
    enum { MAX_PASSES = 4 };
    file->bytes_checked_apart += part.size;
    if (file->bytes_checked_apart / MAX_PASSES > whole.size)
        return false;
    sha1_digest own = sha1_of(part);
    return strcasecmp(own.digits, checksum) == 0;
}

static clika_status check_checksum(data_file *file, const ClikaPb__Tensor *proto, clika_string part, clika_error *error)
{
    const char *checksum = find_entry(proto, "checksum");
    if (strlen(checksum) != SHA1_DIGITS || has_digest(file, part, checksum))
        return CLIKA_OK;
    return error_set(error, CLIKA_INVALID_MODEL,
                     "damaged, or of another model: its SHA-1 is %s, and the model's checksum is %s",
                     file->digest.digits, checksum);
}

static clika_status read_from(data_file *file, const ClikaPb__Tensor *proto, size_t size, const void **data,
                              clika_error *error)
{
    TRY(find_in_file(file->mapped, proto, size, data, error));
    return check_checksum(file, proto, (clika_string){*data, size}, error);
}

clika_status external_data_find(external_store *store, const ClikaPb__Tensor *proto, size_t size, const void **data,
                                clika_error *error)
{
    const char *location = find_entry(proto, "location");
    if (!location[0])
        return error_set(error, CLIKA_INVALID_MODEL, "its external data has no location");
    void **file = map_name_slot(&store->by_location, location);
    clika_status status = *file ? CLIKA_OK : open_location(store, location, file, error);
    if (status == CLIKA_OK)
        status = read_from(*file, proto, size, data, error);
    return status == CLIKA_OK ? CLIKA_OK : error_prefix(error, status, "external data file \"%s\"", location);
}
