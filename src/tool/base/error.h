/* Failures in the tool: a sentence for the user, and the exit code that goes with it. */
#pragma once

#include <stdbool.h>

typedef enum tp_exit {
    TP_EXIT_OK = 0,
    TP_EXIT_UNREACHED = 1, /* the target was not reached */
    TP_EXIT_FAILED = 2,    /* unusable input or a failed recording */
    TP_EXIT_USAGE = 3,
    TP_EXIT_UNSUPPORTED = 4,
    TP_EXIT_REGRESSION = 6,
} tp_exit;

enum {
    TP_ERROR_BYTES = 1024
};

typedef struct tp_error {
    tp_exit code;
    char message[TP_ERROR_BYTES]; /* "FILE: cause. Remedy." */
} tp_error;

void tp_error_set(tp_error *error, tp_exit code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sets the error and yields false, for `return tp_fail(error, code, format, ...)`. */
#define tp_fail(...) (tp_error_set(__VA_ARGS__), tp_false())

static inline bool tp_false(void)
{
    return false;
}

/* Prints the message and returns the exit code. */
int tp_error_report(const tp_error *error);
