#include "tool/cli/page_output.h"

#include "tool/base/log.h"
#include "tool/cli/trust.h"
#include "tool/host/file.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

const tp_option tp_page_options[] = {
    {"open", NULL, TP_OPTION_SWITCH, NULL,
     "open the page in a browser [from a terminal, if there is a desktop]"},
    {0},
};

void tp_page_add_caveats(tp_page *page, tp_remarks *remarks, const char *prefix,
                         const tp_trace *trace, const tp_profile *profile)
{
    tp_caveats caveats = tp_trust_caveats(trace, profile);
    TP_EACH (caveat, caveats)
        TP_PUSH(*remarks, (tp_remark){TP_TONE_WARN, tp_page_text(page, "%s%s", prefix, *caveat)});
    tp_caveats_free(&caveats);
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* The opener may run as long as the browser does, so it gets a session of its own and none of our
 * streams, and nobody waits for it. */
static void open_in_browser(const char *path)
{
    char *absolute = realpath(path, NULL);
    if (!absolute)
        return;
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&streams, stream, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    char *command[] = {"xdg-open", absolute, NULL};
    if (posix_spawnp(NULL, command[0], &streams, &attributes, command, environ) != 0)
        tp_log_note("Cannot run xdg-open. Open %s in a browser.", absolute);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&streams);
    free(absolute);
}

bool tp_page_save(tp_page *page, const tp_args *args, const char *path, const char *input,
                  tp_error *error)
{
    tp_output_file output;
    if (!tp_output_open(&output, path, input, error))
        return false;
    tp_page_write(output.stream, page);
    if (!tp_output_commit(&output, error))
        return false;
    if (strcmp(path, "-") == 0)
        return true;
    tp_log_note("Wrote %s", path);
    bool has_desktop = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    if (tp_args_switch(args, "open", has_desktop && isatty(STDERR_FILENO)))
        open_in_browser(path);
    return true;
}
