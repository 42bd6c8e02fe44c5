/* Output of the live verbs, whose loop must turn even if a pipe or a terminal takes nothing more.
 *
 * A queued stream is a FILE whose bytes go through a tool/host/write_queue.h. Whoever writes
 * without end asks for its backlog, and leaves things out while that is long. */
#pragma once

#include "tool/base/error.h"
#include "tool/host/write_queue.h"

#include <stdio.h>

/* From here on, stdout and stderr are queued unless they are regular files. */
void tp_queue_standard_streams(void);

/* As tp_file_create, and a pipe or a device is queued. Close it with tp_queued_stream_close. */
FILE *tp_queued_stream_create(const char *path, tp_error *error);
/* Waits for the reader to take the rest, and says so if it did not. Leaves stdout open. */
bool tp_queued_stream_close(FILE *stream, const char *path, tp_error *error);

/* The bytes that wait for the stream's reader; 0 for a stream that is not queued. */
size_t tp_queued_stream_backlog(FILE *stream);

/* The user wants the tool to end, so from here on a reader that has stalled is not waited for. */
void tp_queued_streams_hurry(void);

/* Before the tool exits: waits for the readers of stdout and stderr. False if output was lost and
 * that has not been reported yet. A reader that has left is no failure. */
bool tp_queued_streams_finish(tp_error *error);

/* The rest is what each system supplies. */

/* A stream that writes to `queue`. It answers questions about terminals and files as `like` does,
 * if that is not NULL. NULL if the system cannot make one. */
FILE *tp_native_queued_stream(tp_write_queue *queue, FILE *like);
void tp_native_replace_standard_streams(FILE *output, FILE *errors);
/* Whether stdout's reader has closed its end, as `head` does when it has enough. */
bool tp_stdout_reader_has_left(void);
