#include "tool/query/requests/url_patterns.h"

#include "tool/query/requests/route.h"

enum {
    /* Fewer may be a loop over some endpoints, of which one is slow. */
    FEWEST_URLS = 5
};

typedef struct tp_url_pattern {
    uint32_t site;
    uint32_t text;
    uint32_t urls[FEWEST_URLS];
    size_t url_count;
} tp_url_pattern;

void tp_url_patterns_free(tp_url_patterns *patterns)
{
    tp_map_free(&patterns->by_site);
    tp_map_free(&patterns->by_place);
    TP_VEC_FREE(patterns->all);
    tp_buffer_free(&patterns->scratch);
}

/* The pattern that covers both texts, or 0. */
static uint32_t widen(tp_url_patterns *patterns, uint32_t pattern, uint32_t url)
{
    tp_intern_table *texts = &patterns->tracker->texts;
    if (pattern == url)
        return pattern;
    tp_buffer_clear(&patterns->scratch);
    return tp_route_merge(&patterns->scratch, tp_intern_lookup(texts, pattern),
                          tp_intern_lookup(texts, url))
               ? tp_intern_text(texts, tp_buffer_cstring(&patterns->scratch))
               : 0;
}

void tp_url_patterns_learn(tp_url_patterns *patterns, const tp_step *step)
{
    if (step->kind != TP_TIME_HTTP || !step->site)
        return;
    uint64_t *number = tp_map_at(&patterns->by_site, step->site);
    if (!*number) {
        TP_PUSH(patterns->all, (tp_url_pattern){.site = step->site, .text = step->what});
        *number = patterns->all.count;
    }
    tp_url_pattern *pattern = &patterns->all.items[*number - 1];
    uint32_t wider = widen(patterns, pattern->text, step->what);
    if (!wider)
        return;
    pattern->text = wider;
    for (size_t i = 0; i < pattern->url_count; i++)
        if (pattern->urls[i] == step->what)
            return;
    if (pattern->url_count < FEWEST_URLS)
        pattern->urls[pattern->url_count++] = step->what;
}

static uint64_t place_key(const tp_url_patterns *patterns, uint32_t site)
{
    return (uintptr_t)tp_step_sites_place(&patterns->tracker->sites, site);
}

void tp_url_patterns_spread(tp_url_patterns *patterns)
{
    for (size_t i = 0; i < patterns->all.count; i++)
        if (patterns->all.items[i].url_count == FEWEST_URLS)
            *tp_map_at(&patterns->by_place, place_key(patterns, patterns->all.items[i].site)) =
                i + 1;
}

/* The text of the pattern with this number, if it covers the URL; else 0. */
static uint32_t match(tp_url_patterns *patterns, uint64_t number, uint32_t url)
{
    const tp_url_pattern *pattern = number ? &patterns->all.items[number - 1] : NULL;
    bool fits = pattern && pattern->url_count == FEWEST_URLS &&
                widen(patterns, pattern->text, url) == pattern->text;
    return fits ? pattern->text : 0;
}

uint32_t tp_url_patterns_apply(tp_url_patterns *patterns, const tp_step *step)
{
    if (step->kind != TP_TIME_HTTP)
        return step->what;
    uint32_t text = match(patterns, tp_map_get(&patterns->by_site, step->site), step->what);
    if (!text && patterns->by_place.count > 0)
        text = match(patterns, tp_map_get(&patterns->by_place, place_key(patterns, step->site)),
                     step->what);
    return text ? text : step->what;
}
