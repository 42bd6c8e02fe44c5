#include "tool/watch/folder.h"

#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/disk.h"
#include "tool/host/folder.h"
#include "tool/read/chunk_names.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <uv.h>
#include <xxhash.h>

enum {
    CHECK_CHARACTERS = sizeof "-123456" - 1,
    CHECK_MASK = 0xFFFFFF,
    MAX_LABEL_BYTES = 64,
    ID_DIGITS = 16,
};

static bool create_subfolder(const char *path, tp_error *error)
{
    int cause = tp_folder_create(path, true);
    return !cause || tp_file_fail(error, path, "create", cause);
}

/* The lock file holds the id. */
static bool load_id(tp_watch_folder *folder, const char *path, tp_error *error)
{
    tp_buffer text = {0};
    bool ok = tp_file_read(path, TP_ERROR_BYTES, &text, error);
    char *end;
    const char *digits = tp_buffer_cstring(&text);
    folder->id = strtoull(digits, &end, 16);
    if (ok && text.size > 0 && end != digits + ID_DIGITS)
        ok = tp_fail(error, TP_EXIT_FAILED,
                     "%s: `watch` did not write this file, and needs its name. Move it away, or "
                     "choose another --dir.",
                     path);
    if (ok && text.size == 0) {
        uv_random(NULL, NULL, &folder->id, sizeof folder->id, 0, NULL);
        fprintf(folder->lock, "%0*" PRIx64 "\n", ID_DIGITS, folder->id);
        int cause = tp_file_sync(folder->lock);
        ok = !cause || tp_file_fail(error, path, "write", cause);
    }
    tp_buffer_free(&text);
    return ok;
}

static bool take_lock(tp_watch_folder *folder, const char *parent, tp_error *error)
{
    char *path = tp_format("%s/" TP_WATCH_LOCK_NAME, parent);
    folder->lock = tp_file_open(path, TP_FILE_APPEND);
    int cause = folder->lock ? tp_file_lock(folder->lock) : errno;
    if (cause == EAGAIN)
        tp_error_set(error, TP_EXIT_FAILED,
                     "%s: another `tracepipe watch` is recording to this folder. Stop it, or "
                     "choose another --dir.",
                     parent);
    else if (cause)
        tp_file_fail(error, path, "lock", cause);
    bool ok = !cause && load_id(folder, path, error);
    free(path);
    return ok;
}

bool tp_watch_folder_open(tp_watch_folder *folder, const char *path, tp_error *error)
{
    *folder = (tp_watch_folder){.chunks = tp_format("%s/chunks", path),
                                .incidents = tp_format("%s/incidents", path),
                                .next_number = 1};
    return create_subfolder(folder->chunks, error) && create_subfolder(folder->incidents, error) &&
           take_lock(folder, path, error);
}

void tp_watch_folder_close(tp_watch_folder *folder)
{
    if (folder->lock)
        fclose(folder->lock);
    free(folder->chunks);
    free(folder->incidents);
}

char *tp_watch_folder_new_stem(tp_watch_folder *folder, int64_t unix_ns, const char *label)
{
    char stamp[sizeof "-2147483648MMDDTHHMMSSZ"];
    time_t seconds = (time_t)(unix_ns / TP_NS_PER_S);
    struct tm utc;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
    /* A process chooses its own name. The end of the label has its pid. */
    size_t length = strlen(label);
    char *plain = tp_strdup(label + length - TP_MIN(length, (size_t)MAX_LABEL_BYTES));
    for (char *at = plain; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._-", *at))
            *at = '_';
    char *stem = tp_format("%s-%s-%06" PRIu64, stamp, plain, folder->next_number++);
    free(plain);
    return stem;
}

static char *name_of(const tp_watch_folder *folder, const char *stem, const char *ending)
{
    uint64_t hash = XXH64(ending, strlen(ending), XXH64(stem, strlen(stem), folder->id));
    return tp_format("%s-%06x%s", stem, (unsigned)(hash & CHECK_MASK), ending);
}

char *tp_watch_folder_path(const tp_watch_folder *folder, const char *parent, const char *stem,
                           const char *ending)
{
    char *name = name_of(folder, stem, ending);
    char *path = tp_format("%s/%s", parent, name);
    free(name);
    return path;
}

char *tp_watch_folder_recognise(tp_watch_folder *folder, const char *path, const char *ending,
                                uint64_t *number)
{
    const char *name = tp_path_base(path);
    size_t tail = CHECK_CHARACTERS + strlen(ending);
    if (strlen(name) <= tail || !tp_text_ends_with(name, ending))
        return NULL;
    char *stem = tp_format("%.*s", (int)(strlen(name) - tail), name);
    char *expected = name_of(folder, stem, ending);
    const char *dash = strrchr(stem, '-');
    bool is_ours = dash && strcmp(expected, name) == 0 && !tp_file_is_link(path);
    free(expected);
    if (!is_ours) {
        free(stem);
        return NULL;
    }
    *number = strtoull(dash + 1, NULL, 10);
    folder->next_number = TP_MAX(folder->next_number, *number + 1);
    return stem;
}
