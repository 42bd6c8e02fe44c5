/*
 * Providers and events, declared in source. Each event gets a typed write function, so arguments
 * are checked as a function's are. Registration happens when the program or library is loaded, and
 * is undone when it is unloaded.
 *
 *     TP_PROVIDER(shop, "Example-Shop");
 *     TP_EVENT(shop, order_placed, 1, TP_LEVEL_INFO, 0x1, TP_I32(items), TP_STR(customer));
 *     ...
 *     TP_WRITE(shop, order_placed, 3, "Ada");
 */
#pragma once

#include <tracepipe/macro_support.h>

/* Fields. An event has at most 32, and an object counts as two besides its members. */
#define TP_BOOL(name) TP_VALUE_(bool, BOOL, #name, tp_arg_u64)
#define TP_I8(name) TP_VALUE_(int8_t, I8, #name, tp_arg_i64)
#define TP_U8(name) TP_VALUE_(uint8_t, U8, #name, tp_arg_u64)
#define TP_I16(name) TP_VALUE_(int16_t, I16, #name, tp_arg_i64)
#define TP_U16(name) TP_VALUE_(uint16_t, U16, #name, tp_arg_u64)
#define TP_I32(name) TP_VALUE_(int32_t, I32, #name, tp_arg_i64)
#define TP_U32(name) TP_VALUE_(uint32_t, U32, #name, tp_arg_u64)
#define TP_I64(name) TP_VALUE_(int64_t, I64, #name, tp_arg_i64)
#define TP_U64(name) TP_VALUE_(uint64_t, U64, #name, tp_arg_u64)
#define TP_F32(name) TP_VALUE_(float, F32, #name, tp_arg_f32_)
#define TP_F64(name) TP_VALUE_(double, F64, #name, tp_arg_f64)
#define TP_POINTER(name) TP_VALUE_(const void *, U64, #name, tp_arg_pointer_)
#define TP_GUID(name) TP_VALUE_(const tp_activity *, GUID, #name, tp_arg_guid_)
#define TP_STR(name) TP_VALUE_(const char *, STR, #name, tp_arg_str)
/* Takes two arguments: text that needs no terminator, and its length in bytes. */
#define TP_STRN(name) TP_COUNTED_(char, TP_FIELD_STR, #name)
/* Takes two arguments: the elements and their count. `type` is BOOL, I8 ... F64, GUID or STR. */
#define TP_ARRAY(type, name) \
    TP_COUNTED_(TP_ELEMENT_##type##_, TP_FIELD_ARRAY | TP_FIELD_##type, #name)
/* Takes the arguments of its members, in order. */
#define TP_OBJECT(name, ...) TP_MARK_(OBJECT, #name), __VA_ARGS__, TP_MARK_(END, "")

/* For use in one file. */

#define TP_PROVIDER(provider, name)               \
    static tp_provider tp_provider_##provider##_; \
    TP_PROVIDER_LIFETIME_(provider, name)

/* TP_EVENT(provider, event, id, level, keywords, fields...) */
#define TP_EVENT(provider, event, id, level, ...) \
    TP_STATIC_EVENT_(provider, event, #event, id, 0, TP_OPCODE_INFO, 0, level, __VA_ARGS__)

/* TP_EVENT_FULL(provider, event, id, version, opcode, flags, level, keywords, fields...) */
#define TP_EVENT_FULL(provider, event, id, version, opcode, flags, level, ...) \
    TP_STATIC_EVENT_(provider, event, #event, id, version, opcode, flags, level, __VA_ARGS__)

/*
 * TP_SPAN(provider, span, id, level, keywords, fields...) defines two events: SPANStart with `id`
 * and the fields, and SPANStop with `id + 1`.
 */
#define TP_SPAN(provider, span, id, level, ...) \
    TP_SPAN_EVENTS_(TP_STATIC_EVENT_, provider, span, id, level, __VA_ARGS__)

/* For use in several files: TP_DECLARE_... in a header, TP_DEFINE_... in one file that includes it.
 */

#define TP_DECLARE_PROVIDER(provider) TP_SHARED_ tp_provider tp_provider_##provider##_

#define TP_DECLARE_EVENT(provider, event, id, level, ...) \
    TP_SHARED_EVENT_(provider, event, #event, id, 0, TP_OPCODE_INFO, 0, level, __VA_ARGS__)

#define TP_DECLARE_EVENT_FULL(provider, event, id, version, opcode, flags, level, ...) \
    TP_SHARED_EVENT_(provider, event, #event, id, version, opcode, flags, level, __VA_ARGS__)

#define TP_DECLARE_SPAN(provider, span, id, level, ...) \
    TP_SPAN_EVENTS_(TP_SHARED_EVENT_, provider, span, id, level, __VA_ARGS__)

#define TP_DEFINE_PROVIDER(provider, name) \
    tp_provider tp_provider_##provider##_; \
    TP_PROVIDER_LIFETIME_(provider, name)

#define TP_DEFINE_EVENT(provider, event)            \
    tp_event_type tp_event_##provider##_##event##_; \
    TP_EVENT_LIFETIME_(provider, event)

#define TP_DEFINE_SPAN(provider, span)       \
    TP_DEFINE_EVENT(provider, span##_start); \
    TP_DEFINE_EVENT(provider, span##_stop)

/* The handles, for the plain functions. */
#define TP_PROVIDER_HANDLE(provider) (&tp_provider_##provider##_)
#define TP_EVENT_HANDLE(provider, event) (&tp_event_##provider##_##event##_)

/* Writing. While nobody listens, each costs one load and one branch and evaluates no argument. */

#define TP_ENABLED(provider, event) tp_event_enabled(&tp_event_##provider##_##event##_)

/* TP_WRITE(provider, event, arguments...) */
#define TP_WRITE(provider, ...) TP_WRITE_(provider, __VA_ARGS__, TP_NULL_)

/* TP_WRITE_WITH(&write_options, provider, event, arguments...) */
#define TP_WRITE_WITH(options, provider, ...) TP_WRITE_(provider, __VA_ARGS__, options)

/* TP_WRITE_FROM_SIGNAL(provider, event, arguments...) */
#define TP_WRITE_FROM_SIGNAL(provider, ...)                                          \
    do {                                                                             \
        static const tp_write_options tp_with_ = {                                   \
            sizeof tp_with_, TP_WRITE_SIGNAL_SAFE, TP_NULL_, TP_NULL_, TP_NULL_, 0}; \
        TP_WRITE_(provider, __VA_ARGS__, &tp_with_);                                 \
    } while (0)

/* TP_BEGIN(&state, provider, span, arguments...), where `state` is a tp_span. */
#define TP_BEGIN(state, provider, ...) TP_BEGIN_(state, provider, __VA_ARGS__, &tp_with_)

/* Ends a span on the thread that began it. */
#define TP_END(state, provider, span)        \
    do {                                     \
        tp_span *tp_span_ = (state);         \
        if (tp_span_->open) {                \
            TP_WRITE(provider, span##_stop); \
            tp_span_end(tp_span_);           \
        }                                    \
    } while (0)
