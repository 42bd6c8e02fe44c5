#include "tool/read/known_events.h"

#include "common/clr_events.h"
#include "common/own_events.h"
#include "tool/base/memory.h"

#include <ctype.h>

static const tp_known_event sampler_events[] = {
    {TP_SAMPLE_EVENT, "Thread/Sample", "u32 Type u64 WeightNs"},
    {0},
};

enum {
    GC_DYNAMIC_EVENT = 39
};

static const tp_known_event committed_usage = {
    GC_DYNAMIC_EVENT, "GC/CommittedUsage",
    "str Name u32 DataSize u16 Version u64 TotalCommittedInUse TotalCommittedInGlobalDecommit "
    "TotalCommittedInFree TotalCommittedInGlobalFree TotalBookkeepingCommitted u16 ClrInstanceID"};

/* Events below have names in the trace and no fixed ids. */
#define PROCESS "varuint NamespaceId utf8 Name NamespaceName"
static const tp_known_event universal_system_events[] = {
    {0, "ExistingProcess", PROCESS},
    {0, "ProcessCreate", PROCESS},
    {0, "ProcessMapping",
     "varuint Id StartAddress EndAddress FileOffset utf8 FileName varuint MetadataId"},
    {0, "ProcessMappingMetadata", "varuint Id utf8 SymbolMetadata VersionMetadata"},
    {0, "ProcessSymbol", "varuint Id MappingId StartAddress EndAddress utf8 Name"},
    {0},
};

static const tp_known_event universal_events[] = {
    {0, "cpu", "varuint Value"},
    {0, "cswitch", "varuint Value"},
    {0},
};

/* Before .NET 5 a trace could not describe an array. */
#define DIAGNOSTIC "str SourceName EventName { str Key Value } Arguments[]"
static const tp_known_event diagnostic_source_events[] = {
    {0, "Event", DIAGNOSTIC},
    {0, "Activity1Start", DIAGNOSTIC},
    {0, "Activity1Stop", DIAGNOSTIC},
    {0, "Activity2Start", DIAGNOSTIC},
    {0, "Activity2Stop", DIAGNOSTIC},
    {0, "RecursiveActivity1Start", DIAGNOSTIC},
    {0, "RecursiveActivity1Stop", DIAGNOSTIC},
    {0},
};

typedef struct known_provider {
    const char *name;
    const tp_known_event *events;
    tp_source source;
    bool by_name;
} known_provider;

static const known_provider providers[] = {
    {TP_RUNTIME_PROVIDER, tp_clr_runtime_events, TP_SOURCE_RUNTIME, false},
    {TP_RUNDOWN_PROVIDER, tp_clr_rundown_events, TP_SOURCE_RUNDOWN, false},
    {TP_PRIVATE_PROVIDER, tp_clr_private_events, TP_SOURCE_PRIVATE, false},
    {TP_SAMPLE_PROVIDER, sampler_events, TP_SOURCE_SAMPLER, false},
    {TP_EVENTPIPE_PROVIDER, NULL, TP_SOURCE_EVENTPIPE, false},
    {TP_OWN_PROVIDER, NULL, TP_SOURCE_OWN, false},
    {"Universal.System", universal_system_events, TP_SOURCE_UNIVERSAL_SYSTEM, true},
    {"Universal.Events", universal_events, TP_SOURCE_UNIVERSAL_EVENTS, true},
    {"Microsoft-Diagnostics-DiagnosticSource", diagnostic_source_events, TP_SOURCE_OTHER, true},
};

static const tp_wire_field utf8_unit = {.name = "", .type = TP_TYPE_UTF8_UNIT};

/* Each is named by its word in a layout. */
static const tp_wire_field types[] = {
    {.name = "u8", .type = TP_TYPE_U8},
    {.name = "u16", .type = TP_TYPE_U16},
    {.name = "u32", .type = TP_TYPE_U32},
    {.name = "u64", .type = TP_TYPE_U64},
    {.name = "i32", .type = TP_TYPE_I32},
    {.name = "i64", .type = TP_TYPE_I64},
    {.name = "f64", .type = TP_TYPE_F64},
    {.name = "ptr", .type = TP_TYPE_POINTER},
    {.name = "gap16", .type = TP_TYPE_GAP16},
    {.name = "ptrgap", .type = TP_TYPE_POINTER_GAP},
    {.name = "bool", .type = TP_TYPE_BOOL32},
    {.name = "guid", .type = TP_TYPE_GUID},
    {.name = "varuint", .type = TP_TYPE_VARUINT},
    {.name = "str", .type = TP_TYPE_UTF16Z},
    {.name = "ansi", .type = TP_TYPE_UTF8Z},
    {.name = "utf8", .type = TP_TYPE_ARRAY, .children = &utf8_unit, .child_count = 1},
};

typedef TP_VEC(tp_wire_field) parsed_fields;

typedef struct layout_parser {
    char *rest; /* of a copy of the layout, which the field names point into */
    uint32_t version;
    tp_arena *arena;
} layout_parser;

static tp_wire_field type_named(const char *word)
{
    for (size_t i = 0; i < TP_COUNT_OF(types); i++)
        if (strcmp(types[i].name, word) == 0)
            return types[i];
    abort(); /* a mistake in a table, which the unit test finds */
}

static uint32_t index_of_sibling(const parsed_fields *siblings, const char *name)
{
    for (uint32_t i = 0; i < siblings->count; i++)
        if (strcmp(siblings->items[i].name, name) == 0)
            return i;
    abort();
}

static tp_wire_field field_named(char *word, tp_wire_field type, const parsed_fields *siblings,
                                 tp_arena *arena)
{
    char *count = strchr(word, '[');
    type.name = count ? "" : word;
    if (!count)
        return type;
    *count++ = '\0';
    count[strlen(count) - 1] = '\0';
    return (tp_wire_field){.name = word,
                           .type = *count ? TP_TYPE_COUNTED_ARRAY : TP_TYPE_ARRAY,
                           .children = tp_arena_copy(arena, &type, sizeof type),
                           .child_count = 1,
                           .length = *count ? index_of_sibling(siblings, count) : 0};
}

static tp_wire_field parse_object(layout_parser *parser)
{
    parsed_fields fields = {0};
    tp_wire_field type = {0};
    for (char *word; (word = strtok_r(NULL, " ", &parser->rest)) && *word != '}';) {
        if (isupper((unsigned char)*word)) {
            tp_wire_field field = field_named(word, type, &fields, parser->arena);
            TP_PUSH(fields, field);
        } else if (*word == '{') {
            type = parse_object(parser);
        } else if (*word != 'v' || !isdigit((unsigned char)word[1])) {
            type = type_named(word);
        } else if (parser->version < (uint32_t)(word[1] - '0')) {
            break;
        }
    }
    tp_wire_field object = {
        .type = TP_TYPE_OBJECT,
        .children = tp_arena_copy(parser->arena, fields.items, fields.count * sizeof type),
        .child_count = (uint32_t)fields.count};
    TP_VEC_FREE(fields);
    return object;
}

static const tp_known_event *find_event(const known_provider *provider, const tp_schema *schema)
{
    for (const tp_known_event *event = provider->events; event && event->name; event++)
        if (provider->by_name ? strcmp(event->name, schema->name) == 0 : event->id == schema->id)
            return event;
    return NULL;
}

void tp_known_events_apply(const tp_known_event *event, tp_schema *schema, tp_arena *arena)
{
    layout_parser parser = {tp_arena_copy(arena, event->layout, strlen(event->layout)),
                            schema->version, arena};
    tp_wire_field object = parse_object(&parser);
    schema->fields = object.children;
    schema->field_count = object.child_count;
    schema->name = event->name;
}

static void complete_from(const known_provider *provider, tp_schema *schema, tp_arena *arena)
{
    schema->source = provider->source;
    const tp_known_event *event = find_event(provider, schema);
    if (!event)
        return;
    schema->name = event->name;
    if (schema->field_count > 0 && !schema->from_table)
        return;
    tp_known_events_apply(event, schema, arena);
    schema->from_table = !provider->by_name;
}

void tp_known_events_complete(tp_schema *schema, tp_arena *arena)
{
    for (size_t i = 0; i < TP_COUNT_OF(providers); i++)
        if (strcmp(providers[i].name, schema->provider) == 0)
            complete_from(&providers[i], schema, arena);
}

bool tp_known_events_is_wrapper(const tp_schema *schema)
{
    return tp_schema_is(schema, TP_SOURCE_RUNTIME, GC_DYNAMIC_EVENT) && schema->from_table;
}

const tp_known_event *tp_known_events_unwrap(tp_cursor payload)
{
    static const uint16_t name[] = u"CommittedUsage";
    const uint8_t *start = tp_cursor_take(&payload, sizeof name);
    return start && memcmp(start, name, sizeof name) == 0 ? &committed_usage : NULL;
}
