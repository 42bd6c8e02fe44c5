/* The inside of tp_lines, shared by the files that find the lines of each kind of code. */
#pragma once

#include "tool/symbols/call_sites.h"
#include "tool/symbols/source_file.h"

/* What is known of a string in `strings`. */
typedef struct tp_string_facts {
    tp_document document; /* if it is a file */
    tp_line_gap gap;      /* if it is a module and a function */
} tp_string_facts;

/* A method with lines, of which optimised code has been asked about. It has no padding. */
typedef struct tp_optimised_method {
    tp_binary *binary;
    uint32_t token;
    uint32_t pid;
} tp_optimised_method;

struct tp_lines {
    tp_symbol_search search;
    tp_symbol_server server;
    tp_images images;

    /* Of the trace at hand. */
    tp_code_map *code;
    bool has_maps;
    bool skips_system;
    tp_il_maps maps;
    tp_history tables;
    tp_history hosted; /* names of what generated code inlined, by its name in `strings` */
    tp_map bodies;     /* from a tp_code's address to its tp_managed_body */

    tp_intern_table optimised; /* tp_optimised_method */
    tp_intern_table strings;
    TP_VEC(tp_string_facts) facts; /* by string */
    tp_map extents; /* from a file's string and a line to the function's first and last */
    tp_buffer scratch;
};

/* These two last until the next call. */
tp_string_facts *tp_lines_facts(tp_lines *lines, const char *text);
tp_string_facts *tp_lines_function_facts(tp_lines *lines, const char *module, const char *function);

/* `extent` is that of the function around the line. */
void tp_lines_set_line(tp_lines *lines, tp_source_frame *frame, const char *file, uint32_t line,
                       tp_line_range extent);

/* One compiled body of a managed method. */
typedef struct tp_managed_body {
    tp_method_ref method;
    tp_il_body map;
    uint32_t offset; /* that the map gives to the code's first byte */
    tp_line_gap gap; /* why there is no map */
} tp_managed_body;

const tp_managed_body *tp_managed_body_of(tp_lines *lines, const tp_code *code);

/* Gives `frame` the line of an IL offset, or says why there is none. */
tp_line_gap tp_managed_line_at(tp_lines *lines, tp_method_ref method, int32_t il_offset,
                               tp_source_frame *frame);

/* Fills `frames` and sets `*count`, and says why the last frame has no line. */
tp_line_gap tp_managed_lines_resolve(tp_lines *lines, const tp_code *code, uint32_t offset,
                                     const tp_frame_evidence *evidence, tp_source_frame *frames,
                                     size_t *count);

/* Puts the frames of a hosted method, if one is proven, before the one frame. Returns how many. */
size_t tp_managed_lines_add_hosted(tp_lines *lines, const tp_code *code,
                                   const tp_frame_evidence *evidence, tp_source_frame *frames);

/* The search for the instructions that explain what the evidence shows under a frame of `code`. */
tp_site_search tp_search_for_evidence(tp_lines *lines, const tp_code *code,
                                      const tp_frame_evidence *evidence);

/* Takes in the runtime's event for a call that the JIT inlined. */
void tp_hosted_methods_event(tp_lines *lines, const tp_event *event);
/* Whether code is of the kinds that the next function knows. */
bool tp_code_may_host(const tp_code *code);
/* The user's method that generated code, or a state machine's box, is proven to have inlined. */
tp_method_ref tp_hosted_method(tp_lines *lines, const tp_code *code, tp_site_search *search);
