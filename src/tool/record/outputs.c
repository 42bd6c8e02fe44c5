#include "tool/record/outputs.h"

#include "tool/base/log.h"
#include "tool/host/file.h"
#include "tool/host/process.h"
#include "tool/record/sampler/own_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

bool tp_outputs_is_stream(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool tp_outputs_check_path(const char *path, tp_error *error)
{
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return tp_fail(error, TP_EXIT_USAGE, "a trace is binary. Redirect it, or name a file.");
    if (tp_outputs_is_stream(path))
        return true;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    if (fd >= 0)
        unlink(path);
    else if (errno == EEXIST)
        fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (fd < 0)
        return tp_file_fail(error, path, "write", errno);
    close(fd);
    return true;
}

tp_trace_output *tp_outputs_find(const tp_outputs *outputs, uint64_t pid)
{
    for (size_t i = outputs->all.count; i-- > 0;)
        if (outputs->all.items[i]->pid == pid)
            return outputs->all.items[i];
    return NULL;
}

static char *choose_path(tp_outputs *outputs, uint64_t pid)
{
    if (!outputs->first_pid && !outputs->all.count)
        outputs->first_pid = pid;
    bool is_reused = tp_outputs_find(outputs, pid) != NULL;
    if (pid == outputs->first_pid && !is_reused)
        return tp_strdup(outputs->path);
    if (tp_outputs_is_stream(outputs->path))
        return NULL;
    char *ending = is_reused ? tp_format(".%" PRIu64 "-%zu.nettrace", pid, outputs->all.count)
                             : tp_format(".%" PRIu64 ".nettrace", pid);
    char *path = tp_path_with_ending(outputs->path, ending);
    free(ending);
    return path;
}

static void note_failure(tp_outputs *outputs, const tp_error *error)
{
    if (!outputs->failure.code)
        outputs->failure = *error;
}

/* A process is often first seen between fork and exec, under its parent's name. */
static void learn_title(tp_trace_output *output, bool is_local)
{
    if (!is_local || !tp_process_is_alive((pid_t)output->pid))
        return;
    free(output->title);
    output->title = tp_process_title((pid_t)output->pid);
}

tp_trace_output *tp_outputs_open(tp_outputs *outputs, uint64_t pid, bool is_local)
{
    tp_trace_output *output = tp_outputs_find(outputs, pid);
    if (output && output->rewriter) {
        learn_title(output, is_local);
        return output;
    }
    char *path = choose_path(outputs, pid);
    if (!path) {
        tp_log_warning("process %" PRIu64 " is left out: %s takes only one.", pid, outputs->path);
        return NULL;
    }
    tp_trace_header header = tp_own_header((uint32_t)pid, outputs->start_ns);
    tp_rewriter_options options = {.path = path, .version = 4, .header = is_local ? &header : NULL};
    tp_error error;
    tp_rewriter *rewriter = tp_rewriter_open(&options, &error);
    if (!rewriter) {
        note_failure(outputs, &error);
        free(path);
        return NULL;
    }
    output = tp_alloc(1, sizeof *output);
    *output =
        (tp_trace_output){.pid = pid, .path = path, .title = tp_strdup(""), .rewriter = rewriter};
    learn_title(output, is_local);
    TP_PUSH(outputs->all, output);
    return output;
}

uint64_t tp_outputs_flush(tp_outputs *outputs)
{
    uint64_t bytes = 0;
    TP_EACH (item, outputs->all) {
        tp_trace_output *output = *item;
        tp_error error;
        if (output->rewriter && !tp_rewriter_flush(output->rewriter, &error))
            note_failure(outputs, &error);
        if (output->rewriter)
            output->totals = tp_rewriter_get_totals(output->rewriter);
        bytes += output->totals.bytes;
    }
    return bytes;
}

void tp_outputs_close(tp_outputs *outputs, tp_trace_output *output)
{
    if (!output->rewriter)
        return;
    if (output->sampler)
        tp_sampler_finish_process(output->sampler, (uint32_t)output->pid);
    tp_error error;
    if (!tp_rewriter_close(output->rewriter, !output->is_cut, &output->totals, &error))
        note_failure(outputs, &error);
    output->rewriter = NULL;
}

void tp_outputs_discard(tp_outputs *outputs)
{
    TP_EACH (output, outputs->all)
        if (!tp_outputs_is_stream((*output)->path))
            unlink((*output)->path);
    tp_outputs_free(outputs);
}

void tp_outputs_free(tp_outputs *outputs)
{
    TP_EACH (output, outputs->all) {
        free((*output)->path);
        free((*output)->title);
        free(*output);
    }
    TP_VEC_FREE(outputs->all);
}
