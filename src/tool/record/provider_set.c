#include "tool/record/provider_set.h"

#include "tool/base/memory.h"
#include "tool/base/text.h"

#include <errno.h>

/* Its value is a list of lines, whose breaks are documented as being typed as \n or \r\n. */
#define SPECS_KEY "FilterAndPayloadSpecs="

static uint32_t wider_level(uint32_t a, uint32_t b)
{
    return a == TP_PROVIDER_LEVEL_ALWAYS || b == TP_PROVIDER_LEVEL_ALWAYS ? TP_PROVIDER_LEVEL_ALWAYS
                                                                          : TP_MAX(a, b);
}

bool tp_provider_set_add(tp_provider_list *set, const tp_provider_config *provider, tp_error *error)
{
    tp_provider_config merged = *provider;
    const tp_provider_config *known = tp_provider_list_find(set, provider->name);
    size_t index = known ? (size_t)(known - set->items) : set->count;
    if (known) {
        if (known->arguments && merged.arguments && strcmp(known->arguments, merged.arguments) != 0)
            return tp_fail(error, TP_EXIT_USAGE,
                           "%s is given twice, with different arguments. Join them with `;`.",
                           provider->name);
        merged.name = known->name;
        merged.keywords |= known->keywords;
        merged.level = wider_level(known->level, merged.level);
        merged.arguments = known->arguments ? known->arguments : merged.arguments;
    }

    tp_provider_list next = {0};
    int result = 0;
    for (size_t i = 0; i < TP_MAX(set->count, index + 1) && result == 0; i++)
        result = tp_provider_list_add(&next, i == index ? &merged : &set->items[i]);
    if (result == -ENOMEM)
        tp_out_of_memory();
    tp_provider_list_free(set);
    *set = next;
    return result == 0 ||
           tp_fail(error, TP_EXIT_USAGE, "there are more than %d providers.", TP_PROVIDERS_MAX);
}

void tp_provider_set_enable(tp_provider_list *set, const char *name, uint64_t keywords,
                            uint32_t level)
{
    tp_error too_many; /* long before that, the session's start refuses the list as too large */
    (void)tp_provider_set_add(
        set, &(tp_provider_config){.name = name, .keywords = keywords, .level = level}, &too_many);
}

static void put_value(tp_buffer *out, const char *value, const char *end, bool unescapes)
{
    tp_buffer text = {0};
    bool quoted = false;
    bool would_break = false;
    for (const char *at = value; at < end; at++) {
        char character = *at;
        if (unescapes && character == '\\' && at + 1 < end && strchr("nr\"", at[1])) {
            at++;
            character = (char)(*at == 'n' ? '\n' : *at == 'r' ? '\r' : *at);
        }
        quoted ^= character == '"';
        would_break |= !quoted && (character == '=' || character == ';');
        tp_buffer_u8(&text, (uint8_t)character);
    }
    tp_buffer_text(out, would_break ? "\"" : "");
    for (size_t i = 0; i < text.size; i++)
        if (!would_break || text.bytes[i] != '"')
            tp_buffer_u8(out, text.bytes[i]);
    tp_buffer_text(out, would_break ? "\"" : "");
    tp_buffer_free(&text);
}

/* A piece without `=` is no argument of its own, so it is the rest of the value before it. */
static const char *find_value_end(const char **rest)
{
    tp_provider_argument piece;
    for (const char *ahead = *rest; tp_provider_argument_next(&ahead, &piece) && !piece.value;)
        *rest = ahead;
    return *rest;
}

static bool is_quoted(const char *value)
{
    return value[0] == '"' || (value[0] == '\\' && value[1] == '"');
}

char *tp_provider_arguments_protect(const char *arguments)
{
    tp_buffer out = {0};
    const char *copied = arguments;
    tp_provider_argument argument;
    for (const char *rest = arguments; tp_provider_argument_next(&rest, &argument);) {
        if (!argument.value)
            continue;
        tp_buffer_put(&out, copied, (size_t)(argument.value - copied));
        bool is_specs = tp_text_starts_with(argument.key, SPECS_KEY);
        /* Specs have their own `;name=value`, and their provider has no other argument. */
        if (is_specs && !is_quoted(argument.value))
            rest += strlen(rest);
        copied = find_value_end(&rest);
        put_value(&out, argument.value, copied, is_specs);
    }
    tp_buffer_text(&out, copied);
    char *result = tp_strdup(tp_buffer_cstring(&out));
    tp_buffer_free(&out);
    return result;
}

/* Whether a line begins `Name:Keywords`, as a provider may and a spec does not. */
static bool starts_provider(const char *line)
{
    const char *colon = line + strcspn(line, ":/@[;=,\r\n");
    if (*colon != ':')
        return false;
    size_t length = strspn(colon + 1, "0123456789abcdefABCDEFxX*");
    return length > 0 ? strchr(":,\r\n", colon[1 + length]) != NULL : colon[1] == ':';
}

/* A line break separates providers, but within unquoted specs it separates those. This spells the
 * latter as escapes. Free the result. */
static char *escape_line_breaks_in_specs(const char *text)
{
    tp_buffer out = {0};
    bool in_specs = false;
    for (const char *at = text; *at; at++) {
        if (tp_text_starts_with(at, SPECS_KEY))
            in_specs = !is_quoted(at + strlen(SPECS_KEY));
        bool is_break = *at == '\r' || *at == '\n';
        if (in_specs && (is_break || *at == ',')) {
            const char *next = at + 1 + strspn(at + 1, " \t\r\n");
            in_specs = *next && *next != ',' && !starts_provider(next) &&
                       (is_break || next[strcspn(next, ",;=\r\n")] == '=');
        }
        if (in_specs && is_break)
            tp_buffer_text(&out, *at == '\n' ? "\\n" : "\\r");
        else
            tp_buffer_u8(&out, (uint8_t)*at);
    }
    char *result = tp_strdup(tp_buffer_cstring(&out));
    tp_buffer_free(&out);
    return result;
}

bool tp_provider_set_parse(tp_provider_list *set, const char *typed, tp_error *error)
{
    char *text = escape_line_breaks_in_specs(typed);
    tp_provider_list parsed = {0};
    tp_provider_fault fault;
    int result = tp_provider_list_parse(&parsed, text, TP_PROVIDER_DEFAULTS_TOOL, &fault);
    if (result == -ENOMEM)
        tp_out_of_memory();
    bool ok =
        result == 0 ||
        tp_fail(error, TP_EXIT_USAGE,
                "--providers: '%.*s': %s. The form is Name[:Keywords[:Level[:key=value;...]]].",
                (int)TP_MIN(fault.length, TP_ERROR_BYTES / 4), text + fault.offset, fault.reason);
    for (size_t i = 0; i < parsed.count && ok; i++) {
        tp_provider_config provider = parsed.items[i];
        char *arguments =
            provider.arguments ? tp_provider_arguments_protect(provider.arguments) : NULL;
        provider.arguments = arguments;
        ok = tp_provider_set_add(set, &provider, error);
        free(arguments);
    }
    tp_provider_list_free(&parsed);
    free(text);
    return ok;
}
