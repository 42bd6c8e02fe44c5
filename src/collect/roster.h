/* The runtimes that we know of, and the listening socket on which more may dial in. */
#pragma once

#include "collect/runtime.h"

typedef struct tp_roster {
    tp_loop *loop;
    TP_VEC(tp_runtime *) runtimes; /* in order of arrival */
    /* A page may change its cookie after the first advertise, so it is known by its pid. */
    bool of_pages;
    pid_t family; /* if set, another user's process is heard only if it descends from this one */
    int listen_fd;
    TP_VEC(struct tp_caller *) callers; /* connected, but not yet advertised */
} tp_roster;

void tp_roster_init(tp_roster *roster, tp_loop *loop);
void tp_roster_free(tp_roster *roster);

/* Takes a listening socket, and adds each runtime that dials it. */
void tp_roster_listen(tp_roster *roster, int fd);
/* Takes one connection from a listening socket that stays the caller's. */
void tp_roster_accept(tp_roster *roster, int listen_fd);
/* Adds a runtime that we dial. */
tp_runtime *tp_roster_add(tp_roster *roster, const char *socket_path);

/* Advances every runtime, and frees those that are gone and not held. Call it before each wait. */
void tp_roster_advance(tp_roster *roster);

/* `peer`, if that process is the one that calls itself `claimed_pid` and so no router; else 0. */
pid_t tp_roster_verify_pid(pid_t peer, uint64_t claimed_pid);
