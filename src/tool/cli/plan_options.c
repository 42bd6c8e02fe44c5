#include "tool/cli/plan_options.h"

#include "common/clr_events.h"
#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/cli/suggest.h"
#include "tool/model/request_events.h"
#include "tool/record/counter_request.h"
#include "tool/record/provider_set.h"

#include <inttypes.h>
#include <strings.h>

enum {
    MAX_BUFFER_MB = 1 << 20
};

const tp_option tp_plan_options[] = {
    {"providers", NULL, TP_OPTION_TEXT, "LIST",
     "Name[:Keywords[:Level[:key=value;...]]], separated by commas"},
    {"profile", NULL, TP_OPTION_TEXT, "NAME,...", "sets of providers; see `list-profiles`"},
    {"clrevents", NULL, TP_OPTION_TEXT, "WORD+...", "the runtime's events by keyword: gc+jit"},
    {"clreventlevel", NULL, TP_OPTION_TEXT, "LEVEL", "their level [informational]"},
    {"counters", NULL, TP_OPTION_TEXT, "LIST", "also these counters, each second: System.Runtime"},
    {"buffersize", NULL, TP_OPTION_COUNT, "MB",
     "the most that the target may buffer [256; 32 in watch]"},
    {"buffering-mode", NULL, TP_OPTION_CHOICE, "Drop|Block|0|1",
     "what a full buffer does; Block takes .NET 11 [Drop]"},
    {0},
};

const tp_option tp_request_plan_options[] = {
    {"requests", NULL, TP_OPTION_SWITCH, NULL,
     "also which request each thread works for, and what it waits for"},
    {"awaits", NULL, TP_OPTION_CHOICE, "auto|always|never",
     "record the line of each await; auto stops if that gets costly [auto]"},
    {"sql", NULL, TP_OPTION_CHOICE, "masked|full|none", "how much SQL text to record [masked]"},
    {0},
};

/* The words of every value of an option. Free each, and the list. */
typedef TP_VEC(char *) word_list;

static word_list split_option(const tp_args *args, const char *option, const char *separators)
{
    word_list words = {0};
    tp_texts values = tp_args_all(args, option);
    TP_EACH (value, values) {
        for (const char *at = *value; *(at += strspn(at, separators));) {
            size_t length = strcspn(at, separators);
            TP_PUSH(words, tp_format("%.*s", (int)length, at));
            at += length;
        }
    }
    TP_VEC_FREE(values);
    return words;
}

static _Noreturn void refuse_word(const tp_args *args, const char *noun,
                                  const tp_suggestion *suggestion)
{
    if (suggestion->best)
        tp_usage_error(args, "there is no %s '%s'. Did you mean '%s'?", noun, suggestion->typed,
                       suggestion->best);
    tp_usage_error(args, "there is no %s '%s'. `tracepipe list-profiles` lists them.", noun,
                   suggestion->typed);
}

static void add_text(const tp_args *args, tp_provider_list *set, const char *text)
{
    tp_error error;
    if (!tp_provider_set_parse(set, text, &error))
        tp_usage_error(args, "%s", error.message);
}

static void add_profile(const tp_args *args, tp_plan *plan, const tp_collect_profile *profile)
{
    add_text(args, &plan->providers, profile->providers);
    plan->sampling = TP_MIN(plan->sampling, profile->sampling);
    if (strcmp(profile->name, "database") == 0)
        tp_log_warning("the database profile records connection strings, and SQL with its values. "
                       "Treat the trace as a secret, or use --requests, which leaves them out.");
}

static const tp_collect_profile *find_profile(const tp_args *args, const char *name)
{
    tp_suggestion suggestion = {.typed = name};
    for (const tp_collect_profile *profile = tp_collect_profiles; profile->name; profile++) {
        if (strcasecmp(profile->name, name) == 0)
            return profile;
        tp_suggestion_offer(&suggestion, profile->name);
    }
    refuse_word(args, "profile", &suggestion);
}

static void add_profiles(const tp_args *args, tp_plan *plan)
{
    word_list names = split_option(args, "profile", ", ");
    TP_EACH (name, names) {
        add_profile(args, plan, find_profile(args, *name));
        free(*name);
    }
    TP_VEC_FREE(names);
}

/* What --providers says of a provider replaces what a profile says, as in dotnet-trace. */
static void add_providers(const tp_args *args, tp_plan *plan)
{
    tp_provider_list set = {0};
    tp_texts lists = tp_args_all(args, "providers");
    TP_EACH (list, lists)
        add_text(args, &set, *list);
    TP_VEC_FREE(lists);
    for (size_t i = 0; i < plan->providers.count; i++) {
        const tp_provider_config *provider = &plan->providers.items[i];
        tp_error error;
        if (!tp_provider_list_find(&set, provider->name) &&
            !tp_provider_set_add(&set, provider, &error))
            tp_usage_error(args, "%s", error.message);
    }
    tp_provider_list_free(&plan->providers);
    plan->providers = set;
}

static uint64_t find_keyword(const tp_args *args, const char *name)
{
    tp_suggestion suggestion = {.typed = name};
    for (const tp_clr_keyword *keyword = tp_clr_keywords; keyword->name; keyword++) {
        if (strcasecmp(keyword->name, name) == 0)
            return keyword->mask;
        tp_suggestion_offer(&suggestion, keyword->name);
    }
    refuse_word(args, "runtime keyword", &suggestion);
}

static void add_clr_events(const tp_args *args, tp_plan *plan)
{
    const char *level_name = tp_args_text(args, "clreventlevel", "informational");
    uint32_t level;
    if (!tp_provider_level_parse(level_name, strlen(level_name), &level))
        tp_usage_error(args,
                       "--clreventlevel takes 0 to 5, LogAlways, Critical, Error, Warning, "
                       "Informational or Verbose, not '%s'.",
                       level_name);
    word_list names = split_option(args, "clrevents", "+, ");
    if (!names.count && tp_args_has(args, "clreventlevel"))
        tp_log_note("--clreventlevel has no effect without --clrevents.");
    TP_EACH (name, names) {
        tp_provider_set_enable(&plan->providers, TP_RUNTIME_PROVIDER, find_keyword(args, *name),
                               level);
        free(*name);
    }
    TP_VEC_FREE(names);
}

static void add_counters(const tp_args *args, tp_plan *plan, const char *otherwise)
{
    tp_counter_selection selection = {0};
    tp_error error;
    tp_texts lists = tp_args_all(args, "counters");
    if (!lists.count && otherwise)
        TP_PUSH(lists, otherwise);
    TP_EACH (list, lists)
        if (!tp_counter_selection_parse(&selection, *list, &error))
            tp_usage_error(args, "%s", error.message);
    char *client_id = tp_format("tracepipe-%" PRIx64, (uint64_t)tp_now_ns());
    tp_counter_request request = {.selection = &selection,
                                  .interval_ns = TP_NS_PER_S,
                                  .max_histograms = TP_DEFAULT_MAX_HISTOGRAMS,
                                  .max_series = TP_DEFAULT_MAX_SERIES,
                                  .session_id = TP_SHARED_METRICS_SESSION,
                                  .client_id = client_id};
    if (lists.count && !tp_counter_request_add(&request, &plan->providers, &error))
        tp_usage_error(args, "%s", error.message);
    free(client_id);
    TP_VEC_FREE(lists);
    tp_counter_selection_free(&selection);
}

static void add_requests(const tp_args *args, tp_plan *plan, bool is_implied)
{
    plan->requests = is_implied || tp_args_switch(args, "requests", false);
    plan->awaits = (tp_awaits_choice)tp_args_choice(args, "awaits", TP_AWAITS_WITHIN_BUDGET);
    plan->sql = (tp_sql_choice)tp_args_choice(args, "sql", TP_SQL_MASKED);
    if (!plan->requests && (tp_args_has(args, "awaits") || tp_args_has(args, "sql")))
        tp_usage_error(args, "--awaits and --sql go with --requests.");
    if (plan->requests && tp_provider_list_find(&plan->providers, TP_DIAGNOSTIC_PROVIDER))
        tp_usage_error(args, "--requests sets the arguments of " TP_DIAGNOSTIC_PROVIDER ", and a "
                             "process has only one set. Leave out that provider, or --profile "
                             "database.");
}

static void choose_sampler(const tp_args *args, tp_plan *plan)
{
    plan->sampling = (tp_sampling)tp_args_choice(args, "sampler", (int)plan->sampling);
    if (tp_provider_list_find(&plan->providers, TP_SAMPLE_PROVIDER)) {
        if (plan->sampling == TP_SAMPLING_OS)
            tp_usage_error(args, "a trace has one sampler. Leave out --sampler os, or the "
                                 "runtime's (" TP_SAMPLE_PROVIDER ").");
        if (plan->sampling == TP_SAMPLING_AUTO)
            plan->sampling = TP_SAMPLING_RUNTIME;
    }
    if (tp_args_has(args, "rate") && plan->sampling > TP_SAMPLING_OS)
        tp_usage_error(args, "--rate is the OS sampler's. Add --sampler os.");
}

tp_plan tp_args_plan_implying(const tp_args *args, tp_implied_options implied)
{
    tp_plan plan = {
        .sampling = TP_SAMPLING_NONE,
        .buffer_mb =
            (uint32_t)tp_args_count(args, "buffersize", 1, MAX_BUFFER_MB, TP_DEFAULT_BUFFER_MB),
        .block_when_full = tp_args_choice(args, "buffering-mode", 0) % 2 == 1,
    };
    add_profiles(args, &plan);
    add_providers(args, &plan);
    add_clr_events(args, &plan);
    plan.is_default = !plan.providers.count && plan.sampling == TP_SAMPLING_NONE;
    add_requests(args, &plan, implied.requests);
    if (plan.is_default || plan.requests)
        add_profile(args, &plan, &tp_collect_profiles[0]);
    add_counters(args, &plan, implied.counters);
    choose_sampler(args, &plan);
    return plan;
}
