#include "common/providers.h"

#include "common/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"
#define ENTRY_SEPARATORS ",\r\n"

typedef struct text_span {
    const char *start;
    const char *end;
} text_span;

static size_t span_length(text_span span)
{
    return (size_t)(span.end - span.start);
}

static bool span_is(text_span span, const char *word)
{
    return span_length(span) == strlen(word) && strncasecmp(span.start, word, strlen(word)) == 0;
}

/* The length of the blank at `at`, or 0. Pasted text brings the two odd ones along. */
static size_t blank_length(const char *at, const char *end)
{
    static const char *const blanks[] = {" ", "\t", "\r", "\n", BYTE_ORDER_MARK, NO_BREAK_SPACE};
    for (size_t i = 0; i < sizeof blanks / sizeof *blanks; i++) {
        size_t length = strlen(blanks[i]);
        if (length <= (size_t)(end - at) && memcmp(at, blanks[i], length) == 0)
            return length;
    }
    return 0;
}

static text_span trim(text_span span)
{
    text_span kept = {span.end, span.end};
    for (const char *at = span.start; at < span.end;) {
        size_t blank = blank_length(at, span.end);
        if (!blank && kept.start == span.end)
            kept.start = at;
        at += blank ? blank : 1;
        if (!blank)
            kept.end = at;
    }
    return kept;
}

/* strchr() would weigh on a WebAssembly program. */
static bool is_one_of(char character, const char *characters)
{
    while (*characters && *characters != character)
        characters++;
    return *characters != '\0';
}

/* The first of `separators` outside double quotes, or the terminator. */
static const char *find_unquoted(const char *at, const char *separators)
{
    for (bool quoted = false; *at && (quoted || !is_one_of(*at, separators)); at++)
        quoted ^= *at == '"';
    return at;
}

static bool has_open_quote(text_span span)
{
    bool quoted = false;
    for (const char *at = span.start; at < span.end; at++)
        quoted ^= *at == '"';
    return quoted;
}

/* Takes the text up to the next colon off the front of `rest`. */
static text_span take_field(text_span *rest)
{
    text_span field = {rest->start, rest->start};
    while (rest->start < rest->end && *rest->start++ != ':')
        field.end++;
    return trim(field);
}

static bool parse_digits(text_span span, unsigned base, uint64_t *value)
{
    *value = 0;
    for (const char *at = span.start; at < span.end; at++) {
        unsigned digit = tp_digit_value(*at);
        if (digit >= base || *value > (UINT64_MAX - digit) / base)
            return false;
        *value = *value * base + digit;
    }
    return span.start < span.end;
}

static bool parse_keywords(text_span span, uint64_t *keywords)
{
    if (span_is(span, "*") || span_is(span, "-1")) {
        *keywords = UINT64_MAX;
        return true;
    }
    if (span_length(span) > 2 && strncasecmp(span.start, "0x", 2) == 0)
        span.start += 2;
    return parse_digits(span, 16, keywords);
}

bool tp_provider_level_parse(const char *text, size_t length, uint32_t *level)
{
    static const char *const names[][2] = {
        {"logalways", "always"}, {"critical", "fatal"},     {"error", "err"},
        {"warning", "warn"},     {"informational", "info"}, {"verbose", "debug"},
    };
    text_span span = {text, text + length};
    for (uint32_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (span_is(span, names[i][0]) || span_is(span, names[i][1])) {
            *level = i;
            return true;
        }
    }
    bool hexadecimal = length > 2 && strncasecmp(text, "0x", 2) == 0;
    span.start += hexadecimal ? 2 : 0;
    uint64_t number;
    if (!parse_digits(span, hexadecimal ? 16 : 10, &number))
        return false;
    *level = number > TP_PROVIDER_LEVEL_VERBOSE ? TP_PROVIDER_LEVEL_VERBOSE : (uint32_t)number;
    return true;
}

static bool holds_any(text_span span, const char *characters)
{
    for (const char *at = span.start; at < span.end; at++)
        if (is_one_of(*at, characters))
            return true;
    return false;
}

/* Where the provider that starts at `at` ends. No name holds `=`, so a piece that would have such
 * a name belongs to the arguments before it: `A:0:4:list=x,y;limit=3` is one provider. */
static const char *find_entry_end(const char *at)
{
    const char *end = find_unquoted(at, ENTRY_SEPARATORS);
    if (!holds_any((text_span){at, end}, "="))
        return end;
    for (const char *piece = end; *piece == ',';) {
        const char *name_end = find_unquoted(piece + 1, ENTRY_SEPARATORS ":=");
        if (*name_end == ':')
            break;
        piece = find_unquoted(name_end, ENTRY_SEPARATORS);
        if (*name_end == '=')
            end = piece;
    }
    return end;
}

/* An item's ids and strings share one allocation, which starts at `event_ids`. */
static int append(tp_provider_list *list, tp_provider_config config, text_span name,
                  text_span arguments)
{
    if (list->count >= TP_PROVIDERS_MAX)
        return -E2BIG;
    tp_provider_config *items =
        tp_enlarge(list->items, list->count * sizeof *items, (list->count + 1) * sizeof *items);
    if (!items)
        return -ENOMEM;
    list->items = items;

    size_t id_bytes = config.event_id_count * sizeof(uint32_t);
    void *block = calloc(1, id_bytes + span_length(name) + span_length(arguments) + 2);
    if (!block)
        return -ENOMEM;
    if (id_bytes)
        memcpy(block, config.event_ids, id_bytes);
    char *strings = (char *)block + id_bytes;
    config.event_ids = block;
    config.name = memcpy(strings, name.start, span_length(name));
    config.arguments = span_length(arguments) ? memcpy(strings + span_length(name) + 1,
                                                       arguments.start, span_length(arguments))
                                              : NULL;
    items[list->count++] = config;
    return 0;
}

/* A mistyped name is no error to the runtime, which would just record nothing. */
static bool could_be_name(text_span name)
{
    static const char *const typeset_quotes[] = {"\u2018", "\u2019", "\u201C", "\u201D"};
    const size_t quote_bytes = strlen(typeset_quotes[0]);
    /* memmem() would add 1.5 KB to every WebAssembly program. */
    for (size_t at = 0; at + quote_bytes <= span_length(name); at++)
        for (size_t i = 0; i < sizeof typeset_quotes / sizeof *typeset_quotes; i++)
            if (memcmp(name.start + at, typeset_quotes[i], quote_bytes) == 0)
                return false;
    return !holds_any(name, "=;\"'\t");
}

/* Fills `config` and splits off the name. Returns NULL, or what is wrong with `*rest`. */
static const char *parse_entry(text_span *rest, text_span *name, tp_provider_config *config)
{
    if (has_open_quote(*rest))
        return "a double quote is not closed";
    text_span entry = *rest;
    *name = take_field(rest);
    text_span keywords = take_field(rest);
    text_span level = take_field(rest);

    if (!span_length(*name)) {
        *rest = entry;
        return "the provider has no name";
    }
    if (!could_be_name(*name)) {
        *rest = *name;
        return "this is not a provider's name: commas go between providers, and quotes only around "
               "values";
    }
    if (span_length(keywords) && !parse_keywords(keywords, &config->keywords)) {
        *rest = keywords;
        return "keywords are a hexadecimal number of up to 64 bits, or * for all";
    }
    if (span_length(level) &&
        !tp_provider_level_parse(level.start, span_length(level), &config->level)) {
        *rest = level;
        return "a level is 0 to 5, LogAlways, Critical, Error, Warning, Informational or Verbose, "
               "and commas go between providers";
    }
    return NULL;
}

int tp_provider_list_parse(tp_provider_list *list, const char *text, tp_provider_defaults defaults,
                           tp_provider_fault *fault)
{
    bool everything = defaults == TP_PROVIDER_DEFAULTS_ENVIRONMENT;
    for (const char *at = text; *at;) {
        const char *end = find_entry_end(at);
        text_span rest = trim((text_span){at, end});
        at = *end ? end + 1 : end;
        if (!span_length(rest))
            continue;

        tp_provider_config config = {
            .keywords = everything ? UINT64_MAX : 0,
            .level = everything ? TP_PROVIDER_LEVEL_VERBOSE : TP_PROVIDER_LEVEL_INFO,
        };
        text_span name = rest;
        const char *reason = parse_entry(&rest, &name, &config);
        if (!reason && list->count >= TP_PROVIDERS_MAX)
            reason = "there are more than 4096 providers";
        if (reason) {
            if (fault)
                *fault =
                    (tp_provider_fault){reason, (size_t)(rest.start - text), span_length(rest)};
            return -EINVAL;
        }
        int result = append(list, config, name, trim(rest));
        if (result < 0)
            return result;
    }
    return 0;
}

static text_span whole(const char *text)
{
    text = text ? text : "";
    return (text_span){text, text + strlen(text)};
}

int tp_provider_list_add(tp_provider_list *list, const tp_provider_config *config)
{
    return append(list, *config, whole(config->name), whole(config->arguments));
}

tp_provider_config *tp_provider_list_find(const tp_provider_list *list, const char *name)
{
    const text_span wanted = whole(name);
    for (size_t i = 0; i < list->count; i++)
        if (span_is(wanted, list->items[i].name))
            return &list->items[i];
    return NULL;
}

void tp_provider_list_free(tp_provider_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((void *)list->items[i].event_ids);
    free(list->items);
    *list = (tp_provider_list){0};
}

bool tp_provider_config_selects(const tp_provider_config *config, uint32_t event_id, uint32_t level,
                                uint64_t keywords)
{
    if (keywords && !(keywords & config->keywords))
        return false;
    if (config->level != TP_PROVIDER_LEVEL_ALWAYS && level > config->level)
        return false;
    for (uint32_t i = 0; i < config->event_id_count; i++)
        if (config->event_ids[i] == event_id)
            return config->only_listed;
    return !config->only_listed;
}

bool tp_provider_argument_next(const char **arguments, tp_provider_argument *argument)
{
    const char *key = *arguments ? *arguments : "";
    while (*key == ';')
        key++;
    if (!*key)
        return false;
    const char *key_end = find_unquoted(key, "=;");
    const char *end = find_unquoted(key_end, ";");
    bool has_value = *key_end == '=';
    *argument = (tp_provider_argument){
        .key = key,
        .key_length = (size_t)(key_end - key),
        .value = has_value ? key_end + 1 : NULL,
        .value_length = has_value ? (size_t)(end - key_end - 1) : 0,
    };
    *arguments = end;
    return true;
}

bool tp_provider_argument_get(const char *arguments, const char *key, char *value, size_t size)
{
    for (tp_provider_argument found; tp_provider_argument_next(&arguments, &found);) {
        if (!span_is(trim((text_span){found.key, found.key + found.key_length}), key))
            continue;
        size_t length = 0;
        for (size_t i = 0; i < found.value_length && length + 1 < size; i++)
            if (found.value[i] != '"')
                value[length++] = found.value[i];
        value[length] = '\0';
        return true;
    }
    return false;
}
