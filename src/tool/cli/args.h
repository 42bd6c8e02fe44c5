/* Options: how a verb declares them, and how it reads what was typed.
 * Accepted forms are the stock tools': --name VALUE, --name=VALUE, --name:VALUE, -n VALUE, -nVALUE,
 * and for a switch also --name false. Values are checked against their type before the verb runs.
 */
#pragma once

#include "tool/base/memory.h"

typedef enum tp_option_type {
    TP_OPTION_SWITCH,
    TP_OPTION_TEXT,
    TP_OPTION_PATH,
    TP_OPTION_COUNT,
    TP_OPTION_DURATION,
    TP_OPTION_CHOICE, /* one of the words of `value`, "a|b|c", in any letter case */
} tp_option_type;

/* A group of options is an array that ends with {0}. */
typedef struct tp_option {
    const char *name;    /* without dashes */
    const char *aliases; /* with dashes, separated by spaces: "-o", "--dport"; or NULL */
    tp_option_type type;
    const char *value; /* its name in help, such as "FILE"; NULL for a switch */
    const char *help;  /* a phrase, with any default in brackets */
} tp_option;

typedef TP_VEC(const tp_option *) tp_options;

/* The option that the first `length` characters of `word` spell, dashes included; or NULL. */
const tp_option *tp_options_find(const tp_options *options, const char *word, size_t length);

typedef struct tp_given {
    const tp_option *option;
    const char *text;
} tp_given;

typedef struct tp_args {
    const struct tp_command *command;
    TP_VEC(const char *) operands;
    TP_VEC(tp_given) given;
    TP_VEC(char *) trimmed; /* owns the texts of `given` that are not those of argv */
    char **launch;          /* what follows "--", ending with NULL; or NULL */
} tp_args;

/* Fills `args` from a NULL-terminated `argv`, or ends the program with a usage error. */
void tp_args_parse(tp_args *args, const struct tp_command *command, char **argv);
void tp_args_free(tp_args *args);

/* Each gives the last value of the option, or `otherwise` if it was not given. */
bool tp_args_has(const tp_args *args, const char *name);
bool tp_args_switch(const tp_args *args, const char *name, bool otherwise);
const char *tp_args_text(const tp_args *args, const char *name, const char *otherwise);
int64_t tp_args_duration(const tp_args *args, const char *name, int64_t otherwise_ns);
/* A value outside `least`..`most` is a usage error. */
uint64_t tp_args_count(const tp_args *args, const char *name, uint64_t least, uint64_t most,
                       uint64_t otherwise);
/* "5" or "5%" as the fraction 0.05. Anything else, or more than `most`, is a usage error. */
double tp_args_share(const tp_args *args, const char *name, double most, double otherwise);
/* The position of the word among the option's choices. */
int tp_args_choice(const tp_args *args, const char *name, int otherwise);

/* Every value of an option that repeats. Release with TP_VEC_FREE. */
typedef TP_VEC(const char *) tp_texts;
tp_texts tp_args_all(const tp_args *args, const char *name);

/* The operand at `index`, or NULL. */
static inline const char *tp_args_operand(const tp_args *args, size_t index)
{
    return index < args->operands.count ? args->operands.items[index] : NULL;
}

/* Prints the complaint and where to find help, and exits with TP_EXIT_USAGE. */
_Noreturn void tp_usage_error(const tp_args *args, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
