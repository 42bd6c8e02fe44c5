/* The stacks at which requests ran, called and waited. A site is a raw stack, and the site that
 * started or awaits the async method at its root. Each raw stack is named once, at the end of the
 * file that first had it. */
#pragma once

#include "tool/base/intern.h"
#include "tool/query/query.h"

enum {
    TP_NO_SITE = 0,
    TP_MAX_SITE_DEPTH = 32, /* callers beyond so many are left out */
};

typedef struct tp_step_site {
    uint32_t stack;
    uint32_t caller;
    uint32_t depth;
} tp_step_site;

/* A line of code. Equal places have equal pointers. */
typedef struct tp_code_line {
    const char *function; /* "" if unknown */
    const char *file;     /* "" if unknown */
    uint32_t line;
    uint32_t is_mine;
} tp_code_line;

typedef struct tp_site_stack {
    int64_t first_ns;
    uint32_t pid;
    bool is_sample;
    bool is_taken;            /* from a blocked thread, and not from an event */
    bool is_on_pool;          /* in a work item of the thread pool, or too deep to tell */
    const tp_code_line *mine; /* its innermost frame of the user's own code, or NULL */
    const tp_code_line *any;  /* its innermost frame that is no means of waiting, or NULL */
} tp_site_stack;

/* A zeroed one is empty. */
typedef struct tp_step_sites {
    tp_intern_table addresses;    /* a pid, then addresses leaf first; the id is the stack - 1 */
    TP_VEC(tp_site_stack) stacks; /* likewise */
    size_t named_count;
    TP_VEC(tp_step_site) sites; /* by site - 1 */
    tp_map site_ids;
    tp_intern_table places;
    tp_intern_table names;
    TP_VEC(uint64_t) scratch;
} tp_step_sites;

void tp_step_sites_free(tp_step_sites *sites);

/* The id of the event's stack; 0 if it has none. */
uint32_t tp_step_sites_add_stack(tp_step_sites *sites, const tp_event *event);
/* Without a stack this is `caller`, which may be TP_NO_SITE. */
uint32_t tp_step_sites_add(tp_step_sites *sites, uint32_t stack, uint32_t caller);

static inline const tp_step_site *tp_step_sites_get(const tp_step_sites *sites, uint32_t site)
{
    return &sites->sites.items[site - 1];
}

const uint64_t *tp_step_sites_addresses(const tp_step_sites *sites, uint32_t stack,
                                        uint32_t *depth);

/* Names the stacks that came since the last call. The pass must have its code map and lines. */
void tp_step_sites_name(tp_step_sites *sites, tp_pass *pass);

/* The innermost line of the user's own code, looking through async callers. Failing that, the
 * innermost of other code. Never NULL. */
const tp_code_line *tp_step_sites_place(const tp_step_sites *sites, uint32_t site);
bool tp_step_sites_is_on_pool(const tp_step_sites *sites, uint32_t site);
bool tp_step_sites_is_taken(const tp_step_sites *sites, uint32_t site);

/* Whether some wait or call has no frame of the user's, but one of a generated method. */
bool tp_step_sites_have_inlined_handler(const tp_step_sites *sites);

/* "Checkout.TotalAsync (Checkout.cs:34)", or "" for an unknown place. Free it. */
char *tp_code_line_text(const tp_code_line *place);
