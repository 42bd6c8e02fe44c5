/* The verbs that cmake/tool.cmake leaves out of the build for Windows. Having no `run`, each says
 * that it needs Linux. */
#include "tool/cli/command.h"

#define NEEDS_LINUX(verb, job, order)                                                          \
    {                                                                                          \
        .name = (verb), .usage = "", .summary = job " (needs Linux)", .topic = TP_TOPIC_OTHER, \
        .rank = (order)                                                                        \
    }

const tp_command tp_command_perf_record = NEEDS_LINUX("perf record", "run Linux perf", 10);
const tp_command tp_command_perf_inject =
    NEEDS_LINUX("perf inject", "add C# lines to a perf.data", 20);
const tp_command tp_command_route = NEEDS_LINUX("route", "let the stock tools reach a browser", 30);
