/* The runtimes that we know of, and the port on which more may dial in. */
#pragma once

#include "tool/host/port_copies.h"
#include "tool/target/runtime.h"

/* A zeroed one is empty. It must stay where it is while it listens. */
typedef struct tp_runtime_list {
    TP_VEC(tp_runtime *) runtimes; /* in order of arrival */
    /* A page may change its cookie after the first advertise, so it is known by its pid. */
    bool of_pages;
    tp_port_listener *listener;
    tp_port_copies port_copies;
    TP_VEC(struct tp_pending_runtime *) pending; /* connected, but not yet advertised */
} tp_runtime_list;

void tp_runtime_list_free(tp_runtime_list *runtime_list);

/* Adds each runtime that dials the port, which must outlive the listening. With an `ancestor`, its
 * descendants reach the port even from a sandbox, and of other users' processes only they do. */
void tp_runtime_list_listen(tp_runtime_list *runtime_list, const tp_port *port, tp_pid ancestor);
/* Leaves the port to another listener. The runtimes that are known stay. */
void tp_runtime_list_stop_listening(tp_runtime_list *runtime_list);

/* Adds a runtime that we dial. */
tp_runtime *tp_runtime_list_add(tp_runtime_list *runtime_list, const char *socket_path);

/* Advances every runtime, and frees those that are gone and not held. Call it before each turn of
 * the loop. */
void tp_runtime_list_advance(tp_runtime_list *runtime_list);

/* `peer`, if that process is the one that calls itself `claimed_pid` and so no router; else 0. */
tp_pid tp_runtime_list_verify_pid(tp_pid peer, uint64_t claimed_pid);
