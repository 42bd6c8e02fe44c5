#include "tool/host/disk.h"

#include "tool/host/file.h"

#include <errno.h>
#include <uv.h>

uint64_t tp_disk_free_bytes(const char *path)
{
    uv_fs_t request;
    uint64_t bytes = UINT64_MAX;
    if (uv_fs_statfs(NULL, &request, path, NULL) == 0) {
        const uv_statfs_t *status = request.ptr;
        bytes = status->f_blocks ? status->f_bavail * status->f_bsize : UINT64_MAX;
    }
    uv_fs_req_cleanup(&request);
    return bytes;
}

int tp_file_sync(FILE *file)
{
    if (fflush(file) != 0)
        return errno;
    uv_fs_t request;
    int cause = tp_errno_of_uv(uv_fs_fdatasync(NULL, &request, fileno(file), NULL));
    uv_fs_req_cleanup(&request);
    return cause;
}
