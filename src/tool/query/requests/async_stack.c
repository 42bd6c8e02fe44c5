#include "tool/query/requests/async_stack.h"

#include "tool/base/text.h"
#include "tool/model/source_name.h"

bool tp_is_async_resumption(const char *function)
{
    return tp_text_starts_with(function, "System.Runtime.CompilerServices.") &&
           strstr(function, "StateMachineBox") && !strstr(function, ".GetStateMachineBox") &&
           !strstr(function, ".RentFromCache") && !tp_text_ends_with(function, "..ctor");
}

static bool starts_task(const char *function)
{
    return strcmp(function, "System.Threading.Tasks.Task.ExecuteWithThreadLocal") == 0 ||
           strcmp(function, "System.Threading.ThreadPoolWorkQueue.Dispatch") == 0;
}

bool tp_is_task_plumbing(const char *function)
{
    static const char *const PREFIXES[] = {
        "System.Runtime.CompilerServices.", "System.Threading.Tasks.",
        "System.Threading.ExecutionContext.", "System.Threading.QueueUserWorkItemCallback",
        "System.Diagnostics.Tracing."};
    for (size_t i = 0; i < TP_COUNT_OF(PREFIXES); i++)
        if (tp_text_starts_with(function, PREFIXES[i]))
            return true;
    return false;
}

static bool is_same_method(const char *function, const char *other)
{
    tp_buffer first = {0};
    tp_buffer second = {0};
    bool is_same = strcmp(tp_source_name(function, &first), tp_source_name(other, &second)) == 0;
    tp_buffer_free(&first);
    tp_buffer_free(&second);
    return is_same;
}

static size_t skip_plumbing(const char *const *functions, size_t at, size_t end)
{
    while (at < end && (!*functions[at] || tp_is_task_plumbing(functions[at])) &&
           !tp_is_async_resumption(functions[at]))
        at++;
    return at;
}

/* An await's stack begins with the await itself. If that is the resumed method's own, it goes on
 * with the method, and with the stub that started it. */
static size_t first_caller(const char *const *functions, size_t at, size_t end, const char *resumed)
{
    at = skip_plumbing(functions, at, end);
    if (at == end || strcmp(functions[at], resumed) != 0)
        return at;
    size_t next = skip_plumbing(functions, at + 1, end);
    return next < end && is_same_method(functions[next], resumed) ? next + 1 : next;
}

/* The end of the frames that belong to the resumed method; `end` if the stack shows none. */
static size_t end_of_resumed(const char *const *functions, size_t start, size_t end)
{
    size_t at = start;
    while (at < end && !tp_is_async_resumption(functions[at]) && !starts_task(functions[at]))
        at++;
    while (at < end && at > start && tp_is_task_plumbing(functions[at - 1]))
        at--;
    return at;
}

static void choose_frames(const char *const *functions, size_t count, bool *keep)
{
    const char *resumed = NULL;
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && strcmp(functions[end], TP_AWAIT_FRAME) != 0;)
            end++;
        size_t first = resumed ? first_caller(functions, start, end, resumed) : start;
        size_t last = end < count ? end_of_resumed(functions, first, end) : end;
        /* A thread that is between two methods has no logical callers. */
        if (!resumed && last == first)
            last = end;
        for (size_t i = first; i < last; i++)
            keep[i] = true;
        if (resumed && first < last)
            keep[start - 1] = true;
        if (last == end)
            return;
        resumed = last > first ? functions[last - 1] : resumed;
    }
}

uint32_t tp_await_frame(tp_profile *profile)
{
    uint32_t function = tp_profile_add_function(
        profile,
        (tp_function){.name = TP_AWAIT_FRAME, .module = "[tracepipe]", .kind = TP_FUNCTION_NATIVE});
    return tp_profile_add_frame(profile, (tp_frame){.function = function});
}

static const char *function_at(tp_code_map *map, uint32_t pid, int64_t time_ns, uint64_t address)
{
    if (address == TP_AWAIT_ADDRESS)
        return TP_AWAIT_FRAME;
    const tp_code *code = tp_code_map_find(map, pid, address, time_ns);
    return code && code->name ? code->name : "";
}

uint64_t *tp_async_stack_join(tp_code_map *code, uint32_t pid, int64_t time_ns,
                              const uint64_t *addresses, uint32_t *depth)
{
    uint32_t count = *depth;
    uint32_t first_await = 0;
    while (first_await < count && addresses[first_await] != TP_AWAIT_ADDRESS)
        first_await++;
    if (first_await == count)
        return NULL;
    const char **functions = tp_alloc(count, sizeof *functions);
    bool *keep = tp_alloc(count, sizeof *keep);
    for (uint32_t i = 0; i < count; i++)
        functions[i] = function_at(code, pid, time_ns, addresses[i]);
    choose_frames(functions, count, keep);
    uint64_t *joined = tp_alloc(count, sizeof *joined);
    *depth = 0;
    for (uint32_t i = 0; i < count; i++)
        if (keep[i])
            joined[(*depth)++] = addresses[i];
    free(keep);
    free((void *)functions);
    return joined;
}
