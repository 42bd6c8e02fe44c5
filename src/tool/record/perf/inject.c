#include "tool/record/perf/inject.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/read/reader.h"
#include "tool/record/perf/perf_tool.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

typedef struct injector {
    const tp_perf_injection *injection;
    tp_perf_totals *totals;
    tp_perf_data data;
    TP_VEC(tp_mapped_file) files;
    TP_VEC(tp_sampled_code) processes;
    tp_map process_numbers; /* from a pid to an index, plus 1 */
    char *code_folder;
} injector;

/* These two results last until a process is added. */
static tp_sampled_code *find_process(const injector *self, uint32_t pid)
{
    uint64_t number = tp_map_get(&self->process_numbers, pid);
    return number ? &self->processes.items[number - 1] : NULL;
}

static tp_sampled_code *add_process(injector *self, uint32_t pid)
{
    if (!find_process(self, pid)) {
        TP_PUSH(self->processes, (tp_sampled_code){.pid = pid});
        *tp_map_at(&self->process_numbers, pid) = self->processes.count;
    }
    return find_process(self, pid);
}

static bool map_file(injector *self, const char *path, tp_cursor *bytes, tp_error *error)
{
    tp_mapped_file file;
    if (!tp_file_map(path, &file, error))
        return false;
    TP_PUSH(self->files, file);
    *bytes = tp_cursor_over(file.bytes, file.size);
    return true;
}

static bool tolerate_cut(const injector *self, const char *path, const char *how, tp_error *error)
{
    if (self->injection->strict)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s: %s. Leave out --strict to use what precedes that.", path, how);
    tp_log_warning("%s: %s. Using what precedes that.", path, how);
    return true;
}

static bool load_jitdump(injector *self, tp_jitdump_reader *reader, tp_perf_input input,
                         tp_error *error)
{
    tp_sampled_code *process = add_process(self, input.pid ? input.pid : reader->pid);
    if (!tp_dumped_code_add(&process->dumped, reader, input.path, error))
        return false;
    return !reader->cut || tolerate_cut(self, input.path,
                                        "it ends inside a record, as .NET's do without "
                                        "DOTNET_PerfMapStubGranularity=4",
                                        error);
}

static bool keep_trace(injector *self, tp_sampled_code *read, const tp_trace *trace,
                       tp_perf_input input, tp_error *error)
{
    if (trace->header.ticks_per_second != TP_NS_PER_S)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is not on perf's clock. Give a trace of the same run on Linux.",
                       input.path);
    if (!trace->complete && !tolerate_cut(self, input.path, trace->damage, error))
        return false;
    if (trace->lost > 0)
        tp_log_warning("%s lost %s events, so some methods may lack lines.", input.path,
                       tp_show_count(trace->lost).text);
    tp_sampled_code *process = add_process(self, input.pid ? input.pid : trace->header.pid);
    if (process->code)
        return tp_fail(error, TP_EXIT_USAGE, "%s is a second trace of process %u. Give only one.",
                       input.path, process->pid);
    process->trace = trace->header;
    process->code = read->code;
    process->lines = read->lines;
    *read = (tp_sampled_code){0};
    return true;
}

static bool load_trace(injector *self, tp_perf_input input, tp_error *error)
{
    tp_sampled_code read = {.code = tp_code_map_new()};
    read.lines = tp_lines_new(read.code, &self->injection->search);
    tp_sink sinks[] = {tp_code_map_sink(read.code), tp_lines_sink(read.lines)};
    tp_reader *reader = tp_reader_new(
        &(tp_reader_options){.name = input.path, .sinks = sinks, .sink_count = TP_COUNT_OF(sinks)});
    bool done = tp_reader_read_file(reader, input.path, error) &&
                keep_trace(self, &read, tp_reader_trace(reader), input, error);
    tp_reader_free(reader);
    tp_sampled_code_free(&read);
    return done;
}

static bool load(injector *self, tp_perf_input input, tp_error *error)
{
    tp_cursor bytes;
    if (!map_file(self, input.path, &bytes, error))
        return false;
    tp_jitdump_reader reader;
    if (tp_jitdump_open(&reader, bytes.at, tp_cursor_left(&bytes)) ||
        tp_text_ends_with(input.path, ".dump"))
        return load_jitdump(self, &reader, input, error);
    return load_trace(self, input, error);
}

static bool load_mapped_jitdumps(injector *self, tp_error *error)
{
    tp_cursor rest = self->data.records;
    for (tp_perf_data_record record; tp_perf_data_next(&self->data, &rest, &record);) {
        if (record.kind != TP_PERF_MAPPING || !tp_perf_is_jitdump(record.path))
            continue;
        const tp_sampled_code *process = find_process(self, record.pid);
        if ((!process || process->dumped.bodies.count == 0) && access(record.path, F_OK) == 0 &&
            !load(self, (tp_perf_input){(char *)record.path, record.pid}, error))
            return false;
    }
    return true;
}

static bool load_all(injector *self, tp_error *error)
{
    const char *input = self->injection->input;
    tp_cursor bytes;
    if (!map_file(self, input, &bytes, error) ||
        !tp_perf_data_open(&self->data, bytes, input, error))
        return false;
    TP_EACH (recording, self->injection->recordings)
        if (!load(self, *recording, error))
            return false;
    if (!load_mapped_jitdumps(self, error))
        return false;
    if (self->processes.count == 0)
        return tp_fail(error, TP_EXIT_FAILED,
                       "nothing describes the managed code in %s. Give a trace or a jitdump of the "
                       "same run, or record with `tracepipe perf record`.",
                       input);
    return true;
}

static bool find_sampled_code(injector *self, tp_error *error)
{
    bool related = false;
    tp_cursor rest = self->data.records;
    for (tp_perf_data_record record; tp_perf_data_next(&self->data, &rest, &record);) {
        tp_sampled_code *process =
            record.kind == TP_PERF_OTHER ? NULL : find_process(self, record.pid);
        related = related || process;
        self->totals->samples += record.kind == TP_PERF_SAMPLE;
        if (process && record.kind == TP_PERF_SAMPLE)
            tp_sampled_code_add(process, &record);
    }
    return related ||
           tp_fail(error, TP_EXIT_FAILED,
                   "%s has nothing of process %u. Give a trace or a jitdump of the same run.",
                   self->injection->input, self->processes.items[0].pid);
}

static bool write_jitdump(injector *self, const tp_sampled_code *process, tp_local_sources *sources,
                          tp_buffer *mappings, tp_error *error)
{
    char *path = tp_format("%s/jit-%u.dump", self->code_folder, process->pid);
    FILE *out = tp_file_create(path, NULL, error);
    if (out)
        tp_sampled_code_write(process, sources, out, self->totals);
    bool done = out && tp_file_close(out, path, error);
    tp_perf_put_jitdump_mapping(&self->data, process->pid, path, mappings);
    free(path);
    return done;
}

static bool write_jitdumps(injector *self, tp_buffer *mappings, tp_error *error)
{
    tp_local_sources sources = {.folder = self->code_folder};
    bool done = true;
    TP_EACH (process, self->processes)
        done = done && (process->bodies.count == 0 ||
                        write_jitdump(self, process, &sources, mappings, error));
    if (sources.missing > 0)
        tp_log_warning("%zu source file%s not on this machine, such as %s. Say where with "
                       "--source-map FROM=TO.",
                       sources.missing, sources.missing == 1 ? " is" : "s are",
                       sources.first_missing);
    tp_local_sources_free(&sources);
    return done;
}

/* `perf report --sort srcline` dies on files that addr2line cannot read, but leaves alone a name in
 * brackets. The mapping also moves ahead of our code, which it would hide when it grows. */
static void edit_mapping(void *context, const tp_perf_data_record *mapping, tp_buffer *out)
{
    const tp_sampled_code *process = find_process(context, mapping->pid);
    if (process && (tp_perf_is_jitdump(mapping->path) || tp_perf_is_jitted(mapping->path)))
        return;
    bool generated = strstr(mapping->path, "memfd:doublemapper");
    if (!process || !(generated || tp_text_ends_with(mapping->path, ".dll"))) {
        tp_buffer_put(out, mapping->bytes.at, tp_cursor_left(&mapping->bytes));
        return;
    }
    char *name =
        tp_format("[%.*s]", NAME_MAX, generated ? "runtime-stubs" : tp_path_base(mapping->path));
    uint64_t before_code = process->first_ns - 2; /* with no code, it wraps and changes nothing */
    tp_perf_put_changed_mapping(mapping, name, TP_MIN(mapping->time_ns, before_code), out);
    free(name);
}

static bool keeps_build_id(void *context, const char *path)
{
    (void)context;
    return !tp_perf_is_jitted(path);
}

static bool write_staged(injector *self, const char *path, tp_error *error)
{
    tp_buffer mappings = {0};
    FILE *out = write_jitdumps(self, &mappings, error) ? tp_file_create(path, NULL, error) : NULL;
    if (out)
        tp_perf_data_write(
            &self->data,
            &(tp_perf_edit){self, tp_buffer_cursor(&mappings), edit_mapping, keeps_build_id}, out);
    tp_buffer_free(&mappings);
    return out && tp_file_close(out, path, error);
}

static bool replace(const tp_perf_injection *injection, const char *result, tp_error *error)
{
    const char *output = injection->output;
    char *old = tp_format("%s.old", output);
    bool done = (!injection->keeps_old || rename(output, old) == 0 || errno == ENOENT) &&
                rename(result, output) == 0;
    if (!done)
        (void)tp_file_fail(error, output, "replace", errno);
    free(old);
    return done;
}

static bool write_output(injector *self, tp_error *error)
{
    self->code_folder = tp_perf_folder_for_code(self->injection->output, error);
    if (!self->code_folder)
        return false;
    char *staged = tp_format("%s/staged.data", self->code_folder);
    char *result = tp_format("%s/result.data", self->code_folder);
    bool done = write_staged(self, staged, error) && tp_perf_inject_jit(staged, result, error) &&
                replace(self->injection, result, error);
    (void)unlink(staged);
    (void)unlink(result);
    free(staged);
    free(result);
    return done;
}

bool tp_perf_inject(const tp_perf_injection *injection, tp_perf_totals *totals, tp_error *error)
{
    *totals = (tp_perf_totals){0};
    injector self = {.injection = injection, .totals = totals};
    bool done = tp_perf_check_output(injection->output, error) && load_all(&self, error) &&
                find_sampled_code(&self, error) && write_output(&self, error);
    TP_EACH (process, self.processes)
        tp_sampled_code_free(process);
    TP_EACH (file, self.files)
        tp_file_unmap(file);
    TP_VEC_FREE(self.processes);
    TP_VEC_FREE(self.files);
    tp_map_free(&self.process_numbers);
    tp_perf_data_close(&self.data);
    free(self.code_folder);
    return done;
}
