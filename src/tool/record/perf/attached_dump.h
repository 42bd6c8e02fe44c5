/* The jitdump of a runtime that was already running, which holds the instructions of its code. */
#pragma once

#include "tool/target/target.h"

typedef struct tp_attached_dump {
    pid_t pid;
    int fd;    /* -1 if there is none; it outlives the process and its mounts */
    bool ours; /* we turned it on, and so turn it off */
} tp_attached_dump;

/* Has the runtime write one, unless it does already. A failure is only worth a warning. */
void tp_attached_dump_begin(tp_attached_dump *dump, tp_target *target, tp_runtime *runtime);
/* Saves it in `folder`. `runtime` is NULL if that has gone. */
void tp_attached_dump_end(tp_attached_dump *dump, tp_target *target, tp_runtime *runtime,
                          const char *folder);
