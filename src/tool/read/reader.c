#include "tool/read/reader.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/file.h"
#include "tool/read/decompress.h"
#include "tool/read/devtools_file.h"
#include "tool/read/gcdump.h"
#include "tool/read/nettrace.h"

#include <errno.h>
#include <inttypes.h>

enum {
    READ_BYTES = 256 * 1024, /* small enough to be parsed while it is still in the cache */
    PEEK_BYTES = 4096,
    QUIET_NS = 300 * TP_NS_PER_MS,
};

struct tp_reader {
    char *name;
    tp_decompressor *decompressor;
    tp_nettrace parser;
    tp_buffer *gcdump; /* NULL once the input is known to be none */
    bool is_gcdump;
    tp_buffer json; /* all of a file from DevTools, which is converted at its end */
    bool is_json;
    bool has_begun;
    bool stopped;
    bool hides_progress;
};

static void keep_gcdump(tp_reader *reader, const uint8_t *bytes, size_t size)
{
    tp_buffer *kept = reader->gcdump;
    tp_buffer_put(kept, bytes, size);
    if (reader->is_gcdump || kept->size < TP_GCDUMP_TELLING_BYTES)
        return;
    reader->is_gcdump = tp_gcdump_recognize(tp_cursor_over(kept->bytes, kept->size));
    if (!reader->is_gcdump) {
        tp_buffer_free(kept);
        reader->gcdump = NULL;
    }
}

static bool parse(void *self, const uint8_t *bytes, size_t size)
{
    tp_reader *reader = self;
    reader->is_json |=
        !reader->has_begun && size > 0 && tp_devtools_may_start(tp_cursor_over(bytes, size));
    reader->has_begun |= size > 0;
    if (reader->is_json) {
        tp_buffer_put(&reader->json, bytes, size);
        return reader->json.size < TP_DEVTOOLS_LIMIT_BYTES;
    }
    if (reader->gcdump)
        keep_gcdump(reader, bytes, size);
    if (reader->gcdump && reader->is_gcdump)
        return !reader->gcdump->failed;
    return (tp_nettrace_push(&reader->parser, bytes, size) && !reader->stopped) || reader->gcdump;
}

tp_reader *tp_reader_new(const tp_reader_options *options)
{
    tp_reader *reader = tp_alloc(1, sizeof *reader);
    reader->name = tp_strdup(options->name ? options->name : "the trace");
    reader->decompressor = tp_decompressor_new(parse, reader);
    reader->gcdump = options->gcdump;
    reader->parser.offset_ns = options->offset_ns;
    reader->parser.trace.header.instance = options->instance;
    reader->parser.first_ticks = UINT64_MAX;
    tp_dispatch_init(&reader->parser.dispatch, options);
    return reader;
}

void tp_reader_free(tp_reader *reader)
{
    if (!reader)
        return;
    tp_nettrace_free(&reader->parser);
    tp_decompressor_free(reader->decompressor);
    tp_buffer_free(&reader->json);
    free(reader->name);
    free(reader);
}

bool tp_reader_push(tp_reader *reader, const void *bytes, size_t size)
{
    return tp_decompressor_push(reader->decompressor, bytes, size);
}

void tp_reader_flush(tp_reader *reader)
{
    tp_dispatch_release_all(&reader->parser.dispatch);
}

void tp_reader_stop(tp_reader *reader)
{
    reader->stopped = true;
}

void tp_reader_hide_progress(tp_reader *reader)
{
    reader->hides_progress = true;
    tp_log_progress_end();
}

static const char *remedy_for(const char *damage)
{
    if (strstr(damage, ".gcdump"))
        return "For a heap snapshot, use `tracepipe heap report`, `heap diff` or `view`.";
    if (strstr(damage, "not a trace"))
        return "Name a .nettrace or .netperf file, plain or in gzip, zip or zstd, or a profile "
               "from DevTools.";
    if (strstr(damage, "unsupported"))
        return "This tracepipe reads NetPerf 3 and NetTrace 4 to 6.";
    if (strstr(damage, "decompressed size") || strstr(damage, "member"))
        return "If you trust the file, decompress it first.";
    return "Copy the file again, or record a new trace.";
}

/* Ends the parse, and words whatever the parser could not know to be wrong. */
static void find_damage(tp_reader *reader)
{
    tp_nettrace *parser = &reader->parser;
    const char *fault = tp_decompressor_finish(reader->decompressor);
    tp_nettrace_salvage(parser);
    if (parser->damage[0])
        return;
    if (fault)
        snprintf(parser->damage, sizeof parser->damage, "%s", fault);
    else if (parser->stage != TP_EXPECT_NOTHING || parser->pending.size > 0)
        snprintf(parser->damage, sizeof parser->damage, "%s at offset %" PRIu64,
                 parser->trace.bytes == 0 ? "empty: it ends" : "cut short", parser->trace.bytes);
}

static bool finish_gcdump(tp_reader *reader, tp_error *error)
{
    const char *fault =
        reader->gcdump->failed ? "out of memory" : tp_decompressor_finish(reader->decompressor);
    return !fault ||
           tp_fail(error, TP_EXIT_FAILED, "%s: %s. %s", reader->name, fault, remedy_for(fault));
}

static void convert_json(tp_reader *reader)
{
    tp_nettrace *parser = &reader->parser;
    tp_buffer nettrace = {0};
    const char *fault = tp_devtools_convert(tp_buffer_cursor(&reader->json), &nettrace);
    if (reader->json.size >= TP_DEVTOOLS_LIMIT_BYTES)
        fault = "only the first 1 GiB of JSON is read";
    tp_buffer_free(&reader->json);
    if (nettrace.size > 0)
        (void)tp_nettrace_push(parser, nettrace.bytes, nettrace.size);
    tp_buffer_free(&nettrace);
    if (fault)
        snprintf(parser->damage, sizeof parser->damage, "%s", fault);
}

bool tp_reader_finish(tp_reader *reader, tp_error *error)
{
    if (reader->is_gcdump)
        return finish_gcdump(reader, error);
    if (reader->gcdump)
        tp_buffer_free(reader->gcdump);
    tp_nettrace *parser = &reader->parser;
    tp_trace *trace = &parser->trace;
    if (reader->is_json)
        convert_json(reader);
    if (!reader->stopped)
        find_damage(reader);
    trace->complete = !parser->damage[0];
    trace->damage = trace->complete ? NULL : parser->damage;
    bool merely_cut = parser->stage >= TP_EXPECT_BLOCK && strstr(parser->damage, "cut short");
    if (!trace->complete && trace->events == 0 && !merely_cut)
        return tp_fail(error, TP_EXIT_FAILED, "%s: %s. %s", reader->name, trace->damage,
                       remedy_for(trace->damage));
    tp_nettrace_find_span(parser, reader->name);
    tp_dispatch_end(&parser->dispatch, trace);
    return true;
}

static void show_progress(const tp_reader *reader, uint64_t done, uint64_t total)
{
    tp_shown amount =
        total ? tp_show_share(tp_share((double)done, (double)total)) : tp_show_bytes((double)done);
    tp_log_progress("Reading %s: %s, %s events", reader->name, amount.text,
                    tp_show_count(reader->parser.trace.events).text);
}

/* Returns 0, or the errno of a read that failed. */
static int push_all(tp_reader *reader, FILE *file)
{
    tp_file_info info = tp_file_stat_open(file);
    uint64_t total = info.kind == TP_FILE_REGULAR ? info.size : 0;
    int64_t quiet_until = tp_now_ns() + QUIET_NS;
    uint8_t *bytes = tp_realloc(NULL, READ_BYTES, 1);
    uint64_t done = 0;
    int64_t got = 0;
    while ((got = tp_file_read_some(file, bytes, READ_BYTES)) > 0) {
        if (!tp_reader_push(reader, bytes, (size_t)got))
            break;
        done += (uint64_t)got;
        if (!reader->hides_progress && tp_now_ns() > quiet_until)
            show_progress(reader, done, total);
    }
    int cause = got < 0 ? (int)-got : 0;
    tp_log_progress_end();
    free(bytes);
    return cause;
}

bool tp_reader_read_file(tp_reader *reader, const char *path, tp_error *error)
{
    FILE *file = tp_file_open_input(path);
    if (!file)
        return tp_file_fail(error, path, "open it", errno);
    int cause = push_all(reader, file);
    fclose(file);
    /* A peer that resets its connection has cut the trace, which is still worth reading. */
    if (cause != 0 && cause != ECONNRESET)
        return tp_file_fail(error, path, "read it", cause);
    return tp_reader_finish(reader, error);
}

static void stop_at_header(void *self, const tp_trace_header *header)
{
    (void)header;
    tp_reader_stop(*(tp_reader **)self);
}

void tp_reader_peek_header(const char *path, tp_trace_header *header)
{
    tp_reader *reader = NULL;
    tp_sink sink = {.self = (void *)&reader, .header = stop_at_header};
    reader = tp_reader_new(&(tp_reader_options){.name = path, .sinks = &sink, .sink_count = 1});
    FILE *file = tp_file_open_input(path);
    uint8_t bytes[PEEK_BYTES];
    for (int64_t got; file && (got = tp_file_read_some(file, bytes, sizeof bytes)) > 0;)
        if (!tp_reader_push(reader, bytes, (size_t)got))
            break;
    *header = reader->stopped ? reader->parser.trace.header : (tp_trace_header){0};
    if (file)
        fclose(file);
    tp_reader_free(reader);
}

const tp_trace *tp_reader_trace(const tp_reader *reader)
{
    return &reader->parser.trace;
}

tp_reader_details tp_reader_details_of(const tp_reader *reader)
{
    tp_reader_details details = reader->parser.details;
    details.compression = tp_decompressor_name(reader->decompressor);
    return details;
}
