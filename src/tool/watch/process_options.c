#include "tool/watch/process_options.h"

#include "tool/host/file.h"

#include <uv.h>

enum {
    CONTAINER_ID_DIGITS = 64,
    SHOWN_ID_DIGITS = 12, /* as `docker ps` shows them */
};

/* Docker, containerd, CRI-O and Podman all put the id into the name of the control group. */
static void add_container(tp_paths *labels, tp_pid pid)
{
    static const char DIGITS[] = "0123456789abcdef";
    tp_buffer groups = {0};
    const char *found = NULL;
    for (const char *at = tp_process_file(pid, "cgroup", &groups); *(at += strcspn(at, DIGITS));) {
        size_t length = strspn(at, DIGITS);
        found = length == CONTAINER_ID_DIGITS ? at : found;
        at += length;
    }
    if (found)
        TP_PUSH(*labels, tp_format("--label=container=%.*s", SHOWN_ID_DIGITS, found));
    tp_buffer_free(&groups);
}

static void add_pod(tp_paths *labels, tp_pid pid)
{
    char *cluster = tp_process_getenv(pid, "KUBERNETES_SERVICE_HOST");
    char *pod = cluster ? tp_process_getenv(pid, "HOSTNAME") : NULL;
    if (pod && *pod)
        TP_PUSH(*labels, tp_format("--label=pod=%s", pod));
    free(cluster);
    free(pod);
}

tp_paths tp_process_label_options(tp_pid pid, const char *title)
{
    tp_paths labels = {0};
    char *service = pid ? tp_process_getenv(pid, "OTEL_SERVICE_NAME") : NULL;
    TP_PUSH(labels, tp_format("--label=service_name=%s", service && *service ? service : title));
    free(service);
    char host[UV_MAXHOSTNAMESIZE];
    size_t size = sizeof host;
    if (uv_os_gethostname(host, &size) == 0)
        TP_PUSH(labels, tp_format("--label=host=%s", host));
    if (pid) {
        add_container(&labels, pid);
        add_pod(&labels, pid);
    }
    return labels;
}

char *tp_process_symbols_option(tp_pid pid, const char *command_line)
{
    const char *assembly = strstr(command_line, ".dll");
    const char *end = assembly ? assembly : command_line + strcspn(command_line, " ");
    const char *start = end;
    while (start > command_line && start[-1] != ' ')
        start--;
    while (end > start && *end != '/')
        end--;
    char *folder = tp_format("%.*s/", (int)(end - start), start);
    char *reached = tp_process_path(pid, folder);
    tp_file_info theirs = tp_file_stat(reached);
    tp_file_info ours = tp_file_stat(folder);
    bool is_elsewhere = theirs.kind == TP_FILE_FOLDER &&
                        (theirs.device != ours.device || theirs.inode != ours.inode);
    char *option = is_elsewhere ? tp_format("--symbols=%s", reached) : NULL;
    free(reached);
    free(folder);
    return option;
}

bool tp_process_symbols_option_holds(const char *option)
{
    return option && tp_file_is_folder(strchr(option, '=') + 1);
}
