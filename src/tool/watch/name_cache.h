/* Remembers the events that name the code and threads of one process, so that each chunk can be
 * given the names that it needs and no others. Times are on the monotonic clock. */
#pragma once

#include "tool/base/memory.h"
#include "tool/model/event.h"

/* What the events of one chunk refer to. A zeroed set is empty. */
typedef struct tp_mentions {
    tp_map addresses;
    tp_map threads;
    tp_map modules;
    tp_map written; /* the payloads that the chunk has been given */
    bool has_new;
} tp_mentions;

/* `is_sampler` tells the OS sampler's stacks from the runtime's, which hold only managed code. */
void tp_mentions_add(tp_mentions *mentions, const tp_event *event, bool is_sampler);
/* Makes every mention new again. */
void tp_mentions_reset(tp_mentions *mentions);
void tp_mentions_free(tp_mentions *mentions);

/* The schemas of the events that it writes have indexes below this. */
enum {
    TP_NAME_CACHE_MAX_SCHEMAS = 256
};

typedef struct tp_name_cache tp_name_cache;

tp_name_cache *tp_name_cache_new(void);
void tp_name_cache_free(tp_name_cache *cache);

/* Returns whether the event also belongs in a chunk as it is: all do but those that only name. */
bool tp_name_cache_add(tp_name_cache *cache, const tp_event *event, bool is_sampler);

/* The sampler has told all its names so far, and will tell each again when it next needs it. */
void tp_name_cache_expire_sampled(tp_name_cache *cache, int64_t now_ns);
/* No chunk that is still open starts before `time_ns`. */
void tp_name_cache_forget(tp_name_cache *cache, int64_t time_ns);

/* Where names go. Only the sink's `event` is called. */
typedef struct tp_name_output {
    tp_sink sink;
    int64_t start_ns; /* of the chunk */
    int64_t time_ns;  /* the latest that the events may have */
    bool is_last;     /* nothing more will come from before `time_ns` */
} tp_name_output;

/* Writes the events that describe the recording as a whole, from number `first` on, and returns
 * how many there are. */
size_t tp_name_cache_write_preamble(tp_name_cache *cache, size_t first, const tp_name_output *out);
/* For the start of a chunk: which of the sessions that come and go are running. */
void tp_name_cache_write_session_states(tp_name_cache *cache, const tp_name_output *out);
/* Writes the names of the mentions that are new. */
void tp_name_cache_write(tp_name_cache *cache, tp_mentions *mentions, const tp_name_output *out);
