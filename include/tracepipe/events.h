/* Providers and events, defined at run time. The rules in tracepipe.h apply. */
#pragma once

#include <tracepipe/api.h>

TP_BEGIN_API_

#define TP_MAX_PAYLOAD_BYTES 65535 /* in the trace, where strings are UTF-16 */
#define TP_MAX_STACK_FRAMES 128    /* a deeper stack keeps its innermost frames */
#define TP_MAX_EVENT_ID 65531      /* those above are for counters and readers */
#define TP_MAX_FIELDS 255
#define TP_MAX_NESTING 8
#define TP_MAX_NAME_BYTES 255 /* of a provider, event, field or counter */

enum {
    TP_LEVEL_ALWAYS = 0,
    TP_LEVEL_CRITICAL = 1,
    TP_LEVEL_ERROR = 2,
    TP_LEVEL_WARNING = 3,
    TP_LEVEL_INFO = 4,
    TP_LEVEL_VERBOSE = 5
};

enum {
    TP_OPCODE_INFO = 0,
    TP_OPCODE_START = 1,
    TP_OPCODE_STOP = 2
};

/* Providers */

/*
 * A named source of events. The caller owns this handle, zeroes it, and keeps it in place while it
 * is registered. Only the library writes its members.
 */
typedef struct tp_provider {
    uint64_t sessions; /* one bit for each session that listens */
    void *state;
} tp_provider;

/* One session has begun to listen to a provider, or is about to stop. Valid during the callback. */
typedef struct tp_enable_info {
    uint64_t session; /* its id */
    uint64_t keywords;
    const char *arguments; /* "key=value;key=value" as the session gave them, or "" */
    uint32_t level;
    bool enabled; /* either way, events written by the callback reach the session */
} tp_enable_info;

typedef void (*tp_enable_callback)(void *context, const tp_enable_info *info);

/* Several providers may share a name. Fails with -EALREADY if this handle is registered. */
TP_API int tp_provider_register(tp_provider *provider, const char *name);

/*
 * Removes a provider with its events and counters. No thread may be using them, and their handles
 * must still exist. What they wrote stays in the trace. Waits for the provider's running callback.
 */
TP_API void tp_provider_unregister(tp_provider *provider);

/*
 * Sets the provider's callback, which then also hears of the sessions that are already listening.
 * Waits for the previous callback if it is running. NULL removes it.
 */
TP_API int tp_provider_set_callback(tp_provider *provider, tp_enable_callback callback,
                                    void *context);

/* Whether any session listens to the provider. Safe in a signal handler. */
static inline bool tp_provider_enabled(const tp_provider *provider)
{
    return TP_LOAD_(provider->sessions) != 0;
}

/*
 * Copies the value of `key` from the `arguments` of an enable callback, without its quotes.
 * Fails with -ENOENT, or with -ERANGE if it does not fit with its terminator.
 */
TP_API int tp_argument_find(const char *arguments, const char *key, char *value, size_t capacity);

/* Events */

/* The bytes of a GUID as they lie in .NET's memory. All zero means none. */
typedef struct tp_activity {
    uint8_t bytes[16];
} tp_activity;

/* Each type names the member of tp_arg that carries it. */
enum {
    TP_FIELD_END = 0,    /* closes an object, or the whole list; takes no argument */
    TP_FIELD_OBJECT = 1, /* opens an object; takes no argument, while each member takes its own */
    TP_FIELD_BOOL = 3,   /* u64, 0 or 1 */
    TP_FIELD_I8 = 5,     /* i64 for the signed types, u64 for the unsigned */
    TP_FIELD_U8 = 6,
    TP_FIELD_I16 = 7,
    TP_FIELD_U16 = 8,
    TP_FIELD_I32 = 9,
    TP_FIELD_U32 = 10,
    TP_FIELD_I64 = 11,
    TP_FIELD_U64 = 12,
    TP_FIELD_F32 = 13,  /* f64 */
    TP_FIELD_F64 = 14,  /* f64 */
    TP_FIELD_GUID = 17, /* data: 16 bytes, or NULL for zeros */
    TP_FIELD_STR = 18,  /* data: text up to a NUL or `count` bytes, whichever is first; or NULL */
    /*
     * Added to a type, makes an array that takes one argument: `count` elements at `data`.
     * Elements have their C type (bool, int8_t ... double, 16 bytes, const char *). An array of
     * objects points to the arguments of its first element, then those of the second, and so on.
     */
    TP_FIELD_ARRAY = 0x100
};

typedef struct tp_field_spec {
    const char *name;
    uint32_t type; /* TP_FIELD_... */
} tp_field_spec;

typedef struct tp_arg {
    union {
        int64_t i64;
        uint64_t u64;
        double f64;
        const void *data;
    } as;
    size_t count;
} tp_arg;

/* A kind of event. The caller owns this handle as it does a tp_provider. */
typedef struct tp_event_type {
    uint64_t sessions; /* one bit for each session that wants the event */
    void *state;
} tp_event_type;

enum {
    TP_EVENT_NO_STACK = 1 << 0 /* record no stack, even for a session that asks for stacks */
};

typedef struct tp_event_options {
    size_t size;
    const char *name;
    const tp_field_spec *fields; /* ends with TP_FIELD_END; NULL for none */
    uint64_t keywords;           /* 0 matches every session's keywords */
    uint32_t id;                 /* unique whatever the version; at most TP_MAX_EVENT_ID */
    uint32_t level;              /* TP_LEVEL_... */
    uint32_t version;            /* at most 255 */
    uint32_t opcode;             /* TP_OPCODE_..., at most 255 */
    uint64_t flags;              /* TP_EVENT_... */
} tp_event_options;

/*
 * Adds an event to a registered provider. It lasts until the provider is unregistered.
 * If different events share an id, a trace gives all but the first a spare id and the name
 * NAME_DUPLICATE_ID_N, since readers would otherwise decode one as the other.
 */
TP_API int tp_event_define(tp_event_type *event, tp_provider *provider,
                           const tp_event_options *options);

/* Whether any session wants the event: one load. Safe in a signal handler. */
static inline bool tp_event_enabled(const tp_event_type *event)
{
    return TP_UNLIKELY_(TP_LOAD_(event->sessions) != 0);
}

enum {
    /* Makes the call safe in a signal handler. It never blocks, and walks no stack by itself. */
    TP_WRITE_SIGNAL_SAFE = 1 << 0
};

typedef struct tp_write_options {
    size_t size;
    uint64_t flags;              /* TP_WRITE_... */
    const tp_activity *activity; /* in place of the thread's activity */
    const tp_activity *related;  /* the activity that caused this one */
    const uint64_t *frames;      /* in place of the thread's stack, innermost first */
    size_t frame_count;
} tp_write_options;

/*
 * Writes an event to each session that wants it. `args` has one element for each field that takes
 * an argument. `options` may be NULL.
 *
 * Takes no lock, and waits only for a full session that asked for TP_SESSION_BLOCK. An event that
 * finds no room, is too large, or has the wrong `arg_count` or unusable options is counted as lost.
 */
TP_API void tp_event_write(const tp_event_type *event, const tp_arg *args, size_t arg_count,
                           const tp_write_options *options);

static inline tp_arg tp_arg_u64(uint64_t value)
{
    tp_arg arg;
    arg.as.u64 = value;
    arg.count = 0;
    return arg;
}

static inline tp_arg tp_arg_i64(int64_t value)
{
    tp_arg arg;
    arg.as.i64 = value;
    arg.count = 0;
    return arg;
}

static inline tp_arg tp_arg_f64(double value)
{
    tp_arg arg;
    arg.as.f64 = value;
    arg.count = 0;
    return arg;
}

/* An array, a GUID, or text of a known length. */
static inline tp_arg tp_arg_data(const void *data, size_t count)
{
    tp_arg arg;
    arg.as.data = data;
    arg.count = count;
    return arg;
}

static inline tp_arg tp_arg_str(const char *text)
{
    return tp_arg_data(text, SIZE_MAX);
}

/* Activities: every event carries the activity of its thread. */

/* Makes an id that no other call makes, in this process or (very likely) any other. */
TP_API void tp_activity_create(tp_activity *activity);
TP_API void tp_activity_get(tp_activity *activity);
/* NULL clears the thread's activity. */
TP_API void tp_activity_set(const tp_activity *activity);

/* A stretch of one thread's work with an activity of its own. Spans nest. */
typedef struct tp_span {
    tp_activity activity;
    tp_activity parent;
    bool open;
} tp_span;

/* Gives the thread a new activity. Write the start event next, with `parent` as `related`. */
TP_API void tp_span_begin(tp_span *span);
/* Gives the thread its previous activity back. Write the stop event first. */
TP_API void tp_span_end(tp_span *span);

TP_END_API_
