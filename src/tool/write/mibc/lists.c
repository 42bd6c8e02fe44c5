/* Spells a profile as IL, in the layout of tool/model/mibc_format.h. */
#include "tool/write/mibc/builder.h"

#include "tool/model/mibc_format.h"

enum {
    MAX_GROUP_NAME_BYTES = 200
};

static void put_token(tp_buffer *code, uint8_t opcode, uint32_t token)
{
    tp_buffer_u8(code, opcode);
    tp_buffer_u32(code, token);
}

static void put_text(tp_buffer *code, tp_image *image, const char *text)
{
    put_token(code, TP_IL_LDSTR, tp_image_string(image, text));
}

static void put_integer(tp_buffer *code, int64_t value)
{
    if (value >= -1 && value <= TP_IL_LDC_I4_8 - TP_IL_LDC_I4_0) {
        tp_buffer_u8(code, (uint8_t)(TP_IL_LDC_I4_0 + value));
    } else if (value == (int32_t)value) {
        put_token(code, TP_IL_LDC_I4, (uint32_t)value);
    } else {
        tp_buffer_u8(code, TP_IL_LDC_I8);
        tp_buffer_u64(code, (uint64_t)value);
    }
}

static void put_record(tp_buffer *code, const tp_pgo_record *record, tp_pgo_record *previous)
{
    /* The compilers misread an empty mask, so the offset is always there. */
    int mask = TP_PGO_HAS_OFFSET | (record->kind != previous->kind ? TP_PGO_HAS_KIND : 0) |
               (record->count != previous->count ? TP_PGO_HAS_COUNT : 0) |
               (record->other != previous->other ? TP_PGO_HAS_OTHER : 0);
    const int32_t fields[] = {record->il_offset, record->kind, record->count, record->other};
    put_integer(code, mask);
    for (size_t i = 0; i < TP_COUNT_OF(fields); i++)
        if (mask >> i & 1)
            put_integer(code, fields[i]);
    for (size_t i = 0; record->values && i < tp_pgo_value_count(record); i++) {
        if (tp_pgo_has_handles(record) && record->values[i] > TP_PGO_LAST_UNKNOWN)
            put_token(code, TP_IL_LDTOKEN, (uint32_t)record->values[i]);
        else
            put_integer(code, record->values[i]);
    }
    *previous = *record;
}

static void put_records(tp_buffer *code, tp_image *image, const tp_mibc_entry *entry)
{
    tp_pgo_record previous = {0};
    tp_pgo_record runs = tp_pgo_runs_record(entry->runs);
    put_text(code, image, TP_MIBC_COUNTS);
    if (entry->runs > 1)
        put_record(code, &runs, &previous);
    TP_EACH (record, entry->records)
        put_record(code, record, &previous);
    put_text(code, image, TP_MIBC_COUNTS_END);
}

static void put_calls(tp_buffer *code, tp_image *image, const tp_mibc_entry *entry)
{
    put_text(code, image, TP_MIBC_CALLS);
    put_integer(code, (int64_t)entry->calls.count);
    TP_EACH (call, entry->calls) {
        put_token(code, TP_IL_LDTOKEN, (uint32_t)call->key);
        put_integer(code, (int64_t)TP_MIN(call->value, INT32_MAX));
    }
}

static void put_entry(tp_buffer *code, tp_image *image, const tp_mibc_entry *entry)
{
    put_token(code, TP_IL_LDTOKEN, entry->token);
    if (entry->weight > 0) {
        put_text(code, image, TP_MIBC_WEIGHT);
        tp_buffer_u8(code, TP_IL_LDC_R8);
        tp_buffer_f64(code, entry->weight);
    }
    if (entry->calls.count > 0)
        put_calls(code, image, entry);
    if (entry->records.count > 0)
        put_records(code, image, entry);
    tp_buffer_u8(code, TP_IL_POP);
}

/* Adds `code` as a method, and frees it. */
static uint32_t add_list(tp_image *image, const char *name, tp_buffer *code)
{
    if (code->failed)
        tp_out_of_memory();
    uint32_t token = tp_image_global_method(image, name, tp_buffer_cursor(code));
    tp_buffer_free(code);
    return token;
}

static void add_config(tp_mibc_builder *builder)
{
    const char *const settings[][2] = {{"FormatVersion", "1.0"},
                                       {"Os", builder->os},
                                       {"Arch", builder->architecture},
                                       {"Runtime", builder->is_mono ? "Mono" : "CoreClr"}};
    tp_buffer code = {0};
    for (size_t i = 0; i < TP_COUNT_OF(settings); i++) {
        put_text(&code, &builder->image, settings[i][0]);
        put_text(&code, &builder->image, settings[i][1]);
        tp_buffer_u8(&code, TP_IL_POP);
        tp_buffer_u8(&code, TP_IL_POP);
    }
    tp_buffer_u8(&code, TP_IL_RET);
    add_list(&builder->image, TP_MIBC_CONFIG, &code);
}

/* Within a group, the order of first use stays. */
static int compare_entries(const void *a, const void *b)
{
    const tp_mibc_entry *first = *(const tp_mibc_entry *const *)a;
    const tp_mibc_entry *second = *(const tp_mibc_entry *const *)b;
    return first->group == second->group ? TP_COMPARE(first, second)
                                         : strcmp(first->group, second->group);
}

/* No list ends with `ret`, on which Mono would abort. */
static void add_groups(tp_mibc_builder *builder)
{
    TP_VEC(const tp_mibc_entry *) sorted = {0};
    TP_EACH (entry, builder->entries)
        TP_PUSH(sorted, entry);
    TP_SORT(sorted, compare_entries);

    tp_image *image = &builder->image;
    tp_buffer dictionary = {0};
    for (size_t next = 0, number = 1; next < sorted.count; number++) {
        const char *group = sorted.items[next]->group;
        tp_buffer code = {0};
        for (; next < sorted.count && sorted.items[next]->group == group; next++)
            put_entry(&code, image, sorted.items[next]);
        char *name = tp_format("Assemblies_%s_%zu",
                               strlen(group) <= MAX_GROUP_NAME_BYTES ? group : "", number);
        put_text(&dictionary, image, group);
        put_token(&dictionary, TP_IL_LDTOKEN, add_list(image, name, &code));
        tp_buffer_u8(&dictionary, TP_IL_POP);
        free(name);
    }
    add_list(image, TP_MIBC_DICTIONARY, &dictionary);
    TP_VEC_FREE(sorted);
}

void tp_mibc_builder_finish(tp_mibc_builder *builder, const char *name, tp_buffer *out)
{
    add_config(builder);
    add_groups(builder);
    tp_image_finish(&builder->image, name, out);
}
