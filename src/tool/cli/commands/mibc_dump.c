#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/table.h"
#include "tool/host/file.h"
#include "tool/read/decompress.h"
#include "tool/symbols/mibc.h"

#include <inttypes.h>
#include <math.h>

static const tp_option OPTIONS[] = {
    {"details", NULL, TP_OPTION_SWITCH, NULL, "show each method's calls, counts and classes"},
    {"input", "-i", TP_OPTION_PATH, "FILE", "in place of FILE, as for dotnet-pgo"},
    {0},
};

static const tp_column COLUMNS[] = {
    {NULL, "Weight", TP_COLUMN_NUMBER}, {NULL, "Callees", TP_COLUMN_COUNT},
    {NULL, "Probes", TP_COLUMN_COUNT},  {NULL, "Assemblies", TP_COLUMN_TEXT},
    {NULL, "Method", TP_COLUMN_TEXT},   {0},
};

static bool keep_bytes(void *self, const uint8_t *bytes, size_t size)
{
    tp_buffer *plain = self;
    plain->failed |= size > TP_MIBC_MAX_BYTES - plain->size;
    tp_buffer_put(plain, bytes, size);
    return !plain->failed;
}

static bool unpack(const char *path, tp_cursor packed, tp_buffer *plain, tp_error *error)
{
    tp_decompressor *stream = tp_decompressor_new(keep_bytes, plain);
    tp_decompressor_want_assembly(stream);
    tp_decompressor_push(stream, packed.at, tp_cursor_left(&packed));
    const char *fault = tp_decompressor_finish(stream);
    if (plain->failed)
        fault = "it unpacks to more than the limit of 256 MiB";
    else if (!fault && (plain->size < 2 || memcmp(plain->bytes, "MZ", 2) != 0))
        fault = "it is neither a PE file nor a zip of one";
    if (fault)
        tp_error_set(
            error, TP_EXIT_FAILED,
            "%s is not a usable .mibc: %s. `tracepipe mibc create` makes one from a trace.", path,
            fault);
    tp_decompressor_free(stream);
    return !fault;
}

static bool load(tp_mibc *mibc, const char *path, tp_error *error)
{
    tp_buffer packed = {0};
    tp_buffer plain = {0};
    bool loaded = tp_file_read(path, TP_MIBC_MAX_BYTES, &packed, error) &&
                  unpack(path, tp_buffer_cursor(&packed), &plain, error) &&
                  tp_mibc_read(mibc, tp_buffer_cursor(&plain), path, error);
    tp_buffer_free(&packed);
    tp_buffer_free(&plain);
    return loaded;
}

static void record_json(const tp_mibc *mibc, const tp_pgo_record *record, tp_json *json)
{
    tp_json_begin_object(json, NULL);
    tp_json_string(json, "kind", tp_pgo_kind_name(record));
    tp_json_int(json, "il_offset", record->il_offset);
    tp_json_int(json, "other", record->other);
    tp_json_begin_array(json, "values");
    for (size_t i = 0; i < tp_pgo_value_count(record); i++) {
        if (tp_pgo_has_handles(record))
            tp_json_string(json, NULL, tp_mibc_handle_name(mibc, record->values[i]));
        else
            tp_json_int(json, NULL, record->values[i]);
    }
    tp_json_end_array(json);
    tp_json_end_object(json);
}

static void method_json(const tp_mibc *mibc, const tp_mibc_method *method, tp_json *json)
{
    tp_json_begin_object(json, NULL);
    tp_json_string(json, "method", method->name);
    tp_json_string(json, "group", method->group);
    tp_json_number(json, "weight", method->weight);
    tp_json_begin_array(json, "calls");
    TP_EACH (call, method->calls) {
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "method", call->callee);
        tp_json_int(json, "weight", call->weight);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_begin_array(json, "probes");
    TP_EACH (record, method->records)
        record_json(mibc, record, json);
    tp_json_end_array(json);
    tp_json_end_object(json);
}

static void print_json(const tp_mibc *mibc, size_t shown)
{
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_json_begin_object(&json, "config");
    TP_EACH (setting, mibc->settings)
        tp_json_string(&json, setting->key, setting->value);
    tp_json_end_object(&json);
    tp_json_uint(&json, "methods", mibc->methods.count);
    tp_json_begin_array(&json, "rows");
    for (size_t i = 0; i < shown; i++)
        method_json(mibc, &mibc->methods.items[i], &json);
    tp_json_end_array(&json);
    tp_json_end_object(&json);
}

/* Each distinct class or target once, with its number of samples. */
static void print_handles(const tp_mibc *mibc, const tp_pgo_record *record)
{
    tp_map counts = {0};
    for (size_t i = 0; i < tp_pgo_value_count(record); i++)
        ++*tp_map_at(&counts, (uint64_t)record->values[i]);
    for (size_t i = 0; i < tp_pgo_value_count(record); i++) {
        uint64_t *count = tp_map_at(&counts, (uint64_t)record->values[i]);
        const char *name = tp_mibc_handle_name(mibc, record->values[i]);
        if (name && *count > 0)
            tp_print_line("      %4" PRIu64 "  %s", *count, name);
        *count = 0;
    }
    tp_map_free(&counts);
}

static void print_record(const tp_mibc *mibc, const tp_pgo_record *record)
{
    const char *kind = tp_pgo_kind_name(record);
    printf("  IL_%04x %s", (unsigned)record->il_offset, kind);
    if (strcmp(kind, "edge") == 0)
        printf(" to IL_%04x:", (unsigned)record->other);
    else if (tp_pgo_value_of(record) == TP_PGO_NO_VALUE)
        printf(" %d", record->other);
    for (size_t i = 0; !tp_pgo_has_handles(record) && i < tp_pgo_value_count(record); i++)
        printf(" %" PRId64, record->values[i]);
    putchar('\n');
    if (tp_pgo_has_handles(record))
        print_handles(mibc, record);
}

static void print_details(const tp_mibc *mibc, size_t shown)
{
    for (size_t i = 0; i < shown; i++) {
        const tp_mibc_method *method = &mibc->methods.items[i];
        tp_print_heading("%s [%s]", method->name, method->group);
        if (method->weight != 0)
            printf("  weight %g\n", method->weight);
        TP_EACH (call, method->calls)
            tp_print_line("  calls %s with weight %" PRId64, call->callee, call->weight);
        TP_EACH (record, method->records)
            print_record(mibc, record);
    }
    if (shown < mibc->methods.count)
        printf("… and %s more\n", tp_show_count(mibc->methods.count - shown).text);
}

static void add_unless_zero(tp_table *table, double number)
{
    tp_table_number(table, number != 0 ? number : NAN);
}

static void print_table(const tp_mibc *mibc, size_t shown)
{
    tp_table table = {.columns = COLUMNS, .limit = shown};
    TP_EACH (method, mibc->methods) {
        add_unless_zero(&table, method->weight);
        add_unless_zero(&table, (double)method->calls.count);
        add_unless_zero(&table, (double)method->records.count);
        tp_table_text(&table, method->group);
        tp_table_text(&table, method->name);
    }
    tp_table_print(&table);
    tp_table_free(&table);
}

static void print_text(const tp_mibc *mibc, size_t shown, bool details)
{
    tp_print_heading("%s method%s", tp_show_count(mibc->methods.count).text,
                     tp_plural(mibc->methods.count));
    TP_EACH (setting, mibc->settings)
        tp_print_line("%s: %s", setting->key, setting->value);
    putchar('\n');
    (details ? print_details : print_table)(mibc, shown);
}

static int run(const tp_args *args)
{
    const char *path = tp_args_text(args, "input", tp_args_operand(args, 0));
    if (args->operands.count + tp_args_has(args, "input") != 1)
        tp_usage_error(args, "name one .mibc file.");
    tp_mibc mibc = {0};
    tp_error error;
    bool loaded = load(&mibc, path, &error);
    size_t shown = TP_MIN(mibc.methods.count, tp_row_limit(args, 0));
    if (loaded && tp_wants_json(args))
        print_json(&mibc, shown);
    else if (loaded)
        print_text(&mibc, shown, tp_args_switch(args, "details", false));
    tp_mibc_free(&mibc);
    return loaded ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_mibc_dump = {
    .name = "mibc dump",
    .usage = "FILE [OPTIONS]",
    .summary = "list the methods of a .mibc profile",
    .details = "FILE may be bare or zipped, and from any tool.",
    .examples = {"tracepipe mibc dump app.mibc", "tracepipe mibc dump app.mibc --details"},
    .topic = TP_TOPIC_OTHER,
    .rank = 26,
    .max_operands = 1,
    .options = {OPTIONS, tp_table_options},
    .run = run,
};
