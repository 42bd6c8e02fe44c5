#include "tool/symbols/pdb.h"

#include "tool/model/event.h"
#include "tool/symbols/inflate.h"

#include <stdio.h>

enum {
    MAX_PATH_BYTES = 4096,
    MAX_LINE = 0x20000000
};

static const char windows_pdb_magic[] = "Microsoft C/C++ MSF";
static const uint8_t embedded_source_kind[TP_GUID_BYTES] = {
    0x1B, 0x57, 0x8A, 0x0E, 0x26, 0x69, 0x6E, 0x46, 0xB4, 0xAD, 0x8A, 0xB0, 0x46, 0x11, 0xF5, 0xFE};

static const uint8_t source_link_kind[TP_GUID_BYTES] = {
    0x56, 0x05, 0x11, 0xCC, 0x91, 0xA0, 0x38, 0x4D, 0x9F, 0xEC, 0x25, 0xAB, 0x9A, 0x35, 0x1A, 0x6A};

bool tp_pdb_open(tp_metadata *pdb, tp_cursor bytes, const char *name, tp_error *error)
{
    tp_cursor start = bytes;
    const uint8_t *magic = tp_cursor_take(&start, strlen(windows_pdb_magic));
    if (magic && memcmp(magic, windows_pdb_magic, strlen(windows_pdb_magic)) == 0)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is a Windows PDB. Build with <DebugType>portable</DebugType>.", name);
    if (!tp_metadata_open(pdb, bytes, name, error))
        return false;
    if (!pdb->pdb_id)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is damaged: it has no #Pdb stream. Copy it again from the build.", name);
    return true;
}

/* Lines are absolute in the first visible point, and relative to `*last_line` after it. */
static void read_span(tp_cursor *blob, tp_sequence_point *point, int64_t *last_line)
{
    uint32_t extra_lines = tp_blob_unsigned(blob);
    uint32_t width = tp_blob_unsigned(blob); /* unsigned only within one line */
    point->line = point->end_line = 0;
    point->is_brace = extra_lines == 0 && width == 1;
    if (extra_lines == 0 && width == 0)
        return;
    *last_line = *last_line < 0 ? tp_blob_unsigned(blob) : *last_line + tp_blob_signed(blob);
    (void)tp_blob_unsigned(blob); /* the column */
    if (*last_line < 0 || *last_line >= MAX_LINE) {
        tp_cursor_fail(blob);
        return;
    }
    point->line = (uint32_t)*last_line;
    point->end_line = point->line + extra_lines;
}

bool tp_pdb_points(const tp_metadata *pdb, uint32_t method, tp_sequence_points *points)
{
    points->count = 0;
    if (tp_metadata_rows(pdb, TP_MD_METHOD_DEBUG_INFO) == 0)
        return true; /* the table is left out when no method has points */
    uint32_t row = tp_token(TP_MD_METHOD_DEBUG_INFO, tp_token_row(method));
    tp_cursor blob = tp_metadata_blob(pdb, row, TP_MD_METHOD_DEBUG_INFO_POINTS);
    if (tp_cursor_left(&blob) == 0)
        return !blob.failed;

    (void)tp_blob_unsigned(&blob); /* the signature of the locals */
    tp_sequence_point point = {.document =
                                   tp_metadata_cell(pdb, row, TP_MD_METHOD_DEBUG_INFO_DOCUMENT)};
    if (tp_token_row(point.document) == 0)
        point.document = tp_token(TP_MD_DOCUMENT, tp_blob_unsigned(&blob));
    int64_t last_line = -1;
    while (tp_cursor_left(&blob) > 0) {
        uint32_t advance = tp_blob_unsigned(&blob);
        if (advance == 0 && points->count > 0) {
            point.document = tp_token(TP_MD_DOCUMENT, tp_blob_unsigned(&blob));
            continue;
        }
        point.il_offset += advance;
        read_span(&blob, &point, &last_line);
        if (point.il_offset < advance || !tp_metadata_has(pdb, point.document))
            tp_cursor_fail(&blob);
        TP_PUSH(*points, point);
    }
    if (blob.failed)
        points->count = 0;
    return !blob.failed;
}

const tp_sequence_point *tp_pdb_point_at(const tp_sequence_points *points, uint32_t il_offset)
{
    size_t after = 0;
    for (size_t high = points->count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (points->items[middle].il_offset <= il_offset)
            after = middle + 1;
        else
            high = middle;
    }
    for (size_t i = after; i-- > 0;)
        if (points->items[i].line != 0)
            return &points->items[i];
    for (size_t i = after; i < points->count; i++)
        if (points->items[i].line != 0)
            return &points->items[i];
    return NULL;
}

bool tp_pdb_document_path(const tp_metadata *pdb, uint32_t document, tp_buffer *out)
{
    tp_buffer_clear(out);
    tp_cursor parts = tp_metadata_blob(pdb, document, TP_MD_DOCUMENT_NAME);
    uint8_t separator = tp_cursor_u8(&parts);
    if (tp_cursor_left(&parts) > MAX_PATH_BYTES)
        return false;
    while (tp_cursor_left(&parts) > 0) {
        tp_cursor part = tp_metadata_blob_at(pdb, tp_blob_unsigned(&parts));
        if (part.failed || out->size + tp_cursor_left(&part) > MAX_PATH_BYTES)
            return false;
        tp_buffer_put(out, part.at, tp_cursor_left(&part));
        if (separator && tp_cursor_left(&parts) > 0)
            tp_buffer_u8(out, separator);
    }
    return !parts.failed;
}

/* Failed if the PDB has none of that kind. */
static tp_cursor custom_info(const tp_metadata *pdb, uint32_t parent, const uint8_t *wanted)
{
    for (uint32_t row = 1; row <= tp_metadata_rows(pdb, TP_MD_CUSTOM_DEBUG_INFO); row++) {
        uint32_t entry = tp_token(TP_MD_CUSTOM_DEBUG_INFO, row);
        if (tp_metadata_cell(pdb, entry, TP_MD_CUSTOM_DEBUG_INFO_PARENT) != parent)
            continue;
        const uint8_t *kind = tp_metadata_guid(pdb, entry, TP_MD_CUSTOM_DEBUG_INFO_KIND);
        if (kind && memcmp(kind, wanted, TP_GUID_BYTES) == 0)
            return tp_metadata_blob(pdb, entry, TP_MD_CUSTOM_DEBUG_INFO_VALUE);
    }
    tp_cursor none = tp_cursor_over(NULL, 0);
    tp_cursor_fail(&none);
    return none;
}

bool tp_pdb_embedded_source(const tp_metadata *pdb, uint32_t document, tp_buffer *out)
{
    tp_cursor value = custom_info(pdb, document, embedded_source_kind);
    uint32_t inflated_bytes = tp_cursor_u32(&value); /* 0 if it is stored as it is */
    if (inflated_bytes > 0)
        return tp_inflate_exact(value, inflated_bytes, out);
    tp_buffer_clear(out);
    tp_buffer_put(out, value.at, tp_cursor_left(&value));
    return !value.failed;
}

tp_cursor tp_pdb_source_link(const tp_metadata *pdb)
{
    return custom_info(pdb, tp_token(TP_MD_MODULE, 1), source_link_kind);
}

char *tp_pdb_checksum_text(tp_cursor checksum)
{
    char *text = tp_alloc(2 * tp_cursor_left(&checksum) + 1, 1);
    for (char *at = text; tp_cursor_left(&checksum) > 0; at += 2)
        (void)snprintf(at, sizeof "00", "%02x", tp_cursor_u8(&checksum));
    return text;
}
