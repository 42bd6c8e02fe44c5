/* Choosing events and listing them, for `events` and the jsonl and csv formats. */
#pragma once

#include "tool/cli/input.h"
#include "tool/query/event_selector.h"
#include "tool/write/event_list.h"

/* --provider, --event, --stacks and --unsorted. */
extern const tp_option tp_listing_options[];

typedef struct tp_listing {
    tp_input input; /* its filter applies */
    tp_texts providers;
    tp_texts events;
    tp_code_map *code; /* of a live stream, if it needs names: its sink must see the stream */
    tp_event_selector *selector; /* NULL if times, processes and threads are all that count */
    tp_event_list *list;
    bool hides_bookkeeping;
    bool has_own_sampler;
    FILE *out;
    uint64_t limit; /* 0 for none */
    uint64_t listed;
    uint64_t late; /* listed after a later one */
    int64_t latest_ns;
} tp_listing;

/* `inputs` is NULL for a live stream. */
void tp_listing_open(tp_listing *listing, const tp_args *args, const tp_texts *inputs, FILE *out,
                     tp_event_format format);
void tp_listing_close(tp_listing *listing);

tp_sink tp_listing_sink(tp_listing *listing);
/* Whether the limit is reached, or the output can take no more. */
bool tp_listing_is_full(const tp_listing *listing);

/* Lists the events of files, up to `limit` if that is not 0. */
bool tp_list_files(const tp_args *args, const tp_texts *inputs, FILE *out, tp_event_format format,
                   uint64_t limit, tp_error *error);
