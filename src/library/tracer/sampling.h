/* Runs the platform's sampler while any session wants it, and turns its reports into events.
 * These functions need the lock. */
#pragma once

#include "library/tracer/stream.h"

void tp_sampling_set_signal(int signal_number);
void tp_sampling_describe(tp_stream *stream);
/* In the child of a fork. */
void tp_sampling_forget(void);

/* For the service; these release the lock for a while. */
void tp_sampling_join(unsigned slot);
void tp_sampling_leave(unsigned slot);
uint64_t tp_sampling_poll(void);
/* Whether every thread has given a stack since a session last joined. */
bool tp_sampling_has_snapshot(void);
