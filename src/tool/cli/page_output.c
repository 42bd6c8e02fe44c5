#include "tool/cli/page_output.h"

#include "tool/base/log.h"
#include "tool/base/system.h"
#include "tool/cli/input.h"
#include "tool/host/file.h"
#include "tool/host/program.h"

const tp_option tp_page_options[] = {
    {"open", NULL, TP_OPTION_SWITCH, NULL,
     "open the page in a browser [from a terminal, if there is a desktop]"},
    {0},
};

void tp_page_add_notes(tp_page *page, tp_remarks *remarks, const char *prefix, tp_notes *notes)
{
    TP_EACH (note, *notes)
        TP_PUSH(*remarks,
                (tp_remark){note->tone, tp_page_text(page, "%s%s", prefix, note->text), note->key});
    tp_notes_free(notes);
}

void tp_page_remark(tp_remarks *remarks, tp_tone tone, const char *text)
{
    TP_PUSH(*remarks, (tp_remark){.tone = tone, .text = text});
}

void tp_page_add_filters(tp_page *page, const tp_args *args)
{
    TP_EACH (given, args->given) {
        for (const tp_option *option = tp_filter_options; option->name; option++) {
            if (given->option != option)
                continue;
            const char *text =
                tp_page_text(page, "Made with --%s%s%s", option->name, option->value ? " " : "",
                             option->value ? given->text : "");
            tp_page_remark(&page->remarks, TP_TONE_QUIET, text);
        }
    }
}

static void open_in_browser(const char *path)
{
    char *absolute = tp_path_resolve(path);
    if (absolute && !tp_desktop_open(absolute))
        tp_log_note("Cannot run %s. Open %s in a browser.", tp_desktop_opener, absolute);
    free(absolute);
}

bool tp_page_save(tp_page *page, const tp_args *args, const char *path, const char *input,
                  tp_error *error)
{
    /* app.nettrace and app.gcdump both make app.html. */
    bool replaces_unasked = !tp_args_has(args, "output") && tp_file_is_regular(path);
    tp_output_file output;
    if (!tp_output_open(&output, path, input, error))
        return false;
    page->hides_user_names = tp_args_switch(args, "scrub", false);
    tp_page_write(output.stream, page);
    if (!tp_output_commit(&output, error))
        return false;
    if (strcmp(path, "-") == 0)
        return true;
    tp_log_note("Wrote %s%s", path,
                replaces_unasked
                    ? ", in place of an earlier page. To keep several, name each with -o."
                    : "");
    if (tp_args_switch(args, "open", tp_desktop_is_present() && tp_terminal_is(stderr)))
        open_in_browser(path);
    return true;
}
