#include "tool/host/process_memory.h"

#include "tool/host/file.h"

#include <sys/uio.h>

enum {
    MAPS_LIMIT_BYTES = 64 << 20,
    HEXADECIMAL = 16
};

bool tp_process_memory_regions(int pid, tp_memory_regions *regions)
{
    char *path = tp_format("/proc/%d/maps", pid);
    tp_buffer maps = {0};
    tp_error denied;
    bool is_read = tp_file_read(path, MAPS_LIMIT_BYTES, &maps, &denied);
    /* A line begins "START-END rw-p". */
    for (char *line = (char *)tp_buffer_cstring(&maps); line; line = strchr(line, '\n')) {
        uint64_t start = strtoull(line, &line, HEXADECIMAL);
        if (*line != '-')
            break;
        uint64_t end = strtoull(line + 1, &line, HEXADECIMAL);
        if (strncmp(line, " rw", strlen(" rw")) == 0)
            TP_PUSH(*regions, (tp_memory_region){start, end - start});
    }
    tp_buffer_free(&maps);
    free(path);
    return is_read;
}

bool tp_process_memory_read(int pid, uint64_t address, void *into, size_t size)
{
    struct iovec ours = {into, size};
    struct iovec theirs = {(void *)(uintptr_t)address, size};
    return process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}
