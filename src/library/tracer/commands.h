/* What the diagnostic server does for each command. These functions need the lock. */
#pragma once

#include "common/ipc.h"

typedef struct tp_exchange {
    int channel; /* becomes TP_NO_CHANNEL if a session takes it over */
    tp_buffer *reply;
    bool resumes; /* the command was ResumeRuntime */
} tp_exchange;

/* Makes the cookie by which tools recognize this process on every connection. */
void tp_commands_new_cookie(void);
void tp_command_advertise(tp_buffer *out);
void tp_command_run(tp_exchange *exchange, uint16_t command, tp_cursor payload);
void tp_command_refuse(tp_exchange *exchange, uint32_t code);
