/* A command that we start, with every runtime under it waiting on a diagnostic port of ours. */
#pragma once

#include "tool/host/port.h"
#include "tool/host/process.h"

/* `dotnet test` gives its host 100 ms to exit, too little to finish a trace, and then kills it. */
#define TP_TEST_HOST_VARIABLE "VSTEST_TESTHOST_SHUTDOWN_TIMEOUT"
#define TP_TEST_HOST_PATIENCE_MS "60000"

/* Answers runtimes on the port while the tool cannot. It runs in the command's supervisor, on a
 * system that has one. */
typedef struct tp_port_service {
    void *(*open)(const tp_port *port);
    void (*advance)(void *service); /* before each turn of the loop */
    void (*close)(void *service);
} tp_port_service;

typedef struct tp_launch_options {
    const char *const *command;  /* ends with NULL */
    const char *const *settings; /* `NAME=value` to add to its environment, ending with NULL */
    /* Otherwise its output is hidden, and it is kept from the terminal so that Enter and Ctrl+C
     * reach only us. */
    bool shares_io;
    const tp_port_service *service;
} tp_launch_options;

/* It must stay where it is until it is finished. */
typedef struct tp_launch {
    tp_pid pid;
    tp_pid ancestor; /* all that the command starts descends from this process */
    tp_port port;    /* for the caller to listen on */
    bool ended;
    struct tp_launch_state *state; /* the system's own */
} tp_launch;

/* Makes the process, and holds it just before it runs so that a sampler can attach. Call it before
 * starting a thread. */
bool tp_launch_prepare(tp_launch *launch, const tp_launch_options *options, tp_error *error);
/* Lets it run. Calling it again does nothing. */
bool tp_launch_release(tp_launch *launch, tp_error *error);

/* Gives the port to the service, or takes it back. Do not listen on it meanwhile. */
void tp_launch_lend_port(tp_launch *launch, bool lend);

/* Ends the command if it still runs: SIGTERM or Ctrl+Break, then by force. Returns its exit code as
 * a shell would, or 0 if we ended it. */
int tp_launch_finish(tp_launch *launch);

/* Where there is no fork, the supervisor is the tool started again with arguments of its own. If
 * `argv` holds those, this does its whole job and returns true. */
bool tp_launch_supervise(char **argv, const tp_port_service *service);
