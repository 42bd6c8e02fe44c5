/* Source lines for a verb: the options that say where symbols are. */
#pragma once

#include "tool/cli/input.h"

/* --symbols, --symbol-server, --symbol-cache and --source-map. */
extern const tp_option tp_symbol_options[];

/* A value that cannot work is a usage error. Release with tp_symbol_search_free. */
tp_symbol_search tp_args_symbol_search(const tp_args *args);
