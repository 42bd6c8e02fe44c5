#include "tool/symbols/symbol_server.h"

#include "tool/base/text.h"
#include "tool/host/file.h"
#include "tool/host/folder.h"
#include "tool/symbols/download.h"

#include <ctype.h>
#include <stdarg.h>

static const uint64_t MAX_SYMBOL_BYTES = UINT64_C(2) << 30;

void tp_symbol_warn(tp_symbol_server *server, const char *format, ...)
{
    char text[TP_ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (server->search->warn)
        server->search->warn(text);
}

char *tp_symbol_folder_of(const char *path)
{
    int length = (int)(tp_path_base(path) - path);
    return tp_format("%.*s", length > 1 ? length - 1 : length, path);
}

bool tp_symbol_folder_offer(const char *folder, const char *name, tp_symbol_taker *take, void *self)
{
    char *path = tp_format("%s/%s", folder, name);
    bool taken = tp_file_exists(path) && take(self, path);
    free(path);
    return taken;
}

/* The parts of a key come from a trace, and must lead out of neither the cache nor the URL. */
static bool is_plain(const char *part)
{
    for (const char *at = part; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._-+", *at))
            return false;
    return *part && *part != '.';
}

char *tp_symbol_cache_folder(const tp_symbol_search *search)
{
    if (search->cache)
        return tp_strdup(search->cache);
    char *caches = tp_folder_of_caches();
    char *folder = caches ? tp_format("%s/symbols", caches) : NULL;
    free(caches);
    return folder;
}

/* Most servers lack most files, so only a failure is worth a warning. */
static bool download(tp_symbol_server *server, const char *key, const char *header,
                     const char *path)
{
    const char *base = server->search->server;
    char *url = tp_format("%s%s%s", base, tp_text_ends_with(base, "/") ? "" : "/", key);
    tp_error error;
    tp_download_result result =
        tp_download_file(&(tp_download){url, path, header, MAX_SYMBOL_BYTES}, &error);
    server->unreachable = result == TP_DOWNLOAD_UNREACHABLE;
    if (server->unreachable)
        tp_symbol_warn(server,
                       "%s Check --symbol-server and --symbol-cache; the server will not be asked "
                       "again.",
                       error.message);
    else if (result == TP_DOWNLOAD_REFUSED)
        tp_symbol_warn(server, "%s Check that you may use the server, or try again later.",
                       error.message);
    free(url);
    return result == TP_DOWNLOAD_DONE;
}

static bool offer_cached(tp_symbol_server *server, const char *key, const char *header,
                         tp_symbol_taker *take, void *self)
{
    char *cache = tp_symbol_cache_folder(server->search);
    bool may_ask = server->search->server && !server->unreachable;
    if (!cache) {
        if (may_ask)
            tp_symbol_warn(server,
                           "there is no home folder for downloads. Give --symbol-cache DIR.");
        server->unreachable = true;
        return false;
    }
    char *path = tp_format("%s/%s", cache, key);
    bool taken = tp_symbol_folder_offer(cache, key, take, self);
    if (!taken && may_ask && download(server, key, header, path)) {
        taken = take(self, path);
        if (!taken)
            (void)tp_file_remove(path);
    }
    free(path);
    free(cache);
    return taken;
}

bool tp_symbol_stores_offer(tp_symbol_server *server, tp_symbol_key key, tp_symbol_taker *take,
                            void *self)
{
    if (!is_plain(key.name) || !is_plain(key.id))
        return false;
    char *lower = tp_strdup(key.name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    char *path = tp_format("%s/%s/%s", lower, key.id, lower);

    bool taken = false;
    TP_EACH (folder, server->search->folders)
        taken = taken || tp_symbol_folder_offer(*folder, path, take, self);
    taken = taken || offer_cached(server, path, key.header, take, self);
    free(path);
    free(lower);
    return taken;
}
