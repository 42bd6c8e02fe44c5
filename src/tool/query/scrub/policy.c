#include "tool/query/scrub/policy.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "tool/base/text.h"
#include "tool/model/request_events.h"

#define ANY_RUNTIME_PROVIDER TP_RUNTIME_PROVIDER "*"

/* The first row that fits holds. A field is one of the words of its row, or ends as a word that
 * starts with a star. */
static const struct scrub_rule {
    const char *provider;
    const char *event;
    const char *fields;
    tp_scrub_action action;
} RULES[] = {
    {ANY_RUNTIME_PROVIDER, "*", "*Path", TP_SCRUB_FILE_PATH},
    {ANY_RUNTIME_PROVIDER, "*", "CommandLine", TP_SCRUB_COMMAND_LINE},
    {ANY_RUNTIME_PROVIDER, "*",
     "*Namespace *Signature *MethodName *AssemblyName MethodBeingCompiledName InlinerName "
     "InlineeName CallerName CalleeName HandlerName TypeName FieldName AppDomainName Name "
     "ExceptionType FailReason NativeBuildID RequestingAssembly",
     TP_SCRUB_KEEP},
    {TP_EVENTPIPE_PROVIDER, "*", "CommandLine", TP_SCRUB_COMMAND_LINE},
    {TP_EVENTPIPE_PROVIDER, "*", "OSInformation ArchInformation", TP_SCRUB_KEEP},
    {TP_OWN_PROVIDER, "ThreadName", "Name", TP_SCRUB_THREAD_NAME},
    {TP_OWN_PROVIDER, "Note", "Text", TP_SCRUB_NOTE},
    {TP_OWN_PROVIDER, "*", "Path File", TP_SCRUB_FILE_PATH},
    {TP_OWN_PROVIDER, "*", "Sampler BuildId Key Name Provider", TP_SCRUB_KEEP},
    {"Universal.System", "*", "FileName SymbolMetadata VersionMetadata", TP_SCRUB_FILE_PATH},
    {"Universal.System", "*", "Name", TP_SCRUB_KEEP},

    {TP_HOSTING_PROVIDER, "RequestStart", "method", TP_SCRUB_KEEP},
    {TP_HOSTING_PROVIDER, "RequestStart", "path", TP_SCRUB_URL_PATH},
    {TP_HTTP_PROVIDER, "RequestStart", "scheme", TP_SCRUB_KEEP},
    {TP_HTTP_PROVIDER, "RequestStart", "pathAndQuery", TP_SCRUB_URL_PATH},
    {TP_DIAGNOSTIC_PROVIDER, "*",
     "SourceName EventName Key " TP_ARGUMENT_STATUS " " TP_ARGUMENT_TRACEPARENT
     " " TP_ARGUMENT_HTTP_METHOD,
     TP_SCRUB_KEEP},
    {TP_DIAGNOSTIC_PROVIDER, "*", TP_ARGUMENT_ROUTE_VALUES, TP_SCRUB_ROUTE_VALUES},
    {TP_DIAGNOSTIC_PROVIDER, "*", TP_ARGUMENT_ROUTE_TEMPLATE, TP_SCRUB_ROUTE_TEMPLATE},

    {TP_METRICS_PROVIDER, "*", "tags *Tags", TP_SCRUB_TAGS},
    {TP_METRICS_PROVIDER, "*",
     "sessionId meterName meterVersion instrumentName instrumentType unit description rate value "
     "lastValue quantiles",
     TP_SCRUB_KEEP},
    {"*", "EventCounters", "Name DisplayName DisplayUnits DisplayRateTimeScale Series CounterType",
     TP_SCRUB_KEEP},
};

static bool is_named(const char *name, const char *pattern)
{
    size_t length = strlen(pattern);
    return pattern[length - 1] == '*' ? strncmp(name, pattern, length - 1) == 0
                                      : strcmp(name, pattern) == 0;
}

static bool is_listed(const char *field, const char *words)
{
    size_t field_length = strlen(field);
    while (*(words += strspn(words, " "))) {
        bool is_ending = *words == '*';
        words += is_ending;
        size_t length = strcspn(words, " ");
        bool fits = is_ending ? field_length >= length : field_length == length;
        if (fits && memcmp(field + field_length - length, words, length) == 0)
            return true;
        words += length;
    }
    return false;
}

tp_scrub_action tp_scrub_action_for(const tp_schema *schema, const char *field)
{
    for (const struct scrub_rule *rule = RULES; rule < RULES + TP_COUNT_OF(RULES); rule++)
        if (is_named(schema->provider, rule->provider) && is_named(schema->name, rule->event) &&
            is_listed(field, rule->fields))
            return rule->action;
    return TP_SCRUB_REMOVE;
}

static bool has_byte_array(const tp_wire_field *fields, uint32_t count, bool are_elements)
{
    for (const tp_wire_field *field = fields; count > 0; field++, count--) {
        bool is_byte = field->type == TP_TYPE_U8 || field->type == TP_TYPE_I8;
        if ((is_byte && are_elements) ||
            has_byte_array(field->children, field->child_count, field->type != TP_TYPE_OBJECT))
            return true;
    }
    return false;
}

bool tp_scrub_finds_opaque_data(const tp_schema *schema)
{
    /* The runtime's are tables of numbers, but for the PDB of a module that was made in memory. */
    if (is_named(schema->provider, ANY_RUNTIME_PROVIDER))
        return tp_text_starts_with(schema->name, "CodeSymbols");
    return has_byte_array(schema->fields, schema->field_count, false);
}
