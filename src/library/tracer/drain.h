/* Moves a session's records from the thread buffers into its stream. Only for the service, with the
 * lock. */
#pragma once

#include "library/tracer/session.h"

/* Encodes the oldest records, a few chunks of each thread buffer at most. True if more are waiting.
 */
bool tp_drain_batch(tp_session *session);
/* For a session that no writer can see any more: whether all of it is in the stream. If so, what
 * the library adds from here on is timed after it. */
bool tp_drain_is_complete(tp_session *session);
