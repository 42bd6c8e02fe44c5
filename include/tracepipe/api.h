/* Linkage of the public functions. Include <tracepipe/tracepipe.h> instead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TP_API __attribute__((visibility("default")))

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
