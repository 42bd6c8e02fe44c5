/* Which code lived at which address, and when. Feed it the whole trace, then ask. */
#pragma once

#include "tool/model/profile.h"
#include "tool/symbols/symbol_search.h"

typedef struct tp_module {
    uint64_t id;
    uint32_t pid;
    const char *path; /* on the recording machine; "" if unknown */
    const char *name; /* without folder or .dll */
    tp_function_kind kind;
    uint8_t pdb_guid[TP_GUID_BYTES]; /* zeros if unknown */
    uint32_t pdb_age;
    const char *pdb_path;
    uint64_t load_bias; /* native modules: address minus ELF virtual address */
    const char *build_id;
    bool is_native_aot; /* a .NET program that was compiled to native code */
    bool is_of_page;    /* its addresses each stand for a whole function */
} tp_module;

/* One body of a method or native function, or a mapping in which nothing closer is known. */
typedef struct tp_code {
    uint64_t start;
    uint64_t size;
    int64_t load_ns;   /* INT64_MIN if it was there before we heard of it */
    int64_t unload_ns; /* INT64_MAX if it stayed */
    uint32_t pid;
    uint64_t method_id;
    uint64_t code_version;
    uint32_t token;
    uint32_t flags;          /* TP_METHOD_* */
    const char *name;        /* namespace, type and method; NULL for a bare mapping */
    const char *arguments;   /* "(int32)", or "" */
    const tp_module *module; /* never NULL */
} tp_code;

/* Whether the compiler may have inlined calls, and moved code around. */
bool tp_code_is_optimised(const tp_code *code);

typedef struct tp_code_map tp_code_map;

tp_code_map *tp_code_map_new(void);
void tp_code_map_free(tp_code_map *map);
tp_sink tp_code_map_sink(tp_code_map *map);
/* Where else to look for the symbols of a Native AOT program. It is borrowed. */
void tp_code_map_set_search(tp_code_map *map, const tp_symbol_search *search);

/* The code at `address` at that time, or NULL. Results last as long as the map. Asking between
 * events, as a live view does, answers from what has arrived. */
const tp_code *tp_code_map_find(tp_code_map *map, uint32_t pid, uint64_t address, int64_t time_ns);
const tp_module *tp_code_map_module(const tp_code_map *map, uint32_t pid, uint64_t module_id);
/* The assembly with that simple name that the process loaded last, or NULL. */
const tp_module *tp_code_map_assembly(const tp_code_map *map, uint32_t pid, const char *name);
/* Iterates over those, in no order. Start with `*position` 0; NULL ends it. */
const tp_module *tp_code_map_next_assembly(const tp_code_map *map, uint32_t pid, size_t *position);
/* Any body of a function with that name, or NULL. Ask once the trace has ended. */
const tp_code *tp_code_map_function(tp_code_map *map, uint32_t pid, const char *name);
/* Any body of a method, or NULL. */
const tp_code *tp_code_map_method(const tp_code_map *map, uint32_t pid, uint64_t method_id);

/* The address to look up for frame `index` of a stack: inside the call, for a return address. */
uint64_t tp_code_map_frame_address(const tp_code_map *map, const tp_stack *stack, uint32_t index);

/* The same for an address that is known to be a return address. */
uint64_t tp_code_map_call_address(const tp_code_map *map, uint64_t return_address);

/* Whether the trace lists the process's mappings, and so has native frames in its stacks. */
bool tp_code_map_has_mappings(const tp_code_map *map);

/* Whether the runtime's closing list of methods lacks its end, so that some have no name. */
bool tp_code_map_lacks_rundown_end(const tp_code_map *map);
/* Whether the trace names any code at all. */
bool tp_code_map_has_names(const tp_code_map *map);
/* The assembly that has precompiled methods on both sides of an address, or NULL. */
const tp_module *tp_code_map_image_around(tp_code_map *map, uint32_t pid, uint64_t address);

/* The name of a type of a Native AOT program, by the id in its events, or NULL. */
const char *tp_code_map_aot_type(tp_code_map *map, uint32_t pid, uint64_t type_id);
/* The name of the process's program, if it is Native AOT and its symbols are missing; else NULL. */
const char *tp_code_map_aot_without_symbols(tp_code_map *map, uint32_t pid);

/* Changes whenever code is replaced: at two times of one generation, an address is the same code.
 */
uint32_t tp_code_map_generation(tp_code_map *map, int64_t time_ns);

/* When a generation ends; INT64_MAX for the latest. */
int64_t tp_code_map_generation_end_ns(const tp_code_map *map, uint32_t generation);

/* "" if the trace does not name the thread. */
const char *tp_code_map_thread_name(const tp_code_map *map, uint64_t thread);
