/* Messages to standard error. Control characters in them, other than newlines, are made visible. */
#pragma once

void tp_log_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void tp_log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void tp_log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* One status line, redrawn at most ten times a second, and only on a terminal in the foreground.
 * Any other message erases it. */
void tp_log_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
void tp_log_progress_end(void);
