/* A second copy of the tool, which waits for the first to end. What the command has left running
 * still has our port in its environment, and each runtime that it starts would wait there for good.
 * So the supervisor answers them until the last process of the job has gone. */
#pragma once

#include "tool/host/launch.h"
#include "tool/host/windows_api.h"

/* Returns its process, or NULL. */
HANDLE tp_supervisor_start(const tp_port *port, HANDLE job);

bool tp_job_is_empty(HANDLE job);
