#include "tool/target/browser/chromium.h"

#include "tool/base/json_input.h"
#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/host/folder.h"
#include "tool/host/interrupt.h"
#include "tool/host/loop.h"

/* The browser's descriptors. It reads commands from 3 and answers on 4, each ended by a NUL. */
enum {
    LOG_PIPE = 2,
    COMMAND_PIPE = 3,
    ANSWER_PIPE = 4,
    PIPE_COUNT
};

enum {
    READ_BYTES = 64 << 10,
    MESSAGE_LIMIT_BYTES = 256 << 20,
    LOG_KEPT_BYTES = 8 << 10,
    LOG_SHOWN_BYTES = 600,
    TURN_NS = 50 * TP_NS_PER_MS,
};

static const int64_t start_limit_ns = 120LL * TP_NS_PER_S;
static const int64_t exit_limit_ns = 10LL * TP_NS_PER_S;

static const char *const PROGRAMS[] = {
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "microsoft-edge-stable",
    "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
    "C:\\Program Files (x86)\\Microsoft\\Edge\\Application\\msedge.exe",
};

static const char *const SWITCHES[] = {
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--password-store=basic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-sync",
    "--disable-breakpad",
    /* A page that came back from that cache would not run our script again. */
    "--disable-back-forward-cache",
    /* A module with threads then runs without the headers that would isolate its page. */
    "--enable-features=SharedArrayBuffer",
    /* For the development certificate of `dotnet run`. */
    "--allow-insecure-localhost",
};

typedef struct awaited_reply {
    json_int_t id;
    tp_on_devtools_reply *on_reply;
    void *self;
} awaited_reply;

struct tp_chromium {
    tp_chromium_options options;
    char *folder;
    const char *program;
    uv_process_t process;
    uv_pipe_t pipes[PIPE_COUNT];
    int open_handles;
    int open_streams; /* of the two that we read; every process of the browser holds the log */
    bool has_exited;
    bool has_answered;
    bool is_closing;

    json_int_t last_id;
    TP_VEC(awaited_reply) awaited;
    tp_buffer message;
    tp_buffer log;
    char block[READ_BYTES];
};

typedef struct command_write {
    uv_write_t request;
    char *text;
} command_write;

static void on_written(uv_write_t *request, int failure)
{
    (void)failure; /* the browser has gone, which its exit will tell */
    free(((command_write *)request)->text);
    free(request);
}

void tp_chromium_ask(tp_chromium *chromium, const char *session, const char *method,
                     json_t *parameters, tp_on_devtools_reply *on_reply, void *self)
{
    json_int_t id = ++chromium->last_id;
    json_t *command = json_pack("{sIss,ss*,so*}", "id", id, "method", method, "sessionId",
                                *session ? session : NULL, "params", parameters);
    command_write *write = tp_alloc(1, sizeof *write);
    write->text = json_dumps(command, JSON_COMPACT);
    json_decref(command);
    if (!write->text)
        tp_out_of_memory();
    if (on_reply)
        TP_PUSH(chromium->awaited, (awaited_reply){id, on_reply, self});
    uv_buf_t bytes = uv_buf_init(write->text, (unsigned)strlen(write->text) + 1);
    int failure = uv_write(&write->request, (uv_stream_t *)&chromium->pipes[COMMAND_PIPE], &bytes,
                           1, on_written);
    if (failure)
        on_written(&write->request, failure);
}

void tp_chromium_send(tp_chromium *chromium, const char *session, const char *method,
                      json_t *parameters)
{
    tp_chromium_ask(chromium, session, method, parameters, NULL, NULL);
}

static void deliver(tp_chromium *chromium, const json_t *message)
{
    const char *method = tp_json_text_at(message, "method");
    if (*method) {
        chromium->options.on_event(chromium->options.self, tp_json_text_at(message, "sessionId"),
                                   method, json_object_get(message, "params"));
        return;
    }
    chromium->has_answered = true;
    json_int_t id = json_integer_value(json_object_get(message, "id"));
    TP_EACH (awaited, chromium->awaited) {
        if (awaited->id != id)
            continue;
        awaited_reply reply = *awaited;
        *awaited = chromium->awaited.items[--chromium->awaited.count];
        reply.on_reply(reply.self, json_object_get(message, "result"));
        return;
    }
}

/* JavaScript's strings may hold half of a surrogate pair, which Jansson refuses. */
static void replace_surrogates(tp_buffer *text)
{
    static const char REPLACEMENT[] = {'f', 'f', 'f', 'd'};
    for (size_t i = 0; i + 2 + sizeof REPLACEMENT <= text->size; i++) {
        if (text->bytes[i] != '\\')
            continue;
        uint8_t *escape = text->bytes + ++i;
        if (escape[0] == 'u' && escape[1] == 'd' && escape[2] >= '8')
            memcpy(escape + 1, REPLACEMENT, sizeof REPLACEMENT);
    }
}

static void end_message(tp_chromium *chromium)
{
    tp_buffer *text = &chromium->message;
    json_t *message = json_loadb((char *)text->bytes, text->size, JSON_ALLOW_NUL, NULL);
    if (!message) {
        replace_surrogates(text);
        message = json_loadb((char *)text->bytes, text->size, JSON_ALLOW_NUL, NULL);
    }
    if (!message)
        tp_log_warning("a message of the browser's is too large or is not JSON, and was skipped.");
    else if (!chromium->is_closing)
        deliver(chromium, message);
    json_decref(message);
    tp_buffer_clear(text);
}

static void take_answers(tp_chromium *chromium, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        const char *nul = memchr(bytes, '\0', (size_t)(end - bytes));
        if (chromium->message.size < MESSAGE_LIMIT_BYTES)
            tp_buffer_put(&chromium->message, bytes, (size_t)((nul ? nul : end) - bytes));
        if (!nul)
            return;
        end_message(chromium);
        bytes = nul + 1;
    }
}

static void lend_block(uv_handle_t *handle, size_t wanted, uv_buf_t *block)
{
    (void)wanted;
    *block = uv_buf_init(((tp_chromium *)handle->data)->block, READ_BYTES);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *block)
{
    tp_chromium *chromium = stream->data;
    if (size < 0) {
        uv_read_stop(stream);
        chromium->open_streams--;
    } else if (stream == (uv_stream_t *)&chromium->pipes[ANSWER_PIPE]) {
        take_answers(chromium, block->base, (size_t)size);
    } else if (chromium->log.size < LOG_KEPT_BYTES) {
        tp_buffer_put(&chromium->log, block->base, (size_t)size);
    }
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
    (void)status;
    (void)signal_number;
    ((tp_chromium *)process->data)->has_exited = true;
}

static void on_closed(uv_handle_t *handle)
{
    ((tp_chromium *)handle->data)->open_handles--;
}

static void close_handles(tp_chromium *chromium)
{
    uv_close((uv_handle_t *)&chromium->process, on_closed);
    for (int i = LOG_PIPE; i < PIPE_COUNT; i++)
        uv_close((uv_handle_t *)&chromium->pipes[i], on_closed);
    while (chromium->open_handles > 0)
        tp_loop_wait(0);
}

/* Returns 0, or libuv's code. */
static int spawn(tp_chromium *chromium, const char *program, bool with_sandbox)
{
    char *profile = tp_format("--user-data-dir=%s", chromium->folder);
    const char *arguments[TP_COUNT_OF(SWITCHES) + 5] = {program, profile};
    memcpy((void *)(arguments + 2), (const void *)SWITCHES, sizeof SWITCHES);
    size_t count = 2 + TP_COUNT_OF(SWITCHES);
    if (chromium->options.headless)
        arguments[count++] = "--headless";
    if (!with_sandbox)
        arguments[count] = "--no-sandbox";

    uv_stdio_container_t streams[PIPE_COUNT] = {0};
    for (int i = LOG_PIPE; i < PIPE_COUNT; i++) {
        uv_pipe_init(uv_default_loop(), &chromium->pipes[i], 0);
        chromium->pipes[i].data = chromium;
        streams[i].flags =
            UV_CREATE_PIPE | (i == COMMAND_PIPE ? UV_READABLE_PIPE : UV_WRITABLE_PIPE);
        streams[i].data.stream = (uv_stream_t *)&chromium->pipes[i];
    }
    /* Detached, it does not get the terminal's Ctrl+C. It still ends with us, as the pipe does. */
    uv_process_options_t options = {.file = program,
                                    .args = (char **)arguments,
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio = streams,
                                    .stdio_count = PIPE_COUNT,
                                    .exit_cb = on_process_exit};
    int failure = uv_spawn(uv_default_loop(), &chromium->process, &options);
    free(profile);
    chromium->program = program;
    chromium->process.data = chromium;
    chromium->open_handles = 1 + PIPE_COUNT - LOG_PIPE;
    chromium->has_exited = false;
    if (failure) {
        close_handles(chromium);
        return failure;
    }
    chromium->open_streams = 2;
    uv_read_start((uv_stream_t *)&chromium->pipes[LOG_PIPE], lend_block, on_read);
    uv_read_start((uv_stream_t *)&chromium->pipes[ANSWER_PIPE], lend_block, on_read);
    return 0;
}

static bool await_end(tp_chromium *chromium)
{
    int64_t deadline_ns = tp_now_ns() + exit_limit_ns;
    while (!chromium->has_exited || chromium->open_streams > 0) {
        if (tp_now_ns() > deadline_ns)
            return false;
        tp_loop_wait(TURN_NS);
    }
    return true;
}

static void end_processes(tp_chromium *chromium)
{
    if (chromium->has_answered)
        tp_chromium_send(chromium, "", "Browser.close", NULL);
    if (!chromium->has_answered || !await_end(chromium)) {
        if (uv_kill(-chromium->process.pid, SIGKILL) != 0 && !chromium->has_exited)
            uv_process_kill(&chromium->process, SIGKILL);
        (void)await_end(chromium);
    }
    close_handles(chromium);
}

static bool spawn_any(tp_chromium *chromium, bool with_sandbox, tp_error *error)
{
    const char *named = getenv("CHROME_BIN");
    if (named && *named) {
        int failure = spawn(chromium, named, with_sandbox);
        return !failure || tp_fail(error, TP_EXIT_UNREACHED,
                                   "%s: cannot start it: %s. Set CHROME_BIN to Chromium, Chrome or "
                                   "Edge, or unset it.",
                                   named, uv_strerror(failure));
    }
    for (size_t i = 0; i < TP_COUNT_OF(PROGRAMS); i++)
        if (spawn(chromium, PROGRAMS[i], with_sandbox) == 0)
            return true;
    return tp_fail(error, TP_EXIT_UNREACHED,
                   "--page needs Chromium, Chrome or Edge, and none is on PATH. Install one, or "
                   "name it in CHROME_BIN.");
}

static bool start(tp_chromium *chromium, bool with_sandbox, tp_error *error)
{
    tp_buffer_clear(&chromium->log);
    if (!spawn_any(chromium, with_sandbox, error))
        return false;
    tp_chromium_send(chromium, "", "Browser.getVersion", NULL);
    int64_t deadline_ns = tp_now_ns() + start_limit_ns;
    while (!chromium->has_answered && !chromium->has_exited && !tp_interrupt_is_signalled() &&
           tp_now_ns() < deadline_ns)
        tp_loop_wait(TURN_NS);
    if (chromium->has_answered)
        return true;

    end_processes(chromium);
    const char *log = tp_buffer_cstring(&chromium->log);
    bool lacks_screen = strcasestr(log, "X server") || strcasestr(log, "display");
    return tp_fail(error, TP_EXIT_UNREACHED, "%s did not start.%s%s%.*s", chromium->program,
                   lacks_screen ? " It found no screen: add --headless." : "",
                   *log && !lacks_screen ? " It said:\n" : "", lacks_screen ? 0 : LOG_SHOWN_BYTES,
                   log);
}

static void remove_tree(const char *path)
{
    if (tp_file_is_link(path) || !tp_file_is_folder(path)) {
        (void)tp_file_remove(path);
        return;
    }
    tp_paths entries = {0};
    (void)tp_folder_list(path, &entries);
    TP_EACH (entry, entries)
        remove_tree(*entry);
    tp_paths_free(&entries);
    (void)tp_folder_remove(path);
}

static bool make_folder(tp_chromium *chromium, tp_error *error)
{
    char *parent = tp_folder_of_temporary_files();
    char *pattern = tp_format("%s/tracepipe-page-XXXXXX", parent);
    uv_fs_t request;
    int failure = uv_fs_mkdtemp(uv_default_loop(), &request, pattern, NULL);
    if (failure)
        tp_error_set(error, TP_EXIT_FAILED,
                     "%s: cannot make a folder for the browser there: %s. Set TMPDIR to another.",
                     parent, uv_strerror(failure));
    else
        chromium->folder = tp_strdup(request.path);
    uv_fs_req_cleanup(&request);
    free(pattern);
    free(parent);
    /* The crash reporter goes by this, and not by the profile. */
    return !failure && uv_os_setenv("CHROME_CONFIG_HOME", chromium->folder) == 0;
}

/* The sandbox cannot run as root, or where user namespaces are forbidden. The browser says so. */
static bool start_as_safely_as_possible(tp_chromium *chromium, tp_error *error)
{
    if (start(chromium, true, error))
        return true;
    if (!strcasestr(tp_buffer_cstring(&chromium->log), "sandbox") || !start(chromium, false, error))
        return false;
    tp_log_warning("the browser's sandbox cannot run here (as root, or without user namespaces), "
                   "so it is off. Open only pages that you trust.");
    return true;
}

tp_chromium *tp_chromium_open(const tp_chromium_options *options, tp_error *error)
{
    tp_chromium *chromium = tp_alloc(1, sizeof *chromium);
    chromium->options = *options;
    if (make_folder(chromium, error) && start_as_safely_as_possible(chromium, error))
        return chromium;
    tp_chromium_close(chromium);
    return NULL;
}

void tp_chromium_close(tp_chromium *chromium)
{
    if (!chromium)
        return;
    chromium->is_closing = true;
    if (chromium->open_handles > 0)
        end_processes(chromium);
    if (chromium->folder)
        remove_tree(chromium->folder);
    TP_VEC_FREE(chromium->awaited);
    tp_buffer_free(&chromium->message);
    tp_buffer_free(&chromium->log);
    free(chromium->folder);
    free(chromium);
}

bool tp_chromium_has_ended(const tp_chromium *chromium)
{
    return chromium->has_exited;
}
