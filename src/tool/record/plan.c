#include "tool/record/plan.h"

#include "tool/model/runtime_events.h"
#include "tool/record/provider_set.h"
#include "tool/record/request_plan.h"

#define NAME_KEYWORDS (TP_KEYWORD_LOADER | TP_KEYWORD_JIT | TP_KEYWORD_R2R_ENTRIES)
#define PRIVATE_KEYWORD_RICH_DEBUG_INFO 0x40000ULL
#define RUNDOWN_KEYWORD_GC 0x1ULL
#define SAMPLER_KEYWORDS 0xF00000000000ULL

/* MemoryAllocatedForJitCode and R2RGetEntryPointStart come with every method, and name nothing.
 * From 186 to 192 are those on tail calls and on failures to inline. The others are all of the
 * threading events but those that tell the pool's size. */
static const uint32_t unwanted_name_events[] = {146, 160, 54, 56, 57, 58, 60,  61,  62,  63,  64,
                                                65,  70,  71, 85, 86, 87, 186, 188, 189, 191, 192};

bool tp_plan_leaves_out(const tp_schema *schema)
{
    for (size_t i = 0; i < TP_COUNT_OF(unwanted_name_events); i++)
        if (tp_schema_is(schema, TP_SOURCE_RUNTIME, unwanted_name_events[i]))
            return true;
    return false;
}

bool tp_plan_needs_runtime_sampler(const tp_plan *plan, tp_capabilities capabilities)
{
    return plan->sampling == TP_SAMPLING_RUNTIME ||
           (plan->sampling == TP_SAMPLING_AUTO && !capabilities.os_samples);
}

/* A process that was followed from its start has had all its code named already. The stock tools
 * cannot name precompiled code that way, which the OS sampler makes up for. */
static bool needs_closing_rundown(const tp_plan *plan, tp_capabilities capabilities)
{
    if (plan->rundown != TP_RUNDOWN_AS_NEEDED)
        return plan->rundown == TP_RUNDOWN_ALWAYS;
    return !(plan->is_default && capabilities.from_start && capabilities.os_samples);
}

static bool lists_code(const tp_plan *plan)
{
    return plan->rundown != TP_RUNDOWN_NEVER && plan->rundown != TP_RUNDOWN_COLLECTOR;
}

/* A session needs some provider. This one carries only the command line. */
static void enable_nothing(tp_provider_list *providers)
{
    tp_provider_set_enable(providers, TP_EVENTPIPE_PROVIDER, 0, TP_PROVIDER_LEVEL_INFO);
}

static void plan_events(const tp_plan *plan, tp_capabilities capabilities, tp_feed *feed)
{
    tp_ipc_collect *request = &feed->request;
    for (size_t i = 0; i < plan->providers.count; i++)
        if (tp_provider_list_add(&request->providers, &plan->providers.items[i]) < 0)
            tp_out_of_memory();
    if (tp_plan_needs_runtime_sampler(plan, capabilities))
        tp_provider_set_enable(&request->providers, TP_SAMPLE_PROVIDER, SAMPLER_KEYWORDS,
                               TP_PROVIDER_LEVEL_INFO);
    request->stacks = true;
    request->buffer_mb = plan->buffer_mb;
    request->block_when_full = plan->block_when_full;
    if (needs_closing_rundown(plan, capabilities))
        request->rundown_keywords = TP_IPC_DEFAULT_RUNDOWN;
    else if (plan->rundown == TP_RUNDOWN_COLLECTOR)
        request->rundown_keywords = RUNDOWN_KEYWORD_GC;
    if (!request->providers.count)
        enable_nothing(&request->providers);
}

/* The runtime formats a name for each precompiled method that is called, which is most of the cost
 * of tracing a start-up. The OS sampler can read the few that it needs from the files instead. */
static bool needs_entry_points(const tp_plan *plan, tp_capabilities capabilities)
{
    return !(plan->is_default && capabilities.from_start && capabilities.os_samples &&
             capabilities.has_plain_images);
}

static void plan_names(const tp_plan *plan, tp_capabilities capabilities, tp_feed *feed)
{
    if (!lists_code(plan) && !plan->is_default)
        return;
    tp_provider_config runtime = {
        .name = TP_RUNTIME_PROVIDER,
        .keywords =
            NAME_KEYWORDS | TP_KEYWORD_IL_MAPS |
            (plan->inlines ? TP_KEYWORD_METHOD_DETAILS | TP_KEYWORD_TYPES | TP_KEYWORD_INLINING
                           : 0),
        .level = TP_PROVIDER_LEVEL_VERBOSE,
        .event_id_count = TP_COUNT_OF(unwanted_name_events),
        .event_ids = unwanted_name_events,
    };
    if (!needs_entry_points(plan, capabilities))
        runtime.keywords &= ~TP_KEYWORD_R2R_ENTRIES;
    /* The pool's events need no stacks either. */
    if (plan->is_default || plan->requests)
        runtime.keywords |= TP_KEYWORD_THREADING;
    if (tp_provider_list_add(&feed->request.providers, &runtime) < 0)
        tp_out_of_memory();
    if (plan->inlines)
        tp_provider_set_enable(&feed->request.providers, TP_PRIVATE_PROVIDER,
                               PRIVATE_KEYWORD_RICH_DEBUG_INFO, TP_PROVIDER_LEVEL_VERBOSE);
}

tp_feed tp_plan_snapshot(void)
{
    tp_feed feed = {.request.rundown_keywords = TP_IPC_DEFAULT_RUNDOWN, .is_snapshot = true};
    enable_nothing(&feed.request.providers);
    return feed;
}

static void plan_stacks(tp_feed *feed)
{
    tp_provider_set_enable(&feed->request.providers, TP_SAMPLE_PROVIDER, SAMPLER_KEYWORDS,
                           TP_PROVIDER_LEVEL_INFO);
    feed->request.stacks = true;
    feed->stops_first = true; /* or the sampler would run throughout the closing rundown */
}

tp_feed tp_plan_feed(const tp_plan *plan, tp_capabilities capabilities, tp_feed_role role)
{
    tp_feed feed = {0};
    if (role == TP_FEED_EVENTS)
        plan_events(plan, capabilities, &feed);
    else if (role == TP_FEED_NAMES)
        plan_names(plan, capabilities, &feed);
    else if (role < TP_FEED_EVENTS && !capabilities.is_page)
        tp_plan_request_feed(plan, role, &feed);
    else if (role == TP_FEED_SNAPSHOT && !capabilities.from_start && lists_code(plan))
        feed = tp_plan_snapshot();
    else if (role == TP_FEED_STACKS)
        plan_stacks(&feed);
    feed.is_optional = role != TP_FEED_EVENTS;
    feed.is_awaited = feed.is_snapshot && capabilities.is_page;
    return feed;
}

bool tp_plan_asks_for(const tp_plan *plan, const tp_schema *schema)
{
    if (schema->source == TP_SOURCE_EVENTPIPE)
        return true;
    const tp_provider_config *asked = tp_provider_list_find(&plan->providers, schema->provider);
    return asked && schema->source != TP_SOURCE_RUNDOWN &&
           tp_provider_config_selects(asked, schema->id, schema->level, schema->keywords);
}

void tp_plan_enable_names(tp_provider_list *providers)
{
    tp_provider_set_enable(providers, TP_RUNTIME_PROVIDER, NAME_KEYWORDS,
                           TP_PROVIDER_LEVEL_VERBOSE);
}

const char *const *tp_plan_settings(const tp_plan *plan)
{
    static const char *const for_inlines[] = {"DOTNET_RichDebugInfo=1", NULL};
    return plan->inlines ? for_inlines : NULL;
}
