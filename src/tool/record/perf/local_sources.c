#include "tool/record/perf/local_sources.h"

#include "tool/base/log.h"
#include "tool/host/file.h"

#include <sys/stat.h>

void tp_local_sources_free(tp_local_sources *sources)
{
    TP_EACH (path, sources->paths)
        free(*path);
    TP_VEC_FREE(sources->paths);
    tp_intern_free(&sources->files);
}

/* Each gets a folder of its own, so as to keep its name. */
static char *unpack(const tp_local_sources *sources, const char *file, const tp_buffer *text)
{
    char *folder = tp_format("%s/source-%zu", sources->folder, sources->paths.count);
    char *path = tp_format("%s/%s", folder, tp_path_base(file));
    (void)mkdir(folder, S_IRWXU);
    free(folder);
    tp_error error;
    FILE *out = tp_file_create(path, NULL, &error);
    if (out && text->size > 0)
        (void)fwrite(text->bytes, 1, text->size, out);
    if (!out || !tp_file_close(out, path, &error))
        tp_log_warning("%s", error.message);
    return path;
}

static char *choose_path(tp_local_sources *sources, tp_lines *lines, const char *file)
{
    tp_source_text source;
    tp_error error;
    if (tp_lines_source(lines, file, &source, &error)) {
        char *path = source.path ? realpath(source.path, NULL) : NULL;
        path = path ? path : unpack(sources, file, &source.text);
        tp_source_text_free(&source);
        return path;
    }
    if (source.refused) {
        tp_log_warning("%s", error.message);
        return tp_format("%s/changed-since-the-build/%s", sources->folder, tp_path_base(file));
    }
    if (sources->missing++ == 0)
        sources->first_missing = file;
    return tp_strdup(file);
}

const char *tp_local_sources_path(tp_local_sources *sources, tp_lines *lines, const char *file)
{
    uint32_t id = tp_intern_text(&sources->files, file);
    if (id == sources->paths.count) {
        char *path = choose_path(sources, lines, tp_intern_lookup(&sources->files, id));
        TP_PUSH(sources->paths, path);
    }
    return sources->paths.items[id];
}
