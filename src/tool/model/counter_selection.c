#include "tool/model/counter_selection.h"

#include "tool/model/filter.h"

static const char EVENT_COUNTERS_PREFIX[] = "EventCounters\\";
static const char SPACE[] = " \t\r\n";

void tp_counter_selection_free(tp_counter_selection *selection)
{
    TP_EACH (choice, selection->choices)
        TP_VEC_FREE(choice->names);
    TP_VEC_FREE(selection->choices);
    tp_arena_free(&selection->texts);
}

/* Takes the text up to the next comma or bracket, without the space around it. */
static const char *take_name(tp_counter_selection *selection, const char **text)
{
    const char *start = *text + strspn(*text, SPACE);
    size_t length = strcspn(start, ",[]");
    *text = start + length;
    while (length > 0 && strchr(SPACE, start[length - 1]))
        length--;
    return tp_arena_copy(&selection->texts, start, length);
}

/* Returns what is wrong, or NULL. */
static const char *take_names(tp_counter_selection *selection, const char **text,
                              tp_counter_choice *choice)
{
    do {
        ++*text;
        const char *name = take_name(selection, text);
        if (*name)
            TP_PUSH(choice->names, name);
    } while (**text == ',');
    if (**text != ']')
        return "a [ is not closed";
    *text += 1 + strspn(*text + 1, SPACE);
    return NULL;
}

static const char *take_choice(tp_counter_selection *selection, const char **text)
{
    const char *provider = take_name(selection, text);
    bool prefixed =
        strncasecmp(provider, EVENT_COUNTERS_PREFIX, strlen(EVENT_COUNTERS_PREFIX)) == 0;
    if (prefixed)
        provider += strlen(EVENT_COUNTERS_PREFIX);
    if (!*provider)
        return prefixed || **text == '[' || **text == ']' ? "a provider has no name" : NULL;
    if (strpbrk(provider, ";=\""))
        return "a provider's name holds one of ; = \"";
    TP_PUSH(selection->choices, (tp_counter_choice){provider, prefixed, {0}});
    tp_counter_choice *choice = &selection->choices.items[selection->choices.count - 1];
    const char *fault = **text == '[' ? take_names(selection, text, choice) : NULL;
    return fault || **text == ',' || **text == '\0' ? fault : "a comma is missing";
}

bool tp_counter_selection_parse(tp_counter_selection *selection, const char *text, tp_error *error)
{
    const char *fault = NULL;
    for (const char *rest = text; *rest && !fault; rest += *rest == ',')
        fault = take_choice(selection, &rest);
    if (!fault && selection->choices.count == 0)
        fault = "it is empty";
    return !fault || tp_fail(error, TP_EXIT_USAGE,
                             "--counters '%s': %s. Write it as Provider[counter,counter],Other.",
                             text, fault);
}

bool tp_counter_choice_covers(const tp_counter_choice *choice, const char *provider,
                              const char *name)
{
    if (!tp_filter_is_named(provider, choice->provider))
        return false;
    TP_EACH (wanted, choice->names)
        if (tp_filter_is_named(name, *wanted))
            return true;
    return choice->names.count == 0;
}

tp_counter_verdict tp_counter_selection_test(const tp_counter_selection *selection,
                                             const char *provider, const char *name, bool is_meter)
{
    tp_counter_verdict verdict = TP_NOT_SELECTED;
    TP_EACH (choice, selection->choices) {
        if (!tp_counter_choice_covers(choice, provider, name))
            continue;
        if (is_meter != choice->event_counters_only)
            return TP_SELECTED;
        if (!is_meter)
            verdict = TP_SELECTED_UNLESS_METER;
    }
    return verdict;
}
