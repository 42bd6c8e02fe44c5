/* pdb_dump ASSEMBLY [PDB]: the same JSON as the judge's `pdb` command, from our readers. */
#include "tool/base/json.h"
#include "tool/host/file.h"
#include "tool/symbols/assembly.h"
#include "tool/symbols/inflate.h"
#include "tool/symbols/pdb.h"

static void put_tables(tp_json *json, const char *key, const tp_metadata *metadata)
{
    tp_json_begin_array(json, key);
    for (unsigned table = 0; table < TP_MD_TABLE_COUNT; table++) {
        const tp_md_layout *layout = &metadata->tables[table];
        if (layout->rows == 0)
            continue;
        tp_json_begin_array(json, NULL);
        tp_json_uint(json, NULL, table);
        tp_json_uint(json, NULL, layout->rows);
        tp_json_uint(json, NULL, layout->offsets[TP_MD_MAX_COLUMNS]);
        tp_json_end_array(json);
    }
    tp_json_end_array(json);
}

static void put_documents(tp_json *json, const tp_metadata *pdb, tp_buffer *text)
{
    tp_json_begin_array(json, "documents");
    for (uint32_t row = 1; row <= tp_metadata_rows(pdb, TP_MD_DOCUMENT); row++) {
        uint32_t document = tp_token(TP_MD_DOCUMENT, row);
        tp_json_begin_array(json, NULL);
        tp_json_string(json, NULL,
                       tp_pdb_document_path(pdb, document, text) ? tp_buffer_cstring(text) : NULL);
        tp_json_uint(json, NULL, tp_pdb_embedded_source(pdb, document, text) ? text->size : 0);
        tp_json_end_array(json);
    }
    tp_json_end_array(json);
}

static void put_methods(tp_json *json, const tp_metadata *code, const tp_metadata *pdb,
                        tp_buffer *text)
{
    tp_sequence_points points = {0};
    tp_json_begin_array(json, "methods");
    for (uint32_t row = 1; row <= tp_metadata_rows(code, TP_MD_METHOD_DEF); row++) {
        uint32_t method = tp_token(TP_MD_METHOD_DEF, row);
        tp_buffer_clear(text);
        tp_metadata_method_name(code, method, text);
        if (pdb && !tp_pdb_points(pdb, method, &points))
            tp_buffer_text(text, " (damaged)");
        TP_EACH (point, points)
            tp_buffer_printf(text, " %u:%u:%u-%u", point->il_offset, tp_token_row(point->document),
                             point->line, point->end_line);
        tp_json_string(json, NULL, tp_buffer_cstring(text));
    }
    tp_json_end_array(json);
    TP_VEC_FREE(points);
}

static tp_cursor bytes_of(const char *path)
{
    tp_mapped_file file;
    tp_error error;
    if (!tp_file_map(path, &file, &error))
        exit(tp_error_report(&error));
    return tp_cursor_over(file.bytes, file.size);
}

int main(int count, char **arguments)
{
    if (count < 2)
        return TP_EXIT_USAGE;
    tp_error error;
    tp_assembly assembly;
    if (!tp_assembly_open(&assembly, bytes_of(arguments[1]), arguments[1], &error))
        return tp_error_report(&error);
    tp_buffer embedded = {0};
    bool has_pdb =
        count > 2 || tp_inflate_exact(assembly.embedded_pdb, assembly.embedded_bytes, &embedded);
    tp_metadata pdb;
    if (has_pdb &&
        !tp_pdb_open(&pdb, count > 2 ? bytes_of(arguments[2]) : tp_buffer_cursor(&embedded),
                     arguments[count - 1], &error))
        return tp_error_report(&error);

    tp_buffer text = {0};
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    put_tables(&json, "tables", &assembly.metadata);
    put_methods(&json, &assembly.metadata, has_pdb ? &pdb : NULL, &text);
    if (has_pdb) {
        put_tables(&json, "pdb_tables", &pdb);
        put_documents(&json, &pdb, &text);
        tp_json_bool(&json, "same_id", memcmp(assembly.pdb_id, pdb.pdb_id, TP_PDB_ID_BYTES) == 0);
    }
    tp_json_end_object(&json);
    tp_buffer_free(&text);
    tp_buffer_free(&embedded);
    return TP_EXIT_OK;
}
