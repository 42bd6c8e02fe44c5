#include "tool/host/folder.h"

#include "tool/host/file.h"
#include "tool/host/native.h"

#include <errno.h>
#include <uv.h>

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int tp_folder_list(const char *folder, tp_paths *paths)
{
    char *native = tp_path_for_system(folder);
    const char *separator = *tp_path_base(folder) ? "/" : "";
    size_t first = paths->count;
    uv_fs_t request;
    int count = uv_fs_scandir(NULL, &request, native, 0, NULL);
    for (uv_dirent_t entry; count > 0 && uv_fs_scandir_next(&request, &entry) == 0;)
        TP_PUSH(*paths, tp_format("%s%s%s", folder, separator, entry.name));
    uv_fs_req_cleanup(&request);
    free(native);
    if (paths->count > first)
        qsort((void *)(paths->items + first), paths->count - first, sizeof(char *), compare_paths);
    return tp_errno_of_uv(count);
}

int tp_folder_create(const char *folder, bool is_private)
{
    char *path = tp_strdup(folder);
    int cause = *path ? 0 : ENOENT;
    for (size_t length = 1; !cause && folder[length - 1]; length++) {
        if (folder[length] && !strchr(TP_PATH_SEPARATORS, folder[length]))
            continue;
        path[length] = '\0';
        cause = tp_file_is_folder(path) ? 0 : tp_native_create_folder(path, is_private);
        /* A parent may be out of our sight or just made by another, and the rest still work. */
        if (folder[length] ? cause != ENOSPC && cause != EROFS && cause != EACCES
                           : tp_file_is_folder(path))
            cause = 0;
        path[length] = folder[length];
    }
    free(path);
    return cause;
}

int tp_folder_remove(const char *folder)
{
    char *native = tp_path_for_system(folder);
    uv_fs_t request;
    int result = uv_fs_rmdir(NULL, &request, native, NULL);
    uv_fs_req_cleanup(&request);
    free(native);
    return tp_errno_of_uv(result);
}

char *tp_folder_of_temporary_files(void)
{
    char path[TP_MAX_FOLDER_BYTES];
    size_t size = sizeof path;
    return tp_strdup(uv_os_tmpdir(path, &size) == 0 ? path : ".");
}
