#include "tool/base/error.h"

#include "tool/base/log.h"

#include <stdarg.h>
#include <stdio.h>

void tp_error_set(tp_error *error, tp_exit code, const char *format, ...)
{
    tp_error made = {.code = code}; /* the arguments may include the previous message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    *error = made;
}

int tp_error_report(const tp_error *error)
{
    tp_log_error("%s", error->message);
    return (int)error->code;
}
