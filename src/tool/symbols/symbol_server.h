/* Files from a symbol server, by the keys of the Simple Symbol Query Protocol, through a cache. */
#pragma once

#include "tool/symbols/symbol_search.h"

/* Start from `{.search = search}`. */
typedef struct tp_symbol_server {
    const tp_symbol_search *search;
    bool unreachable; /* so that it is waited for only once */
} tp_symbol_server;

/* Whether the file at `path` is the wanted one, in which case it is now in use. */
typedef bool tp_symbol_taker(void *self, const char *path);

/* Offers `take` the file NAME/ID/NAME from each store until it accepts one: the search's folders,
 * the cache, and then the server if there is one. A refused download is not kept. */
bool tp_symbol_stores_offer(tp_symbol_server *server, const char *name, const char *id,
                            tp_symbol_taker *take, void *self);
/* The folder of a path from a trace; "" if it has none. Free it. */
char *tp_symbol_folder_of(const char *path);
/* Offers FOLDER/NAME, if it exists. */
bool tp_symbol_folder_offer(const char *folder, const char *name, tp_symbol_taker *take,
                            void *self);
