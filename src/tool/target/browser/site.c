#include "tool/target/browser/site.h"

#include "tool/base/memory.h"
#include "tool/base/text.h"
#include "tool/host/file.h"
#include "tool/host/folder.h"
#include "tool/target/browser/advice.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

enum {
    INDEX_LIMIT_BYTES = 16 << 20
};

static const struct {
    const char *extension;
    const char *type;
} MIME_TYPES[] = {
    {".html", TP_MIME_HTML},       {".htm", TP_MIME_HTML},
    {".js", TP_MIME_SCRIPT},       {".mjs", TP_MIME_SCRIPT},
    {".txt", TP_MIME_TEXT},        {".css", "text/css"},
    {".wasm", "application/wasm"}, {".json", "application/json"},
    {".map", "application/json"},  {".webmanifest", "application/manifest+json"},
    {".xml", "application/xml"},   {".pdf", "application/pdf"},
    {".svg", "image/svg+xml"},     {".png", "image/png"},
    {".jpg", "image/jpeg"},        {".jpeg", "image/jpeg"},
    {".gif", "image/gif"},         {".webp", "image/webp"},
    {".avif", "image/avif"},       {".ico", "image/x-icon"},
    {".woff", "font/woff"},        {".woff2", "font/woff2"},
    {".ttf", "font/ttf"},          {".otf", "font/otf"},
    {".mp3", "audio/mpeg"},        {".wav", "audio/wav"},
    {".ogg", "audio/ogg"},         {".mp4", "video/mp4"},
    {".webm", "video/webm"},
};

const char *tp_site_mime_type(const char *file)
{
    const char *extension = strrchr(file, '.');
    for (size_t i = 0; extension && i < TP_COUNT_OF(MIME_TYPES); i++) {
        if (strcasecmp(extension, MIME_TYPES[i].extension) == 0)
            return MIME_TYPES[i].type;
    }
    return "application/octet-stream";
}

/* Names that begin with a dot are private, as .git and .env are. */
static bool is_public(const char *root, const char *file)
{
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    return strncmp(file, root, length) == 0 && file[length] == '/' && !strstr(file + length, "/.");
}

/* Links are followed first, so that one cannot lead out of the folder or to a private file. */
static char *resolve(const char *root, const char *path, const char *ending)
{
    char *joined = tp_format("%s/%s%s", root, path, ending);
    char *file = tp_path_resolve(joined);
    free(joined);
    if (file && is_public(root, file) && tp_file_is_regular(file))
        return file;
    free(file);
    return NULL;
}

static char *resolve_page(const char *root, const char *path)
{
    char *file = resolve(root, path, "");
    return file ? file : resolve(root, path, "/index.html");
}

char *tp_site_find(const tp_site *site, const char *path, bool navigation)
{
    if (path[0] != '/' || strstr(path, "/.")) /* "..", and private files such as .git and .env */
        return NULL;
    char *file = resolve_page(site->root, path);
    if (!file && tp_text_starts_with(path, site->base))
        file = resolve_page(site->root, path + strlen(site->base));
    if (!file && navigation && !strchr(tp_path_base(path), '.'))
        file = resolve(site->root, "index.html", "");
    return file;
}

static bool skip_prefix(tp_cursor *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (tp_cursor_left(text) < length || strncasecmp((const char *)text->at, prefix, length) != 0)
        return false;
    tp_cursor_skip(text, length);
    return true;
}

static bool skip_past(tp_cursor *text, const char *marker)
{
    for (; !text->failed; tp_cursor_skip(text, 1)) {
        if (skip_prefix(text, marker))
            return true;
    }
    return false;
}

/* A script may stand before <html> and <head>, which the browser then opens by itself. Only the
 * doctype must stay first, or the page is laid out in quirks mode. */
size_t tp_site_script_offset(tp_cursor html)
{
    const uint8_t *start = html.at;
    skip_prefix(&html, "\xEF\xBB\xBF");
    size_t after_byte_order_mark = (size_t)(html.at - start);
    while (tp_cursor_left(&html) > 0) {
        if (isspace(*html.at))
            tp_cursor_skip(&html, 1);
        else if (skip_prefix(&html, "<!--"))
            skip_past(&html, "-->");
        else if (skip_prefix(&html, "<?"))
            skip_past(&html, ">");
        else if (skip_prefix(&html, "<!doctype") && skip_past(&html, ">"))
            return (size_t)(html.at - start);
        else
            break;
    }
    return after_byte_order_mark;
}

static char *read_base(const char *root)
{
    char *index = resolve(root, "index.html", "");
    char *base = NULL;
    tp_buffer html = {0};
    tp_error unreadable;
    if (index && tp_file_read(index, INDEX_LIMIT_BYTES, &html, &unreadable)) {
        tp_cursor text = tp_buffer_cursor(&html);
        skip_past(&text, "<base href=\"/");
        const char *path = (const char *)text.at;
        const char *end = memchr(path, '"', tp_cursor_left(&text));
        if (end && end > path && path[0] != '/' && end[-1] == '/')
            base = tp_format("/%.*s", (int)(end - path), path);
    }
    tp_buffer_free(&html);
    free(index);
    return base ? base : tp_strdup("/");
}

static bool has_framework_file(const char *root, const char *prefix)
{
    char *path = tp_format("%s/_framework", root);
    tp_paths files = {0};
    (void)tp_folder_list(path, &files);
    free(path);
    bool found = false;
    TP_EACH (file, files)
        found |= tp_text_starts_with(tp_path_base(*file), prefix);
    tp_paths_free(&files);
    return found;
}

static void prefer_wwwroot(tp_site *site)
{
    char *index = resolve(site->root, "index.html", "");
    char *published = index ? NULL : resolve(site->root, "wwwroot/index.html", "");
    if (published) {
        *strrchr(published, '/') = '\0';
        free(site->root);
        site->root = published;
    }
    free(index);
}

static bool is_page(const char *name)
{
    return name[0] != '.' && strcmp(tp_site_mime_type(name), TP_MIME_HTML) == 0;
}

/* Emscripten names its page after the program, so there may be no index.html. */
static char *find_first_page(const char *root)
{
    char *index = resolve(root, "index.html", "");
    char *page = index ? tp_strdup("") : NULL;
    free(index);
    tp_paths files = {0};
    (void)tp_folder_list(root, &files);
    TP_EACH (file, files)
        if (!page && is_page(tp_path_base(*file)))
            page = tp_strdup(tp_path_base(*file));
    tp_paths_free(&files);
    return page;
}

static bool has_project_file(const char *folder)
{
    tp_paths files = {0};
    (void)tp_folder_list(folder, &files);
    bool found = false;
    TP_EACH (file, files)
        found |= tp_text_ends_with(*file, ".csproj") || tp_text_ends_with(*file, ".fsproj");
    tp_paths_free(&files);
    return found;
}

/* A project's wwwroot has the page, but the runtime and the code join it only when published. */
static bool is_unpublished(const char *root)
{
    char *parent = tp_format("%s/..", root);
    bool is_source = has_project_file(root) ||
                     (strcmp(tp_path_base(root), "wwwroot") == 0 && has_project_file(parent));
    free(parent);
    return is_source && !has_framework_file(root, "");
}

bool tp_site_open_any(tp_site *site, const char *folder, tp_error *error)
{
    *site = (tp_site){.root = tp_path_resolve(folder)};
    if (!site->root && strchr(folder, ':'))
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is not a folder. An address for --page begins with http:// or https://.",
                       folder);
    if (!site->root)
        return tp_file_fail(error, folder, "serve", ENOENT);
    if (!tp_file_is_folder(site->root))
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is not a folder. Name the folder that holds index.html.", folder);
    prefer_wwwroot(site);
    if (is_unpublished(site->root))
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is a project's source, without the app's _framework folder. Run `dotnet "
                       "publish -o OUT` there, and name OUT.",
                       folder);
    site->base = read_base(site->root);
    site->page = find_first_page(site->root);
    if (!site->page)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s has no index.html or other page. Name the folder that holds "
                       "it, or the output of `dotnet publish`. If a server makes the app's pages, "
                       "run that server, and give its address to --page.",
                       folder);
    return true;
}

bool tp_site_open(tp_site *site, const char *folder, tp_error *error)
{
    if (!tp_site_open_any(site, folder, error))
        return false;
    if (has_framework_file(site->root, "dotnet.runtime.") &&
        !has_framework_file(site->root, "dotnet.diagnostics."))
        return tp_fail(error, TP_EXIT_UNREACHED, "%s: " TP_ADVICE_NO_DIAGNOSTICS, folder);
    return true;
}

void tp_site_close(tp_site *site)
{
    free(site->root);
    free(site->base);
    free(site->page);
}
