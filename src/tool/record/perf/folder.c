#include "tool/record/perf/folder.h"

#include "tool/host/file.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_like(const char *path, const char *pattern)
{
    return fnmatch(pattern, tp_path_base(path), 0) == 0;
}

bool tp_perf_is_jitdump(const char *path)
{
    return is_like(path, "jit-[0-9]*.dump") || is_like(path, "jit-[0-9]*.dump (deleted)");
}

bool tp_perf_is_jitted(const char *path)
{
    return is_like(path, "jitted-[0-9]*-[0-9]*.so");
}

static bool is_recording(const char *name)
{
    return tp_perf_is_jitdump(name) || is_like(name, "[0-9]*.nettrace");
}

static bool is_code(const char *name)
{
    return tp_perf_is_jitdump(name) || tp_perf_is_jitted(name);
}

void tp_perf_inputs_free(tp_perf_inputs *inputs)
{
    TP_EACH (input, *inputs)
        free(input->path);
    TP_VEC_FREE(*inputs);
}

static void list(const char *folder, bool (*is_wanted)(const char *name), tp_perf_inputs *files)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (is_wanted(name))
            TP_PUSH(*files,
                    (tp_perf_input){tp_format("%s/%s", folder, name),
                                    (uint32_t)strtoul(strpbrk(name, "0123456789"), NULL, 10)});
    }
    closedir(listing);
}

bool tp_perf_check_output(const char *perf_data, tp_error *error)
{
    struct stat status;
    if (strcmp(perf_data, "-") == 0 || (stat(perf_data, &status) == 0 && !S_ISREG(status.st_mode)))
        return tp_fail(error, TP_EXIT_USAGE, "%s is not a regular file. Give -o a file's name.",
                       perf_data);
    return true;
}

void tp_perf_folder_list(const char *perf_data, tp_perf_inputs *inputs)
{
    char *folder = tp_format("%s.jit", perf_data);
    list(folder, is_recording, inputs);
    free(folder);
}

/* Only its owner may enter it, as it holds a process's code; perf.data itself is private too. */
static char *make_folder(const char *perf_data, const char *ending, tp_error *error)
{
    char *folder = tp_format("%s%s", perf_data, ending);
    char *absolute = mkdir(folder, S_IRWXU) == 0 || errno == EEXIST ? realpath(folder, NULL) : NULL;
    if (!absolute)
        (void)tp_file_fail(error, folder, "create", errno);
    free(folder);
    return absolute;
}

static void remove_all(const char *folder, bool (*is_stale)(const char *name))
{
    tp_perf_inputs stale = {0};
    list(folder, is_stale, &stale);
    TP_EACH (file, stale)
        (void)unlink(file->path);
    tp_perf_inputs_free(&stale);
}

char *tp_perf_folder_make(const char *perf_data, tp_error *error)
{
    return make_folder(perf_data, ".jit", error);
}

char *tp_perf_folder_for_code(const char *perf_data, tp_error *error)
{
    char *parent = tp_perf_folder_make(perf_data, error);
    char *folder = parent ? make_folder(parent, "/code", error) : NULL;
    free(parent);
    if (folder)
        remove_all(folder, is_code);
    return folder;
}

void tp_perf_folder_retire(const char *perf_data)
{
    tp_perf_inputs earlier = {0};
    tp_perf_folder_list(perf_data, &earlier);
    tp_error ignored; /* then they are removed, as they must not pass for the new ones */
    char *old = earlier.count > 0 ? make_folder(perf_data, ".old.jit", &ignored) : NULL;
    if (old)
        remove_all(old, is_recording);
    TP_EACH (file, earlier) {
        char *moved = old ? tp_format("%s/%s", old, tp_path_base(file->path)) : NULL;
        if (!moved || rename(file->path, moved) != 0)
            (void)unlink(file->path);
        free(moved);
    }
    free(old);
    tp_perf_inputs_free(&earlier);
}
