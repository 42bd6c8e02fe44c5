/* Records each thread's name and CPU time beside the runtime's samples, which cannot tell a thread
 * that runs from one that sleeps. It reads /proc, and needs no permission. */
#pragma once

#include "tool/model/event.h"

typedef struct tp_thread_times tp_thread_times;

/* Delivers a header and the first reading to `sink`. */
tp_thread_times *tp_thread_times_open(uint32_t pid, tp_sink sink);

/* Call it every 50 ms or so. It skips readings if the process has so many threads that they would
 * take more than 2% of a core. */
void tp_thread_times_tick(tp_thread_times *times);

/* Takes a last reading, ends the sink and frees `times`. */
void tp_thread_times_close(tp_thread_times *times);
