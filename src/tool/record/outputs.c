#include "tool/record/outputs.h"

#include "tool/base/log.h"
#include "tool/base/system.h"
#include "tool/base/units.h"
#include "tool/host/descriptors.h"
#include "tool/host/file.h"
#include "tool/host/queued_stream.h"
#include "tool/model/own_note.h"
#include "tool/record/sampler/own_stream.h"

#include <errno.h>
#include <inttypes.h>

enum {
    /* Its file, its sessions and its connection for commands, and as many for those left out. */
    DESCRIPTORS_PER_PROCESS = 8
};

/* The sampler has told of an exit by then, unless the kernel lost the record. */
static const int64_t exit_record_patience_ns = 2LL * TP_NS_PER_S;

bool tp_outputs_is_stream(const char *path)
{
    return strcmp(path, "-") == 0 || tp_file_stat(path).kind == TP_FILE_STREAM;
}

bool tp_outputs_check_path(const char *path, tp_error *error)
{
    if (strcmp(path, "-") == 0 && tp_terminal_is(stdout))
        return tp_fail(error, TP_EXIT_USAGE, "a trace is binary. Redirect it, or name a file.");
    if (tp_outputs_is_stream(path))
        return true;
    tp_output_warn_of_ending(path);
    FILE *file = tp_file_open(path, TP_FILE_CREATE);
    bool is_new = file != NULL;
    if (!file && errno == EEXIST)
        file = tp_file_open(path, TP_FILE_APPEND);
    if (!file)
        return tp_file_fail(error, path, "write", errno);
    fclose(file);
    if (is_new)
        tp_file_remove(path);
    return true;
}

tp_trace_output *tp_outputs_find(const tp_outputs *outputs, uint64_t pid)
{
    return (tp_trace_output *)(uintptr_t)tp_map_get(&outputs->latest, pid);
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
    if (!is_local || !tp_process_is_alive((tp_pid)output->pid))
        return;
    free(output->title);
    output->title = tp_process_title((tp_pid)output->pid);
}

static bool has_room(tp_outputs *outputs, uint64_t pid)
{
    if (!outputs->open_limit)
        outputs->open_limit = TP_MAX(tp_descriptors_spare() / DESCRIPTORS_PER_PROCESS, 1);
    return pid == outputs->first_pid ||
           (outputs->open.count < outputs->open_limit && !tp_descriptors_are_short());
}

static void leave_out(tp_outputs *outputs, uint64_t pid)
{
    if (tp_outputs_is_stream(outputs->path))
        tp_log_warning("process %" PRIu64 " is left out: %s takes only one.", pid, outputs->path);
    *tp_map_at(&outputs->left_out, pid) = 1;
}

static bool open_rewriter(tp_outputs *outputs, tp_trace_output *output)
{
    tp_trace_header header = tp_own_header((uint32_t)output->pid, outputs->start_ns);
    tp_rewriter_options options = {
        .path = output->path, .version = 4, .header = output->is_local ? &header : NULL};
    tp_error error;
    bool is_stream = tp_outputs_is_stream(output->path);
    if (is_stream)
        options.stream = output->backlog.stream = tp_queued_stream_create(output->path, &error);
    if (!is_stream || options.stream)
        output->rewriter = tp_rewriter_open(&options, &error);
    if (!output->rewriter)
        note_failure(outputs, &error);
    return output->rewriter != NULL;
}

static void free_output(tp_trace_output *output)
{
    TP_EACH (filter, output->filters)
        free(*filter);
    TP_VEC_FREE(output->filters);
    free(output->path);
    free(output->title);
    free(output);
}

tp_trace_output *tp_outputs_open(tp_outputs *outputs, uint64_t pid, bool is_local)
{
    tp_trace_output *output = tp_outputs_find(outputs, pid);
    if (output && output->rewriter) {
        learn_title(output, is_local);
        return output;
    }
    /* Its samples without its events, or the reverse, would pass for all of it. */
    if (tp_map_find(&outputs->left_out, pid))
        return NULL;
    char *path = choose_path(outputs, pid);
    if (!path || !has_room(outputs, pid)) {
        free(path);
        leave_out(outputs, pid);
        return NULL;
    }
    output = tp_alloc(1, sizeof *output);
    *output =
        (tp_trace_output){.pid = pid, .path = path, .title = tp_strdup(""), .is_local = is_local};
    if (!open_rewriter(outputs, output)) {
        free_output(output);
        return NULL;
    }
    learn_title(output, is_local);
    TP_PUSH(outputs->all, output);
    TP_PUSH(outputs->open, output);
    *tp_map_at(&outputs->latest, pid) = (uintptr_t)output;
    return output;
}

tp_sink tp_outputs_add_source(tp_trace_output *output)
{
    tp_sink sink = tp_rewriter_add_source(output->rewriter);
    if (!output->backlog.stream)
        return sink;
    tp_event_filter *filter = tp_alloc(1, sizeof *filter);
    *filter = (tp_event_filter){.to = sink, .backlog = &output->backlog};
    TP_PUSH(output->filters, filter);
    return tp_event_filter_sink(filter);
}

void tp_outputs_add_note(tp_outputs *outputs, const char *key, const char *text)
{
    TP_EACH (output, outputs->open) {
        if (!(*output)->is_local)
            continue;
        tp_trace_header header = tp_own_header((uint32_t)(*output)->pid, outputs->start_ns);
        tp_sink sink = tp_rewriter_add_source((*output)->rewriter);
        sink.header(sink.self, &header);
        tp_own_note_write(&sink, &header, tp_now_ns() - outputs->start_ns, key, text);
        sink.end(sink.self, NULL);
    }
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

/* This drains the sampler, which may open more files. */
static void close_output(tp_outputs *outputs, tp_trace_output *output)
{
    if (output->sampler)
        tp_sampler_finish_process(output->sampler, (uint32_t)output->pid);
    tp_error error;
    tp_error later;
    bool ok = tp_rewriter_close(output->rewriter, !output->is_cut, &output->totals, &error);
    output->rewriter = NULL;
    if (output->backlog.stream)
        ok &= tp_queued_stream_close(output->backlog.stream, output->path, ok ? &error : &later);
    output->has_failed = !ok;
    if (!ok)
        note_failure(outputs, &error);
}

static bool is_finished(const tp_outputs *outputs, tp_trace_output *output)
{
    if (output->writers || output->pid == outputs->first_pid)
        return false;
    if (output->awaits_exit && !output->gone_ns && !tp_process_is_alive((tp_pid)output->pid))
        output->gone_ns = tp_now_ns();
    return !output->awaits_exit ||
           (output->gone_ns && tp_now_ns() - output->gone_ns > exit_record_patience_ns);
}

static void close_outputs(tp_outputs *outputs, bool closes_all)
{
    for (size_t i = 0; i < outputs->open.count;) {
        tp_trace_output *output = outputs->open.items[i];
        if (closes_all || is_finished(outputs, output)) {
            close_output(outputs, output);
            outputs->open.items[i] = outputs->open.items[--outputs->open.count];
        } else {
            i++;
        }
    }
}

void tp_outputs_close_finished(tp_outputs *outputs)
{
    close_outputs(outputs, false);
}

void tp_outputs_close_all(tp_outputs *outputs)
{
    /* A wrapper script leaves nothing of its own, but an older file must not pass for its. */
    if (outputs->all.count && !tp_outputs_find(outputs, outputs->first_pid))
        tp_outputs_open(outputs, outputs->first_pid, true);
    close_outputs(outputs, true);
    size_t left_out = outputs->left_out.count;
    if (left_out && !tp_outputs_is_stream(outputs->path))
        tp_log_warning("%zu process%s not recorded: the limit on open files allows %zu at a time. "
                       "Raise it with `ulimit -n`.",
                       left_out, left_out == 1 ? " was" : "es were", outputs->open_limit);
}

void tp_outputs_discard(tp_outputs *outputs)
{
    TP_EACH (output, outputs->all)
        if (!tp_outputs_is_stream((*output)->path))
            tp_file_remove((*output)->path);
    tp_outputs_free(outputs);
}

void tp_outputs_free(tp_outputs *outputs)
{
    TP_EACH (output, outputs->all)
        free_output(*output);
    TP_VEC_FREE(outputs->all);
    TP_VEC_FREE(outputs->open);
    tp_map_free(&outputs->latest);
    tp_map_free(&outputs->left_out);
}
