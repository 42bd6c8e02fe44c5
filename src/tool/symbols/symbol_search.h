/* Where to look for symbols and sources, besides the places that a trace names. */
#pragma once

#include "tool/base/memory.h"

/* A zeroed one looks nowhere else. The strings are borrowed. */
typedef struct tp_symbol_search {
    TP_VEC(const char *) folders;
    TP_VEC(const char *) source_maps; /* "FROM=TO" */
    const char *server;               /* an http or https URL; NULL keeps off the network */
    bool source_link;                 /* sources may be downloaded from where their PDB says */
    const char *cache;                /* for downloads; NULL is the user's cache folder */
    void (*warn)(const char *text);   /* hears of each file that is passed over; may be NULL */
} tp_symbol_search;

static inline void tp_symbol_search_free(tp_symbol_search *search)
{
    TP_VEC_FREE(search->folders);
    TP_VEC_FREE(search->source_maps);
}
