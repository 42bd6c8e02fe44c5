#include "tool/model/labels.h"

void tp_label_table_free(tp_label_table *table)
{
    tp_intern_free(&table->sets);
    tp_buffer_free(&table->scratch);
}

bool tp_labels_next(const tp_label_table *table, tp_label_set set, tp_label_iterator *label)
{
    if (set == TP_NO_LABELS || label->offset == table->sets.entries.items[set - 1].size)
        return false;
    const char *start = tp_intern_lookup(&table->sets, set - 1);
    label->key = start + label->offset;
    label->value = label->key + strlen(label->key) + 1;
    label->offset = (size_t)(label->value - start) + strlen(label->value) + 1;
    return true;
}

const char *tp_labels_get(const tp_label_table *table, tp_label_set set, const char *key)
{
    for (tp_label_iterator label = {0}; tp_labels_next(table, set, &label);)
        if (strcmp(label.key, key) == 0)
            return label.value;
    return NULL;
}

static void put_label(tp_buffer *out, const char *key, const char *value)
{
    if (!value)
        return;
    tp_buffer_put(out, key, strlen(key) + 1);
    tp_buffer_put(out, value, strlen(value) + 1);
}

tp_label_set tp_labels_with(tp_label_table *table, tp_label_set set, const char *key,
                            const char *value)
{
    tp_buffer *out = &table->scratch;
    tp_buffer_clear(out);
    for (tp_label_iterator label = {0}; tp_labels_next(table, set, &label);) {
        int order = strcmp(label.key, key);
        if (order > 0) {
            put_label(out, key, value);
            value = NULL;
        }
        if (order != 0)
            put_label(out, label.key, label.value);
    }
    put_label(out, key, value);
    if (out->failed)
        tp_out_of_memory();
    return out->size > 0 ? tp_intern(&table->sets, out->bytes, out->size) + 1 : TP_NO_LABELS;
}

tp_label_set tp_labels_copy(tp_label_table *to, const tp_label_table *from, tp_label_set set)
{
    if (set == TP_NO_LABELS)
        return TP_NO_LABELS;
    const tp_interned *labels = &from->sets.entries.items[set - 1];
    return tp_intern(&to->sets, labels->bytes, labels->size) + 1;
}
