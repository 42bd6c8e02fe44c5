#include "tool/record/perf/dumped_code.h"

static int compare_addresses(const void *a, const void *b)
{
    return TP_COMPARE(((const tp_dumped *)a)->code.address, ((const tp_dumped *)b)->code.address);
}

bool tp_dumped_code_add(tp_dumped_code *set, tp_jitdump_reader *reader, const char *name,
                        tp_error *error)
{
    for (tp_dumped body = {0}; tp_jitdump_next(reader, &body.code, &body.lines);)
        TP_PUSH(set->bodies, body);
    TP_SORT(set->bodies, compare_addresses);
    uint64_t reach = 0;
    TP_EACH (body, set->bodies)
        body->reach = reach = TP_MAX(reach, body->code.address + body->code.size);

    if (reader->problem)
        return tp_fail(
            error, TP_EXIT_FAILED,
            "%s is a damaged jitdump: %s, at offset %zu. Record it again, or leave it out.", name,
            reader->problem, reader->offset);
    if (reader->cycle_times)
        return tp_fail(
            error, TP_EXIT_FAILED,
            "%s is timed in processor cycles. Record without JITDUMP_USE_ARCH_TIMESTAMP.", name);
    return true;
}

static bool is_better(const tp_jitdump_code *candidate, const tp_jitdump_code *best,
                      uint64_t time_ns)
{
    if (candidate->time_ns > time_ns)
        return best->time_ns > candidate->time_ns;
    return best->time_ns > time_ns || best->time_ns < candidate->time_ns;
}

const tp_dumped *tp_dumped_code_find(const tp_dumped_code *set, uint64_t address, uint64_t time_ns)
{
    const tp_dumped *bodies = set->bodies.items;
    size_t after = 0;
    for (size_t high = set->bodies.count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (bodies[middle].code.address <= address)
            after = middle + 1;
        else
            high = middle;
    }
    const tp_dumped *best = NULL;
    for (size_t i = after; i-- > 0 && bodies[i].reach > address;) {
        const tp_jitdump_code *code = &bodies[i].code;
        if (address - code->address < code->size &&
            (!best || is_better(code, &best->code, time_ns)))
            best = &bodies[i];
    }
    return best;
}

void tp_dumped_name(const char *dumped, tp_buffer *out)
{
    const char *method = strstr(dumped, "::");
    const char *type = NULL;
    for (const char *at = dumped; method && (at = strstr(at, "] ")) && at < method;)
        type = at += strlen("] ");
    if (!type) {
        tp_buffer_text(out, dumped);
        return;
    }
    const char *name = method + strlen("::");
    tp_buffer_printf(out, "%.*s.%.*s", (int)(method - type), type, (int)strcspn(name, "("), name);
}
