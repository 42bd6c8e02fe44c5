/* What libuv's pipes leave to each system. */
#pragma once

#include "tool/host/loop.h"
#include "tool/host/process.h"

typedef struct tp_peer {
    tp_pid pid; /* as we number processes; 0 if it has no number here */
    bool is_our_user;
} tp_peer;

/* uv_pipe_connect, for a path of any length. */
void tp_pipe_connect(uv_connect_t *request, uv_pipe_t *pipe, const char *path,
                     uv_connect_cb on_connect);

/* Who is at the other end. */
tp_peer tp_pipe_peer(const uv_pipe_t *pipe);
