#include "tool/symbols/download.h"

#include "tool/base/log.h"
#include "tool/host/file.h"
#include "tool/host/folder.h"
#include "tool/host/program.h"

#include <inttypes.h>

enum {
    CURL_HTTP_ERROR = 22,
    HTTP_NOT_FOUND = 404,
    HTTP_GONE = 410,
    MAX_HEADER_BYTES = 1 << 20,
};

static int run_curl(const tp_download *download, const char *body_path, const char *header_path)
{
    char *limit = tp_format("%" PRIu64, download->limit_bytes);
    /* clang-format off */
    const char *arguments[] = {
        "curl", "--silent", "--fail", "--globoff", "--location",
        "--proto", "=http,https", "--proto-redir", "=http,https", "--max-filesize", limit,
        "--connect-timeout", "10", "--speed-limit", "1000", "--speed-time", "20",
        "--output", body_path, "--dump-header", header_path, "--url", download->url,
        download->header ? "--header" : NULL, download->header, NULL};
    /* clang-format on */
    tp_log_progress("Downloading %s", tp_path_base(download->url));
    int status = tp_program_run(arguments);
    tp_log_progress_end();
    free(limit);
    return status;
}

/* Of the last response, as redirects come first; 0 if there is none. */
static int read_http_status(const char *header_path)
{
    tp_buffer headers = {0};
    tp_error ignored;
    tp_buffer_text(&headers, "\n");
    (void)tp_file_read(header_path, MAX_HEADER_BYTES, &headers, &ignored);
    int status = 0;
    for (const char *at = tp_buffer_cstring(&headers); (at = strstr(at, "\nHTTP/")); at++)
        status = (int)strtol(at + strcspn(at, " "), NULL, 10);
    tp_buffer_free(&headers);
    return status;
}

static tp_download_result explain(const char *url, int exit_code, int status, tp_error *error)
{
    if (exit_code == CURL_HTTP_ERROR) {
        tp_error_set(error, TP_EXIT_FAILED, "cannot download %s: the server answered HTTP %d.", url,
                     status);
        return status == HTTP_NOT_FOUND || status == HTTP_GONE ? TP_DOWNLOAD_ABSENT
                                                               : TP_DOWNLOAD_REFUSED;
    }
    if (exit_code < 0)
        tp_error_set(error, TP_EXIT_FAILED, "cannot download %s: curl does not run (%s).", url,
                     strerror(-exit_code));
    else
        tp_error_set(error, TP_EXIT_FAILED, "cannot download %s: curl's exit code is %d.", url,
                     exit_code);
    return TP_DOWNLOAD_UNREACHABLE;
}

/* Returns 0 or an errno value. */
static int create_folder_of(const char *path)
{
    char *folder = tp_format("%.*s", (int)(tp_path_base(path) - path), path);
    int cause = tp_folder_create(folder, false);
    free(folder);
    return cause;
}

tp_download_result tp_download_file(const tp_download *download, tp_error *error)
{
    char *body_path = tp_format("%s.%u.part", download->path, tp_own_pid());
    char *header_path = tp_format("%s.headers", body_path);
    tp_download_result result = TP_DOWNLOAD_DONE;
    int cause = create_folder_of(download->path);
    int exit_code = cause == 0 ? run_curl(download, body_path, header_path) : 0;
    if (exit_code != 0)
        result = explain(download->url, exit_code, read_http_status(header_path), error);
    else if (cause == 0)
        cause = tp_file_rename(body_path, download->path);
    if (cause != 0) {
        (void)tp_file_fail(error, download->path, "write", cause);
        result = TP_DOWNLOAD_UNREACHABLE;
    }
    (void)tp_file_remove(body_path);
    (void)tp_file_remove(header_path);
    free(header_path);
    free(body_path);
    return result;
}
