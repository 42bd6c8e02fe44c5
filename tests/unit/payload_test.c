#include "unit.h"

#include "common/clr_events.h"
#include "common/utf.h"
#include "tool/model/payload.h"
#include "tool/read/known_events.h"

static tp_schema known(const char *provider, uint32_t id, uint32_t version, tp_arena *arena)
{
    tp_schema schema = {.provider = provider, .name = "", .id = id, .version = version};
    tp_known_events_complete(&schema, arena);
    return schema;
}

static tp_event event_of(const tp_schema *schema, const tp_buffer *payload)
{
    return (tp_event){.schema = schema,
                      .pointer_bytes = 8,
                      .payload = payload->bytes,
                      .payload_bytes = (uint32_t)payload->size};
}

static void check_fields(const tp_wire_field *fields, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        assert_int_not_equal(fields[i].type, 0);
        for (uint32_t earlier = 0; earlier < i; earlier++)
            assert_string_not_equal(fields[earlier].name, fields[i].name);
        if (fields[i].type == TP_TYPE_COUNTED_ARRAY) {
            tp_wire_type length = fields[fields[i].length].type;
            assert_true(length == TP_TYPE_U16 || length == TP_TYPE_U32);
        }
        check_fields(fields[i].children, fields[i].child_count);
    }
}

static void check_table(const char *provider, const tp_known_event *table)
{
    tp_arena arena = {0};
    for (const tp_known_event *event = table; event->name; event++) {
        assert_true(event == table || event[-1].id < event->id);
        tp_schema schema = known(provider, event->id, 9, &arena);
        assert_string_equal(schema.name, event->name);
        check_fields(schema.fields, schema.field_count);
    }
    tp_arena_free(&arena);
}

static void every_layout_parses(void **state)
{
    (void)state;
    check_table(TP_RUNTIME_PROVIDER, tp_clr_runtime_events);
    check_table(TP_RUNDOWN_PROVIDER, tp_clr_rundown_events);
    check_table(TP_PRIVATE_PROVIDER, tp_clr_private_events);
}

static void versions_add_fields(void **state)
{
    (void)state;
    const uint32_t allocation_tick = 10;
    const uint32_t counts[] = {2, 3, 7, 8, 9, 9};
    tp_arena arena = {0};
    for (uint32_t version = 0; version < TP_COUNT_OF(counts); version++)
        assert_int_equal(known(TP_RUNTIME_PROVIDER, allocation_tick, version, &arena).field_count,
                         counts[version]);
    tp_arena_free(&arena);
}

static void padding_follows_the_pointer_size(void **state)
{
    (void)state;
    const uint32_t loh_compact = 208;
    const uint32_t struct_bytes[] = {[4] = 20, [8] = 32};
    const uint8_t payload[40] = {[2] = 1}; /* the instance, and a count of one */
    tp_arena arena = {0};
    tp_schema schema = known(TP_RUNTIME_PROVIDER, loh_compact, 0, &arena);
    for (uint32_t width = 4; width <= 8; width *= 2) {
        tp_event event = {.schema = &schema, .pointer_bytes = width, .payload = payload};
        event.payload_bytes = 2 * sizeof(uint16_t) + struct_bytes[width];
        assert_true(tp_payload_visit(&event, &(tp_payload_visitor){0}).whole);
        event.payload_bytes--;
        assert_false(tp_payload_visit(&event, &(tp_payload_visitor){0}).whole);
    }
    tp_arena_free(&arena);
}

static void lookup_enters_objects_but_not_arrays(void **state)
{
    (void)state;
    const tp_wire_field members[] = {{.name = "Name", .type = TP_TYPE_UTF16Z},
                                     {.name = "Mean", .type = TP_TYPE_F64}};
    const tp_wire_field object = {"", TP_TYPE_OBJECT, members, 2, 0};
    const tp_wire_field fields[] = {{"Others", TP_TYPE_FIXED_ARRAY, &object, 1, 1},
                                    {"Payload", TP_TYPE_OBJECT, members, 2, 0},
                                    {.name = "Last", .type = TP_TYPE_I16}};
    tp_schema schema = {.fields = fields, .field_count = TP_COUNT_OF(fields)};
    tp_buffer payload = {0};
    tp_buffer scratch = {0};
    tp_buffer_utf16z(&payload, "other");
    tp_buffer_f64(&payload, 1);
    tp_buffer_utf16z(&payload, "cpu");
    tp_buffer_f64(&payload, 2.5);
    tp_buffer_u16(&payload, (uint16_t)-3);
    tp_event event = event_of(&schema, &payload);

    assert_string_equal(tp_payload_text(&event, "Name", &scratch), "cpu");
    assert_true(tp_payload_real(&event, "Mean") == 2.5);
    assert_true((int64_t)tp_payload_integer(&event, "Last") == -3);
    assert_string_equal(tp_payload_text(&event, "Absent", &scratch), "");
    for (event.payload_bytes = 0; event.payload_bytes < payload.size; event.payload_bytes++) {
        assert_false(tp_payload_find(&event, "Last", &(tp_value){0}));
        assert_false(tp_payload_visit(&event, &(tp_payload_visitor){0}).whole);
    }
    tp_buffer_free(&payload);
    tp_buffer_free(&scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_parses),
        cmocka_unit_test(versions_add_fields),
        cmocka_unit_test(padding_follows_the_pointer_size),
        cmocka_unit_test(lookup_enters_objects_but_not_arrays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
