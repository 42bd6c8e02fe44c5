/* What real runtimes seldom produce: lost events, cut maps, broken trees and long line tables. */
#include "unit.h"

#include "common/clr_events.h"
#include "common/utf.h"
#include "tool/symbols/il_maps.h"
#include "tool/symbols/line_tables.h"
#include "tool/symbols/metadata.h"

enum {
    IL_MAP = 190,
    RICH_MAP = 189,
    METHOD = 0x77,
    START = 0x4000,
    THREAD = 9,
    NO_MAPPING = -1,
    PROLOG = -2,
    EPILOG = -3,
};

typedef struct row {
    uint32_t native_offset;
    int32_t il_offset;
    uint32_t node;
} row;

static const tp_code code = {.start = START, .method_id = METHOD, .load_ns = 0, .unload_ns = 100};

static tp_event event_of(const tp_buffer *payload, int64_t time_ns)
{
    return (tp_event){.time_ns = time_ns,
                      .thread = THREAD,
                      .pointer_bytes = sizeof(uint64_t),
                      .payload = payload->bytes,
                      .payload_bytes = (uint32_t)payload->size};
}

static void send(tp_il_maps *maps, tp_source source, uint32_t id, tp_buffer *payload,
                 int64_t time_ns)
{
    tp_schema schema = {.source = source, .id = id};
    tp_event event = event_of(payload, time_ns);
    event.schema = &schema;
    tp_il_maps_event(maps, &event);
    tp_buffer_free(payload);
}

static void send_method(tp_il_maps *maps, int64_t time_ns)
{
    const uint64_t fields[] = {METHOD, 0, START};
    tp_buffer payload = {0};
    tp_buffer_put(&payload, fields, sizeof fields);
    send(maps, TP_SOURCE_RUNTIME, TP_RUNTIME_METHOD_LOAD, &payload, time_ns);
}

static void send_map(tp_il_maps *maps, const row *rows, size_t count, int64_t time_ns)
{
    tp_buffer payload = {0};
    tp_buffer_u64(&payload, METHOD);
    tp_buffer_zeros(&payload, sizeof(uint64_t) + 1);
    tp_buffer_u16(&payload, (uint16_t)count);
    for (size_t i = 0; i < count; i++)
        tp_buffer_u32(&payload, (uint32_t)rows[i].il_offset);
    for (size_t i = 0; i < count; i++)
        tp_buffer_u32(&payload, rows[i].native_offset);
    send(maps, TP_SOURCE_RUNTIME, IL_MAP, &payload, time_ns);
}

/* `links` has a first child and a next sibling for each node. The tree goes in two chunks. */
static void send_tree(tp_il_maps *maps, const uint32_t (*links)[2], uint32_t node_count,
                      const row *rows, uint32_t row_count)
{
    tp_buffer tree = {0};
    tp_buffer_u32(&tree, node_count);
    tp_buffer_u32(&tree, row_count);
    for (uint32_t i = 0; i < node_count; i++) {
        tp_buffer_zeros(&tree, sizeof(uint64_t) + sizeof(uint32_t));
        tp_buffer_put(&tree, links[i], sizeof links[i]);
    }
    for (uint32_t i = 0; i < row_count; i++) {
        const uint32_t fields[] = {(uint32_t)rows[i].il_offset, rows[i].node,
                                   rows[i].native_offset};
        tp_buffer_put(&tree, fields, sizeof fields);
        tp_buffer_u8(&tree, 0);
    }
    for (uint32_t chunk = 0; chunk < 2; chunk++) {
        size_t size = chunk == 0 ? tree.size / 2 : tree.size;
        tp_buffer payload = {0};
        tp_buffer_u16(&payload, 0);
        tp_buffer_u64(&payload, METHOD);
        tp_buffer_zeros(&payload, 2 * sizeof(uint64_t));
        tp_buffer_u32(&payload, chunk | chunk << 31);
        tp_buffer_u32(&payload, (uint32_t)size);
        tp_buffer_put(&payload, tree.bytes, size);
        tp_buffer_consume(&tree, size);
        send(maps, TP_SOURCE_PRIVATE, RICH_MAP, &payload, 1);
    }
    tp_buffer_free(&tree);
}

/* `expected` lists NODE:IL from the innermost. */
static void assert_at(const tp_il_maps *maps, const tp_code *where, uint32_t offset,
                      const char *expected)
{
    tp_il_body body;
    tp_il_maps_find(maps, where, &body);
    tp_il_position positions[8];
    size_t depth = tp_il_body_positions(&body, offset, positions, TP_COUNT_OF(positions));
    tp_buffer text = {0};
    for (size_t i = 0; i < depth; i++)
        tp_buffer_printf(&text, "%s%u:%d", i ? " " : "", positions[i].node, positions[i].il_offset);
    assert_string_equal(tp_buffer_cstring(&text), expected);
    tp_buffer_free(&text);
    tp_il_body_free(&body);
}

static void rows_are_sorted_and_real_offsets_win(void **state)
{
    (void)state;
    static const row rows[] = {{30, 9, 0},          {4, 2, 0},      {4, 5, 0},      {4, PROLOG, 0},
                               {20, NO_MAPPING, 0}, {0, PROLOG, 0}, {30, EPILOG, 0}};
    tp_il_maps maps = {0};
    send_method(&maps, 1);
    send_map(&maps, rows, TP_COUNT_OF(rows), 1);
    assert_at(&maps, &code, 3, "0:0");
    assert_at(&maps, &code, 4, "0:5");
    assert_at(&maps, &code, 29, "0:5");
    assert_at(&maps, &code, 30, "0:9");
    tp_il_maps_free(&maps);
}

static void a_map_after_a_loss_joins_nothing(void **state)
{
    (void)state;
    tp_il_maps maps = {0};
    send_method(&maps, 1);
    tp_il_maps_loss(&maps, THREAD);
    send_map(&maps, &(row){0, 5, 0}, 1, 2);
    assert_at(&maps, &code, 0, "0:-1");
    tp_il_maps_free(&maps);
}

static void a_placeholder_map_gives_no_line(void **state)
{
    (void)state;
    tp_il_maps maps = {0};
    send_method(&maps, 1);
    send_map(&maps, &(row){0, 0, 0}, 1, 1);
    assert_at(&maps, &code, 8, "0:-1");
    tp_il_maps_free(&maps);
}

static void the_same_id_at_the_same_address_is_told_by_time(void **state)
{
    (void)state;
    tp_il_maps maps = {0};
    for (int32_t time_ns = 50; time_ns < 300; time_ns += 100) {
        send_method(&maps, time_ns);
        send_map(&maps, &(row){0, time_ns, 0}, 1, time_ns);
    }
    tp_code second = {.start = START, .method_id = METHOD, .load_ns = 150, .unload_ns = 200};
    assert_at(&maps, &code, 0, "0:50");
    assert_at(&maps, &second, 0, "0:150");
    tp_il_maps_free(&maps);
}

static void the_tail_of_a_cut_map_is_unknown(void **state)
{
    (void)state;
    static row rows[7000];
    for (uint32_t i = 0; i < TP_COUNT_OF(rows); i++)
        rows[i] = (row){2 * i, (int32_t)i, 0};
    tp_il_maps maps = {0};
    send_method(&maps, 1);
    send_map(&maps, rows, TP_COUNT_OF(rows), 1);
    assert_at(&maps, &code, 13997, "0:6998");
    assert_at(&maps, &code, 20000, "0:-1");
    send_tree(&maps, (const uint32_t[][2]){{0, 0}}, 1, &(row){19000, 9500, 0}, 1);
    assert_at(&maps, &code, 20000, "0:9500");
    tp_il_maps_free(&maps);
}

static void inlined_frames_follow_the_tree_unless_it_loops(void **state)
{
    (void)state;
    static const row rows[] = {{0, 1, 0}, {0, 2, 1}, {10, 8, 0}, {10, 3, 3}, {12, 4, 2}};
    static const uint32_t tree[][2] = {{3, 0}, {0, 0}, {0, 0}, {2, 1}};
    static const uint32_t loop[][2] = {{3, 0}, {0, 0}, {3, 0}, {2, 1}};
    tp_il_maps maps = {0};
    send_method(&maps, 1);
    send_tree(&maps, tree, TP_COUNT_OF(tree), rows, TP_COUNT_OF(rows));
    assert_at(&maps, &code, 5, "1:2 0:1");
    assert_at(&maps, &code, 12, "2:4 3:3 0:8");
    tp_il_maps_free(&maps);

    maps = (tp_il_maps){0};
    send_method(&maps, 1);
    send_tree(&maps, loop, TP_COUNT_OF(loop), rows, TP_COUNT_OF(rows));
    assert_at(&maps, &code, 12, "0:-1");
    tp_il_maps_free(&maps);
}

static void a_line_table_may_take_several_events(void **state)
{
    (void)state;
    static const uint32_t parts[][3] = {
        {1, 4, 10}, {2, 8, 20}, {150, 6, 99}}; /* time, offset, line */
    tp_history tables = {0};
    for (size_t i = 0; i < TP_COUNT_OF(parts); i++) {
        tp_buffer payload = {0};
        tp_buffer_u64(&payload, START);
        tp_buffer_utf16z(&payload, "a.lua");
        for (size_t column = 1; column <= 2; column++) {
            tp_buffer_u16(&payload, 1);
            tp_buffer_u32(&payload, parts[i][column]);
        }
        tp_event event = event_of(&payload, parts[i][0]);
        tp_line_tables_event(&tables, &event);
        tp_buffer_free(&payload);
    }
    tp_utf16 file = {0};
    assert_int_equal(tp_line_tables_find(&tables, &code, 3, &file), 0);
    assert_int_equal(tp_line_tables_find(&tables, &code, 7, &file), 10);
    assert_int_equal(tp_line_tables_find(&tables, &code, 8, &file), 20);
    assert_int_equal(file.units, strlen("a.lua"));
    tp_history_free(&tables);
}

/* The examples of ECMA-335, II.23.2. */
static void compressed_integers(void **state)
{
    (void)state;
    static const char bytes[] = "\x7F\xAE\x57\xDF\xFF\xFF\xFF"
                                "\x7B\x80\x80\x01\x80\x01\xC0\x00\x00\x01\xFF";
    tp_cursor blob = tp_cursor_over(bytes, sizeof bytes);
    assert_int_equal(tp_blob_unsigned(&blob), 0x7F);
    assert_int_equal(tp_blob_unsigned(&blob), 0x2E57);
    assert_int_equal(tp_blob_unsigned(&blob), 0x1FFFFFFF);
    static const int32_t signed_values[] = {-3, 64, -64, -8192, -268435456};
    for (size_t i = 0; i < TP_COUNT_OF(signed_values); i++)
        assert_int_equal(tp_blob_signed(&blob), signed_values[i]);
    assert_false(blob.failed);
    assert_int_equal(tp_blob_unsigned(&blob), 0);
    assert_true(blob.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_sorted_and_real_offsets_win),
        cmocka_unit_test(a_map_after_a_loss_joins_nothing),
        cmocka_unit_test(a_placeholder_map_gives_no_line),
        cmocka_unit_test(the_same_id_at_the_same_address_is_told_by_time),
        cmocka_unit_test(the_tail_of_a_cut_map_is_unknown),
        cmocka_unit_test(inlined_frames_follow_the_tree_unless_it_loops),
        cmocka_unit_test(a_line_table_may_take_several_events),
        cmocka_unit_test(compressed_integers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
