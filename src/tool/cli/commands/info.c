#include "common/clr_events.h"
#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/input.h"
#include "tool/cli/trust.h"
#include "tool/host/file.h"
#include "tool/model/payload.h"
#include "tool/write/event_list.h"

#include <math.h>
#include <time.h>

enum {
    TEXT_ROWS = 40,
    DATE_BYTES = 32,
    BITS_PER_BYTE = 8
};

static const tp_column COLUMNS[] = {
    {"count", "Count", TP_COLUMN_COUNT},
    {"provider", "Provider", TP_COLUMN_TEXT},
    {"id", "Id", TP_COLUMN_ID},
    {"name", "Event", TP_COLUMN_TEXT},
    {0},
};

/* What the trace's ProcessInfo event says. */
typedef struct process_facts {
    tp_buffer command_line;
    tp_buffer os;
    tp_buffer architecture;
} process_facts;

static bool wants_process_info(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_EVENTPIPE, TP_PROCESS_INFO_EVENT);
}

static void take_process_info(void *self, const tp_event *event)
{
    process_facts *facts = self;
    tp_payload_text(event, "CommandLine", &facts->command_line);
    tp_payload_text(event, "OSInformation", &facts->os);
    tp_payload_text(event, "ArchInformation", &facts->architecture);
}

static int by_identity(const void *left, const void *right)
{
    const tp_schema *a = left;
    const tp_schema *b = right;
    int order = strcmp(a->provider, b->provider);
    order = order ? order : TP_COMPARE(a->id, b->id);
    return order ? order : strcmp(a->name, b->name);
}

static int by_count(const void *left, const void *right)
{
    int order = TP_COMPARE(((const tp_schema *)right)->count, ((const tp_schema *)left)->count);
    return order ? order : by_identity(left, right);
}

/* One row for all the versions and definitions of an event. */
static void add_event_types(tp_table *table, const tp_trace *trace)
{
    TP_VEC(tp_schema) types = {0};
    for (size_t i = 0; i < trace->schema_count; i++)
        if (trace->schemas[i]->count > 0)
            TP_PUSH(types, *trace->schemas[i]);
    TP_SORT(types, by_identity);
    size_t distinct = 0;
    TP_EACH (type, types) {
        if (distinct > 0 && by_identity(&types.items[distinct - 1], type) == 0)
            types.items[distinct - 1].count += type->count;
        else
            types.items[distinct++] = *type;
    }
    types.count = distinct;
    TP_SORT(types, by_count);
    TP_EACH (type, types) {
        tp_table_number(table, (double)type->count);
        tp_table_text(table, type->provider);
        tp_table_id(table, tp_event_listed_id(type));
        tp_table_text(table, type->name);
    }
    TP_VEC_FREE(types);
}

/* In ISO 8601; NULL if the trace has no believable date. */
static const char *start_time(const tp_trace_header *header, char text[DATE_BYTES])
{
    time_t seconds = header->start_unix_ns / TP_NS_PER_S;
    struct tm parts;
    if (seconds <= 0)
        return NULL;
    size_t size = strftime(text, DATE_BYTES, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(text + size, DATE_BYTES - size, ".%03dZ",
             (int)(header->start_unix_ns % TP_NS_PER_S / TP_NS_PER_MS));
    return text;
}

static const char *unless_empty(tp_buffer *text)
{
    return text->size > 0 ? tp_buffer_cstring(text) : NULL;
}

static double unless_zero(uint32_t value)
{
    return value > 0 ? (double)value : NAN;
}

static void print_json(const tp_input *input, process_facts *facts, const tp_table *table)
{
    const tp_trace *trace = input->trace;
    tp_reader_details details = tp_reader_details_of(input->query->last.reader);
    char date[DATE_BYTES];
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_json_string(&json, "format", trace->header.format);
    tp_json_uint(&json, "version", trace->header.version);
    tp_json_string(&json, "compression", details.compression);
    tp_json_uint(&json, "bytes", trace->bytes);
    tp_trust_json(&json, trace, NULL);
    tp_json_string(&json, "damage", trace->complete ? NULL : trace->damage);
    tp_json_uint(&json, "events", trace->events);
    tp_json_uint(&json, "missing_stacks", details.missing_stacks);
    tp_json_string(&json, "start", start_time(&trace->header, date));
    tp_json_int(&json, "duration_ns", tp_time_range_ns(trace->span));
    tp_json_number(&json, "pid", unless_zero(trace->header.pid));
    tp_json_string(&json, "command_line", unless_empty(&facts->command_line));
    tp_json_string(&json, "os", unless_empty(&facts->os));
    tp_json_string(&json, "architecture", unless_empty(&facts->architecture));
    tp_json_uint(&json, "pointer_bytes", trace->header.pointer_bytes);
    tp_json_number(&json, "processors", unless_zero(trace->header.processors));
    tp_table_json(table, &json, "event_types");
    tp_json_end_object(&json);
}

static void print_machine(const tp_trace_header *header, process_facts *facts)
{
    tp_buffer line = {0};
    if (facts->os.size > 0)
        tp_buffer_printf(&line, "%s %s, ", tp_buffer_cstring(&facts->os),
                         tp_buffer_cstring(&facts->architecture));
    tp_buffer_printf(&line, "%u-bit", header->pointer_bytes * BITS_PER_BYTE);
    if (header->processors > 0)
        tp_buffer_printf(&line, ", %u processor%s", header->processors,
                         tp_plural(header->processors));
    tp_print_line("Machine   %s", tp_buffer_cstring(&line));
    tp_buffer_free(&line);
}

static void print_text(const tp_input *input, process_facts *facts, const tp_table *table)
{
    const tp_trace *trace = input->trace;
    const tp_trace_header *header = &trace->header;
    tp_reader_details details = tp_reader_details_of(input->query->last.reader);
    char date[DATE_BYTES];
    const char *start = start_time(header, date);
    tp_print_heading("%s", input->path);
    tp_print_line("Format    %s %u, %s%s%s, %s", header->format, header->version,
                  tp_show_bytes((double)trace->bytes).text, details.compression ? " in " : "",
                  details.compression ? details.compression : "",
                  trace->complete ? "complete" : "incomplete");
    tp_print_line("Process   %u%s%s", header->pid, facts->command_line.size > 0 ? ": " : "",
                  tp_buffer_cstring(&facts->command_line));
    print_machine(header, facts);
    tp_print_line("Time      %s from %s",
                  tp_show_duration((double)tp_time_range_ns(trace->span)).text,
                  start ? start : "an unknown date");
    tp_print_line("Events    %s, %s lost", tp_show_count(trace->events).text,
                  trace->lost > 0 ? tp_show_count(trace->lost).text : "none");
    if (details.missing_stacks > 0)
        tp_print_line("Stacks    %s event%s refer to one that the trace lacks",
                      tp_show_count(details.missing_stacks).text,
                      tp_plural(details.missing_stacks));
    if (trace->events > 0) {
        putchar('\n');
        tp_table_print(table);
    }
    tp_trust_print(trace, NULL);
}

static const tp_error *describe_folder(const char *path, tp_error *error)
{
    char *typed = tp_spell_paths(&path, 1);
    tp_error_set(error, TP_EXIT_FAILED,
                 "%s is a folder, and `info` describes one file. `tracepipe report %s processes` "
                 "lists what a folder holds.",
                 path, typed);
    free(typed);
    return error;
}

static int run(const tp_args *args)
{
    process_facts facts = {0};
    tp_table table = {.columns = COLUMNS, .limit = tp_row_limit(args, TEXT_ROWS)};
    tp_input input;
    tp_error error;
    const char *path = tp_args_operand(args, 0);
    if (tp_file_is_folder(path))
        return tp_error_report(describe_folder(path, &error));
    tp_input_open(&input, args, path);
    tp_input_add(
        &input, (tp_sink){.self = &facts, .wants = wants_process_info, .event = take_process_info});
    bool ok = tp_input_read(&input, &error);
    if (ok) {
        add_event_types(&table, input.trace);
        (tp_wants_json(args) ? print_json : print_text)(&input, &facts, &table);
    }
    tp_table_free(&table);
    tp_buffer_free(&facts.command_line);
    tp_buffer_free(&facts.os);
    tp_buffer_free(&facts.architecture);
    tp_input_close(&input);
    return ok ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_info = {
    .name = "info",
    .usage = "FILE [OPTIONS]",
    .summary = "show what a trace holds, and how far to trust it",
    .details = "FILE is NetTrace or NetPerf, plain or in gzip, zip or zstd; - is standard input.",
    .examples = {"tracepipe info app.nettrace", "tracepipe info app.nettrace --json --strict"},
    .topic = TP_TOPIC_READ,
    .rank = 30,
    .min_operands = 1,
    .max_operands = 1,
    .options = {tp_table_options, tp_input_options},
    .run = run,
};
