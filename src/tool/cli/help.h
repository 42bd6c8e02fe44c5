/* Help, made from the tables of verbs and options. */
#pragma once

#include "tool/cli/command.h"

/* Lists the verbs whose names start with `prefix`; "" gives the whole front page. */
void tp_help_verbs(FILE *out, const char *prefix);
void tp_help_command(FILE *out, const tp_command *command);

/* "callers NAME". Free it. */
char *tp_help_variant_label(const tp_variant *variant);
/* "-o, --output FILE". Free it. */
char *tp_help_option_label(const tp_option *option);
/* The option's help, with the variants that take it if not all do. Free it. */
char *tp_help_option_text(const tp_command *command, const tp_option *option);
