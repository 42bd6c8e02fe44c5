#include "tool/base/log.h"

#include "tool/base/system.h"
#include "tool/base/text.h"
#include "tool/base/units.h"

#include <stdarg.h>
#include <stdatomic.h>

enum {
    MESSAGE_BYTES = 4096,
    REDRAW_NS = 100 * TP_NS_PER_MS
};

static atomic_bool progress_shown;

void tp_log_progress_end(void)
{
    if (atomic_exchange(&progress_shown, false)) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
}

static void log_message(tp_style style, const char *prefix, const char *format, va_list arguments)
{
    char message[MESSAGE_BYTES];
    vsnprintf(message, sizeof message, format, arguments);
    tp_buffer line = {0};
    tp_buffer_text(&line, tp_style_code(stderr, style));
    tp_buffer_text(&line, prefix);
    tp_buffer_text(&line, tp_style_code(stderr, TP_STYLE_PLAIN));
    for (char *rest = message; rest;) {
        tp_text_terminal(&line, strsep(&rest, "\n"));
        tp_buffer_u8(&line, '\n');
    }
    tp_log_progress_end();
    fflush(stdout); /* keeps the order when both go to one place */
    fputs(line.failed ? format : tp_buffer_cstring(&line), stderr);
    fflush(stderr);
    tp_buffer_free(&line);
}

#define LOG_FUNCTION(name, style, prefix)              \
    void name(const char *format, ...)                 \
    {                                                  \
        va_list arguments;                             \
        va_start(arguments, format);                   \
        log_message(style, prefix, format, arguments); \
        va_end(arguments);                             \
    }
LOG_FUNCTION(tp_log_note, TP_STYLE_PLAIN, "")
LOG_FUNCTION(tp_log_warning, TP_STYLE_YELLOW, "warning: ")
LOG_FUNCTION(tp_log_error, TP_STYLE_RED, "error: ")

void tp_log_progress(const char *format, ...)
{
    static int64_t next_draw_ns;
    int64_t now_ns = tp_now_ns();
    if (now_ns < next_draw_ns)
        return;
    next_draw_ns = now_ns + REDRAW_NS;
    if (!tp_terminal_is_ours(stderr))
        return;
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    tp_buffer line = {0};
    tp_text_fit(&line, message, TP_MAX(tp_terminal_columns(stderr), 2) - 1);
    fprintf(stderr, "\r%s\033[K", tp_buffer_cstring(&line));
    fflush(stderr);
    tp_buffer_free(&line);
    progress_shown = true;
}
