#include "common/clr_events.h"
#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/page_collect.h"
#include "tool/cli/paths.h"
#include "tool/cli/plan_options.h"
#include "tool/cli/target_options.h"
#include "tool/host/process.h"
#include "tool/record/provider_set.h"
#include "tool/record/recorder.h"

#include <inttypes.h>
#include <strings.h>
#include <time.h>

#define TASKS_PROVIDER "System.Threading.Tasks.TplEventSource"

enum {
    MAX_FILES_LISTED = 10,
    /* It makes activity ids flow into the events of other providers. */
    TASKS_KEYWORD_ACTIVITY_IDS = 0x80,
};

static const tp_option OPTIONS[] = {
    {"output", "-o", TP_OPTION_PATH, "FILE", "where to write [APP_DATE_TIME.nettrace]"},
    {"duration", NULL, TP_OPTION_DURATION, "TIME", "stop after this long: 10s, 2m, dd:hh:mm:ss"},
    {"sampler", NULL, TP_OPTION_CHOICE, "auto|os|runtime|none",
     "who takes the samples [auto; none with --providers or --profile]"},
    {"rate", NULL, TP_OPTION_COUNT, "HZ",
     "OS samples per second of CPU time [499; --requests 99; --page 199]"},
    {"inlines", NULL, TP_OPTION_SWITCH, NULL, "record which calls the JIT inlined (on launch)"},
    {"rundown", NULL, TP_OPTION_SWITCH, NULL,
     "list the process's code at the end; false also drops the names [as needed]"},
    {"format", "-f", TP_OPTION_TEXT, "FORMAT", "also write the trace in a format of `convert`"},
    {"stopping-event-provider-name", NULL, TP_OPTION_TEXT, "NAME", "stop at this provider's event"},
    {"stopping-event-event-name", NULL, TP_OPTION_TEXT, "NAME", "if it has this name"},
    {"stopping-event-payload-filter", NULL, TP_OPTION_TEXT, "FIELD:VALUE,...", "and these values"},
    {0},
};

/* Names would be nearly all of such a trace, and dotnet-trace leaves them out too. */
static bool records_only_collections(const tp_args *args, const tp_plan *plan)
{
    tp_texts profiles = tp_args_all(args, "profile");
    bool is_only_profile = profiles.count == 1 && strcasecmp(profiles.items[0], "gc-collect") == 0;
    TP_VEC_FREE(profiles);
    return is_only_profile && plan->sampling == TP_SAMPLING_NONE && !plan->requests &&
           !tp_args_has(args, "providers") && !tp_args_has(args, "clrevents");
}

static tp_plan read_plan(const tp_args *args)
{
    tp_plan plan = tp_args_plan(args);
    plan.inlines = tp_args_switch(args, "inlines", false);
    if (records_only_collections(args, &plan))
        plan.rundown = TP_RUNDOWN_COLLECTOR;
    if (tp_args_has(args, "rundown"))
        plan.rundown = tp_args_switch(args, "rundown", true) ? TP_RUNDOWN_ALWAYS : TP_RUNDOWN_NEVER;
    return plan;
}

static tp_stop_event read_stop_event(const tp_args *args, const tp_plan *plan)
{
    tp_stop_event stop = {.provider = tp_args_text(args, "stopping-event-provider-name", NULL),
                          .name = tp_args_text(args, "stopping-event-event-name", NULL)};
    const char *filter = tp_args_text(args, "stopping-event-payload-filter", NULL);
    if (stop.name && !stop.provider)
        tp_usage_error(args, "--stopping-event-event-name needs --stopping-event-provider-name.");
    if (filter && !stop.name)
        tp_usage_error(args, "--stopping-event-payload-filter needs --stopping-event-event-name.");
    if (filter && !tp_stop_event_parse_filter(&stop, filter))
        tp_usage_error(args, "--stopping-event-payload-filter takes FIELD:VALUE,..., not '%s'.",
                       filter);
    if (stop.provider && !tp_provider_list_find(&plan->providers, stop.provider))
        tp_log_warning("%s is not among the providers, so its events may never come. Add it to "
                       "--providers.",
                       stop.provider);
    return stop;
}

/* NULL if the trace itself is all that is wanted. */
static const tp_variant *read_format(const tp_args *args)
{
    const char *name = tp_args_text(args, "format", "nettrace");
    if (strcasecmp(name, "nettrace") == 0)
        return NULL;
    if (tp_outputs_is_stream(tp_args_text(args, "output", "")))
        tp_usage_error(args, "--format needs the trace in a file. Name one with -o.");
    return tp_variant_choose(args, tp_formats(), "format", name);
}

static char *choose_path(const tp_args *args, const char *title)
{
    if (tp_args_has(args, "output"))
        return tp_strdup(tp_args_text(args, "output", ""));
    char stamp[sizeof "YYYYMMDD_HHMMSS"];
    time_t now = time(NULL);
    struct tm local;
    strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", localtime_r(&now, &local));
    return tp_format("%s_%s.nettrace", title, stamp);
}

static void warn_if_inlines_are_off(const tp_plan *plan, const tp_target *target)
{
    if (!plan->inlines || target->kind == TP_TARGET_COMMAND)
        return;
    char *setting = tp_process_getenv(target->pid, "DOTNET_RichDebugInfo");
    if (!setting)
        tp_log_warning("--inlines takes a process that was started with DOTNET_RichDebugInfo=1, "
                       "and covers only code compiled from now on. Launch it with -- COMMAND.");
    free(setting);
}

static void describe_file(const tp_trace_output *output, bool is_among_others)
{
    const tp_rewriter_totals *totals = &output->totals;
    char *who = tp_format("process %" PRIu64 "%s%s, ", output->pid, *output->title ? " " : "",
                          output->title);
    if (output->has_failed)
        tp_log_note("Wrote part of %s: %s%s.", output->path, is_among_others ? who : "",
                    tp_show_bytes((double)totals->bytes).text);
    else
        tp_log_note("Wrote %s: %s%s event%s, %s.", output->path, is_among_others ? who : "",
                    tp_show_count(totals->events).text, tp_plural(totals->events),
                    tp_show_bytes((double)totals->bytes).text);
    free(who);
}

static void warn_about_file(const tp_trace_output *output, bool is_page)
{
    if (output->is_cut)
        tp_log_warning(
            "%s lacks its last moments: %s, or the stop was cut short. The rest can be read.",
            output->path, is_page ? "the tab was closed or reloaded" : "the target was killed");
    if (output->totals.lost > output->backlog.dropped)
        tp_log_warning("%s: the target dropped %s events. Raise --buffersize, or ask for fewer.",
                       output->path,
                       tp_show_count(output->totals.lost - output->backlog.dropped).text);
    tp_backlog_filter_report(&output->backlog, "events");
}

/* Under `dotnet run` or `dotnet test` these outweigh the program that the user is after. */
static bool is_sdk_tool(const tp_trace_output *output)
{
    static const char *const TITLES[] = {
        "dotnet",       "MSBuild",        "csc",          "fsc", "vbc",
        "VBCSCompiler", "vstest.console", "datacollector"};
    for (size_t i = 0; i < TP_COUNT_OF(TITLES); i++)
        if (strcmp(output->title, TITLES[i]) == 0)
            return true;
    return false;
}

static int compare_by_interest(const void *left, const void *right)
{
    const tp_trace_output *a = *(tp_trace_output *const *)left;
    const tp_trace_output *b = *(tp_trace_output *const *)right;
    if (is_sdk_tool(a) != is_sdk_tool(b))
        return is_sdk_tool(a) ? 1 : -1;
    return TP_COMPARE(b->totals.bytes, a->totals.bytes);
}

static void describe_files(tp_outputs *outputs, bool of_pages)
{
    TP_SORT(outputs->all, compare_by_interest);
    size_t listed = 0;
    size_t unlisted = 0;
    TP_EACH (output, outputs->all) {
        if (!(*output)->totals.bytes)
            continue;
        if (listed++ < MAX_FILES_LISTED)
            describe_file(*output, outputs->all.count > 1);
        else
            unlisted++;
        warn_about_file(*output, of_pages);
    }
    if (unlisted)
        tp_log_note("And %zu more file%s, one for each other process.", unlisted,
                    tp_plural(unlisted));
}

/* To a runtime, a mistyped name is just a provider that does not exist yet. */
static void note_silent_provider(const tp_provider_config *provider)
{
    bool only_switches_on = strcasecmp(provider->name, TASKS_PROVIDER) == 0 &&
                            provider->keywords & TASKS_KEYWORD_ACTIVITY_IDS;
    if (only_switches_on)
        return;
    if (provider->keywords == 0)
        tp_log_note(
            "%s wrote no events. Without keywords, only events that have none are "
            "recorded. For all of them, use --providers '%s:*:Verbose', and check the name.",
            provider->name, provider->name);
    else
        tp_log_note("%s wrote no events. If it should have, check its name, keywords and level.",
                    provider->name);
}

static void note_silent_providers(const tp_args *args, const tp_provider_list *heard)
{
    tp_provider_list asked = {0};
    tp_texts lists = tp_args_all(args, "providers");
    TP_EACH (list, lists)
        (void)tp_provider_set_parse(&asked, *list, &(tp_error){0});
    for (size_t i = 0; i < asked.count; i++)
        if (!tp_provider_list_find(heard, asked.items[i].name))
            note_silent_provider(&asked.items[i]);
    TP_VEC_FREE(lists);
    tp_provider_list_free(&asked);
}

static bool convert_files(const tp_args *args, const tp_variant *format, const tp_outputs *outputs,
                          tp_error *error)
{
    size_t converted = 0;
    TP_EACH (output, outputs->all) {
        /* A wrapper script's file may hold nothing that the format can show. */
        if (tp_convert(args, format, (*output)->path, NULL, error))
            converted++;
        else if (outputs->all.count > 1)
            tp_log_warning("%s", error->message);
    }
    return converted > 0 || !outputs->all.count;
}

static void suggest_next_step(const tp_args *args, const char *path)
{
    if (strcasestr(tp_args_text(args, "profile", ""), "pgo"))
        tp_log_note("Next: tracepipe mibc create %s -r APP_FOLDER -o app.mibc", path);
    else
        tp_log_note("Next: tracepipe report %s", path);
}

/* The files are in the order of their interest. */
static void suggest_reading(const tp_args *args, const tp_outputs *outputs)
{
    const tp_trace_output *first = outputs->all.items[0];
    tp_texts paths = {0};
    TP_EACH (output, outputs->all)
        if ((*output)->totals.bytes > 0)
            TP_PUSH(paths, (*output)->path);
    char *all = tp_spell_paths(paths.items, paths.count);
    char *main_file = tp_spell_paths((const char *[]){first->path}, 1);
    if (paths.count <= 1 || strcasestr(tp_args_text(args, "profile", ""), "pgo"))
        suggest_next_step(args, main_file);
    else if (is_sdk_tool(first))
        suggest_next_step(args, all);
    else
        tp_log_note("Next: tracepipe report %s, or for %s alone: tracepipe report %s", all,
                    *first->title ? first->title : "the largest", main_file);
    free(main_file);
    free(all);
    TP_VEC_FREE(paths);
}

static int record(const tp_args *args, tp_recording *recording)
{
    const tp_variant *format = read_format(args);
    tp_target_options options = tp_args_target(args);
    tp_recording_prepare_target(recording->plan, &options);
    tp_error error;
    tp_target *target = tp_target_open(&options, &error);
    if (!target)
        return tp_error_report(&error);
    warn_if_inlines_are_off(recording->plan, target);

    char *path = choose_path(args, target->title);
    recording->path = path;
    bool ok = tp_record(target, recording, &error);
    const char *no_events =
        ok && !recording->status.joined ? tp_target_lacks_diagnostics(target) : NULL;
    if (no_events)
        tp_log_note("The trace of %s has only CPU samples: %s.", target->title, no_events);
    int exit_code = tp_target_conclude(target, ok ? NULL : &error);
    tp_outputs *outputs = &recording->outputs;
    describe_files(outputs, options.browser);
    if (ok && !no_events)
        note_silent_providers(args, &recording->heard);
    tp_provider_list_free(&recording->heard);
    if (ok && format && !convert_files(args, format, outputs, &error))
        exit_code = tp_error_report(&error);
    if (ok && !format && outputs->all.count && !tp_outputs_is_stream(path))
        suggest_reading(args, outputs);
    tp_outputs_free(outputs);
    free(path);
    return exit_code;
}

static int record_page(const tp_args *args)
{
    const tp_variant *format = read_format(args);
    char *path = choose_path(args, "page");
    tp_error error;
    bool ok = tp_page_collect(args, path, &error) &&
              (!format || tp_convert(args, format, path, NULL, &error));
    char *typed = tp_spell_paths((const char *[]){path}, 1);
    if (ok && !format && !tp_outputs_is_stream(path))
        suggest_next_step(args, typed);
    free(typed);
    free(path);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

static int run(const tp_args *args)
{
    tp_plan plan = read_plan(args);
    tp_stop_event stop_event = read_stop_event(args, &plan);
    tp_recording recording = {
        .plan = &plan,
        .duration_ns = tp_args_duration(args, "duration", 0),
        .sample_hz = (uint32_t)tp_args_count(args, "rate", 1, TP_SAMPLER_MAX_HZ,
                                             plan.requests ? TP_SAMPLER_REQUESTS_HZ : 0),
        .stop_event = stop_event.provider ? &stop_event : NULL,
    };
    int exit_code =
        tp_page_collect_suffices(args, &plan) ? record_page(args) : record(args, &recording);
    tp_stop_event_free(&stop_event);
    tp_provider_list_free(&plan.providers);
    return exit_code;
}

const tp_command tp_command_collect = {
    .name = "collect",
    .usage = "[OPTIONS] TARGET",
    .summary = "record a trace",
    .details =
        "TARGET is -p PID, -n NAME, --diagnostic-port PATH, --page URL, --browser or -- COMMAND. "
        "Recording lasts until the target ends, or until Enter, Ctrl+C or --duration, which "
        "also end a launched command. Its exit code is passed on, and each of its child "
        "processes gets a file of its own, STEM.PID.nettrace.",
    .examples = {"tracepipe collect -o app.nettrace -- dotnet app.dll",
                 "tracepipe collect -p 4242 --duration 30s",
                 "tracepipe collect --page http://localhost:5000",
                 "tracepipe collect --providers My-Source:0x1:Verbose -- ./app"},
    .topic = TP_TOPIC_RECORD,
    .rank = 10,
    .launches = true,
    .options = {OPTIONS, tp_request_plan_options, tp_plan_options, tp_target_option_group},
    .run = run,
};
