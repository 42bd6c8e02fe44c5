#include "tool/symbols/symbol_server.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/host/file.h"

#include <ctype.h>
#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CURL_HTTP_ERROR = 22
};

char *tp_symbol_folder_of(const char *path)
{
    int length = (int)(tp_path_base(path) - path);
    return tp_format("%.*s", length > 1 ? length - 1 : length, path);
}

bool tp_symbol_folder_offer(const char *folder, const char *name, tp_symbol_taker *take, void *self)
{
    char *path = tp_format("%s/%s", folder, name);
    bool taken = access(path, F_OK) == 0 && take(self, path);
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

static char *cache_folder(const tp_symbol_search *search)
{
    if (search->cache)
        return tp_strdup(search->cache);
    const char *caches = getenv("XDG_CACHE_HOME");
    if (caches && *caches)
        return tp_format("%s/tracepipe/symbols", caches);
    const char *home = getenv("HOME");
    return home && *home ? tp_format("%s/.cache/tracepipe/symbols", home) : NULL;
}

/* Returns curl's exit code, or -1 after a warning. */
static int run_curl(const char *url, const char *path)
{
    /* clang-format off */
    const char *arguments[] = {
        "curl", "--silent", "--fail", "--globoff", "--location", "--create-dirs",
        "--proto", "=http,https", "--proto-redir", "=http,https", "--max-filesize", "2G",
        "--connect-timeout", "10", "--speed-limit", "1000", "--speed-time", "20",
        "--output", path, "--url", url, NULL};
    /* clang-format on */
    pid_t child;
    int cause = posix_spawnp(&child, arguments[0], NULL, NULL, (char *const *)arguments, environ);
    if (cause != 0) {
        tp_log_warning("cannot run curl, which --symbol-server needs: %s. Install it.",
                       strerror(cause));
        return -1;
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static bool download(tp_symbol_server *server, const char *key, const char *path)
{
    const char *base = server->search->server;
    char *url = tp_format("%s%s%s", base, tp_text_ends_with(base, "/") ? "" : "/", key);
    char *partial = tp_format("%s.%d.part", path, (int)getpid());
    tp_log_progress("Downloading %s", tp_path_base(key));
    int status = run_curl(url, partial);
    tp_log_progress_end();

    bool done = status == 0 && rename(partial, path) == 0;
    if (status == CURL_HTTP_ERROR)
        tp_log_note("The symbol server does not offer %s.", key);
    else if (!done)
        server->unreachable = true;
    if (server->unreachable && status >= 0)
        tp_log_warning("cannot download %s to %s (curl's exit code is %d). Check --symbol-server "
                       "and --symbol-cache; the server will not be asked again.",
                       url, path, status);
    (void)unlink(partial);
    free(partial);
    free(url);
    return done;
}

static bool offer_cached(tp_symbol_server *server, const char *key, tp_symbol_taker *take,
                         void *self)
{
    char *cache = cache_folder(server->search);
    bool may_ask = server->search->server && !server->unreachable;
    if (!cache) {
        if (may_ask)
            tp_log_warning("there is no home folder for downloads. Give --symbol-cache DIR.");
        server->unreachable = true;
        return false;
    }
    char *path = tp_format("%s/%s", cache, key);
    bool taken = tp_symbol_folder_offer(cache, key, take, self);
    if (!taken && may_ask && download(server, key, path)) {
        taken = take(self, path);
        if (!taken)
            (void)unlink(path);
    }
    free(path);
    free(cache);
    return taken;
}

bool tp_symbol_stores_offer(tp_symbol_server *server, const char *name, const char *id,
                            tp_symbol_taker *take, void *self)
{
    if (!is_plain(name) || !is_plain(id))
        return false;
    char *lower = tp_strdup(name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    char *key = tp_format("%s/%s/%s", lower, id, lower);

    bool taken = false;
    TP_EACH (folder, server->search->folders)
        taken = taken || tp_symbol_folder_offer(*folder, key, take, self);
    taken = taken || offer_cached(server, key, take, self);
    free(key);
    free(lower);
    return taken;
}
