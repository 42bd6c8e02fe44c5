/* The notation for the tables of the library's own events. */
#pragma once

#include "library/os/os.h"
#include "library/tracer/builtin.h"
#include "library/tracer/schema.h"

#define FIELD(type, name)     \
    {                         \
        name, TP_FIELD_##type \
    }
#define END                \
    {                      \
        NULL, TP_FIELD_END \
    }
#define FIELDS(...)      \
    {                    \
        __VA_ARGS__, END \
    }
/* The fields of a bare event need no names. */
#define U16 FIELD(U16, "")
#define U32 FIELD(U32, "")
#define U64 FIELD(U64, "")
#define STR FIELD(STR, "")

typedef const tp_field_spec field_list[];

enum {
    EVENTPIPE,
    SAMPLER,
    OWN,
    RUNTIME,
    RUNDOWN,
    METRICS,
    PROVIDER_COUNT
};

enum {
    BARE = TP_EVENT_BARE,
    NAMING = TP_EVENT_BARE | TP_EVENT_NAMES_CODE,
    INFO = TP_LEVEL_INFO,
    /* Keywords of .NET's providers. */
    GC = 0x1,
    LOADER = 0x8,
    JIT = 0x10,
    TIME_SERIES = 0x2
};
#define TYPE_DIAGNOSTIC UINT64_C(0x8000000000)

typedef struct tp_builtin_spec {
    uint8_t event;
    uint8_t provider;
    uint8_t id;
    uint8_t version;
    uint8_t level;
    uint32_t flags;
    uint64_t keywords;
    const tp_field_spec *fields; /* NULL ends a table */
    const char *name;            /* unless it is bare */
} tp_builtin_spec;

/* Weak: NULL in a program that does not link the file which writes those events. */
extern const tp_builtin_spec tp_runtime_events[] TP_OS_WEAK;
extern const tp_builtin_spec tp_metric_events[] TP_OS_WEAK;
