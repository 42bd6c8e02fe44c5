/* One program with a mode for each thing that the tests need a traced process to do. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <tracepipe/tracepipe.h>

TP_DECLARE_PROVIDER(test);
TP_DECLARE_EVENT(test, pair, 1, TP_LEVEL_INFO, 0x1, TP_I32(writer), TP_I32(number));
TP_DECLARE_SPAN(test, job, 2, TP_LEVEL_INFO, 0x2, TP_STR(title));

#define OWN_FRAME __attribute__((noinline, noclone))

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

/* Each takes the arguments after the mode's name, as numbers. */
void run_flood(const long *numbers);
void run_churn(const long *numbers);
void run_ticker(const long *numbers);
void run_family(const long *numbers);
void run_clock(const long *numbers);
void run_fields(const long *numbers);
void run_stacks(const long *numbers);
void run_split(const long *numbers);
void run_bursts(const long *numbers);
void run_duplicates(const long *numbers);
void run_jit(const long *numbers);
void run_counters(const long *numbers);
void run_starved(const long *numbers);
void run_crash(const long *numbers);
void run_leave(const long *numbers);

/* Puts this thread and later ones under a seccomp filter that allows everything. */
void enter_sandbox(void);

/* Prints "ready", then returns at the end of standard input. */
void await_end_of_input(void);
double thread_seconds(void);
void watch_block(const void *block);
bool was_watched_block_freed(void);
