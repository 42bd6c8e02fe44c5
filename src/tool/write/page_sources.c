/* Chooses the source text that goes into a page: only the lines around those in its profiles. */
#include "tool/base/text.h"
#include "tool/write/page.h"

enum {
    LONGEST_RANGE = 100, /* of lines that one frame may stand for */
    CONTEXT_LINES = 3,   /* as in web/viewer/detail.js */
    LONGEST_LINE = 240,
    MOST_SOURCE_BYTES = 4 << 20
};

/* A trace can name any file, and a page gets passed on. So text that no checksum vouches for has to
 * look like source code. */
static bool may_include(const char *path, const tp_source_text *source)
{
    static const char *const endings[] = {".c",   ".h",   ".cc", ".cpp", ".cxx", ".hh",  ".hpp",
                                          ".inc", ".inl", ".s",  ".S",   ".rs",  ".go",  ".zig",
                                          ".cs",  ".fs",  ".vb", ".js",  ".py",  ".lua", ".swift"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (tp_text_ends_with(path, endings[i]))
            return true;
    return source->verified;
}

static uint64_t line_key(uint32_t file, uint32_t line)
{
    return (uint64_t)file << 32 | line;
}

static void mark_lines(const tp_profile *profile, tp_intern_table *files, tp_map *wanted)
{
    TP_EACH (frame, profile->frames) {
        if (frame->line == 0)
            continue;
        uint32_t file = tp_intern_text(files, frame->file);
        int span = (int)TP_MIN(TP_MAX(frame->last_line, frame->line) - frame->line, LONGEST_RANGE);
        for (int offset = -CONTEXT_LINES; offset <= span + CONTEXT_LINES; offset++)
            tp_map_at(wanted, line_key(file, frame->line + (uint32_t)offset));
    }
}

typedef struct wanted_lines {
    tp_intern_table *files;
    tp_map *keys;
} wanted_lines;

static void mark_line(void *self, const char *path, uint32_t line)
{
    const wanted_lines *wanted = self;
    uint32_t file = tp_intern_text(wanted->files, path);
    for (int offset = -CONTEXT_LINES; offset <= CONTEXT_LINES; offset++)
        tp_map_at(wanted->keys, line_key(file, line + (uint32_t)offset));
}

/* Returns the bytes added. */
static size_t add_source(tp_page *page, const char *path, const char *text, uint32_t file,
                         const tp_map *wanted)
{
    tp_page_source source = {.path = tp_page_text(page, "%s", path)};
    size_t bytes = 0;
    for (uint32_t number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        if (tp_map_find(wanted, line_key(file, number))) {
            int kept = length < LONGEST_LINE ? (int)length : LONGEST_LINE;
            TP_PUSH(source.lines, (tp_page_line){number, tp_page_text(page, "%.*s", kept, text)});
            bytes += (size_t)kept;
        }
        text += length;
        text += *text == '\r';
        text += *text == '\n';
    }
    TP_PUSH(page->sources, source);
    return bytes;
}

void tp_page_add_sources(tp_page *page, tp_lines *lines)
{
    tp_intern_table files = {0};
    tp_map wanted = {0};
    TP_EACH (entry, page->profiles)
        mark_lines(entry->profile, &files, &wanted);
    if (page->requests)
        tp_page_requests_each_line(page->requests, mark_line, &(wanted_lines){&files, &wanted});
    size_t bytes = 0;
    for (uint32_t file = 0; file < files.entries.count && bytes < MOST_SOURCE_BYTES; file++) {
        const char *path = tp_intern_lookup(&files, file);
        tp_source_text source = {0};
        tp_error unavailable;
        if (!tp_lines_source(lines, path, &source, &unavailable))
            TP_PUSH(page->sources,
                    (tp_page_source){.path = tp_page_text(page, "%s", path),
                                     .problem = tp_page_text(page, "%s", unavailable.message)});
        else if (may_include(path, &source))
            bytes += add_source(page, path, tp_buffer_cstring(&source.text), file, &wanted);
        tp_source_text_free(&source);
    }
    tp_map_free(&wanted);
    tp_intern_free(&files);
}
