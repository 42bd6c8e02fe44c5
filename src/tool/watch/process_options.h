/* What the verbs that push or report on a process's chunks cannot learn from the chunks. */
#pragma once

#include "tool/host/path.h"
#include "tool/host/process.h"

/* A --label for each thing by which a fleet tells its processes apart. `pid` is 0 for one that we
 * cannot see. */
tp_paths tp_process_label_options(tp_pid pid, const char *title);

/* A --symbols for the app's folder if that lies in a container, or else NULL. `command_line` is the
 * runtime's, which has the whole path of the app's assembly. Free it. */
char *tp_process_symbols_option(tp_pid pid, const char *command_line);
/* False for NULL, and once the folder has gone with its container. */
bool tp_process_symbols_option_holds(const char *option);
