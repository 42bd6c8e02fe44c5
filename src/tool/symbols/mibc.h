/* Reads a .mibc profile. */
#pragma once

#include "tool/base/error.h"
#include "tool/base/intern.h"
#include "tool/model/pgo.h"

enum {
    TP_MIBC_MAX_BYTES = 256 * 1024 * 1024 /* of the unpacked file, and again of its names */
};

typedef struct tp_mibc_call {
    const char *callee;
    int64_t weight;
} tp_mibc_call;

typedef struct tp_mibc_method {
    const char *name;
    const char *group; /* its assembly and those of its type arguments, each followed by ';' */
    double weight;
    TP_VEC(tp_mibc_call) calls;
    tp_pgo_records records; /* see tp_mibc_handle_name for their types and methods */
} tp_mibc_method;

typedef struct tp_mibc_setting {
    const char *key;
    const char *value;
} tp_mibc_setting;

typedef struct tp_mibc {
    TP_VEC(tp_mibc_setting) settings;
    TP_VEC(tp_mibc_method) methods; /* in the order of the file */
    tp_arena texts;
    tp_map names; /* by token */
} tp_mibc;

/* `bytes` are the bare assembly, and are not needed afterwards. Free `mibc` even on failure. */
bool tp_mibc_read(tp_mibc *mibc, tp_cursor bytes, const char *path, tp_error *error);
void tp_mibc_free(tp_mibc *mibc);

/* The name of a type or method among a record's values: "[unknown]", or NULL for an unused slot. */
const char *tp_mibc_handle_name(const tp_mibc *mibc, int64_t value);
