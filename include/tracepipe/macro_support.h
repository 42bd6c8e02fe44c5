/* The machinery under macros.h. Nothing here is for use by programs. */
#pragma once

#include <tracepipe/events.h>

/*
 * A field is a tuple (shape, C type, field type, name, argument maker). The shape decides which
 * parameters it adds to the event's write function, and which argument it passes on.
 */
#define TP_VALUE_(c_type, type, name, make) (VALUE_, c_type, TP_FIELD_##type, name, make)
#define TP_COUNTED_(c_type, type, name) (COUNTED_, c_type, type, name, tp_arg_data)
#define TP_MARK_(type, name) (MARK_, void, TP_FIELD_##type, name, none)

#define TP_SPEC_(n, shape, c_type, type, name, make) {name, type},
#define TP_PARAMETER_(n, shape, c_type, type, name, make) TP_PARAMETER_##shape(n, c_type)
#define TP_PARAMETER_VALUE_(n, c_type) c_type tp_value_##n,
#define TP_PARAMETER_COUNTED_(n, c_type) c_type const *tp_value_##n, size_t tp_count_##n,
#define TP_PARAMETER_MARK_(n, c_type)
#define TP_ARGUMENT_(n, shape, c_type, type, name, make) TP_ARGUMENT_##shape(n, make)
#define TP_ARGUMENT_VALUE_(n, make) make(tp_value_##n),
#define TP_ARGUMENT_COUNTED_(n, make) make(tp_value_##n, tp_count_##n),
#define TP_ARGUMENT_MARK_(n, make)

#define TP_ELEMENT_BOOL_ bool
#define TP_ELEMENT_I8_ int8_t
#define TP_ELEMENT_U8_ uint8_t
#define TP_ELEMENT_I16_ int16_t
#define TP_ELEMENT_U16_ uint16_t
#define TP_ELEMENT_I32_ int32_t
#define TP_ELEMENT_U32_ uint32_t
#define TP_ELEMENT_I64_ int64_t
#define TP_ELEMENT_U64_ uint64_t
#define TP_ELEMENT_F32_ float
#define TP_ELEMENT_F64_ double
#define TP_ELEMENT_GUID_ tp_activity
#define TP_ELEMENT_STR_ const char *

static inline tp_arg tp_arg_guid_(const tp_activity *guid)
{
    return tp_arg_data(guid, 0);
}

static inline tp_arg tp_arg_f32_(float value)
{
    return tp_arg_f64(TP_CAST_(double, value));
}

static inline tp_arg tp_arg_pointer_(const void *pointer)
{
    return tp_arg_u64(TP_ADDRESS_(pointer));
}

#ifdef __cplusplus
#define TP_SHARED_ extern "C" TP_HIDDEN_
#else
#define TP_SHARED_ extern TP_HIDDEN_
#endif

/* Lets a macro that ends in a function be followed by a semicolon. */
#define TP_SEMICOLON_ struct tp_semicolon_

#ifdef _MSC_VER

#define TP_MAYBE_UNUSED_ static inline
#define TP_INLINED_ static __forceinline

TP_BEGIN_API_
int __cdecl atexit(void(__cdecl *function)(void));
TP_END_API_

/* The C runtime calls what these sections point to, in the order of their names: providers, then
 * events, then the program's own constructors in .CRT$XCU. */
#pragma section(".CRT$XCS", read)
#pragma section(".CRT$XCT", read)
#ifdef __clang__
#define TP_KEPT_ __attribute__((used)) /* MSVC keeps such a pointer without being told */
#else
#define TP_KEPT_
#endif
#define TP_AT_START_(section, function)                                                      \
    TP_KEPT_ __declspec(allocate(section)) static void (*const volatile function##pointer_)( \
        void) = function

#define TP_PROVIDER_LIFETIME_(provider, name)                   \
    static void tp_unregister_##provider##_(void)               \
    {                                                           \
        tp_provider_unregister(&tp_provider_##provider##_);     \
    }                                                           \
    static void tp_register_##provider##_(void)                 \
    {                                                           \
        tp_provider_register(&tp_provider_##provider##_, name); \
        atexit(tp_unregister_##provider##_);                    \
    }                                                           \
    TP_AT_START_(".CRT$XCS", tp_register_##provider##_)

#define TP_EVENT_LIFETIME_(provider, event) \
    TP_AT_START_(".CRT$XCT", tp_define_##provider##_##event##_)

#else

#define TP_MAYBE_UNUSED_ __attribute__((unused)) static inline
#define TP_INLINED_ __attribute__((always_inline, unused, no_instrument_function)) static inline

/* The priorities put providers before events, and both before the program's own constructors. */
#define TP_PROVIDER_LIFETIME_(provider, name)                                      \
    __attribute__((constructor(200))) static void tp_register_##provider##_(void)  \
    {                                                                              \
        tp_provider_register(&tp_provider_##provider##_, name);                    \
    }                                                                              \
    __attribute__((destructor(200))) static void tp_unregister_##provider##_(void) \
    {                                                                              \
        tp_provider_unregister(&tp_provider_##provider##_);                        \
    }                                                                              \
    TP_SEMICOLON_

#define TP_EVENT_LIFETIME_(provider, event)                                                  \
    __attribute__((constructor(201))) static void tp_construct_##provider##_##event##_(void) \
    {                                                                                        \
        tp_define_##provider##_##event##_();                                                 \
    }                                                                                        \
    TP_SEMICOLON_

#endif

/* A constructor could not report that the library refused the event. */
#define TP_CHECK_RANGE_(value, most, what)                               \
    TP_ASSERT_(TP_CAST_(uint64_t, value) < TP_CAST_(uint64_t, most) + 1, \
               "the event's " what " is out of range")

/* The write function is inlined, so that a stack starts in the function that wrote the event. */
#define TP_EVENT_FUNCTIONS_(provider, event, name, id, version, opcode, flags, level, keywords, \
                            ...)                                                                \
    TP_CHECK_RANGE_(id, TP_MAX_EVENT_ID, "id");                                                 \
    TP_CHECK_RANGE_(level, TP_LEVEL_VERBOSE, "level");                                          \
    TP_CHECK_RANGE_(version, UINT8_MAX, "version");                                             \
    TP_CHECK_RANGE_(opcode, UINT8_MAX, "opcode");                                               \
    TP_CHECK_RANGE_(flags, TP_EVENT_NO_STACK, "set of flags");                                  \
    TP_MAYBE_UNUSED_ void tp_define_##provider##_##event##_(void)                               \
    {                                                                                           \
        static const tp_field_spec tp_fields_[] = {TP_EACH_(TP_SPEC_, __VA_ARGS__)};            \
        const tp_event_options tp_options_ = {                                                  \
            sizeof tp_options_, name, tp_fields_, keywords, id, level, version, opcode, flags}; \
        tp_event_define(&tp_event_##provider##_##event##_, &tp_provider_##provider##_,          \
                        &tp_options_);                                                          \
    }                                                                                           \
    TP_INLINED_ void tp_write_##provider##_##event##_(TP_EACH_(TP_PARAMETER_, __VA_ARGS__)      \
                                                          const tp_write_options *tp_options_)  \
    {                                                                                           \
        const tp_arg tp_args_[] = {TP_EACH_(TP_ARGUMENT_, __VA_ARGS__) tp_arg_u64(0)};          \
        tp_event_write(&tp_event_##provider##_##event##_, tp_args_,                             \
                       sizeof tp_args_ / sizeof *tp_args_ - 1, tp_options_);                    \
    }

#define TP_STATIC_EVENT_(provider, event, ...)                           \
    static tp_event_type tp_event_##provider##_##event##_;               \
    TP_EVENT_FUNCTIONS_(provider, event, __VA_ARGS__, TP_MARK_(END, "")) \
    TP_EVENT_LIFETIME_(provider, event)

#define TP_SHARED_EVENT_(provider, event, ...)                           \
    TP_SHARED_ tp_event_type tp_event_##provider##_##event##_;           \
    TP_EVENT_FUNCTIONS_(provider, event, __VA_ARGS__, TP_MARK_(END, "")) \
    TP_SEMICOLON_

#define TP_SPAN_EVENTS_(form, provider, span, id, level, ...)                                   \
    form(provider, span##_start, #span "Start", id, 0, TP_OPCODE_START, 0, level, __VA_ARGS__); \
    form(provider, span##_stop, #span "Stop", (id) + 1, 0, TP_OPCODE_STOP, TP_EVENT_NO_STACK,   \
         level, TP_FIRST_(__VA_ARGS__, none))

#define TP_WRITE_(provider, event, ...)                          \
    do {                                                         \
        if (tp_event_enabled(&tp_event_##provider##_##event##_)) \
            tp_write_##provider##_##event##_(__VA_ARGS__);       \
    } while (0)

#define TP_BEGIN_(span, provider, name, ...)                                          \
    do {                                                                              \
        tp_span *tp_span_ = (span);                                                   \
        tp_span_->open = false;                                                       \
        if (tp_event_enabled(&tp_event_##provider##_##name##_start_)) {               \
            const tp_write_options tp_with_ = {sizeof tp_with_,   0,        TP_NULL_, \
                                               &tp_span_->parent, TP_NULL_, 0};       \
            tp_span_begin(tp_span_);                                                  \
            tp_write_##provider##_##name##_start_(__VA_ARGS__);                       \
        }                                                                             \
    } while (0)

#define TP_FIRST_(first, ...) first
#define TP_OPEN_(...) __VA_ARGS__
#define TP_APPLY_(m, ...) m(__VA_ARGS__)

/* Applies m(number, tuple members...) to each tuple. */
#define TP_EACH_(m, ...)                                                                          \
    TP_PICK_(__VA_ARGS__, TP_EACH_33_, TP_EACH_32_, TP_EACH_31_, TP_EACH_30_, TP_EACH_29_,        \
             TP_EACH_28_, TP_EACH_27_, TP_EACH_26_, TP_EACH_25_, TP_EACH_24_, TP_EACH_23_,        \
             TP_EACH_22_, TP_EACH_21_, TP_EACH_20_, TP_EACH_19_, TP_EACH_18_, TP_EACH_17_,        \
             TP_EACH_16_, TP_EACH_15_, TP_EACH_14_, TP_EACH_13_, TP_EACH_12_, TP_EACH_11_,        \
             TP_EACH_10_, TP_EACH_9_, TP_EACH_8_, TP_EACH_7_, TP_EACH_6_, TP_EACH_5_, TP_EACH_4_, \
             TP_EACH_3_, TP_EACH_2_, TP_EACH_1_, none)                                            \
    (m, __VA_ARGS__)
#define TP_PICK_(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18, \
                 a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, a33,       \
                 picked, ...)                                                                     \
    picked
#define TP_EACH_1_(m, f) TP_APPLY_(m, 1, TP_OPEN_ f)
#define TP_EACH_2_(m, f, ...) TP_APPLY_(m, 2, TP_OPEN_ f) TP_EACH_1_(m, __VA_ARGS__)
#define TP_EACH_3_(m, f, ...) TP_APPLY_(m, 3, TP_OPEN_ f) TP_EACH_2_(m, __VA_ARGS__)
#define TP_EACH_4_(m, f, ...) TP_APPLY_(m, 4, TP_OPEN_ f) TP_EACH_3_(m, __VA_ARGS__)
#define TP_EACH_5_(m, f, ...) TP_APPLY_(m, 5, TP_OPEN_ f) TP_EACH_4_(m, __VA_ARGS__)
#define TP_EACH_6_(m, f, ...) TP_APPLY_(m, 6, TP_OPEN_ f) TP_EACH_5_(m, __VA_ARGS__)
#define TP_EACH_7_(m, f, ...) TP_APPLY_(m, 7, TP_OPEN_ f) TP_EACH_6_(m, __VA_ARGS__)
#define TP_EACH_8_(m, f, ...) TP_APPLY_(m, 8, TP_OPEN_ f) TP_EACH_7_(m, __VA_ARGS__)
#define TP_EACH_9_(m, f, ...) TP_APPLY_(m, 9, TP_OPEN_ f) TP_EACH_8_(m, __VA_ARGS__)
#define TP_EACH_10_(m, f, ...) TP_APPLY_(m, 10, TP_OPEN_ f) TP_EACH_9_(m, __VA_ARGS__)
#define TP_EACH_11_(m, f, ...) TP_APPLY_(m, 11, TP_OPEN_ f) TP_EACH_10_(m, __VA_ARGS__)
#define TP_EACH_12_(m, f, ...) TP_APPLY_(m, 12, TP_OPEN_ f) TP_EACH_11_(m, __VA_ARGS__)
#define TP_EACH_13_(m, f, ...) TP_APPLY_(m, 13, TP_OPEN_ f) TP_EACH_12_(m, __VA_ARGS__)
#define TP_EACH_14_(m, f, ...) TP_APPLY_(m, 14, TP_OPEN_ f) TP_EACH_13_(m, __VA_ARGS__)
#define TP_EACH_15_(m, f, ...) TP_APPLY_(m, 15, TP_OPEN_ f) TP_EACH_14_(m, __VA_ARGS__)
#define TP_EACH_16_(m, f, ...) TP_APPLY_(m, 16, TP_OPEN_ f) TP_EACH_15_(m, __VA_ARGS__)
#define TP_EACH_17_(m, f, ...) TP_APPLY_(m, 17, TP_OPEN_ f) TP_EACH_16_(m, __VA_ARGS__)
#define TP_EACH_18_(m, f, ...) TP_APPLY_(m, 18, TP_OPEN_ f) TP_EACH_17_(m, __VA_ARGS__)
#define TP_EACH_19_(m, f, ...) TP_APPLY_(m, 19, TP_OPEN_ f) TP_EACH_18_(m, __VA_ARGS__)
#define TP_EACH_20_(m, f, ...) TP_APPLY_(m, 20, TP_OPEN_ f) TP_EACH_19_(m, __VA_ARGS__)
#define TP_EACH_21_(m, f, ...) TP_APPLY_(m, 21, TP_OPEN_ f) TP_EACH_20_(m, __VA_ARGS__)
#define TP_EACH_22_(m, f, ...) TP_APPLY_(m, 22, TP_OPEN_ f) TP_EACH_21_(m, __VA_ARGS__)
#define TP_EACH_23_(m, f, ...) TP_APPLY_(m, 23, TP_OPEN_ f) TP_EACH_22_(m, __VA_ARGS__)
#define TP_EACH_24_(m, f, ...) TP_APPLY_(m, 24, TP_OPEN_ f) TP_EACH_23_(m, __VA_ARGS__)
#define TP_EACH_25_(m, f, ...) TP_APPLY_(m, 25, TP_OPEN_ f) TP_EACH_24_(m, __VA_ARGS__)
#define TP_EACH_26_(m, f, ...) TP_APPLY_(m, 26, TP_OPEN_ f) TP_EACH_25_(m, __VA_ARGS__)
#define TP_EACH_27_(m, f, ...) TP_APPLY_(m, 27, TP_OPEN_ f) TP_EACH_26_(m, __VA_ARGS__)
#define TP_EACH_28_(m, f, ...) TP_APPLY_(m, 28, TP_OPEN_ f) TP_EACH_27_(m, __VA_ARGS__)
#define TP_EACH_29_(m, f, ...) TP_APPLY_(m, 29, TP_OPEN_ f) TP_EACH_28_(m, __VA_ARGS__)
#define TP_EACH_30_(m, f, ...) TP_APPLY_(m, 30, TP_OPEN_ f) TP_EACH_29_(m, __VA_ARGS__)
#define TP_EACH_31_(m, f, ...) TP_APPLY_(m, 31, TP_OPEN_ f) TP_EACH_30_(m, __VA_ARGS__)
#define TP_EACH_32_(m, f, ...) TP_APPLY_(m, 32, TP_OPEN_ f) TP_EACH_31_(m, __VA_ARGS__)
#define TP_EACH_33_(m, f, ...) TP_APPLY_(m, 33, TP_OPEN_ f) TP_EACH_32_(m, __VA_ARGS__)
