/* A trace can have hundreds of megabytes, so its events are given to Jansson one at a time. */
#include "tool/read/devtools_file.h"

#include "common/utf.h"
#include "tool/base/intern.h"
#include "tool/base/json_input.h"
#include "tool/base/units.h"
#include "tool/read/v8_profile.h"

#include <inttypes.h>

#define UTF8_MARK "\xEF\xBB\xBF"
#define UTF16_MARK "\xFF\xFE"

enum {
    MAX_PROFILES = 10000
};

typedef struct thread_profile {
    tp_v8_profile profile;
    uint32_t pid;
    uint32_t thread;
} thread_profile;

typedef struct devtools_parser {
    tp_cursor rest;
    json_t *members;      /* of the outermost object, but for its events */
    json_t *thread_names; /* by "PID:THREAD" */
    tp_intern_table ids;  /* of `profiles` */
    TP_VEC(thread_profile) profiles;
    bool is_damaged;
} devtools_parser;

static bool skip_text(tp_cursor *text, const char *prefix)
{
    size_t size = strlen(prefix);
    if (tp_cursor_left(text) < size || memcmp(text->at, prefix, size) != 0)
        return false;
    tp_cursor_skip(text, size);
    return true;
}

static bool skip_token(tp_cursor *text, const char *token)
{
    while (skip_text(text, " ") || skip_text(text, "\n") || skip_text(text, "\r") ||
           skip_text(text, "\t"))
        continue;
    return skip_text(text, token);
}

bool tp_devtools_may_start(tp_cursor start)
{
    if (*start.at == (uint8_t)UTF8_MARK[0] || *start.at == (uint8_t)UTF16_MARK[0])
        return tp_cursor_left(&start) < strlen(UTF8_MARK) || skip_text(&start, UTF8_MARK) ||
               skip_text(&start, UTF16_MARK);
    return skip_token(&start, "{") || skip_token(&start, "[") || tp_cursor_left(&start) == 0;
}

static json_t *take_value(devtools_parser *parser)
{
    json_error_t outcome;
    json_t *value = json_loadb((const char *)parser->rest.at, tp_cursor_left(&parser->rest),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &outcome);
    if (value)
        tp_cursor_skip(&parser->rest, (uint64_t)outcome.position);
    parser->is_damaged |= !value;
    return value;
}

static uint32_t id_at(const json_t *event, const char *key)
{
    return (uint32_t)json_integer_value(json_object_get(event, key));
}

/* NULL if it has not begun, and `begins` is false. */
static thread_profile *profile_of(devtools_parser *parser, const json_t *event, bool begins)
{
    char *key = tp_format("%" PRIu32 ":%s", id_at(event, "pid"), tp_json_text_at(event, "id"));
    uint32_t index = 0;
    bool is_known = tp_intern_find(&parser->ids, key, strlen(key), &index);
    if (!is_known && begins && parser->profiles.count < MAX_PROFILES) {
        index = tp_intern_text(&parser->ids, key);
        TP_PUSH(parser->profiles,
                (thread_profile){.pid = id_at(event, "pid"), .thread = id_at(event, "tid")});
        is_known = true;
    }
    free(key);
    return is_known ? &parser->profiles.items[index] : NULL;
}

static char *thread_key(uint32_t pid, uint32_t thread)
{
    return tp_format("%" PRIu32 ":%" PRIu32, pid, thread);
}

static void on_event(devtools_parser *parser, const json_t *event)
{
    const char *name = tp_json_text_at(event, "name");
    const json_t *arguments = json_object_get(event, "args");
    const json_t *data = json_object_get(arguments, "data");
    bool begins = strcmp(name, "Profile") == 0;
    thread_profile *to =
        begins || strcmp(name, "ProfileChunk") == 0 ? profile_of(parser, event, begins) : NULL;
    if (to && begins) {
        to->profile.start_ns = TP_MAX(tp_v8_time_ns(tp_json_number_at(data, "startTime")), 0);
    } else if (to) {
        parser->is_damaged |= !tp_v8_profile_add(&to->profile, json_object_get(data, "cpuProfile"),
                                                 json_object_get(data, "timeDeltas"));
    } else if (strcmp(name, "thread_name") == 0) {
        char *key = thread_key(id_at(event, "pid"), id_at(event, "tid"));
        json_object_set(parser->thread_names, key, json_object_get(arguments, "name"));
        free(key);
    }
}

/* After the opening bracket. */
static void take_events(devtools_parser *parser)
{
    while (!parser->is_damaged && !skip_token(&parser->rest, "]")) {
        json_t *event = take_value(parser);
        on_event(parser, event);
        json_decref(event);
        (void)skip_token(&parser->rest, ",");
    }
}

/* After the opening brace. */
static void take_members(devtools_parser *parser)
{
    while (!parser->is_damaged && !skip_token(&parser->rest, "}")) {
        json_t *key = take_value(parser);
        const char *name = json_string_value(key);
        if (!name || !skip_token(&parser->rest, ":"))
            parser->is_damaged = true;
        else if (strcmp(name, "traceEvents") == 0 && skip_token(&parser->rest, "["))
            take_events(parser);
        else
            json_object_set_new(parser->members, name, take_value(parser));
        json_decref(key);
        (void)skip_token(&parser->rest, ",");
    }
    if (!json_object_get(parser->members, "timeDeltas"))
        return;
    thread_profile whole = {0};
    parser->is_damaged |= !tp_v8_profile_read(&whole.profile, parser->members);
    TP_PUSH(parser->profiles, whole);
}

static void write_thread(devtools_parser *parser, thread_profile *of, tp_page_trace *trace)
{
    char *key = thread_key(of->pid, of->thread);
    const char *name = tp_json_text_at(parser->thread_names, key);
    uint32_t thread = tp_page_trace_thread(trace, *name ? name : "Page");
    free(key);
    for (size_t i = 0; i < of->profile.samples.count; i++)
        tp_v8_write_sample(&of->profile, i, trace, thread);
    tp_page_trace_sample(trace, thread, of->profile.end_ns, 0, &(tp_page_stack){0});
}

/* False if there are no samples. */
static bool write_trace(devtools_parser *parser, tp_buffer *nettrace)
{
    tp_page_clock clock = {.start_ns = INT64_MAX};
    int64_t end_ns = 0;
    double sampled_ns = 0;
    size_t samples = 0;
    TP_EACH (each, parser->profiles) {
        tp_v8_profile *profile = &each->profile;
        if (profile->samples.count == 0)
            continue;
        tp_v8_profile_sort(profile);
        int64_t first_ns = profile->samples.items[0].time_ns;
        clock.start_ns = TP_MIN(clock.start_ns, TP_MIN(profile->start_ns, first_ns));
        end_ns = TP_MAX(end_ns, profile->end_ns);
        sampled_ns += (double)(profile->end_ns - first_ns);
        samples += profile->samples.count;
    }
    if (samples == 0)
        return false;
    clock.period_ns = (int64_t)(sampled_ns / (double)samples);
    tp_page_trace *trace = tp_page_trace_new(clock, parser->profiles.items[0].pid, nettrace);
    TP_EACH (each, parser->profiles)
        if (each->profile.samples.count > 0)
            write_thread(parser, each, trace);
    tp_page_trace_end(trace, end_ns);
    return true;
}

const char *tp_devtools_convert(tp_cursor json, tp_buffer *nettrace)
{
    tp_buffer as_utf8 = {0};
    if (skip_text(&json, UTF16_MARK)) {
        tp_utf16_to_utf8(&as_utf8, (tp_utf16){json.at, tp_cursor_left(&json) / sizeof(uint16_t)});
        json = tp_buffer_cursor(&as_utf8);
    }
    (void)skip_text(&json, UTF8_MARK);
    devtools_parser parser = {
        .rest = json, .members = json_object(), .thread_names = json_object()};
    bool is_json = true;
    if (skip_token(&parser.rest, "{"))
        take_members(&parser);
    else if (skip_token(&parser.rest, "["))
        take_events(&parser);
    else
        is_json = false;
    bool has_samples = write_trace(&parser, nettrace);

    TP_EACH (each, parser.profiles)
        tp_v8_profile_free(&each->profile);
    TP_VEC_FREE(parser.profiles);
    tp_intern_free(&parser.ids);
    json_decref(parser.members);
    json_decref(parser.thread_names);
    tp_buffer_free(&as_utf8);
    if (!is_json)
        return "not a trace";
    if (parser.is_damaged)
        return has_samples ? "its JSON is cut short or damaged"
                           : "not a trace: its JSON is incomplete or damaged";
    return has_samples ? NULL : "not a trace: it is JSON, but holds no samples of V8's profiler";
}
