/* Builds a provider list from what users type, with each provider in it once. */
#pragma once

#include "common/providers.h"
#include "tool/base/error.h"

/* Adds a provider, or widens the one of that name. Two different sets of arguments are an error. */
bool tp_provider_set_add(tp_provider_list *set, const tp_provider_config *provider,
                         tp_error *error);

/* Adds the providers of a list in the syntax of --providers. */
bool tp_provider_set_parse(tp_provider_list *set, const char *typed, tp_error *error);

/* Adds, or widens, a provider without arguments. */
void tp_provider_set_enable(tp_provider_list *set, const char *name, uint64_t keywords,
                            uint32_t level);

/* The runtime splits arguments at every `=` and `;` outside double quotes. This quotes the values
 * that it would otherwise break, and leaves the rest as they are. Free the result. */
char *tp_provider_arguments_protect(const char *arguments);
