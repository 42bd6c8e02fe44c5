/* The inside of the code map, shared by its lookups and by the decoding of its events. */
#pragma once

#include "tool/symbols/aot_symbols.h"
#include "tool/symbols/code_index.h"

typedef struct tp_aot_program {
    tp_module *module;
    bool was_sought;
    tp_aot_symbols *symbols; /* NULL if none were found */
    bool is_listed;          /* its functions are in the index */
} tp_aot_program;

struct tp_code_map {
    tp_code_index named;    /* methods and functions */
    tp_code_index entries;  /* ReadyToRun methods, of which only the start is known */
    tp_code_index mappings; /* whole executable mappings */

    tp_map module_names; /* by tp_code_key of a name in `strings`, to the latest tp_module */
    tp_map functions;    /* by tp_code_key of a name's address, to a tp_code; made on demand */
    size_t listed_functions;
    tp_map modules;        /* by tp_code_key, to tp_module */
    tp_map methods;        /* by tp_code_key, to the latest tp_code */
    tp_map method_modules; /* by tp_code_key of a method, to its module's id */
    tp_map starts;         /* from an address to the latest tp_code that starts there */
    tp_map mapping_users;  /* from a universal mapping's id to the processes that have it */
    tp_map aot_programs;   /* from a process to its tp_aot_program */
    tp_map command_lines;  /* from a process to text */
    tp_map thread_names;   /* from an OS id to text */

    TP_VEC(int64_t) replacements; /* the times at which an address may have changed hands */
    size_t sorted_replacements;   /* the rest are newer */

    const tp_symbol_search *search; /* or NULL */
    bool rundown_is_open;           /* it has begun, and not said that it is complete */

    tp_arena arena;
    tp_intern_table strings;
    tp_buffer scratch;
};

/* Ids are unique only within a process. Most traces have one, whose keys cannot collide. */
static inline uint64_t tp_code_key(uint32_t pid, uint64_t id)
{
    return id ^ tp_hash_mix(0, pid);
}

/* The module with that id, made with no name if it is new. */
tp_module *tp_code_map_touch_module(tp_code_map *map, uint32_t pid, uint64_t module_id);
/* Makes the id mean a new module. Code that was seen earlier keeps the old one. */
tp_module *tp_code_map_renew_module(tp_code_map *map, uint32_t pid, uint64_t module_id);
/* Gives a module its path. An id that had another path now means a new module. */
tp_module *tp_code_map_name_module(tp_code_map *map, uint32_t pid, uint64_t module_id,
                                   const char *path);
/* Lets tp_code_map_assembly find a module. */
void tp_code_map_list_assembly(tp_code_map *map, const tp_module *module);
/* Copies `code` into one of the map's indexes. */
void tp_code_map_add(tp_code_map *map, tp_code_index *index, tp_code code, tp_sighting_kind kind,
                     int64_t time_ns);

/* Take in a ProcessMapping and a ProcessSymbol event. */
void tp_code_map_add_universal_mapping(tp_code_map *map, const tp_event *event,
                                       tp_sighting_kind kind);
void tp_code_map_add_universal_symbol(tp_code_map *map, const tp_event *event,
                                      tp_sighting_kind kind);

void tp_code_map_add_aot_program(tp_code_map *map, uint32_t pid, uint64_t load_address,
                                 const char *path, const char *build_id);
/* Adds the functions of a Native AOT process to the index. False if there is nothing new. */
bool tp_code_map_list_aot_code(tp_code_map *map, uint32_t pid);
void tp_code_map_free_aot(tp_code_map *map);
