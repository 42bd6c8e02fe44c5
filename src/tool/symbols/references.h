/* Finds the assembly that a module of a trace was loaded from, among files that the user names. */
#pragma once

#include "tool/symbols/managed_files.h"

/* A zeroed one looks nowhere. */
typedef struct tp_references {
    tp_paths files;
    bool follows_trace; /* also looks where the trace says that the module was */
} tp_references;

/* Adds a file, the files under a folder, or what a pattern matches. Fails if there is none. */
bool tp_references_add(tp_references *references, const char *path, tp_error *error);
void tp_references_free(tp_references *references);

/* Whether a file is named as a PE or Webcil assembly would be. */
bool tp_has_assembly_ending(const char *name);

typedef struct tp_reference {
    bool found;
    tp_assembly assembly;
    tp_file_backing backing;
    char *refusal; /* if not found: why the nearest file was passed over; NULL if there was none */
} tp_reference;

/* Not every module has an id in the trace, so the caller tests a candidate's contents too. */
typedef bool tp_reference_test(void *self, const tp_metadata *candidate);

void tp_reference_open(tp_reference *reference, const tp_references *references,
                       const tp_module *module, tp_reference_test *fits, void *self);
void tp_reference_close(tp_reference *reference);
