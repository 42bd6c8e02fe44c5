#include "tool/watch/rule.h"

#include "tool/base/units.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

enum {
    PERCENT = 100
};

static const struct rule_form {
    const char *word;
    const char *example;
    bool has_name;
    bool has_limit;
} FORMS[] = {
    [TP_RULE_CPU] = {"cpu", "cpu>80%", false, true},
    [TP_RULE_REQUEST] = {"request", "request>1s", false, true},
    [TP_RULE_GC_PAUSE] = {"gc-pause", "gc-pause>200ms", false, true},
    [TP_RULE_COUNTER] = {"counter", "counter:dotnet.thread_pool.queue.length>100", true, true},
    [TP_RULE_EXCEPTION] = {"exception", "exception:System.TimeoutException", true, false},
    [TP_RULE_EXIT] = {"exit", "exit", false, false},
    [TP_RULE_SIGNAL] = {"signal", NULL, false, false},
};

const char *tp_rule_word(tp_trigger_kind kind)
{
    return FORMS[kind].word;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length > 0 && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* Ends `text` at `separator`, and returns what followed; NULL if there is none. */
static char *split_at(char *separator)
{
    if (!separator)
        return NULL;
    *separator = '\0';
    return trim(separator + 1);
}

/* Returns what follows the number, or NULL if there is none. */
static const char *parse_number(char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end > text && isfinite(*number) ? trim(end) : NULL;
}

/* A bare number is refused: `request>500` could mean milliseconds, and `cpu>2` cores. */
static bool parse_limit(tp_rule *rule, char *text)
{
    if (rule->kind == TP_RULE_REQUEST || rule->kind == TP_RULE_GC_PAUSE) {
        int64_t ns = 0;
        bool ok =
            *text && isalpha((unsigned char)text[strlen(text) - 1]) && tp_parse_duration(text, &ns);
        rule->limit = (double)ns;
        return ok;
    }
    const char *unit = parse_number(text, &rule->limit);
    if (rule->kind == TP_RULE_COUNTER)
        return unit && !*unit;
    rule->limit /= PERCENT;
    return unit && strcmp(unit, "%") == 0 && rule->limit >= 0;
}

static bool parse_rule(tp_rule *rule, char *text, tp_error *error)
{
    char *limit = split_at(strrchr(text, '>'));
    const char *name = split_at(strchr(text, ':'));
    const char *word = trim(text);
    size_t letters = strcspn(word, " <=");
    while (rule->kind < TP_RULE_SIGNAL && (strlen(FORMS[rule->kind].word) != letters ||
                                           strncasecmp(word, FORMS[rule->kind].word, letters) != 0))
        rule->kind++;
    if (rule->kind == TP_RULE_SIGNAL)
        return tp_fail(error, TP_EXIT_USAGE,
                       "there is no rule '%s'. The rules are cpu>80%%, request>1s, gc-pause>200ms, "
                       "counter:NAME>VALUE, exception:TYPE and exit.",
                       rule->text);
    const struct rule_form *form = &FORMS[rule->kind];
    if (form->has_limit && !limit && !word[letters])
        return tp_fail(error, TP_EXIT_USAGE,
                       "the rule '%s' has no limit. Put it in quotes, or the shell takes the > for "
                       "its own: --when '%s'.",
                       rule->text, form->example);
    bool name_fits = form->has_name ? name && *name : !name;
    bool limit_fits = form->has_limit ? limit && parse_limit(rule, limit) : !limit;
    if (word[letters] || !name_fits || !limit_fits)
        return tp_fail(error, TP_EXIT_USAGE, "cannot read the rule '%s'. Write it like '%s'.",
                       rule->text, form->example);
    rule->name = name ? tp_strdup(name) : NULL;
    return true;
}

bool tp_rules_add(tp_rules *rules, const char *text, tp_error *error)
{
    tp_rule rule = {.text = text};
    char *copy = tp_strdup(text);
    bool ok = parse_rule(&rule, copy, error);
    free(copy);
    if (ok)
        TP_PUSH(*rules, rule);
    return ok;
}

bool tp_rules_have(const tp_rules *rules, tp_trigger_kind kind)
{
    TP_EACH (rule, *rules)
        if (rule->kind == kind)
            return true;
    return false;
}

void tp_rules_free(tp_rules *rules)
{
    TP_EACH (rule, *rules)
        free(rule->name);
    TP_VEC_FREE(*rules);
}
