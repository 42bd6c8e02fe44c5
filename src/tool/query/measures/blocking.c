#include "tool/query/measures/blocking.h"

#include "tool/base/text.h"

/* Which of these is the leaf depends on the runtime's version, and on what it inlined. */
static const char *const BLOCKING_CALLS[] = {
    "System.Threading.*Wait*",
    "System.Threading.Thread.*Sleep*",
    "System.Threading.Thread.*Join*",
    "System.Threading.Monitor.*Enter*",
    "System.Threading.Lock.*Enter*",
    "System.Threading.LowLevel*.Acquire*",
    "System.Threading.PortableThreadPool+*ThreadStart*",
    "System.Threading.PortableThreadPool+IOCompletionPoller.Poll*",
    "System.Threading.TimerQueue.TimerThread*",
    "System.Threading.Tasks.Task.*Wait*",
    "System.GC.*WaitFor*",
    "System.Console*.Read*",
    "System.IO.StdInReader.*",
    "System.IO.Pipes.*.ReadCore*",
    "System.IO.Pipes.*.WaitForConnection*",
    "System.IO.FileSystemWatcher+RunningInstance*",
    "System.Diagnostics.Process*.WaitFor*",
    "System.Net.Sockets.SocketAsyncEngine.EventLoop*",
    "System.Net.NetworkInformation.NetworkChange.*",
    "Interop+*Wait*",
    "Interop+*Sleep*",
    "Interop+*Poll*",
    "Interop+*.ReadStdin*",
    "Interop+*.ReadConsole*",
    "Interop+*GetQueuedCompletionStatus*",
    "Interop+*.CFRunLoopRun*",
};

tp_call_kind tp_call_kind_of(const char *function)
{
    if (tp_text_starts_with(function, "System.Threading.SpinWait.") ||
        strstr(function, ".SpinWait"))
        return TP_CALL_RUNS;
    for (size_t i = 0; i < TP_COUNT_OF(BLOCKING_CALLS); i++)
        if (tp_text_matches(function, BLOCKING_CALLS[i]))
            return TP_CALL_BLOCKS;
    bool reads = tp_text_matches(function, "Interop+*.Read*") ||
                 tp_text_matches(function, "Interop+*.<Read*");
    return reads ? TP_CALL_AS_CALLER : TP_CALL_RUNS;
}

tp_call_kind tp_call_kind_of_stack(tp_code_map *map, uint32_t pid, const uint64_t *addresses,
                                   uint32_t depth, int64_t time_ns)
{
    for (uint32_t i = 0; i < depth; i++) {
        const tp_code *code = tp_code_map_find(map, pid, addresses[i], time_ns);
        if (!code || !code->name)
            break;
        tp_call_kind kind = tp_call_kind_of(code->name);
        if (kind != TP_CALL_AS_CALLER)
            return kind;
    }
    return TP_CALL_UNKNOWN;
}
