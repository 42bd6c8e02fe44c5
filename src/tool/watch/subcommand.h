/* Runs another verb of ours in a process of its own, at low priority. Reports and pushes run so:
 * their time, their memory and their failures then stay out of the recording. */
#pragma once

#include "tool/base/memory.h"

#include <stdio.h>

/* `exit_code` is -1 if it did not start or was killed. `message` is the last line of its standard
 * error, or the reason. */
typedef void tp_on_subcommand_exit(void *self, int exit_code, const char *message);

typedef struct tp_subcommand tp_subcommand;

typedef struct tp_subcommand_options {
    const char *const *arguments; /* from the verb on, ending with NULL */
    FILE *output;                 /* its standard output, or NULL for none */
    int64_t timeout_ns;           /* it is killed after this long */
    void *self;
    tp_on_subcommand_exit *on_exit; /* called once, from the loop */
} tp_subcommand_options;

/* The result is valid until `on_exit`. */
tp_subcommand *tp_subcommand_start(const tp_subcommand_options *options);
void tp_subcommand_kill(tp_subcommand *command);
