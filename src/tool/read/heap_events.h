/* Builds a heap graph from the events of a snapshot, as CoreCLR and Mono send them. Of several
 * snapshots in a trace it takes the first. */
#pragma once

#include "tool/model/event.h"
#include "tool/model/heap_graph.h"

/* Enabling these keywords of the runtime's provider, at level 5, makes it take a snapshot. */
enum {
    TP_HEAP_SNAPSHOT_KEYWORDS = 0x1980001
};

typedef struct tp_heap_events tp_heap_events;

tp_heap_events *tp_heap_events_new(void);
void tp_heap_events_free(tp_heap_events *events);
tp_sink tp_heap_events_sink(tp_heap_events *events);

/* How far it has come: the objects so far, and whether the collection that lists them has ended. */
size_t tp_heap_events_objects(const tp_heap_events *events);
bool tp_heap_events_finished(const tp_heap_events *events);

/* Call once, after the trace has ended. NULL if it held no snapshot. The caller frees the graph. */
tp_heap_graph *tp_heap_events_graph(tp_heap_events *events);
