#include "tool/symbols/line_tables.h"

void tp_line_tables_event(tp_history *tables, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    uint64_t start = tp_cursor_u64(&payload);
    tp_history_add(tables, event, start, payload);
}

static tp_cursor read_array(tp_cursor *table)
{
    uint16_t count = tp_cursor_u16(table);
    return tp_cursor_split(table, count * sizeof(uint32_t));
}

uint32_t tp_line_tables_find(const tp_history *tables, const tp_code *code, uint32_t offset,
                             tp_utf16 *file)
{
    int64_t best_offset = -1;
    uint32_t best_line = 0;
    tp_records parts = tp_history_of_code(tables, code);
    for (size_t i = parts.count; i-- > 0;) { /* the latest has the last word */
        tp_cursor table = parts.items[i].bytes;
        tp_utf16 part_file = tp_cursor_utf16z(&table);
        tp_cursor offsets = read_array(&table);
        tp_cursor lines = read_array(&table);
        while (tp_cursor_left(&offsets) > 0 && tp_cursor_left(&lines) > 0) {
            uint32_t row_offset = tp_cursor_u32(&offsets);
            uint32_t line = tp_cursor_u32(&lines);
            if (row_offset <= offset && row_offset > best_offset) {
                best_offset = row_offset;
                best_line = line;
                *file = part_file;
            }
        }
    }
    return best_line;
}
