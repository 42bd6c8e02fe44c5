#include "tool/symbols/source_file.h"

#include "tool/base/text.h"
#include "tool/host/file.h"
#include "tool/symbols/checksum.h"
#include "tool/symbols/download.h"
#include "tool/symbols/pdb.h"
#include "tool/symbols/source_link.h"

#include <strings.h>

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

/* To F# only a line feed ends a line, and to C a lone carriage return too. C# and Visual Basic add
 * Unicode's next line, line separator and paragraph separator. */
static size_t count_line_breaks(const char *path)
{
    enum {
        OF_FSHARP = 2,
        OF_C = 3,
        OF_CSHARP = 6
    };
    if (tp_text_matches(path, "*.cs") || tp_text_matches(path, "*.vb"))
        return OF_CSHARP;
    return tp_text_matches(path, "*.fs") || tp_text_matches(path, "*.fsx") ? OF_FSHARP : OF_C;
}

void tp_source_decode(tp_cursor bytes, const char *path, tp_buffer *text)
{
    static const char *const LINE_BREAKS[] = {"\n",       "\r\n",         "\r",
                                              "\xC2\x85", "\xE2\x80\xA8", "\xE2\x80\xA9"};
    size_t count = count_line_breaks(path);
    tp_buffer plain = {0};
    tp_text_decode(&plain, bytes);
    for (tp_cursor rest = tp_buffer_cursor(&plain); tp_cursor_left(&rest) > 0;) {
        bool is_break = false;
        for (size_t i = 0; i < count && !is_break; i++)
            is_break = skip_mark(&rest, LINE_BREAKS[i]);
        uint8_t byte = is_break ? '\n' : tp_cursor_u8(&rest);
        tp_buffer_u8(text, byte == '\r' || byte == '\0' ? ' ' : byte);
    }
    tp_buffer_free(&plain);
}

static void convert_line_ends(tp_cursor bytes, const char *line_end, tp_buffer *converted)
{
    tp_buffer_clear(converted);
    while (tp_cursor_left(&bytes) > 0) {
        if (skip_mark(&bytes, "\r\n") || skip_mark(&bytes, "\n"))
            tp_buffer_text(converted, line_end);
        else
            tp_buffer_u8(converted, tp_cursor_u8(&bytes));
    }
}

/* A checkout on another system may differ in its line ends alone. Leaves in `built` the bytes that
 * the compiler read. */
static bool restore_built(tp_cursor checksum, tp_cursor bytes, tp_buffer *built)
{
    static const char *const LINE_ENDS[] = {"\n", "\r\n"};
    tp_buffer_put(built, bytes.at, tp_cursor_left(&bytes));
    for (size_t i = 0;; i++) {
        tp_cursor whole = tp_buffer_cursor(built);
        if (tp_cursor_left(&checksum) == 0 || tp_checksum_matches(checksum, &whole, 1))
            return true;
        if (i == TP_COUNT_OF(LINE_ENDS))
            return false;
        convert_line_ends(bytes, LINE_ENDS[i], built);
    }
}

static bool take_file(const char *path, tp_cursor checksum, tp_source_text *source, tp_error *error)
{
    tp_mapped_file file;
    if (!tp_file_exists(path) || !tp_file_map(path, &file, error))
        return false;
    tp_cursor bytes = tp_cursor_over(file.bytes, file.size);
    tp_buffer built = {0};
    if (file.size > MAX_SOURCE_BYTES) {
        tp_error_set(error, TP_EXIT_FAILED, "%s is over 64 MiB, too large to show.", path);
    } else if (!restore_built(checksum, bytes, &built)) {
        tp_error_set(error, TP_EXIT_FAILED,
                     "%s does not match the checksum in the PDB, so it is not used. Check out the "
                     "version that was built, or point to it with --source-map FROM=TO.",
                     path);
    } else {
        tp_source_decode(tp_buffer_cursor(&built), path, &source->text);
        source->path = tp_strdup(path);
        source->verified = tp_cursor_left(&checksum) > 0;
    }
    tp_buffer_free(&built);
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
    bool is_on_drive = path[0] && path[1] == ':'; /* where Windows ignores case */
    if ((is_on_drive ? strncasecmp : strncmp)(path, from, strlen(from)) == 0) {
        const char *rest = path + strlen(from);
        bool needs_slash = tp_text_ends_with(from, "/") && !tp_text_ends_with(equals, "/");
        mapped = tp_format("%s%s%s", equals + 1, needs_slash ? "/" : "", rest);
    }
    free(path);
    free(from);
    return mapped;
}

static bool take_embedded(const char *file, tp_document document, tp_cursor checksum,
                          tp_source_text *source)
{
    tp_buffer bytes = {0};
    bool found = document.pdb && tp_pdb_embedded_source(document.pdb, document.token, &bytes);
    if (found) {
        tp_cursor whole = tp_buffer_cursor(&bytes);
        source->verified = tp_checksum_matches(checksum, &whole, 1);
        tp_source_decode(whole, file, &source->text);
    }
    tp_buffer_free(&bytes);
    return found;
}

/* A download is kept under its checksum. NULL if there is no cache. */
static char *cached_path(const tp_symbol_search *search, const char *file, tp_cursor checksum)
{
    char *cache = tp_symbol_cache_folder(search);
    if (!cache)
        return NULL;
    char *digits = tp_pdb_checksum_text(checksum);
    char *path = tp_format("%s/sources/%s/%s", cache, digits, tp_path_base(file));
    free(digits);
    free(cache);
    return path;
}

static bool fetch(tp_symbol_server *server, const char *url, const char *path, tp_error *error)
{
    if (server->sources_unreachable)
        return tp_fail(error, TP_EXIT_FAILED, "%s was not asked for, as a download failed.", url);
    tp_error cause;
    tp_download_result result =
        tp_download_file(&(tp_download){url, path, NULL, MAX_SOURCE_BYTES}, &cause);
    server->sources_unreachable = result == TP_DOWNLOAD_UNREACHABLE;
    return result == TP_DOWNLOAD_DONE ||
           tp_fail(error, TP_EXIT_FAILED,
                   "%s Check out the commit, and point to it with --source-map FROM=TO.",
                   cause.message);
}

static bool take_linked(tp_symbol_server *server, const char *file, const char *url,
                        tp_cursor checksum, tp_source_text *source, tp_error *error)
{
    char *path = cached_path(server->search, file, checksum);
    tp_error ignored;
    bool found = path && take_file(path, checksum, source, &ignored);
    if (!found && server->search->source_link && !path) {
        tp_error_set(error, TP_EXIT_FAILED,
                     "there is no home folder for downloads. Give --symbol-cache DIR.");
    } else if (!found && server->search->source_link && fetch(server, url, path, error)) {
        found = take_file(path, checksum, source, &ignored);
        if (!found) {
            tp_error_set(error, TP_EXIT_FAILED,
                         "%s does not match the checksum in the PDB, so it is not used. The file "
                         "may have been changed before the build, or the server wants a login.",
                         url);
            (void)tp_file_remove(path);
        }
    }
    source->is_fetched = found;
    free(path);
    return found;
}

static void explain_absence(const char *file, const char *url, tp_error *error)
{
    if (url)
        tp_error_set(error, TP_EXIT_FAILED,
                     "%s is not on this machine. Say where it is with --source-map FROM=TO, or add "
                     "--source-link to download it from %s",
                     file, url);
    else
        tp_error_set(error, TP_EXIT_FAILED,
                     "%s is not on this machine. Say where it is with --source-map FROM=TO.", file);
}

bool tp_source_file_find(tp_symbol_server *server, const char *file, tp_document document,
                         tp_source_text *source, tp_error *error)
{
    *source = (tp_source_text){0};
    *error = (tp_error){0};
    tp_cursor checksum = document.pdb
                             ? tp_metadata_blob(document.pdb, document.token, TP_MD_DOCUMENT_HASH)
                             : tp_cursor_over(NULL, 0);
    bool found = false;
    TP_EACH (map, server->search->source_maps) {
        char *path = found ? NULL : apply_map(*map, file);
        found = found || (path && take_file(path, checksum, source, error));
        free(path);
    }
    found = found || take_file(file, checksum, source, error) ||
            take_embedded(file, document, checksum, source);
    /* Only a checksum shows that a download is the file. */
    char *url = !found && tp_cursor_left(&checksum) > 0
                    ? tp_source_link_url(tp_pdb_source_link(document.pdb), file)
                    : NULL;
    found = found || (url && take_linked(server, file, url, checksum, source, error));

    if (found && error->code != TP_EXIT_OK)
        tp_symbol_warn(server, "%s", error->message);
    source->refused = !found && error->code != TP_EXIT_OK;
    if (!found && !source->refused)
        explain_absence(file, url, error);
    free(url);
    return found;
}
