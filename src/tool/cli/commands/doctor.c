#include "tool/record/doctor.h"
#include "tool/base/text.h"
#include "tool/cli/command.h"
#include "tool/cli/symbol_options.h"
#include "tool/cli/table.h"
#include "tool/cli/target_options.h"

enum {
    TEXT_COLUMN = 18
};

static const struct {
    const char *word;
    tp_style style;
} VERDICTS[] = {
    [TP_VERDICT_OK] = {"ok", TP_STYLE_GREEN},
    [TP_VERDICT_LIMITED] = {"limited", TP_STYLE_YELLOW},
    [TP_VERDICT_FAILED] = {"failed", TP_STYLE_RED},
};

/* Later lines stand under the first. */
static void print_text(const char *text)
{
    char *copy = tp_strdup(text);
    int indent = 0;
    for (char *rest = copy; rest; indent = TEXT_COLUMN)
        tp_print_line("%*s%s", indent, "", strsep(&rest, "\n"));
    free(copy);
}

/* Not a table, which would cut the remedies to fit the terminal. */
static void print_findings(const tp_findings *findings)
{
    TP_EACH (finding, *findings) {
        printf("%s%-8s%s %-8s ", tp_style_code(stdout, VERDICTS[finding->verdict].style),
               VERDICTS[finding->verdict].word, tp_style_code(stdout, TP_STYLE_PLAIN),
               finding->check);
        print_text(finding->text);
    }
}

static void write_findings(const tp_findings *findings, bool is_well)
{
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_json_bool(&json, "ok", is_well);
    tp_json_begin_array(&json, "rows");
    TP_EACH (finding, *findings) {
        tp_json_begin_object(&json, NULL);
        tp_json_string(&json, "check", finding->check);
        tp_json_string(&json, "status", VERDICTS[finding->verdict].word);
        tp_json_string(&json, "text", finding->text);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    tp_json_end_object(&json);
}

static int run(const tp_args *args)
{
    tp_findings findings = {0};
    tp_doctor_machine(&findings);
    if (tp_args_have_target(args)) {
        tp_symbol_search search = tp_args_symbol_search(args);
        tp_doctor_target(&findings, tp_args_target(args), &search);
        TP_VEC_FREE(search.folders);
        TP_VEC_FREE(search.source_maps);
    }
    bool is_well = true;
    TP_EACH (finding, findings)
        is_well &= finding->verdict != TP_VERDICT_FAILED;
    tp_findings shown = findings;
    shown.count = TP_MIN(findings.count, tp_row_limit(args, 0));
    if (tp_wants_json(args))
        write_findings(&shown, is_well);
    else
        print_findings(&shown);
    tp_findings_free(&findings);
    return is_well ? TP_EXIT_OK : TP_EXIT_UNREACHED;
}

const tp_command tp_command_doctor = {
    .name = "doctor",
    .usage = "[OPTIONS] [TARGET]",
    .summary = "explain why attaching, sampling or symbols fail here",
    .details = "Tries each thing that recording depends on, and gives the fix for any that fails. "
               "With a target it also runs one short session there, and looks for its PDBs. The "
               "exit code is 1 if a check failed.",
    .examples = {"tracepipe doctor", "tracepipe doctor -p 4242",
                 "tracepipe doctor -- dotnet app.dll"},
    .topic = TP_TOPIC_OTHER,
    .rank = 10,
    .launches = true,
    .options = {tp_json_options, tp_target_option_group, tp_symbol_options},
    .run = run,
};
