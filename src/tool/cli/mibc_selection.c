#include "tool/cli/mibc_selection.h"

#include "tool/base/error.h"
#include "tool/base/log.h"
#include "tool/base/units.h"

const tp_option tp_mibc_selection_options[] = {
    {"include-methods", NULL, TP_OPTION_TEXT, "REGEX", "only methods whose full name matches"},
    {"exclude-methods", NULL, TP_OPTION_TEXT, "REGEX", "no methods whose full name matches"},
    {"from", NULL, TP_OPTION_DURATION, "TIME",
     "only methods first used from this long after the start"},
    {"to", NULL, TP_OPTION_DURATION, "TIME", "only methods first used before this"},
    {"exclude-events-before", NULL, TP_OPTION_TEXT, "MS", "--from, in milliseconds"},
    {"exclude-events-after", NULL, TP_OPTION_TEXT, "MS", "--to, in milliseconds"},
    {"exclude-events-before-jitting-method", NULL, TP_OPTION_TEXT, "REGEX",
     "start at the first method that matches"},
    {"exclude-events-after-jitting-method", NULL, TP_OPTION_TEXT, "REGEX",
     "end at the first method that matches"},
    {"pid", NULL, TP_OPTION_COUNT, "PID", "only this process, of a trace that has several"},
    {0},
};

static regex_t *parse_pattern(const tp_args *args, const char *option)
{
    const char *text = tp_args_text(args, option, "");
    if (!*text)
        return NULL;
    regex_t *pattern = tp_alloc(1, sizeof *pattern);
    int status = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (status != 0) {
        char cause[TP_ERROR_BYTES];
        regerror(status, pattern, cause, sizeof cause);
        tp_usage_error(args, "--%s takes a POSIX extended regular expression, not '%s': %s.",
                       option, text, cause);
    }
    return pattern;
}

static int64_t parse_milliseconds(const tp_args *args, const char *option, int64_t otherwise_ns)
{
    const char *text = tp_args_text(args, option, NULL);
    if (!text)
        return otherwise_ns;
    char *with_unit = tp_format("%sms", text);
    int64_t ns;
    bool parsed = tp_parse_duration(with_unit, &ns);
    free(with_unit);
    if (!parsed)
        tp_usage_error(args, "--%s takes a number of milliseconds, not '%s'.", option, text);
    return ns;
}

tp_mibc_selection tp_mibc_selection_parse(const tp_args *args)
{
    int64_t from_ns = tp_args_duration(args, "from", INT64_MIN);
    int64_t to_ns = tp_args_duration(args, "to", INT64_MAX);
    return (tp_mibc_selection){
        .pid = (uint32_t)tp_args_count(args, "pid", 0, UINT32_MAX, 0),
        .include = parse_pattern(args, "include-methods"),
        .exclude = parse_pattern(args, "exclude-methods"),
        .first = parse_pattern(args, "exclude-events-before-jitting-method"),
        .last = parse_pattern(args, "exclude-events-after-jitting-method"),
        .from_ns = parse_milliseconds(args, "exclude-events-before", from_ns),
        .to_ns = parse_milliseconds(args, "exclude-events-after", to_ns),
    };
}

void tp_mibc_selection_free(tp_mibc_selection *selection)
{
    regex_t *patterns[] = {selection->include, selection->exclude, selection->first,
                           selection->last};
    for (size_t i = 0; i < TP_COUNT_OF(patterns); i++) {
        if (patterns[i])
            regfree(patterns[i]);
        free(patterns[i]);
    }
}

static bool matches(const regex_t *pattern, const tp_run_method *method)
{
    return method->fullname && regexec(pattern, method->fullname, 0, NULL, 0) == 0;
}

static int64_t first_use_ns(const regex_t *pattern, const tp_pgo_run *run, const char *path,
                            int64_t otherwise_ns)
{
    if (!pattern)
        return otherwise_ns;
    TP_EACH (method, run->methods)
        if (method->first_ns != INT64_MIN && matches(pattern, method))
            return method->first_ns;
    tp_log_warning("%s: no method matches an --exclude-events-...-jitting-method, so that option "
                   "has no effect.",
                   path);
    return otherwise_ns;
}

static void check_process(uint32_t pid, const tp_pgo_run *run, const char *path)
{
    TP_EACH (method, run->methods)
        if (method->pid == pid)
            return;
    if (pid && run->methods.count > 0)
        tp_log_warning("%s has no methods of process %u. Its first are of process %u.", path, pid,
                       run->methods.items[0].pid);
}

tp_mibc_selection tp_mibc_selection_for(const tp_mibc_selection *selection, const tp_pgo_run *run,
                                        const char *path)
{
    check_process(selection->pid, run, path);
    int64_t first_ns = first_use_ns(selection->first, run, path, INT64_MIN);
    int64_t last_ns = first_use_ns(selection->last, run, path, INT64_MAX);
    tp_mibc_selection narrowed = *selection;
    narrowed.from_ns = TP_MAX(selection->from_ns, first_ns);
    narrowed.to_ns = TP_MIN(selection->to_ns, last_ns);
    return narrowed;
}

bool tp_mibc_selection_keeps(void *selection, const tp_run_method *method)
{
    const tp_mibc_selection *chosen = selection;
    return (!chosen->pid || chosen->pid == method->pid) && method->first_ns >= chosen->from_ns &&
           method->first_ns <= chosen->to_ns &&
           (!chosen->include || matches(chosen->include, method)) &&
           !(chosen->exclude && matches(chosen->exclude, method));
}
