/* The .NET runtime ships without symbols. This replaces its frames in a stack with a few that say
 * what it is doing, such as [GC], and with the names that its tables give. */
#pragma once

#include "tool/record/sampler/address_space.h"

/* What all sampled processes share. A zeroed one is empty. */
typedef struct tp_runtime_files {
    tp_map by_image;
} tp_runtime_files;

void tp_runtime_files_free(tp_runtime_files *files);

/* Zero it, and set the first two members. */
typedef struct tp_runtime_frames {
    tp_runtime_files *files;
    tp_address_space *space;
    tp_map known; /* what each address has been found to be */
    uint64_t generation;
} tp_runtime_frames;

void tp_runtime_frames_free(tp_runtime_frames *labeller);

/* Rewrites the user's part of a stack, leaf first, into `out`, which has room for twice as many
 * frames. Returns how many those are. `*sends_events` is kept for each thread, and starts false. */
uint32_t tp_runtime_frames_label(tp_runtime_frames *labeller, const char *thread_name,
                                 bool *sends_events, const uint64_t *frames, uint32_t depth,
                                 uint64_t *out);
