/* Shared by the tests of libtracepipe, which use only its public API. */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <tracepipe/tracepipe.h>
#include <unistd.h>

#include "unit.h"

enum {
    SMALLEST_BUFFER = 256 << 10,
    POLL_US = 1000,
    MOST_POLLS = 60000
};

#define AWAIT(condition)                               \
    for (int polls = 0; !(condition); usleep(POLL_US)) \
    assert_true(++polls < MOST_POLLS)

static inline int start_library(void **unused)
{
    (void)unused;
    const tp_init_options options = {.size = sizeof options,
                                     .flags = TP_INIT_NO_ENVIRONMENT | TP_INIT_NO_LISTEN};
    return tp_init(&options);
}

static inline int stop_library(void **unused)
{
    (void)unused;
    tp_shutdown();
    return 0;
}

#define TRACER_TEST(name) cmocka_unit_test_setup_teardown(name, start_library, stop_library)

static inline ptrdiff_t discard(void *context, const void *data, size_t size)
{
    (void)context;
    (void)data;
    return (ptrdiff_t)size;
}

/* A session that counts its events and throws the trace away. */
static inline tp_session_options counting(const char *providers)
{
    return (tp_session_options){.size = sizeof(tp_session_options),
                                .providers = providers,
                                .output = TP_OUTPUT_CALLBACK,
                                .write = discard};
}

static inline uint64_t start_session(tp_session_options options)
{
    uint64_t session = 0;
    assert_int_equal(tp_session_start(&options, &session), 0);
    return session;
}

static inline tp_session_result stop_session(uint64_t session)
{
    tp_session_result result = {.size = sizeof result};
    assert_int_equal(tp_session_stop(session, &result), 0);
    return result;
}
