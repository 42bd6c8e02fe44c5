#include "tool/query/exceptions.h"

#include "common/utf.h"
#include "tool/model/reshape.h"

#include <xxhash.h>

enum {
    EXCEPTION_THROWN = 80,
    /* Messages often hold an id, so there can be as many as there are throws. */
    MOST_MESSAGES_OF_A_TYPE = 1000,
    /* In the tally, a label is the type, this character and the message; or the type alone. */
    SEPARATOR = '\x1F',
};

static const char *const THROW_HELPERS[] = {
    "System.Runtime.EH.",
    "System.Runtime.ExceptionServices.",
    "System.Runtime.CompilerServices.TaskAwaiter",
    "System.Runtime.CompilerServices.ConfiguredTaskAwaitable",
    "System.ThrowHelper.",
    NULL,
};

struct tp_exceptions {
    tp_tally *tally;
    tp_map message_counts; /* by the type's hash */
    tp_map kept_labels;    /* a set of hashes */
    tp_buffer label;
};

tp_exceptions *tp_exceptions_new(const tp_tally_options *options)
{
    tp_exceptions *self = tp_alloc(1, sizeof *self);
    self->tally = tp_tally_new(options);
    return self;
}

void tp_exceptions_free(tp_exceptions *exceptions)
{
    if (!exceptions)
        return;
    tp_tally_free(exceptions->tally);
    tp_map_free(&exceptions->kept_labels);
    tp_map_free(&exceptions->message_counts);
    tp_buffer_free(&exceptions->label);
    free(exceptions);
}

static bool wants(void *self, const tp_schema *schema)
{
    (void)self;
    return tp_schema_is(schema, TP_SOURCE_RUNTIME, EXCEPTION_THROWN);
}

static void on_throw(void *context, const tp_event *event)
{
    tp_exceptions *self = context;
    tp_cursor payload = tp_event_payload(event);
    if (!*tp_utf16_cstring(&self->label, tp_cursor_utf16z(&payload)))
        tp_buffer_text(&self->label, "[unknown type]");
    size_t type_bytes = self->label.size;
    uint64_t *messages =
        tp_map_at(&self->message_counts, XXH3_64bits(self->label.bytes, type_bytes));
    tp_buffer_u8(&self->label, SEPARATOR);
    tp_utf16_to_utf8(&self->label, tp_cursor_utf16z(&payload));
    uint64_t hash = XXH3_64bits(self->label.bytes, self->label.size);
    if (*messages < MOST_MESSAGES_OF_A_TYPE)
        *messages += (*tp_map_at(&self->kept_labels, hash))++ == 0;
    else if (!tp_map_find(&self->kept_labels, hash))
        self->label.size = type_bytes;
    tp_tally_add(self->tally, event, tp_buffer_cstring(&self->label), 1);
}

tp_sink tp_exceptions_sink(tp_exceptions *exceptions)
{
    return (tp_sink){.self = exceptions, .wants = wants, .event = on_throw};
}

static tp_profile *profile_with_messages(tp_exceptions *self, tp_lines *lines)
{
    tp_profile *profile = tp_tally_profile(self->tally, TP_UNIT_COUNT, lines);
    tp_profile_trim_leaves(profile, THROW_HELPERS);
    return profile;
}

static const char *message_of(const char *label)
{
    const char *separator = strchr(label, SEPARATOR);
    return separator ? separator + 1 : "";
}

static uint32_t type_of(tp_profile *profile, const char *label)
{
    const char separator[] = {SEPARATOR, '\0'};
    return tp_intern(&profile->strings, label, strcspn(label, separator));
}

tp_profile *tp_exceptions_profile(tp_exceptions *exceptions, tp_lines *lines)
{
    tp_profile *profile = profile_with_messages(exceptions, lines);
    TP_EACH (sample, profile->samples)
        sample->label = type_of(profile, tp_profile_label(profile, sample));
    return profile;
}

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
static void merge_site(tp_throws *throws, tp_map *numbers, uint64_t key, tp_throw_site site)
{
    uint64_t *number = tp_map_at(numbers, key);
    TP_RESERVE(throws->sites, throws->sites.count + 1);
    if (*number == 0) {
        throws->sites.items[throws->sites.count++] = site;
        *number = throws->sites.count;
        return;
    }
    tp_throw_site *known = &throws->sites.items[*number - 1];
    known->count += site.count;
    if (known->message_count == 0)
        known->message = site.message;
    if (known->message_count == 0 || known->message != site.message)
        known->message_count += site.message_count;
}

tp_throws tp_exceptions_sites(tp_exceptions *exceptions, tp_lines *lines)
{
    tp_profile *profile = profile_with_messages(exceptions, lines);
    tp_profile_keep_sites(profile);
    tp_map numbers = {0};
    tp_throws by_message = {0};
    TP_EACH (sample, profile->samples) {
        const char *label = tp_profile_label(profile, sample);
        tp_throw_site site = {.type = tp_intern_lookup(&profile->strings, type_of(profile, label)),
                              .message = message_of(label),
                              .message_count = strchr(label, SEPARATOR) != NULL,
                              .stack = sample->stack,
                              .frame = tp_profile_frame(profile, sample->stack),
                              .count = sample->count};
        merge_site(&by_message, &numbers, (uint64_t)site.stack << 32 | sample->label, site);
    }
    TP_SORT(by_message.sites, by_falling_count);

    tp_map_clear(&numbers);
    tp_throws throws = {.profile = profile};
    TP_EACH (site, by_message.sites) {
        uint64_t key = (uint64_t)site->stack << 32 | type_of(profile, site->type);
        merge_site(&throws, &numbers, key, *site);
    }
    TP_SORT(throws.sites, by_falling_count);
    TP_VEC_FREE(by_message.sites);
    tp_map_free(&numbers);
    return throws;
}

void tp_throws_free(tp_throws *throws)
{
    tp_profile_free(throws->profile);
    TP_VEC_FREE(throws->sites);
}
