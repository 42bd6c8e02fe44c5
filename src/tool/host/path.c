#include "tool/host/path.h"

#include "tool/base/text.h"

#include <uv.h>

void tp_paths_free(tp_paths *paths)
{
    TP_EACH (path, *paths)
        free(*path);
    TP_VEC_FREE(*paths);
}

const char *tp_path_base(const char *path)
{
    const char *base = path;
    for (; *path; path++)
        if (*path == '/' || *path == '\\')
            base = path + 1;
    return base;
}

static void remove_extension(char *path)
{
    const char *base = tp_path_base(path);
    char *dot = strrchr(base, '.');
    if (dot && dot != base)
        *dot = '\0';
}

char *tp_path_with_ending(const char *path, const char *ending)
{
    char *stem = tp_strdup(path);
    if (tp_text_ends_with(stem, ".gz") || tp_text_ends_with(stem, ".zst") ||
        tp_text_ends_with(stem, ".zip"))
        remove_extension(stem);
    remove_extension(stem);
    char *result = tp_format("%s%s", stem, ending);
    free(stem);
    return result;
}

char *tp_path_resolve(const char *path)
{
    char *native = tp_path_for_system(path);
    uv_fs_t request;
    char *resolved =
        uv_fs_realpath(NULL, &request, native, NULL) == 0 ? tp_strdup(request.ptr) : NULL;
    uv_fs_req_cleanup(&request);
    free(native);
    return resolved;
}
