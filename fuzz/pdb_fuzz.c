#include "tool/symbols/pdb.h"

enum {
    MAX_ROWS = 100 /* of each table, to keep a run short */
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_metadata pdb;
    tp_error error;
    if (!tp_pdb_open(&pdb, tp_cursor_over(data, size), "input", &error))
        return 0;
    tp_sequence_points points = {0};
    tp_buffer text = {0};
    for (uint32_t row = 0; row < MAX_ROWS; row++) {
        (void)tp_pdb_points(&pdb, tp_token(TP_MD_METHOD_DEF, row), &points);
        const tp_sequence_point *point = tp_pdb_point_at(&points, row);
        if (point && (point->line == 0 || !tp_metadata_has(&pdb, point->document)))
            abort();
        (void)tp_pdb_document_path(&pdb, tp_token(TP_MD_DOCUMENT, row), &text);
        (void)tp_pdb_embedded_source(&pdb, tp_token(TP_MD_DOCUMENT, row), &text);
    }
    (void)tp_pdb_source_link(&pdb);
    TP_VEC_FREE(points);
    tp_buffer_free(&text);
    return 0;
}
