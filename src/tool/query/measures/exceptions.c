#include "tool/query/measures/exceptions.h"

#include "common/utf.h"
#include "tool/model/reshape.h"
#include "tool/model/runtime_events.h"

#include <xxhash.h>

enum {
    THROW_LEVEL = 2, /* that of errors */
    /* Messages often hold an id, so there can be as many as there are throws. */
    MOST_MESSAGES_OF_A_TYPE = 1000,
};

static const char *const THROW_HELPERS[] = {
    "System.Runtime.EH.",
    "System.Runtime.ExceptionServices.",
    "System.Runtime.CompilerServices.TaskAwaiter",
    "System.Runtime.CompilerServices.ConfiguredTaskAwaitable",
    "System.ThrowHelper.",
    NULL,
};

typedef struct throw_tally {
    tp_tally *tally;
    bool keeps_messages;
    tp_map message_counts; /* by the labels of a type */
    tp_map kept_messages;  /* a set of hashes */
    tp_buffer text;
} throw_tally;

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_RUNTIME, TP_RUNTIME_EXCEPTION);
}

static tp_label_set add_message(throw_tally *self, tp_label_set type, const char *message)
{
    uint64_t *messages = tp_map_at(&self->message_counts, type);
    uint64_t hash = XXH3_64bits_withSeed(message, strlen(message), type);
    if (*messages < MOST_MESSAGES_OF_A_TYPE)
        *messages += (*tp_map_at(&self->kept_messages, hash))++ == 0;
    else if (!tp_map_find(&self->kept_messages, hash))
        return type;
    return tp_tally_label(self->tally, type, TP_LABEL_MESSAGE, message);
}

static void on_throw(void *context, const tp_event *event)
{
    throw_tally *self = context;
    tp_cursor payload = tp_event_payload(event);
    const char *type = tp_utf16_cstring(&self->text, tp_cursor_utf16z(&payload));
    tp_label_set labels =
        tp_tally_label(self->tally, TP_NO_LABELS, TP_LABEL_TYPE, *type ? type : "[unknown type]");
    if (self->keeps_messages)
        labels =
            add_message(self, labels, tp_utf16_cstring(&self->text, tp_cursor_utf16z(&payload)));
    tp_tally_add(self->tally, event, labels, 1);
}

static tp_sink open_tally(const tp_tally_options *options)
{
    throw_tally *self = tp_alloc(1, sizeof *self);
    self->tally = tp_tally_new(options);
    const char *detail = options->grouping.detail;
    self->keeps_messages = detail && strcmp(detail, TP_LABEL_MESSAGE) == 0;
    return (tp_sink){.self = self, .wants = wants, .event = on_throw};
}

static tp_profile *make_profile(void *context, tp_samples_view view)
{
    throw_tally *self = context;
    tp_profile *profile = tp_tally_profile(self->tally, TP_UNIT_COUNT, TP_CAUSE_THROW, view.lines);
    tp_profile_trim_leaves(profile, THROW_HELPERS);
    return profile;
}

static void close_tally(void *context)
{
    throw_tally *self = context;
    tp_tally_free(self->tally);
    tp_map_free(&self->kept_messages);
    tp_map_free(&self->message_counts);
    tp_buffer_free(&self->text);
    free(self);
}

static const tp_event_needs NEEDS = {.either = {{TP_KEYWORD_EXCEPTIONS, THROW_LEVEL}}};

const tp_measure tp_measure_exceptions = {
    .name = "exceptions",
    .noun = "exceptions",
    .advice = "Record them with --clrevents exception, as `tracepipe collect` does by default.",
    .needs = &NEEDS,
    .pprof = {"samples", "exception", "cpu", "nanoseconds"},
    .open = open_tally,
    .profile = make_profile,
    .close = close_tally,
};

static int by_falling_count(const void *left, const void *right)
{
    const tp_throw_site *a = left;
    const tp_throw_site *b = right;
    if (a->count != b->count)
        return TP_COMPARE(b->count, a->count);
    int order = strcmp(a->type, b->type);
    if (order == 0)
        order = strcmp(a->message, b->message);
    return order ? order : TP_COMPARE(a->stack, b->stack);
}

/* Adds `site` to the one with the same key, or else to the list. */
static void merge_site(tp_throw_sites *sites, tp_map *numbers, uint64_t key, tp_throw_site site)
{
    uint64_t *number = tp_map_at(numbers, key);
    TP_RESERVE(*sites, sites->count + 1);
    if (*number == 0) {
        sites->items[sites->count++] = site;
        *number = sites->count;
        return;
    }
    tp_throw_site *known = &sites->items[*number - 1];
    known->count += site.count;
    if (known->message_count == 0)
        known->message = site.message;
    if (known->message_count == 0 || known->message != site.message)
        known->message_count += site.message_count;
}

static uint64_t site_key(uint32_t stack, uint32_t labels)
{
    return (uint64_t)stack << 32 | labels;
}

static tp_throw_sites sites_by_message(tp_profile *profile)
{
    tp_map numbers = {0};
    tp_throw_sites sites = {0};
    TP_EACH (sample, profile->samples) {
        const char *type = tp_profile_label(profile, sample, TP_LABEL_TYPE);
        const char *message = tp_labels_get(&profile->labels, sample->labels, TP_LABEL_MESSAGE);
        tp_label_set both = tp_labels_with(&profile->labels, TP_NO_LABELS, TP_LABEL_TYPE, type);
        both = tp_labels_with(&profile->labels, both, TP_LABEL_MESSAGE, message);
        merge_site(&sites, &numbers, site_key(sample->stack, both),
                   (tp_throw_site){
                       .type = type,
                       .message = tp_intern_string(&profile->strings, message ? message : ""),
                       .message_count = message != NULL,
                       .stack = sample->stack,
                       .frame = tp_profile_frame(profile, sample->stack),
                       .count = sample->count,
                   });
    }
    tp_map_free(&numbers);
    TP_SORT(sites, by_falling_count);
    return sites;
}

tp_throw_sites tp_throw_sites_of(tp_profile *profile)
{
    tp_profile_keep_sites(profile);
    tp_throw_sites by_message = sites_by_message(profile);
    tp_map numbers = {0};
    tp_throw_sites sites = {0};
    TP_EACH (site, by_message)
        merge_site(&sites, &numbers,
                   site_key(site->stack, tp_intern_text(&profile->strings, site->type)), *site);
    TP_SORT(sites, by_falling_count);
    TP_VEC_FREE(by_message);
    tp_map_free(&numbers);
    return sites;
}
