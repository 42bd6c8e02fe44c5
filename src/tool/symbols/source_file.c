#include "tool/symbols/source_file.h"

#include "common/utf.h"
#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/host/file.h"
#include "tool/symbols/checksum.h"
#include "tool/symbols/pdb.h"

#include <unistd.h>

enum {
    MAX_SOURCE_BYTES = 64 << 20
};

void tp_source_text_free(tp_source_text *source)
{
    tp_buffer_free(&source->text);
    free(source->path);
    *source = (tp_source_text){0};
}

static bool skip_mark(tp_cursor *text, const char *mark)
{
    size_t size = strlen(mark);
    if (tp_cursor_left(text) < size || memcmp(text->at, mark, size) != 0)
        return false;
    tp_cursor_skip(text, size);
    return true;
}

static void decode(tp_cursor bytes, tp_buffer *text)
{
    if (skip_mark(&bytes, "\xFF\xFE")) {
        tp_utf16_to_utf8(text, (tp_utf16){bytes.at, tp_cursor_left(&bytes) / sizeof(uint16_t)});
        return;
    }
    (void)skip_mark(&bytes, "\xEF\xBB\xBF");
    tp_buffer_put(text, bytes.at, tp_cursor_left(&bytes));
}

static bool matches_with_line_ends(tp_cursor checksum, tp_cursor bytes, const char *line_end)
{
    tp_buffer converted = {0};
    while (tp_cursor_left(&bytes) > 0) {
        if (skip_mark(&bytes, "\r\n") || skip_mark(&bytes, "\n"))
            tp_buffer_text(&converted, line_end);
        else
            tp_buffer_u8(&converted, tp_cursor_u8(&bytes));
    }
    tp_cursor whole = tp_buffer_cursor(&converted);
    bool same = tp_checksum_matches(checksum, &whole, 1);
    tp_buffer_free(&converted);
    return same;
}

/* A checkout on another system may differ in its line ends alone, which moves no line. */
static bool matches(tp_cursor checksum, tp_cursor bytes)
{
    return tp_checksum_matches(checksum, &bytes, 1) ||
           matches_with_line_ends(checksum, bytes, "\n") ||
           matches_with_line_ends(checksum, bytes, "\r\n");
}

static bool take_file(const char *path, tp_cursor checksum, tp_source_text *source, tp_error *error)
{
    tp_mapped_file file;
    if (access(path, F_OK) != 0 || !tp_file_map(path, &file, error))
        return false;
    tp_cursor bytes = tp_cursor_over(file.bytes, file.size);
    bool verifiable = tp_cursor_left(&checksum) > 0;
    if (file.size > MAX_SOURCE_BYTES) {
        tp_error_set(error, TP_EXIT_FAILED, "%s is over 64 MiB, too large to show.", path);
    } else if (verifiable && !matches(checksum, bytes)) {
        tp_error_set(error, TP_EXIT_FAILED,
                     "%s does not match the checksum in the PDB, so it is not used. Check out the "
                     "version that was built, or point to it with --source-map FROM=TO.",
                     path);
    } else {
        decode(bytes, &source->text);
        source->path = tp_strdup(path);
        source->verified = verifiable;
    }
    tp_file_unmap(&file);
    return source->path != NULL;
}

static void use_slashes(char *path)
{
    for (char *at = path; (at = strchr(at, '\\'));)
        *at = '/';
}

/* `file` with FROM replaced by TO, or NULL. Either slash stands for the other. */
static char *apply_map(const char *map, const char *file)
{
    const char *equals = strchr(map, '=');
    char *from = tp_format("%.*s", (int)(equals - map), map);
    char *path = tp_strdup(file);
    use_slashes(from);
    use_slashes(path);
    char *mapped = NULL;
    if (tp_text_starts_with(path, from)) {
        const char *rest = path + strlen(from);
        bool needs_slash = tp_text_ends_with(from, "/") && !tp_text_ends_with(equals, "/");
        mapped = tp_format("%s%s%s", equals + 1, needs_slash ? "/" : "", rest);
    }
    free(path);
    free(from);
    return mapped;
}

static bool take_embedded(tp_document document, tp_cursor checksum, tp_source_text *source)
{
    tp_buffer bytes = {0};
    bool found = document.pdb && tp_pdb_embedded_source(document.pdb, document.token, &bytes);
    if (found) {
        tp_cursor whole = tp_buffer_cursor(&bytes);
        source->verified = tp_checksum_matches(checksum, &whole, 1);
        decode(whole, &source->text);
    }
    tp_buffer_free(&bytes);
    return found;
}

bool tp_source_file_find(const tp_symbol_search *search, const char *file, tp_document document,
                         tp_source_text *source, tp_error *error)
{
    *source = (tp_source_text){0};
    *error = (tp_error){0};
    tp_cursor checksum = document.pdb
                             ? tp_metadata_blob(document.pdb, document.token, TP_MD_DOCUMENT_HASH)
                             : tp_cursor_over(NULL, 0);
    bool found = false;
    TP_EACH (map, search->source_maps) {
        char *path = found ? NULL : apply_map(*map, file);
        found = found || (path && take_file(path, checksum, source, error));
        free(path);
    }
    found = found || take_file(file, checksum, source, error) ||
            take_embedded(document, checksum, source);

    if (found && error->code != TP_EXIT_OK)
        tp_log_warning("%s", error->message);
    source->refused = !found && error->code != TP_EXIT_OK;
    if (!found && !source->refused)
        tp_error_set(error, TP_EXIT_FAILED,
                     "%s is not on this machine. Say where it is with --source-map FROM=TO.", file);
    return found;
}
