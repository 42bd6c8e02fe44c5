/* The runtimes that we know of, and the listening socket on which more may dial in. */
#pragma once

#include "tool/target/runtime.h"

typedef struct tp_runtime_list {
    tp_loop *loop;
    TP_VEC(tp_runtime *) runtimes; /* in order of arrival */
    /* A page may change its cookie after the first advertise, so it is known by its pid. */
    bool of_pages;
    pid_t family; /* if set, another user's process is heard only if it descends from this one */
    int listen_fd;
    TP_VEC(struct tp_caller *) callers; /* connected, but not yet advertised */
} tp_runtime_list;

void tp_runtime_list_init(tp_runtime_list *runtime_list, tp_loop *loop);
void tp_runtime_list_free(tp_runtime_list *runtime_list);

/* Takes a listening socket, and adds each runtime that dials it. */
void tp_runtime_list_listen(tp_runtime_list *runtime_list, int fd);
/* Takes one connection from a listening socket that stays the caller's. */
void tp_runtime_list_accept(tp_runtime_list *runtime_list, int listen_fd);
/* Adds a runtime that we dial. */
tp_runtime *tp_runtime_list_add(tp_runtime_list *runtime_list, const char *socket_path);

/* Advances every runtime, and frees those that are gone and not held. Call it before each wait. */
void tp_runtime_list_advance(tp_runtime_list *runtime_list);

/* `peer`, if that process is the one that calls itself `claimed_pid` and so no router; else 0. */
pid_t tp_runtime_list_verify_pid(pid_t peer, uint64_t claimed_pid);
