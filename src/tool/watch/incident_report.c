#include "tool/watch/incident_report.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/watch/process_options.h"
#include "tool/watch/rule.h"
#include "tool/watch/subcommand.h"

static const int64_t step_timeout_ns = 300LL * TP_NS_PER_S;

enum {
    EVERY_RULE = -1
};

/* The view that explains a rule comes first, and the page last. */
static const struct report_step {
    int rule;
    const char *view; /* NULL for the page */
    const char *operand;
} STEPS[] = {
    {TP_RULE_REQUEST, "request", "slowest"}, {TP_RULE_GC_PAUSE, "gc", NULL},
    {TP_RULE_EXCEPTION, "exceptions", NULL}, {TP_RULE_COUNTER, "counters", NULL},
    {EVERY_RULE, "summary", NULL},           {EVERY_RULE, NULL, NULL},
};

struct tp_incident_report {
    tp_incident_report_options options;
    char *page_path;
    FILE *summary;
    size_t next_step;
    tp_subcommand *running;
};

static void run_next_step(tp_incident_report *report);

static void on_step_exit(void *self, int exit_code, const char *message)
{
    tp_incident_report *report = self;
    report->running = NULL;
    if (exit_code != 0) {
        tp_log_warning("cannot report on %s: %s", report->options.folder, message);
        if (report->summary &&
            fprintf(report->summary, "This could not be made: %s\n", message) > 0)
            fflush(report->summary);
        /* The page that was only a placeholder must not pass for one. */
        if (tp_file_stat(report->page_path).size == 0)
            (void)tp_file_remove(report->page_path);
    }
    run_next_step(report);
}

static void create_private(const char *path)
{
    FILE *file = tp_file_open(path, TP_FILE_CREATE_PRIVATE);
    if (file)
        fclose(file);
}

static void run_step(tp_incident_report *report, const struct report_step *step)
{
    TP_VEC(const char *) arguments = {0};
    TP_PUSH(arguments, step->view ? "report" : "view");
    TP_PUSH(arguments, report->options.folder);
    if (step->view) {
        TP_PUSH(arguments, step->view);
        if (step->operand)
            TP_PUSH(arguments, step->operand);
        fprintf(report->summary, "\n== report %s%s%s\n", step->view, step->operand ? " " : "",
                step->operand ? step->operand : "");
        fflush(report->summary);
    } else {
        create_private(report->page_path); /* `view` keeps the permissions of what it replaces */
        TP_PUSH(arguments, "--output");
        TP_PUSH(arguments, report->page_path);
        if (report->options.scrubs)
            TP_PUSH(arguments, "--scrub");
    }
    if (tp_process_symbols_option_holds(report->options.symbols))
        TP_PUSH(arguments, report->options.symbols);
    for (const char *const *option = report->options.report_options; *option; option++)
        TP_PUSH(arguments, *option);
    TP_PUSH(arguments, NULL);
    report->running =
        tp_subcommand_start(&(tp_subcommand_options){.arguments = arguments.items,
                                                     .output = step->view ? report->summary : NULL,
                                                     .timeout_ns = step_timeout_ns,
                                                     .self = report,
                                                     .on_exit = on_step_exit});
    TP_VEC_FREE(arguments);
}

static void run_next_step(tp_incident_report *report)
{
    while (!report->running && report->next_step < TP_COUNT_OF(STEPS)) {
        const struct report_step *step = &STEPS[report->next_step++];
        bool is_wanted = step->rule == EVERY_RULE || (report->options.rules >> step->rule & 1);
        if (is_wanted && (report->summary || !step->view))
            run_step(report, step);
    }
}

tp_incident_report *tp_incident_report_start(const tp_incident_report_options *options)
{
    tp_incident_report *report = tp_alloc(1, sizeof *report);
    report->options = *options;
    report->page_path = tp_format("%s/" TP_INCIDENT_PAGE, options->folder);
    char *summary_path = tp_format("%s/" TP_INCIDENT_SUMMARY, options->folder);
    create_private(summary_path);
    report->summary = tp_file_open(summary_path, TP_FILE_APPEND);
    free(summary_path);
    run_next_step(report);
    return report;
}

bool tp_incident_report_is_done(const tp_incident_report *report)
{
    return !report->running;
}

void tp_incident_report_abandon(tp_incident_report *report)
{
    report->next_step = TP_COUNT_OF(STEPS);
    if (report->running)
        tp_subcommand_kill(report->running);
}

void tp_incident_report_free(tp_incident_report *report)
{
    if (report->summary)
        fclose(report->summary);
    free(report->page_path);
    free(report);
}
