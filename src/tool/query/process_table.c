#include "tool/query/process_table.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/model/payload.h"

enum {
    /* Events reach a recorder late, so neighbouring chunks may overlap by this much. */
    CHUNK_OVERLAP_NS = 500 * TP_NS_PER_MS,
    /* A shorter gap between two files of a process is a lull in its events, not in the recording.
     */
    LONGEST_LULL_S = 15,
};

bool tp_chunk_follows(int64_t end_ns, int64_t start_ns)
{
    return start_ns >= end_ns - CHUNK_OVERLAP_NS;
}

void tp_process_table_free(tp_process_table *table)
{
    tp_intern_free(&table->strings);
    tp_map_free(&table->pids);
    tp_map_free(&table->weights);
    tp_map_free(&table->found_rows);
    tp_map_free(&table->file_rows);
    tp_buffer_free(&table->scratch);
    TP_VEC_FREE(table->found);
}

static tp_traced_process unknown_process(uint32_t pid)
{
    return (tp_traced_process){
        .pid = pid, .name = "", .command_line = "", .arguments = "", .os = "", .architecture = ""};
}

static tp_traced_process *found_process(tp_process_table *table, uint32_t pid)
{
    uint64_t *row = tp_map_at(&table->found_rows, pid);
    if (*row == 0) {
        TP_PUSH(table->found, unknown_process(pid));
        *row = table->found.count;
    }
    return &table->found.items[*row - 1];
}

static const char *field_of(tp_process_table *table, const tp_event *event, const char *name)
{
    return tp_intern_string(&table->strings, tp_payload_text(event, name, &table->scratch));
}

/* Takes the next word of a command line, which may be in quotes, and returns its file's name. */
static const char *next_word(const char **rest, tp_buffer *word)
{
    const char *start = *rest + strspn(*rest, " ");
    bool is_quoted = *start == '"';
    start += is_quoted;
    size_t length = strcspn(start, is_quoted ? "\"" : " ");
    *rest = start + length + (start[length] != '\0');
    tp_buffer_clear(word);
    tp_buffer_put(word, start, length);
    return tp_path_base(tp_buffer_cstring(word));
}

static bool is_assembly(const char *file)
{
    return tp_text_ends_with(file, ".dll") || tp_text_ends_with(file, ".exe");
}

static const char *stem_of(tp_process_table *table, const char *file)
{
    size_t length = strlen(file) - (is_assembly(file) ? strlen(".dll") : 0);
    return tp_intern_lookup(&table->strings, tp_intern(&table->strings, file, length));
}

/* The program is the assembly that the host is given, or else the first word. */
static void name_by_command(tp_process_table *table, tp_traced_process *process)
{
    const char *rest = process->command_line;
    const char *host = process->name = stem_of(table, next_word(&rest, &table->scratch));
    process->arguments = rest;
    while (*rest) {
        const char *file = next_word(&rest, &table->scratch);
        const char *stem = stem_of(table, file);
        /* The runtime lists an app's own executable, and then its assembly. */
        if (is_assembly(file) && (stem == host || strcmp(host, "dotnet") == 0)) {
            process->name = stem;
            process->arguments = rest;
            return;
        }
    }
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_EVENTPIPE, TP_PROCESS_INFO_EVENT) ||
           tp_schema_is(schema, TP_SOURCE_OWN, TP_OWN_THREAD_NAME) ||
           (schema->source == TP_SOURCE_UNIVERSAL_SYSTEM &&
            (strcmp(schema->name, "ExistingProcess") == 0 ||
             strcmp(schema->name, "ProcessCreate") == 0));
}

static void on_event(void *self, const tp_event *event)
{
    tp_process_table *table = self;
    tp_traced_process *process = found_process(table, event->pid);
    if (event->schema->source != TP_SOURCE_EVENTPIPE) {
        /* A program without a runtime is called as its first thread is. */
        bool is_of_process = event->schema->source == TP_SOURCE_UNIVERSAL_SYSTEM ||
                             tp_payload_integer(event, "Thread") == event->pid;
        if (is_of_process && !*process->command_line)
            process->name = field_of(table, event, "Name");
        return;
    }
    process->command_line = field_of(table, event, "CommandLine");
    process->os = field_of(table, event, "OSInformation");
    process->architecture = field_of(table, event, "ArchInformation");
    name_by_command(table, process);
}

tp_sink tp_process_table_begin(tp_process_table *table)
{
    table->found.count = 0;
    table->has_counted = false;
    tp_map_clear(&table->found_rows);
    tp_map_clear(&table->file_rows);
    return (tp_sink){.self = table, .wants = wants, .event = on_event};
}

/* Containers give many processes one pid, but those run side by side or run other commands. */
size_t tp_process_table_find(const tp_process_table *table, uint32_t pid, int64_t start_ns)
{
    const tp_traced_process *rows = table->processes->items;
    size_t count = table->processes->count;
    size_t nearest = count;
    for (size_t i = tp_map_find(&table->pids, pid) ? 0 : count; i < count; i++) {
        bool follows = rows[i].pid == pid && start_ns > rows[i].span.from_ns &&
                       tp_chunk_follows(rows[i].span.to_ns, start_ns);
        if (follows && (nearest == count || llabs(start_ns - rows[i].span.to_ns) <
                                                llabs(start_ns - rows[nearest].span.to_ns)))
            nearest = i;
    }
    return nearest;
}

static bool may_be_one_program(const tp_traced_process *a, const tp_traced_process *b)
{
    return !*a->command_line || !*b->command_line || a->command_line == b->command_line;
}

static void extend(tp_traced_process *row, const tp_traced_process *more, const tp_filter *filter)
{
    tp_time_range added = {row->span.to_ns, more->span.to_ns};
    if (more->span.from_ns - row->span.to_ns > (int64_t)LONGEST_LULL_S * TP_NS_PER_S)
        added.from_ns = more->span.from_ns;
    row->duration_ns += tp_time_range_ns(tp_filter_clip(filter, added));
    row->span = tp_time_range_join(row->span, more->span);
    row->file_count++;
    if (*row->command_line || !*more->name)
        return;
    row->name = more->name;
    row->command_line = more->command_line;
    row->arguments = more->arguments;
    row->os = more->os;
    row->architecture = more->architecture;
}

static void add_row(tp_process_table *table, tp_traced_process process, const tp_filter *filter)
{
    process.path = table->path;
    process.file_count = 1;
    process.span = table->span;
    process.duration_ns = table->duration_ns;
    tp_traced_processes *rows = table->processes;
    size_t row = tp_process_table_find(table, process.pid, process.span.from_ns);
    if (filter && row < rows->count && may_be_one_program(&rows->items[row], &process)) {
        extend(&rows->items[row], &process, filter);
    } else {
        row = rows->count;
        TP_PUSH(*rows, process);
    }
    tp_map_at(&table->pids, process.pid);
    *tp_map_at(&table->file_rows, process.pid) = row + 1;
}

void tp_process_table_end(tp_process_table *table, const char *path, const tp_trace *trace,
                          const tp_filter *filter)
{
    table->path = path;
    table->span = trace->span;
    table->duration_ns = tp_time_range_ns(tp_filter_clip(filter, trace->span));
    if (table->found.count == 0)
        found_process(table, trace->header.pid);
    TP_EACH (process, table->found)
        if (tp_filter_keeps_process(filter, process->pid))
            add_row(table, *process, filter);
}

void tp_process_table_place(tp_process_table *table, tp_profile *profile)
{
    TP_EACH (thread, profile->threads) {
        if (!tp_map_find(&table->file_rows, thread->pid))
            add_row(table, unknown_process(thread->pid), NULL);
        thread->process = (uint32_t)tp_map_get(&table->file_rows, thread->pid) - 1;
    }
}

/* Adds to the self weight of a function in a process, and returns the sum. */
static double add_weight(tp_process_table *table, uint32_t row, const char *function, double weight)
{
    uint64_t key = (uint64_t)row << 32 | tp_intern_text(&table->strings, function);
    uint64_t *bits = tp_map_at(&table->weights, key);
    double sum;
    memcpy(&sum, bits, sizeof sum);
    sum += weight;
    memcpy(bits, &sum, sizeof sum);
    return sum;
}

static void count_function(tp_process_table *table, uint32_t row, const char *name, double weight)
{
    const char **hottest = &table->processes->items[row].hottest;
    double sum = add_weight(table, row, name, weight);
    if (!*hottest || sum > add_weight(table, row, *hottest, 0))
        *hottest = tp_intern_string(&table->strings, name);
}

static void find_hottest(tp_process_table *table, const tp_profile *profile)
{
    tp_intern_table keys = {0};
    TP_VEC(double) weights = {0};
    TP_EACH (sample, profile->samples) {
        const uint32_t key[] = {profile->threads.items[sample->thread].process,
                                tp_profile_frame(profile, sample->stack)->function};
        uint32_t index = tp_intern(&keys, key, sizeof key);
        TP_EXTEND(weights, (size_t)index + 1);
        weights.items[index] += sample->weight;
    }
    for (size_t i = 0; i < weights.count; i++) {
        const uint32_t *key = keys.entries.items[i].bytes;
        count_function(table, key[0], profile->functions.items[key[1]].name, weights.items[i]);
    }
    TP_VEC_FREE(weights);
    tp_intern_free(&keys);
}

void tp_process_table_count(tp_process_table *table, const tp_profile *profile)
{
    if (profile->state_basis == TP_STATES_NONE || table->has_counted)
        return;
    table->has_counted = true;
    bool has_time = profile->unit == TP_UNIT_NANOSECONDS;
    TP_EACH (sample, profile->samples) {
        tp_traced_process *row =
            &table->processes->items[profile->threads.items[sample->thread].process];
        row->samples += sample->count;
        row->running_ns += has_time && sample->state == TP_STATE_RUNNING ? sample->weight : 0;
    }
    bool is_cpu_time =
        has_time && profile->state_basis != TP_STATES_ESTIMATED && !tp_profile_is_elapsed(profile);
    size_t position = 0;
    for (const tp_map_entry *row; (row = tp_map_next(&table->file_rows, &position));)
        table->processes->items[row->value - 1].has_cpu_clock = is_cpu_time;
    find_hottest(table, profile);
}
