#include "collect/plan.h"

#include "collect/provider_set.h"
#include "wire/clr_events.h"

#define KEYWORD_LOADER 0x8ULL
#define KEYWORD_JIT 0x10ULL
#define KEYWORD_IL_MAPS 0x20000ULL
#define KEYWORD_R2R_ENTRIES 0x2000000000ULL
#define KEYWORD_METHOD_DETAILS 0x4000000000ULL
#define PRIVATE_KEYWORD_RICH_DEBUG_INFO 0x40000ULL
#define SAMPLER_KEYWORDS 0xF00000000000ULL

/* R2RGetEntryPointStart comes before every entry point, and names nothing. */
static const uint32_t unwanted_name_events[] = {160};

bool tp_plan_needs_runtime_sampler(const tp_plan *plan, tp_circumstances circumstances)
{
    return plan->sampling == TP_SAMPLING_RUNTIME ||
           (plan->sampling == TP_SAMPLING_AUTO && !circumstances.os_samples);
}

/* A process that was followed from its start has had all its code named already. The stock tools
 * cannot name precompiled code that way, which the OS sampler makes up for. */
static bool needs_closing_rundown(const tp_plan *plan, tp_circumstances circumstances)
{
    if (plan->rundown != TP_RUNDOWN_AS_NEEDED)
        return plan->rundown == TP_RUNDOWN_ALWAYS;
    return !(plan->is_default && circumstances.from_start && circumstances.os_samples);
}

static void plan_events(const tp_plan *plan, tp_circumstances circumstances, tp_feed *feed)
{
    tp_ipc_collect *request = &feed->request;
    for (size_t i = 0; i < plan->providers.count; i++)
        if (tp_provider_list_add(&request->providers, &plan->providers.items[i]) < 0)
            tp_out_of_memory();
    if (tp_plan_needs_runtime_sampler(plan, circumstances))
        tp_provider_set_enable(&request->providers, TP_SAMPLE_PROVIDER, SAMPLER_KEYWORDS,
                               TP_PROVIDER_LEVEL_INFO);
    request->stacks = true;
    request->block_when_full = plan->block_when_full;
    request->rundown_keywords =
        needs_closing_rundown(plan, circumstances) ? TP_IPC_DEFAULT_RUNDOWN : 0;
    /* A session needs some provider. This one carries only the command line. */
    if (!request->providers.count)
        tp_provider_set_enable(&request->providers, TP_EVENTPIPE_PROVIDER, 0,
                               TP_PROVIDER_LEVEL_INFO);
}

static void plan_names(const tp_plan *plan, tp_feed *feed)
{
    if (plan->rundown == TP_RUNDOWN_NEVER && !plan->is_default)
        return;
    tp_provider_config runtime = {
        .name = TP_RUNTIME_PROVIDER,
        .keywords = KEYWORD_LOADER | KEYWORD_JIT | KEYWORD_IL_MAPS | KEYWORD_R2R_ENTRIES |
                    (plan->inlines ? KEYWORD_METHOD_DETAILS : 0),
        .level = TP_PROVIDER_LEVEL_VERBOSE,
        .event_id_count = TP_COUNT_OF(unwanted_name_events),
        .event_ids = unwanted_name_events,
    };
    if (tp_provider_list_add(&feed->request.providers, &runtime) < 0)
        tp_out_of_memory();
    if (plan->inlines)
        tp_provider_set_enable(&feed->request.providers, TP_PRIVATE_PROVIDER,
                               PRIVATE_KEYWORD_RICH_DEBUG_INFO, TP_PROVIDER_LEVEL_VERBOSE);
}

static void plan_snapshot(const tp_plan *plan, tp_circumstances circumstances, tp_feed *feed)
{
    if (circumstances.from_start || plan->rundown == TP_RUNDOWN_NEVER)
        return;
    tp_provider_set_enable(&feed->request.providers, TP_EVENTPIPE_PROVIDER, 0,
                           TP_PROVIDER_LEVEL_INFO);
    feed->request.rundown_keywords = TP_IPC_DEFAULT_RUNDOWN;
    feed->is_snapshot = true;
}

tp_feed tp_plan_feed(const tp_plan *plan, tp_circumstances circumstances, tp_feed_role role)
{
    /* Names keep the default buffer, whose memory is taken only as needed: they must not be lost.
     */
    tp_feed feed = {.request.buffer_mb = role == TP_FEED_EVENTS ? plan->buffer_mb : 0,
                    .is_optional = role != TP_FEED_EVENTS};
    if (role == TP_FEED_EVENTS)
        plan_events(plan, circumstances, &feed);
    else if (role == TP_FEED_NAMES)
        plan_names(plan, &feed);
    else
        plan_snapshot(plan, circumstances, &feed);
    return feed;
}

bool tp_plan_repeats(const tp_plan *plan, const tp_schema *schema)
{
    if (schema->source == TP_SOURCE_EVENTPIPE)
        return true;
    const tp_provider_config *asked = tp_provider_list_find(&plan->providers, schema->provider);
    return asked && schema->source != TP_SOURCE_RUNDOWN &&
           tp_provider_config_selects(asked, schema->id, schema->level, schema->keywords);
}

const char *const *tp_plan_settings(const tp_plan *plan)
{
    static const char *const for_inlines[] = {"DOTNET_RichDebugInfo=1", NULL};
    return plan->inlines ? for_inlines : NULL;
}
