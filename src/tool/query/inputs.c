#include "tool/query/inputs.h"

#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/disk.h"
#include "tool/host/file.h"
#include "tool/host/folder.h"
#include "tool/query/process_table.h"
#include "tool/read/chunk_names.h"
#include "tool/read/reader.h"

#include <math.h>

enum {
    /* A header has its date to the millisecond, and read the two clocks one after the other. */
    CLOCK_SLACK_NS = 5 * TP_NS_PER_MS,
    MOST_NAMES_LISTED = 8,
};

/* About 36 years. Further offsets come from damaged headers, and would overflow. */
static const double MOST_OFFSET_NS = 0x1p60;

bool tp_is_trace_name(const char *name)
{
    static const char *const PATTERNS[] = {"*.nettrace",     "*.nettrace.gz", "*.nettrace.zst",
                                           "*.nettrace.zip", "*.netperf",     "*.netperf.gz"};
    for (size_t i = 0; i < TP_COUNT_OF(PATTERNS); i++)
        if (tp_text_matches(name, PATTERNS[i]))
            return true;
    return false;
}

void tp_inputs_free(tp_inputs *inputs)
{
    TP_EACH (file, inputs->files)
        free(file->path);
    TP_VEC_FREE(inputs->files);
    TP_VEC_FREE(inputs->pids);
}

/* While `watch` runs, its unfinished chunks come and go. After a kill they hold the last seconds.
 */
static bool is_watched(const char *folder)
{
    char *lock = tp_format("%s/../" TP_WATCH_LOCK_NAME, folder);
    bool is_locked = tp_file_is_locked(lock);
    free(lock);
    return is_locked;
}

/* As after `zstd -d`, which keeps both. */
static bool has_plain_copy(const char *path)
{
    if (!tp_text_ends_with(path, TP_CHUNK_COMPRESSED_ENDING))
        return false;
    char *plain = tp_path_with_ending(path, TP_CHUNK_PLAIN_ENDING);
    bool exists = tp_file_is_regular(plain);
    free(plain);
    return exists;
}

static bool add_folder(tp_inputs *inputs, const char *folder, tp_error *error)
{
    tp_paths paths = {0};
    int cause = tp_folder_list(folder, &paths);
    size_t before = inputs->files.count;
    bool takes_partial = !is_watched(folder);
    TP_EACH (path, paths) {
        const char *name = tp_path_base(*path);
        bool is_trace = (tp_is_trace_name(name) && !has_plain_copy(*path)) ||
                        (takes_partial && tp_text_ends_with(name, TP_CHUNK_PARTIAL_ENDING) &&
                         tp_file_stat(*path).size > 0);
        if (*name != '.' && is_trace && tp_file_is_regular(*path))
            TP_PUSH(inputs->files,
                    (tp_input_file){.path = tp_strdup(*path), .is_from_folder = true});
    }
    tp_paths_free(&paths);
    if (cause != 0)
        return tp_file_fail(error, folder, "list it", cause);
    return inputs->files.count > before ||
           tp_fail(error, TP_EXIT_FAILED,
                   "%s is a folder with no trace in it. Name a .nettrace file, or the folder that "
                   "holds them.",
                   folder);
}

/* Not every shell expands a pattern. */
static bool add_matches(tp_inputs *inputs, const char *pattern)
{
    tp_paths paths = {0};
    tp_path_expand(pattern, &paths);
    TP_EACH (path, paths)
        TP_PUSH(inputs->files, (tp_input_file){.path = tp_strdup(*path)});
    bool found = paths.count > 0;
    tp_paths_free(&paths);
    return found;
}

static bool add_path(tp_inputs *inputs, const char *path, tp_error *error)
{
    tp_file_kind kind = strcmp(path, "-") == 0 ? TP_FILE_STREAM : tp_file_stat(path).kind;
    if (kind == TP_FILE_FOLDER)
        return add_folder(inputs, path, error);
    if (kind == TP_FILE_ABSENT && strchr(path, '*') && add_matches(inputs, path))
        return true;
    TP_PUSH(inputs->files,
            (tp_input_file){.path = tp_strdup(path), .is_stream = kind == TP_FILE_STREAM});
    return true;
}

/* Reads a file for no more than `sink` wants, which is fast. Unreadable files give a zeroed trace,
 * and are reported when their turn comes. Only the numbers of the result may be used. */
static tp_trace skim(const tp_input_file *file, tp_sink sink)
{
    tp_reader *reader = tp_reader_new(&(tp_reader_options){
        .name = file->path, .sinks = &sink, .sink_count = 1, .offset_ns = file->offset_ns});
    tp_error ignored;
    tp_trace trace = {0};
    if (tp_reader_read_file(reader, file->path, &ignored))
        trace = *tp_reader_trace(reader);
    tp_reader_free(reader);
    return trace;
}

static int by_start(const void *left, const void *right)
{
    const tp_input_file *a = left;
    const tp_input_file *b = right;
    int order = TP_COMPARE(a->offset_ns, b->offset_ns);
    return order ? order : strcmp(a->path, b->path);
}

/* Traces of one machine share their ticks, which are finer than their dates. */
static int64_t offset_of(const tp_trace_header *header, const tp_trace_header *origin)
{
    if (header->start_unix_ns <= 0)
        return 0;
    double by_date_ns =
        fmin((double)(header->start_unix_ns - origin->start_unix_ns), MOST_OFFSET_NS);
    int64_t ticks = (int64_t)((uint64_t)header->start_ticks - (uint64_t)origin->start_ticks);
    double by_ticks_ns = (double)ticks * (TP_NS_PER_S / (double)header->ticks_per_second);
    bool share_ticks = header->ticks_per_second == origin->ticks_per_second &&
                       fabs(by_ticks_ns - by_date_ns) < CLOCK_SLACK_NS;
    return (int64_t)(share_ticks ? fmax(by_ticks_ns, 0) : by_date_ns);
}

/* Reads the headers, and returns the date of the earliest. */
static int64_t line_up(tp_inputs *inputs)
{
    tp_trace_header origin = {0};
    TP_EACH (file, inputs->files) {
        const tp_trace_header *header = &file->header;
        tp_reader_peek_header(file->path, &file->header);
        bool is_earlier = header->start_unix_ns < origin.start_unix_ns ||
                          (header->start_unix_ns == origin.start_unix_ns &&
                           header->start_ticks < origin.start_ticks);
        if (header->start_unix_ns > 0 && (origin.start_unix_ns == 0 || is_earlier))
            origin = *header;
    }
    TP_EACH (file, inputs->files)
        file->offset_ns = offset_of(&file->header, &origin);
    TP_SORT(inputs->files, by_start);
    return origin.start_unix_ns;
}

static void drop_left_out(tp_inputs *inputs)
{
    size_t kept = 0;
    TP_EACH (file, inputs->files) {
        if (file->is_left_out)
            free(file->path);
        else
            inputs->files.items[kept++] = *file;
    }
    inputs->files.count = kept;
}

static bool is_chosen(const tp_selection *selection, const tp_traced_process *process)
{
    for (size_t i = 0; i < selection->process_count; i++) {
        uint64_t pid;
        const char *choice = selection->processes[i];
        if (tp_parse_count(choice, &pid) ? pid == process->pid
                                         : tp_filter_is_named(process->name, choice) ||
                                               tp_filter_is_named(process->arguments, choice))
            return true;
    }
    return false;
}

static bool chooses_by_name(const tp_selection *selection)
{
    uint64_t pid;
    for (size_t i = 0; i < selection->process_count; i++)
        if (!tp_parse_count(selection->processes[i], &pid))
            return true;
    return false;
}

/* A header has the pid, unless the file holds many processes. A name is among the events. */
static void find_processes(tp_process_table *table, const tp_input_file *file, bool needs_names)
{
    tp_sink sink = tp_process_table_begin(table);
    tp_trace trace = needs_names || file->header.pid == 0 ? skim(file, sink)
                                                          : (tp_trace){.header = file->header};
    tp_filter all = tp_filter_all();
    table->processes->count = 0;
    tp_process_table_end(table, file->path, &trace, &all);
}

static bool refuse_processes(const tp_intern_table *seen, tp_error *error)
{
    tp_buffer list = {0};
    for (uint32_t i = 0; i < seen->entries.count && i < MOST_NAMES_LISTED; i++)
        tp_buffer_printf(&list, "%s%s", i > 0 ? ", " : "", tp_intern_lookup(seen, i));
    tp_error_set(error, TP_EXIT_FAILED,
                 "no process matches --process. The recording has %s%s. The `processes` view lists "
                 "them.",
                 tp_buffer_cstring(&list),
                 seen->entries.count > MOST_NAMES_LISTED ? " and more" : "");
    tp_buffer_free(&list);
    return false;
}

static bool choose_processes(tp_inputs *inputs, const tp_selection *selection, tp_error *error)
{
    tp_traced_processes found = {0};
    tp_process_table table = {.processes = &found};
    tp_intern_table seen = {0};
    tp_map chosen = {0};
    TP_EACH (file, inputs->files) {
        find_processes(&table, file, chooses_by_name(selection));
        file->is_left_out = true;
        TP_EACH (process, found) {
            char *title = *process->name ? tp_strdup(process->name) : tp_format("%u", process->pid);
            tp_intern_text(&seen, title);
            free(title);
            /* A chunk that was cut may lack the name that the ones before it had. */
            bool is_known = tp_map_find(&chosen, process->pid) != NULL;
            if (!is_chosen(selection, process) && !(is_known && !*process->name))
                continue;
            file->is_left_out = false;
            tp_map_at(&chosen, process->pid);
            if (!is_known)
                TP_PUSH(inputs->pids, process->pid);
        }
    }
    drop_left_out(inputs);
    bool ok = inputs->files.count > 0 || refuse_processes(&seen, error);
    tp_map_free(&chosen);
    tp_intern_free(&seen);
    tp_process_table_free(&table);
    TP_VEC_FREE(found);
    return ok;
}

static int64_t end_of(const tp_input_file *file)
{
    return skim(file, (tp_sink){0}).span.to_ns;
}

/* Leaves out the files that end before `time_ns`, as the start of their process's next file shows.
 * Files with one pid need not be chunks of one process, so the last of them is read to be sure. */
static void mark_chunks_before(tp_inputs *inputs, int64_t time_ns)
{
    enum {
        UNCHECKED,
        CHUNKS,
        OVERLAPPING
    };
    tp_map next_files = {0}; /* from a pid to an index */
    tp_map verdicts = {0};
    for (size_t i = inputs->files.count; i-- > 0;) {
        tp_input_file *file = &inputs->files.items[i];
        uint32_t pid = file->header.pid;
        uint64_t *next = tp_map_at(&next_files, pid);
        int64_t next_ns = inputs->files.items[*next].offset_ns;
        if (pid != 0 && *next != 0 && next_ns <= time_ns) {
            uint64_t *verdict = tp_map_at(&verdicts, pid);
            int64_t end_ns = *verdict == UNCHECKED ? end_of(file) : INT64_MIN;
            if (*verdict == UNCHECKED)
                *verdict = tp_chunk_follows(end_ns, next_ns) ? CHUNKS : OVERLAPPING;
            file->is_left_out = *verdict == CHUNKS && end_ns < time_ns;
        }
        *next = i;
    }
    tp_map_free(&next_files);
    tp_map_free(&verdicts);
}

static int64_t find_end(tp_inputs *inputs)
{
    int64_t end_ns = 0;
    mark_chunks_before(inputs, INT64_MAX);
    TP_EACH (file, inputs->files) {
        int64_t file_end_ns = file->is_left_out ? 0 : end_of(file);
        end_ns = TP_MAX(end_ns, file_end_ns);
        file->is_left_out = false;
    }
    return end_ns;
}

static bool has_origin(const tp_inputs *inputs, tp_time_origin origin)
{
    return inputs->from.origin == origin || inputs->to.origin == origin;
}

static bool choose_times(tp_inputs *inputs, int64_t origin_unix_ns, tp_filter *filter,
                         tp_notes *notes, tp_error *error)
{
    int64_t end_ns = has_origin(inputs, TP_TIME_BEFORE_END) ? find_end(inputs) : 0;
    filter->from_ns = tp_time_bound_settle(inputs->from, origin_unix_ns, end_ns, filter->from_ns);
    filter->to_ns = tp_time_bound_settle(inputs->to, origin_unix_ns, end_ns, filter->to_ns);
    if (filter->from_ns >= filter->to_ns)
        return tp_fail(error, TP_EXIT_USAGE, "--from must be earlier than --to.");
    size_t count = inputs->files.count;
    mark_chunks_before(inputs, filter->from_ns);
    /* The first stays, so that there is a recording to describe. */
    for (size_t i = 1; i < count; i++)
        inputs->files.items[i].is_left_out |=
            !tp_chunk_follows(inputs->files.items[i].offset_ns, filter->to_ns);
    drop_left_out(inputs);
    size_t skipped = count - inputs->files.count;
    if (skipped > 0)
        tp_notes_explain(notes, "skipped_files",
                         "%zu of the %zu traces %s outside these times, and %s not read.", skipped,
                         count, skipped == 1 ? "lies" : "lie", skipped == 1 ? "was" : "were");
    return true;
}

/* A copy or a slice keeps the pid and the start of its original. Two slices may not overlap, so
 * neither file is left out. */
static void warn_of_copies(const tp_inputs *inputs, tp_notes *notes)
{
    tp_map firsts = {0}; /* from a pid and a start to an index + 1 */
    for (size_t i = 0; i < inputs->files.count; i++) {
        const tp_input_file *file = &inputs->files.items[i];
        if (file->header.start_unix_ns <= 0)
            continue;
        uint64_t *first =
            tp_map_at(&firsts, tp_hash_mix(file->header.pid, (uint64_t)file->header.start_unix_ns));
        if (*first) {
            tp_notes_warn(notes, "same_recording",
                          "%s and %s come from one recording, so whatever both hold is counted "
                          "twice. Name only one of them.",
                          inputs->files.items[*first - 1].path, file->path);
            break;
        }
        *first = i + 1;
    }
    tp_map_free(&firsts);
}

bool tp_inputs_find(tp_inputs *inputs, const tp_selection *selection, tp_filter *filter,
                    tp_notes *notes, tp_error *error)
{
    inputs->from = selection->from;
    inputs->to = selection->to;
    for (size_t i = 0; i < selection->path_count; i++)
        if (!add_path(inputs, selection->paths[i], error))
            return false;
    inputs->found_count = inputs->files.count;
    bool looks_ahead = inputs->files.count > 1 || selection->process_count > 0 ||
                       has_origin(inputs, TP_TIME_BEFORE_END) || has_origin(inputs, TP_TIME_OF_DAY);
    TP_EACH (file, inputs->files) {
        if (looks_ahead && file->is_stream)
            return tp_fail(error, TP_EXIT_USAGE,
                           "%s can be read only once. Save it to a file to use it with other "
                           "traces, --process, a date or a time before the end.",
                           file->path);
    }
    int64_t origin_unix_ns = looks_ahead ? line_up(inputs) : 0;
    /* Reading a lone file that has no header will tell what is wrong with it. */
    if (looks_ahead && inputs->files.count == 1 && !inputs->files.items[0].header.format)
        return true;
    if (selection->process_count > 0 && !choose_processes(inputs, selection, error))
        return false;
    filter->pids = inputs->pids.items;
    filter->pid_count = inputs->pids.count;
    if (!choose_times(inputs, origin_unix_ns, filter, notes, error))
        return false;
    warn_of_copies(inputs, notes);
    return true;
}
