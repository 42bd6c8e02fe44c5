/* PE files, Webcil and single-file bundles, with every cell of their metadata. */
#include "tool/record/page/mono_aot_names.h"
#include "tool/symbols/assembly.h"
#include "tool/symbols/bundle.h"
#include "tool/symbols/inflate.h"

enum {
    MAX_ROWS = 200 /* of each table, to keep a run short */
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_row(const tp_assembly *assembly, uint32_t token, tp_buffer *seen)
{
    const tp_metadata *metadata = &assembly->metadata;
    tp_buffer_clear(seen);
    for (unsigned column = 0; column <= TP_MD_MAX_COLUMNS; column++) {
        uint32_t cell = tp_metadata_cell(metadata, token, column);
        tp_cursor blob = tp_metadata_blob(metadata, token, column);
        tp_buffer_put(seen, blob.at, tp_cursor_left(&blob));
        tp_buffer_text(seen, tp_metadata_string(metadata, token, column));
        tp_utf16 text = tp_metadata_user_string(metadata, cell);
        tp_buffer_put(seen, text.bytes, 2 * text.units);
        const uint8_t *guid = tp_metadata_guid(metadata, token, column);
        tp_buffer_put(seen, guid, guid ? 16 : 0);
    }
    tp_cursor body =
        tp_assembly_at(assembly, tp_metadata_cell(metadata, token, TP_MD_METHOD_DEF_RVA));
    tp_buffer_u64(seen, tp_cursor_u64(&body));
    tp_metadata_type_name(metadata, token, seen);
    tp_metadata_method_name(metadata, token, seen);
}

/* Each key, twice over and without its colon, is a symbol that gets far in the search. */
static void name_compiled_methods(tp_cursor bytes)
{
    tp_mono_aot_names names = {0};
    tp_mono_aot_names_add(&names, bytes);
    for (uint32_t i = 0; i < TP_MIN(names.keys.entries.count, MAX_ROWS); i++) {
        const char *key = tp_intern_lookup(&names.keys, i);
        char *symbol = tp_format("%s_%s", key, key);
        for (char *colon = symbol; (colon = strchr(colon, ':'));)
            *colon = '_';
        const tp_mono_method *method = tp_mono_aot_names_find(&names, symbol);
        if (method && !(method->assembly && method->type && method->name))
            abort();
        free(symbol);
    }
    tp_mono_aot_names_free(&names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_cursor bytes = tp_cursor_over(data, size);
    tp_buffer unpacked = {0};
    tp_buffer seen = {0};
    tp_bundle bundle;
    if (tp_bundle_open(&bundle, bytes))
        (void)tp_bundle_find(&bundle, "app.dll", &unpacked, &bytes);

    tp_assembly assembly;
    tp_error error;
    if (tp_assembly_open(&assembly, bytes, "input", &error)) {
        name_compiled_methods(bytes);
        (void)tp_inflate_exact(assembly.embedded_pdb, assembly.embedded_bytes, &seen);
        for (tp_md_table table = 0; table < TP_MD_TABLE_COUNT; table++)
            for (uint32_t row = 0;
                 row <= TP_MIN(tp_metadata_rows(&assembly.metadata, table), MAX_ROWS); row++)
                read_row(&assembly, tp_token(table, row), &seen);
    }
    tp_buffer_free(&seen);
    tp_buffer_free(&unpacked);
    return 0;
}
