/* The labels of a sample: a set of keys with a value each, as in pprof. Sets are interned, so a
 * sample holds one number, and equal sets of one table have equal numbers. */
#pragma once

#include "tool/base/intern.h"

#define TP_LABEL_TYPE "type" /* allocated or thrown */
#define TP_LABEL_ROUTE "route"
/* These are details: nearly every event may have a value of its own. Filters see them, but a
 * profile keeps one only if the grouping asks for it. */
#define TP_LABEL_MESSAGE "message"
#define TP_LABEL_REQUEST "request"
#define TP_LABEL_HEAP "heap" /* of an allocation: "small", "large" or "pinned" */

typedef uint32_t tp_label_set;

enum {
    TP_NO_LABELS = 0
};

/* A zeroed table holds only TP_NO_LABELS. */
typedef struct tp_label_table {
    tp_intern_table sets; /* "KEY\0VALUE\0..." in the order of the keys; the id is the set - 1 */
    tp_buffer scratch;
} tp_label_table;

void tp_label_table_free(tp_label_table *table);

/* `set` with `value` for `key`, or without that key if `value` is NULL. */
tp_label_set tp_labels_with(tp_label_table *table, tp_label_set set, const char *key,
                            const char *value);
/* The same labels as a set of another table. */
tp_label_set tp_labels_copy(tp_label_table *to, const tp_label_table *from, tp_label_set set);

/* NULL if the set lacks the key. A value lasts as long as the table. */
const char *tp_labels_get(const tp_label_table *table, tp_label_set set, const char *key);

/* Start from a zeroed one. */
typedef struct tp_label_iterator {
    const char *key;
    const char *value;
    size_t offset;
} tp_label_iterator;

bool tp_labels_next(const tp_label_table *table, tp_label_set set, tp_label_iterator *label);
