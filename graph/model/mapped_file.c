#include "graph/model/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

clika_status file_error(clika_error *error)
{
    if (errno == ENOMEM)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "out of memory");
    return error_set(error, CLIKA_IO_ERROR, "%m");
}

static clika_status map_descriptor(int descriptor, clika_string *bytes, clika_error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return file_error(error);
    if (S_ISDIR(status.st_mode))
        return error_set(error, CLIKA_IO_ERROR, "it is a folder (directory), not a file");
    if (!S_ISREG(status.st_mode))
        return error_set(error, CLIKA_IO_ERROR, "it is not a regular file");

    size_t size = (size_t)status.st_size;
    const char *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : "";
    if (data == MAP_FAILED)
        return file_error(error);
    *bytes = (clika_string){data, size};
    return CLIKA_OK;
}

clika_status map_file(arena *memory, const char *path, mapped_file **files, clika_error *error)
{
    /* Allocated first, so that running out of memory leaves nothing open. */
    mapped_file *file = ARENA_NEW(memory, mapped_file);
    /* Opening a named pipe would otherwise wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return file_error(error);
    clika_status status = map_descriptor(descriptor, &file->bytes, error);
    close(descriptor);
    TRY(status);
    file->next = *files;
    *files = file;
    return CLIKA_OK;
}

void unmap_files(const mapped_file *files)
{
    for (const mapped_file *file = files; file; file = file->next) {
        if (file->bytes.size)
            munmap((void *)file->bytes.data, file->bytes.size);
    }
}

void release_mapped_pages(const mapped_file *files, const void *data, size_t bytes)
{
    for (const mapped_file *file = files; file; file = file->next) {
        size_t offset = (uintptr_t)data - (uintptr_t)file->bytes.data;
        if (offset >= file->bytes.size || bytes > file->bytes.size - offset)
            continue;
        size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
        madvise((char *)data - lead, lead + bytes, MADV_DONTNEED);
        return;
    }
}
