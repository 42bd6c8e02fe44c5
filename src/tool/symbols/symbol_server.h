/* Files from a symbol server, by the keys of the Simple Symbol Query Protocol, through a cache. */
#pragma once

#include "tool/base/error.h"
#include "tool/symbols/symbol_search.h"

/* Start from `{.search = search}`. */
typedef struct tp_symbol_server {
    const tp_symbol_search *search;
    bool unreachable;         /* so that it is waited for only once */
    bool sources_unreachable; /* the same for Source Link */
} tp_symbol_server;

/* Tells of a file that is passed over. */
void tp_symbol_warn(tp_symbol_server *server, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Whether the file at `path` is the wanted one, in which case it is now in use. */
typedef bool tp_symbol_taker(void *self, const char *path);

typedef struct tp_symbol_key {
    const char *name;
    const char *id;
    const char *header; /* of the request, or NULL */
} tp_symbol_key;

/* Offers `take` the file NAME/ID/NAME from each store until it accepts one: the search's folders,
 * the cache, and then the server if there is one. A refused download is not kept. */
bool tp_symbol_stores_offer(tp_symbol_server *server, tp_symbol_key key, tp_symbol_taker *take,
                            void *self);
/* The folder of a path from a trace; "" if it has none. Free it. */
char *tp_symbol_folder_of(const char *path);
/* Offers FOLDER/NAME, if it exists. */
bool tp_symbol_folder_offer(const char *folder, const char *name, tp_symbol_taker *take,
                            void *self);
/* The folder for downloads, or NULL if there is no home. Free it. */
char *tp_symbol_cache_folder(const tp_symbol_search *search);
