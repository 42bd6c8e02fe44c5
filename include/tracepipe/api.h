/* Linkage of the public functions. Include <tracepipe/tracepipe.h> instead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define TP_HIDDEN_
#define TP_API /* the DLL lists its exports, so one header serves it and the archive */
#else
#define TP_HIDDEN_ __attribute__((visibility("hidden")))
#define TP_API __attribute__((visibility("default")))
#endif

#ifdef _MSC_VER
#define TP_LOAD_(word) (*TP_CAST_(const volatile uint64_t *, &(word)))
#define TP_UNLIKELY_(condition) (condition)
#else
#define TP_LOAD_(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define TP_UNLIKELY_(condition) (__builtin_expect(condition, 0) != 0)
#endif

#ifdef __cplusplus
#define TP_BEGIN_API_ extern "C" {
#define TP_END_API_ }
#define TP_NULL_ nullptr
#define TP_ASSERT_ static_assert
#define TP_CAST_(type, value) static_cast<type>(value)
#define TP_ADDRESS_(pointer) reinterpret_cast<uintptr_t>(pointer)
#else
#define TP_BEGIN_API_
#define TP_END_API_
#define TP_NULL_ NULL
#define TP_ASSERT_ _Static_assert
#define TP_CAST_(type, value) ((type)(value))
#define TP_ADDRESS_(pointer) ((uintptr_t)(pointer))
#endif
