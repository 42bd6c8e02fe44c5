#include "common/clr_events.h"
#include "common/utf.h"
#include "tool/base/units.h"
#include "tool/base/user_names.h"
#include "tool/query/scrub/text.h"
#include "tool/watch/code_table.h"
#include "tool/watch/name_cache.h"
#include "tool/watch/rule.h"
#include "unit.h"

static void fill_payload(tp_buffer *out, uint64_t seed)
{
    tp_buffer_clear(out);
    for (uint64_t size = random_below(&seed, 20) ? random_below(&seed, 300) : 50000; size > 0;
         size--)
        tp_buffer_u8(out, (uint8_t)random_below(&seed, 4));
}

static void a_store_returns_what_it_was_given_and_reuses_its_blocks(void **state)
{
    (void)state;
    enum {
        SLOTS = 200
    };
    tp_payload_store store = {0};
    tp_payload_id ids[SLOTS] = {0};
    uint64_t contents[SLOTS];
    tp_buffer expected = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 4000; step++) {
        uint16_t slot = (uint16_t)random_below(&seed, SLOTS);
        if (ids[slot]) {
            uint16_t tag;
            tp_cursor kept = tp_payload_store_get(&store, ids[slot], &tag);
            fill_payload(&expected, contents[slot]);
            assert_int_equal(tag, slot);
            assert_int_equal(tp_cursor_left(&kept), expected.size);
            assert_memory_equal(kept.at, tp_buffer_cursor(&expected).at, expected.size);
        }
        tp_payload_store_remove(&store, ids[slot]);
        contents[slot] = random_next(&seed);
        fill_payload(&expected, contents[slot]);
        ids[slot] = tp_payload_store_add(&store, slot, tp_buffer_cursor(&expected));
    }
    assert_in_range(store.blocks.count, 2, SLOTS / 2);
    tp_buffer_free(&expected);
    tp_payload_store_free(&store);
}

static void add_identity(void *sum, const tp_code_range *range)
{
    *(uint64_t *)sum += range->identity;
}

static void a_table_finds_what_a_scan_finds(void **state)
{
    (void)state;
    tp_code_table table = {0};
    tp_payload_store store = {0};
    TP_VEC(tp_code_range) all = {0};
    uint64_t seed = 2;
    for (int64_t now = 1; now < 3000; now++) {
        tp_code_range range = {.start = random_below(&seed, 500) * 8,
                               .size = random_below(&seed, 100),
                               .unload_ns = INT64_MAX,
                               .identity = (uint32_t)random_next(&seed)};
        tp_code_range *old = tp_code_table_latest(&table, range.start);
        if (old)
            tp_code_table_unload(&table, old, now);
        TP_EACH (known, all)
            if (known->start == range.start)
                known->unload_ns = TP_MIN(known->unload_ns, now);
        tp_code_table_add(&table, range);
        TP_PUSH(all, range);
        if (random_below(&seed, 10) > 0)
            continue;
        tp_code_table_forget(&table, now - 50, &store);
        uint64_t address = random_below(&seed, 4100);
        uint64_t found = 0;
        uint64_t expected = 0;
        tp_code_table_visit(&table, address, address, add_identity, &found);
        TP_EACH (known, all)
            if (known->unload_ns >= now - 50 && address - known->start < known->size)
                expected += known->identity;
        assert_int_equal(found, expected);
    }
    assert_in_range(table.ranges.count, 400, 600);
    TP_VEC_FREE(all);
    tp_code_table_free(&table);
}

static void tell_method(tp_name_cache *cache, uint32_t event_id, uint64_t method, int64_t time_ns)
{
    tp_buffer payload = {0};
    tp_buffer_u64(&payload, method);
    tp_buffer_u64(&payload, 1);      /* module */
    tp_buffer_u64(&payload, 0x1000); /* start */
    tp_buffer_u32(&payload, 0x100);  /* size */
    tp_buffer_u32(&payload, 0);      /* token */
    tp_buffer_u32(&payload, TP_METHOD_JITTED);
    const tp_schema schema = {
        .source = TP_SOURCE_RUNTIME, .provider = TP_RUNTIME_PROVIDER, .name = "", .id = event_id};
    assert_true(tp_name_cache_add(cache,
                                  &(tp_event){.schema = &schema,
                                              .time_ns = time_ns,
                                              .payload = payload.bytes,
                                              .payload_bytes = (uint32_t)payload.size},
                                  false));
    tp_buffer_free(&payload);
}

static void note_method(void *methods, const tp_event *event)
{
    tp_cursor payload = tp_event_payload(event);
    assert_true(tp_schema_is(event->schema, TP_SOURCE_RUNDOWN, TP_RUNDOWN_METHOD));
    *(uint64_t *)methods |= tp_cursor_u64(&payload);
}

/* Each method's id is one bit. */
static uint64_t methods_named(tp_name_cache *cache, uint64_t address, int64_t from_ns,
                              int64_t to_ns)
{
    const tp_schema sample = {.source = TP_SOURCE_SAMPLER};
    tp_mentions mentions = {0};
    tp_mentions_add(&mentions,
                    &(tp_event){.schema = &sample, .stack = &(tp_stack){&address, .depth = 1}},
                    true);
    uint64_t methods = 0;
    tp_name_cache_write(
        cache, &mentions,
        &(tp_name_output){{.self = &methods, .event = note_method}, from_ns, to_ns, true});
    tp_mentions_free(&mentions);
    return methods;
}

static void a_chunk_gets_the_code_of_its_own_time(void **state)
{
    (void)state;
    tp_name_cache *cache = tp_name_cache_new();
    tell_method(cache, TP_RUNTIME_METHOD_LOAD, 1, 10);
    tell_method(cache, TP_RUNTIME_METHOD_UNLOAD, 1, 110);
    tell_method(cache, TP_RUNTIME_METHOD_LOAD, 2, 210);
    assert_int_equal(methods_named(cache, 0x1080, 0, 100), 1);
    assert_int_equal(methods_named(cache, 0x1080, 120, 200), 0);
    assert_int_equal(methods_named(cache, 0x1080, 200, 300), 2);
    assert_int_equal(methods_named(cache, 0x1100, 200, 300), 2); /* a return address at its end */
    assert_int_equal(methods_named(cache, 0x1101, 200, 300), 0);
    tp_name_cache_forget(cache, 200);
    assert_int_equal(methods_named(cache, 0x1080, 0, 300), 2);
    tp_name_cache_free(cache);
}

static void rules_and_sizes_are_read_as_people_type_them(void **state)
{
    (void)state;
    tp_rules rules = {0};
    tp_error error;
    assert_true(tp_rules_add(&rules, " CPU > 150 % ", &error));
    assert_true(tp_rules_add(&rules, "request>1.5s", &error));
    assert_true(tp_rules_add(&rules, "counter: a:b[x=y] >-2e3\r", &error));
    assert_true(rules.items[0].limit == 1.5 && rules.items[1].limit == 1.5e9);
    assert_true(rules.items[2].limit == -2000);
    assert_string_equal(rules.items[2].name, "a:b[x=y]");
    assert_false(tp_rules_add(&rules, "cpu>nan%", &error));
    assert_false(tp_rules_add(&rules, "signal", &error));
    assert_false(tp_rules_add(&rules, "", &error));
    tp_rules_free(&rules);

    uint64_t bytes;
    assert_true(tp_parse_size("512MB", &bytes) && bytes == 512000000);
    assert_true(tp_parse_size(" 1.5 gib ", &bytes) && bytes == 3ULL << 29);
    assert_true(tp_parse_size("64Mi", &bytes) && bytes == 64 << 20);
    assert_false(tp_parse_size("1,5GB", &bytes) || tp_parse_size("-1MB", &bytes));
}

static void assert_hidden(const char *path, const char *expected)
{
    char *text = tp_strdup(path);
    tp_hide_user_names((uint8_t *)text, strlen(text), 1);
    assert_string_equal(text, expected);
    tp_buffer wide = {0};
    tp_buffer scratch = {0};
    tp_utf8_to_utf16(&wide, path, strlen(path));
    tp_hide_user_names(wide.bytes, wide.size, sizeof(uint16_t));
    assert_string_equal(tp_utf16_cstring(&scratch, (tp_utf16){wide.bytes, wide.size / 2}),
                        expected);
    tp_buffer_free(&wide);
    tp_buffer_free(&scratch);
    free(text);
}

static void user_names_go_from_the_paths_of_each_system(void **state)
{
    (void)state;
    assert_hidden("/home/ada/app.dll", "/home/xxx/app.dll");
    assert_hidden("C:\\USERS\\Ada L\\app.pdb", "C:\\USERS\\xxxxx\\app.pdb");
    assert_hidden("\"C:\\\\Users\\\\ada\",\"/mnt/c/Users/bo\"",
                  "\"C:\\\\Users\\\\xxx\",\"/mnt/c/Users/xx\"");
    assert_hidden("/usr/share/homework/a", "/usr/share/homework/a");
}

static bool scrubbed_has(const tp_text_scrubber *scrubber, const char *path, const char *word)
{
    tp_buffer out = {0};
    tp_scrub_url_path(scrubber, path, &out);
    bool is_kept = strstr(tp_buffer_cstring(&out), word) != NULL;
    tp_buffer_free(&out);
    return is_kept;
}

static void only_a_matched_route_proves_a_word_harmless(void **state)
{
    (void)state;
    tp_text_scrubber scrubber;
    tp_text_scrubber_init(&scrubber);
    tp_text_scrubber_learn_route(&scrubber, "/users/ada/orders/7", "[name, ada],[id, 7]");
    tp_text_scrubber_learn_route(&scrubber, "/static/payroll", "");
    tp_text_scrubber_learn_route(&scrubber, "/files/salaries.pdf", "[name, salaries],[type, pdf]");
    tp_text_scrubber_learn_route(&scrubber, "/docs/plans/merger", "[rest, plans/merger]");
    tp_text_scrubber_learn_route(&scrubber, "/Admin/Ban/eve", "[controller, Admin],[id, eve]");
    static const char *const KEPT[] = {"users", "orders", "docs", "Admin"};
    static const char *const HIDDEN[] = {"ada",    "payroll", "salaries.pdf",
                                         "merger", "plans",   "eve"};
    for (size_t i = 0; i < TP_COUNT_OF(KEPT); i++)
        assert_true(scrubbed_has(&scrubber, KEPT[i], KEPT[i]));
    for (size_t i = 0; i < TP_COUNT_OF(HIDDEN); i++)
        assert_true(scrubbed_has(&scrubber, HIDDEN[i], "~"));
    assert_false(scrubbed_has(&scrubber, "/users?token=orders", "orders"));
    tp_text_scrubber_free(&scrubber);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_store_returns_what_it_was_given_and_reuses_its_blocks),
        cmocka_unit_test(a_table_finds_what_a_scan_finds),
        cmocka_unit_test(a_chunk_gets_the_code_of_its_own_time),
        cmocka_unit_test(rules_and_sizes_are_read_as_people_type_them),
        cmocka_unit_test(user_names_go_from_the_paths_of_each_system),
        cmocka_unit_test(only_a_matched_route_proves_a_word_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
