/* Provider lists: which events a session asks for.
 *
 * The text form, shared by --providers and DOTNET_EventPipeConfig, is
 * `Name[:Keywords[:Level[:key=value;...]]]`, with commas or line breaks between providers.
 * Functions that can fail return 0 or a negative errno. Nothing here does I/O or exits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TP_PROVIDER_LEVEL_ALWAYS = 0, /* in a request: every level */
    TP_PROVIDER_LEVEL_INFO = 4,
    TP_PROVIDER_LEVEL_VERBOSE = 5,
    TP_PROVIDERS_MAX = 4096,
};

typedef struct tp_provider_config {
    const char *name;      /* UTF-8 */
    const char *arguments; /* UTF-8 `key=value;...` with its quotes, or NULL */
    uint64_t keywords;
    uint32_t level;
    /* Applied after keywords and level: the ids to leave out or, with `only_listed`, to keep. */
    bool only_listed;
    uint32_t event_id_count;
    const uint32_t *event_ids;
} tp_provider_config;

/* Owns its items and all that they point to. All zeros is the empty list. */
typedef struct tp_provider_list {
    tp_provider_config *items;
    size_t count;
} tp_provider_list;

/* What a field means when it is left out. The two users of the syntax disagree. */
typedef enum tp_provider_defaults {
    TP_PROVIDER_DEFAULTS_TOOL,        /* --providers: no keywords, informational */
    TP_PROVIDER_DEFAULTS_ENVIRONMENT, /* DOTNET_EventPipeConfig: all keywords, verbose */
} tp_provider_defaults;

typedef struct tp_provider_fault {
    const char *reason; /* a static phrase */
    size_t offset;      /* the part of the text that it is about */
    size_t length;
} tp_provider_fault;

/* Appends the providers in `text`. After -EINVAL, `fault` (which may be NULL) says why, and the
 * providers before the faulty one are in the list. */
int tp_provider_list_parse(tp_provider_list *list, const char *text, tp_provider_defaults defaults,
                           tp_provider_fault *fault);

/* Appends a deep copy. -E2BIG beyond TP_PROVIDERS_MAX. */
int tp_provider_list_add(tp_provider_list *list, const tp_provider_config *config);

/* The first provider of that name, ignoring letter case, or NULL. */
tp_provider_config *tp_provider_list_find(const tp_provider_list *list, const char *name);

void tp_provider_list_free(tp_provider_list *list);

/* Reads a level given as a number or a name, in any letter case. Numbers above 5 mean 5. */
bool tp_provider_level_parse(const char *text, size_t length, uint32_t *level);

/* Whether the request selects an event, by the rules of the .NET runtime. */
bool tp_provider_config_selects(const tp_provider_config *config, uint32_t event_id, uint32_t level,
                                uint64_t keywords);

/* One `key=value` of an argument string. Both parts point into it, and may hold quotes. */
typedef struct tp_provider_argument {
    const char *key;
    size_t key_length;
    const char *value; /* NULL if there is no `=` */
    size_t value_length;
} tp_provider_argument;

/* Takes the next argument from `*arguments` (which may be NULL) and advances it. */
bool tp_provider_argument_next(const char **arguments, tp_provider_argument *argument);

/* Copies the value of `key` without its quotes, cut to fit `size` (at least 1) with a terminator.
 * False if there is no such key. */
bool tp_provider_argument_get(const char *arguments, const char *key, char *value, size_t size);
