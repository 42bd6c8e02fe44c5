/* A rule of `watch --when`: what makes an incident. */
#pragma once

#include "tool/base/error.h"
#include "tool/base/memory.h"

typedef enum tp_trigger_kind {
    TP_RULE_CPU,
    TP_RULE_REQUEST,
    TP_RULE_GC_PAUSE,
    TP_RULE_COUNTER,
    TP_RULE_EXCEPTION,
    TP_RULE_EXIT,
    TP_RULE_SIGNAL, /* always holds, and cannot be typed */
} tp_trigger_kind;

typedef struct tp_rule {
    tp_trigger_kind kind;
    const char *text; /* as it was typed */
    char *name;       /* of the counter or the exception; else NULL */
    double limit;     /* in cores, in nanoseconds or in the counter's unit */
} tp_rule;

typedef TP_VEC(tp_rule) tp_rules;

/* Borrows `text`. */
bool tp_rules_add(tp_rules *rules, const char *text, tp_error *error);
bool tp_rules_have(const tp_rules *rules, tp_trigger_kind kind);
void tp_rules_free(tp_rules *rules);

/* "cpu", "gc-pause" and so on. */
const char *tp_rule_word(tp_trigger_kind kind);
