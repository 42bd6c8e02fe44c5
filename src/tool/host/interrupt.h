/* The user's ways to say stop: Enter, SIGINT, SIGTERM and SIGHUP. Each ends the loop's turn. */
#pragma once

#include <stdbool.h>

typedef enum tp_interrupt {
    TP_INTERRUPT_NONE,
    TP_INTERRUPT_ENTER,
    TP_INTERRUPT_SIGNAL,
} tp_interrupt;

/* Also turns SIGPIPE and SIGXFSZ into failing writes. The end of standard input is no request, and
 * neither is the content of a file. Calling either function twice does nothing more. */
void tp_interrupt_watch(bool reads_stdin);
void tp_interrupt_unwatch(void);

/* The request since the last call, if any. Signals that nobody takes end the tool at the third. */
tp_interrupt tp_interrupt_take(void);
/* Whether a signal waits to be taken. */
bool tp_interrupt_is_signalled(void);
