/* One runtime that takes diagnostic commands, whether we dial it or it dials us.
 * Commands wait in a queue and go out one at a time, each on a connection of its own. */
#pragma once

#include "common/ipc.h"
#include "tool/base/error.h"
#include "tool/host/connection.h"

typedef struct tp_reply {
    int failure;      /* one of libuv's codes, if no reply came */
    uint32_t refusal; /* TP_IPC_E_* if the reply is an error */
    tp_cursor payload;
    tp_connection *connection; /* to keep it, set this to NULL */
} tp_reply;

typedef void tp_on_reply(void *self, tp_reply *reply);

typedef struct tp_queued_command {
    tp_buffer message;
    tp_on_reply *on_reply;
    void *self;
} tp_queued_command;

/* A runtime's answer to ProcessInfo: see tool/target/description.h. */
typedef struct tp_description {
    bool is_pending;
    tp_ipc_command command; /* 0 until it is asked for */
    int failure;
    uint32_t refusal;
    tp_buffer payload;
    tp_pid peer; /* the process that answered, which may be a router */
} tp_description;

typedef struct tp_runtime {
    uint64_t pid;  /* to show: `os_pid` where there is one, else what the runtime calls itself */
    tp_pid os_pid; /* 0 unless the runtime is a process that we can see */
    bool gone;
    bool resumed;
    int64_t patience_ns;           /* how long to wait for a reply; 0 for the usual */
    bool held;                     /* by a user, so it must not be freed when it is gone */
    tp_ipc_command newest_collect; /* no newer CollectTracing is known to it */
    tp_description description;

    char *socket_path;          /* NULL if it dials us */
    tp_ipc_advertise advertise; /* if it dials us */
    tp_connection *idle;        /* it has dialled, and waits here for a command */
    tp_connection *active;      /* carries the first command of the queue */
    TP_VEC(tp_queued_command) queue;
    int64_t deadline_ns;   /* for the first command; 0 before its turn */
    int64_t next_retry_ns; /* for dialling it again, or for seeing why it does not dial */
    tp_buffer reply;
} tp_runtime;

tp_runtime *tp_runtime_new(const char *socket_path);
void tp_runtime_free(tp_runtime *runtime);

/* Hands over a connection that the runtime made, with its advertise already read. */
void tp_runtime_accept(tp_runtime *runtime, tp_connection *connection);
/* Takes that connection away again, or returns NULL if there is none. */
tp_connection *tp_runtime_take_idle(tp_runtime *runtime);

/* Queues a message, whose memory it takes. `on_reply` (or NULL) is called once, later. */
void tp_runtime_send(tp_runtime *runtime, tp_buffer message, tp_on_reply *on_reply, void *self);
/* Withdraws the calls that are owed to `self`, and its commands that have not gone out. */
void tp_runtime_forget(tp_runtime *runtime, const void *self);
/* Lets a runtime that waits at start-up go on. Harmless for any other. */
void tp_runtime_resume(tp_runtime *runtime);

/* Sends what can be sent, and gives up on what is overdue. Call it before each turn of the loop. */
void tp_runtime_advance(tp_runtime *runtime);

/* True for an OK reply. Otherwise sets "cannot ACTION process N: cause. Remedy." */
bool tp_reply_check(const tp_runtime *runtime, const tp_reply *reply, const char *action,
                    tp_error *error);
