#include "tool/record/sampler/runtime_work/tables.h"

#include "tool/base/text.h"

#include <elf.h>

enum {
    WORD_BYTES = 8,
    MIN_QCALL_RUN = 8,
    MAX_NAME_BYTES = 128,
    MAX_FCALLS_OF_CLASS = 256,
    FCALL_END = 1,
    FCALL_HAS_SIGNATURE = 2,
};

/* The beginnings of messages that release builds keep for the stress log. */
static const struct {
    const char *text;
    tp_runtime_work work;
} messages[] = {
    {"condemned generation num", TP_WORK_GC},
    {"{ =========== BEGINGC", TP_WORK_GC},
    {"Concurrent GC: Restarting EE", TP_WORK_GC},
    {"RareDisablePreemptiveGC: entering", TP_WORK_GC},
    {"Thread::SuspendAllThreads", TP_WORK_GC},
    {"Thread::SuspendRuntime", TP_WORK_GC},
    {"Hijacking return address", TP_WORK_GC},
    {"CreateHandle: ", TP_WORK_GC_HANDLES},
    {"DestroyHandle: ", TP_WORK_GC_HANDLES},
    {"jit lock", TP_WORK_JIT},
    {"il stub gen lock", TP_WORK_JIT},
    {"Processing exception at", TP_WORK_EXCEPTIONS},
    {"Deferring exception propagation", TP_WORK_EXCEPTIONS},
    {"Resuming after exception", TP_WORK_EXCEPTIONS},
    {"******* MANAGED EXCEPTION THROWN", TP_WORK_EXCEPTIONS},
    {"LoadTypeHandle: Loading Class", TP_WORK_TYPE_LOADING},
    {"DoRunClassInit: Request to init", TP_WORK_TYPE_LOADING},
    {"File load lock", TP_WORK_TYPE_LOADING},
    {"DoPrestub: method", TP_WORK_FIRST_CALL},
    {"TieredCompilationManager::", TP_WORK_TIERING},
    {"CallCountingManager::", TP_WORK_TIERING},
    {"Jit_Patchpoint", TP_WORK_TIERING},
    {"JitPatchpointWorker", TP_WORK_TIERING},
    {"BUNDLE_PROBE", TP_WORK_START_UP},
    {"===================EEStartup Starting", TP_WORK_START_UP},
};

typedef struct {
    uint64_t address;
    tp_cursor bytes;
} image_section;

typedef struct {
    tp_runtime_tables *tables;
    image_section strings;
    image_section data[2];
    tp_cursor relocations; /* those that only add the load address, by rising place */
} table_reader;

static image_section find_section(const tp_elf *elf, const char *name)
{
    image_section found = {0};
    found.bytes = tp_elf_section(elf, name, &found.address);
    return found;
}

static tp_cursor bytes_from(image_section section, uint64_t address)
{
    tp_cursor_skip(&section.bytes, address - section.address);
    return section.bytes;
}

/* The table after the header of .eh_frame_hdr, in the one encoding that linkers use. */
static void read_starts(tp_runtime_tables *tables, image_section header)
{
    const uint32_t version_and_encodings = 0x3B031B01;
    if (tp_cursor_u32(&header.bytes) != version_and_encodings)
        return;
    tp_cursor_skip(&header.bytes, 2 * sizeof(uint32_t)); /* .eh_frame and the count */
    while (tp_cursor_left(&header.bytes) >= 2 * sizeof(uint32_t)) {
        uint64_t start = header.address + (uint64_t)(int64_t)tp_cursor_i32(&header.bytes);
        tp_cursor_skip(&header.bytes, sizeof(uint32_t));
        if (tables->starts.count == 0 || start > tables->starts.items[tables->starts.count - 1])
            TP_PUSH(tables->starts, start);
    }
}

bool tp_runtime_function_at(const tp_runtime_tables *tables, uint64_t address, size_t *index)
{
    size_t next = 0;
    for (size_t high = tables->starts.count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (tables->starts.items[middle] <= address)
            next = middle + 1;
        else
            high = middle;
    }
    *index = next - 1;
    return next > 0 && next < tables->starts.count;
}

bool tp_runtime_function_starts_at(const tp_runtime_tables *tables, uint64_t address)
{
    size_t index;
    return tp_runtime_function_at(tables, address, &index) &&
           tables->starts.items[index] == address;
}

/* Most of the section is zeros and tables, so a text's first bytes are tried before its length. */
static void read_messages(const table_reader *reader)
{
    enum {
        SHORTEST_BYTES = 8
    };
    bool begins_message[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < TP_COUNT_OF(messages); i++)
        begins_message[(uint8_t)*messages[i].text] = true;
    const uint8_t *bytes = reader->strings.bytes.at;
    size_t size = tp_cursor_left(&reader->strings.bytes);
    for (size_t at = 0; at + SHORTEST_BYTES < size; at++) {
        if (!(begins_message[bytes[at]] & (at == 0 || bytes[at - 1] == '\0')))
            continue;
        uint64_t address = reader->strings.address + at;
        for (size_t i = 0; i < TP_COUNT_OF(messages); i++) {
            tp_cursor text = bytes_from(reader->strings, address);
            if (memcmp(text.at, messages[i].text, SHORTEST_BYTES) == 0 &&
                tp_text_starts_with(tp_cursor_cstring(&text), messages[i].text))
                *tp_map_at(&reader->tables->messages, address) = messages[i].work;
        }
    }
}

static size_t relocation_count(const table_reader *reader)
{
    return tp_cursor_left(&reader->relocations) / sizeof(Elf64_Rela);
}

/* Zeros beyond the last. */
static Elf64_Rela relocation(const table_reader *reader, size_t index)
{
    Elf64_Rela row;
    tp_cursor bytes = tp_cursor_slice(reader->relocations, index * sizeof row, sizeof row);
    tp_cursor_copy(&bytes, &row, sizeof row);
    return row;
}

/* Linkers put these first. */
static void keep_relative_relocations(table_reader *reader)
{
    size_t count = 0;
    for (uint64_t type; (type = relocation(reader, count).r_info) == R_X86_64_RELATIVE ||
                        type == R_AARCH64_RELATIVE;)
        count++;
    reader->relocations = tp_cursor_slice(reader->relocations, 0, count * sizeof(Elf64_Rela));
}

/* The pointer at a place, or 0 if there is none. */
static uint64_t pointer_at(const table_reader *reader, uint64_t place)
{
    for (size_t low = 0, high = relocation_count(reader); low < high;) {
        size_t middle = low + (high - low) / 2;
        Elf64_Rela row = relocation(reader, middle);
        if (row.r_offset == place)
            return (uint64_t)row.r_addend;
        if (row.r_offset < place)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* The word at a place, which may be a pointer; UINT64_MAX outside the data. */
static uint64_t word_at(const table_reader *reader, uint64_t place)
{
    uint64_t pointer = pointer_at(reader, place);
    for (size_t i = 0; !pointer && i < TP_COUNT_OF(reader->data); i++) {
        tp_cursor bytes = bytes_from(reader->data[i], place);
        uint64_t word = tp_cursor_u64(&bytes);
        if (!bytes.failed)
            return word;
    }
    return pointer ? pointer : UINT64_MAX;
}

/* The string at an address if it is a name, else NULL. */
static const char *name_at(const table_reader *reader, uint64_t address)
{
    tp_cursor bytes = bytes_from(reader->strings, address);
    bytes = tp_cursor_slice(bytes, 0, TP_MIN(tp_cursor_left(&bytes), (size_t)MAX_NAME_BYTES));
    const char *text = tp_cursor_cstring(&bytes);
    for (const char *at = text; *at; at++)
        if (*at <= ' ' || *at > 'z')
            return NULL;
    return *text ? text : NULL;
}

/* The linker merges functions that are the same, and then neither name is sure. */
static void add_name(tp_runtime_tables *tables, uint64_t start, const char *name)
{
    uint64_t *slot = tp_map_at(&tables->names, start);
    const char *known = (const char *)(uintptr_t)*slot;
    *slot =
        (uintptr_t)(known && strcmp(known, name) != 0 ? "" : tp_arena_text(&tables->arena, name));
}

/* Whether the relocations from `index` are a row {name, function}, at `place`. */
static bool is_qcall(const table_reader *reader, size_t index, uint64_t place)
{
    Elf64_Rela name = relocation(reader, index);
    Elf64_Rela function = relocation(reader, index + 1);
    return name.r_offset == place && function.r_offset == place + WORD_BYTES &&
           name_at(reader, (uint64_t)name.r_addend) &&
           tp_runtime_function_starts_at(reader->tables, (uint64_t)function.r_addend);
}

/* A single-file app has more such tables, of the libraries that are linked into it. */
static void read_qcalls(const table_reader *reader)
{
    for (size_t first = 0; first < relocation_count(reader); first++) {
        uint64_t place = relocation(reader, first).r_offset;
        size_t rows = 0;
        while (is_qcall(reader, first + 2 * rows, place + rows * 2 * WORD_BYTES))
            rows++;
        if (rows < MIN_QCALL_RUN)
            continue;
        for (size_t row = first; row < first + 2 * rows; row += 2)
            add_name(reader->tables, (uint64_t)relocation(reader, row + 1).r_addend,
                     name_at(reader, (uint64_t)relocation(reader, row).r_addend));
        first += 2 * rows - 1;
    }
}

/* A class has rows {flags, function, name}, each maybe with a signature after it. */
static void read_fcalls_of(const table_reader *reader, const char *class_name, uint64_t place)
{
    for (int rows = 0; rows < MAX_FCALLS_OF_CLASS && !pointer_at(reader, place); rows++) {
        uint64_t flags = word_at(reader, place);
        uint64_t start = pointer_at(reader, place + WORD_BYTES);
        const char *method = name_at(reader, pointer_at(reader, place + 2ULL * WORD_BYTES));
        if (flags & FCALL_END || !method)
            return;
        char *name = tp_format("%s_%s", class_name, method);
        if (tp_runtime_function_starts_at(reader->tables, start))
            add_name(reader->tables, start, name);
        free(name);
        place += (flags & FCALL_HAS_SIGNATURE ? 4ULL : 3ULL) * WORD_BYTES;
    }
}

/* The classes are rows {name, namespace, FCalls}. */
static void read_fcalls(const table_reader *reader)
{
    for (size_t i = 0; i + 2 < relocation_count(reader); i++) {
        Elf64_Rela class_name = relocation(reader, i);
        Elf64_Rela methods = relocation(reader, i + 2);
        if (methods.r_offset != class_name.r_offset + 2ULL * WORD_BYTES)
            continue;
        const char *space = name_at(reader, (uint64_t)relocation(reader, i + 1).r_addend);
        const char *name = space && tp_text_starts_with(space, "System")
                               ? name_at(reader, (uint64_t)class_name.r_addend)
                               : NULL;
        if (name)
            read_fcalls_of(reader, name, (uint64_t)methods.r_addend);
    }
}

/* Marks at most `count` helpers in a row. */
static void add_helpers(const table_reader *reader, uint64_t place, int count, tp_runtime_work work)
{
    for (uint64_t start; count-- > 0 && (start = pointer_at(reader, place)); place += WORD_BYTES)
        *tp_map_at(&reader->tables->helpers, start) = work;
}

/* The JIT's helpers have no names, and their numbers change with each version. Their order has
 * kept these landmarks (see the runtime's jithelpers.h): the helper for the thread's id, and one
 * for native calls; later a long gap; then six for native calls, an empty row, the stack probe, two
 * for on-stack replacement, and the counters of instrumented code. */
static void read_helpers_from(const table_reader *reader, uint64_t thread_id_place)
{
    enum {
        MAX_ROWS = 96,
        GAP_ROWS = 8,
        NATIVE_CALL_ROWS = 6,
        PATCHPOINT_ROWS = 2,
        COUNTER_ROWS = 10,
    };
    int empty = 0;
    int filled = 0;
    bool is_past_gap = false;
    for (uint64_t place = thread_id_place;
         place < thread_id_place + (uint64_t)MAX_ROWS * WORD_BYTES; place += WORD_BYTES) {
        bool is_empty = word_at(reader, place) == 0;
        if (is_empty && is_past_gap && filled >= NATIVE_CALL_ROWS) {
            add_helpers(reader, thread_id_place + WORD_BYTES, 1, TP_WORK_NATIVE_CALL);
            add_helpers(reader, place - (uint64_t)NATIVE_CALL_ROWS * WORD_BYTES, NATIVE_CALL_ROWS,
                        TP_WORK_NATIVE_CALL);
            add_helpers(reader, place + 2ULL * WORD_BYTES, PATCHPOINT_ROWS, TP_WORK_TIERING);
            add_helpers(reader, place + (2ULL + PATCHPOINT_ROWS) * WORD_BYTES, COUNTER_ROWS,
                        TP_WORK_TIERING_COUNTERS);
            return;
        }
        empty = is_empty ? empty + 1 : 0;
        filled = pointer_at(reader, place) ? filled + 1 : 0;
        is_past_gap |= empty >= GAP_ROWS;
    }
}

static void read_helpers(const table_reader *reader)
{
    for (size_t i = 0; i < relocation_count(reader); i++) {
        Elf64_Rela row = relocation(reader, i);
        const char *name =
            (const char *)(uintptr_t)tp_map_get(&reader->tables->names, (uint64_t)row.r_addend);
        /* In the FCall's own row, its name comes next. */
        if (name && tp_text_ends_with(name, "_get_CurrentManagedThreadId") &&
            tp_runtime_function_starts_at(reader->tables,
                                          pointer_at(reader, row.r_offset + WORD_BYTES)))
            read_helpers_from(reader, row.r_offset);
    }
}

void tp_runtime_tables_read(tp_runtime_tables *tables, const tp_elf *elf)
{
    table_reader reader = {
        .tables = tables,
        .strings = find_section(elf, ".rodata"),
        .data = {find_section(elf, ".data.rel.ro"), find_section(elf, ".data")},
        .relocations = find_section(elf, ".rela.dyn").bytes,
    };
    keep_relative_relocations(&reader);
    read_starts(tables, find_section(elf, ".eh_frame_hdr"));
    read_messages(&reader);
    read_qcalls(&reader);
    read_fcalls(&reader);
    read_helpers(&reader);
}

void tp_runtime_tables_free(tp_runtime_tables *tables)
{
    TP_VEC_FREE(tables->starts);
    tp_map_free(&tables->names);
    tp_map_free(&tables->helpers);
    tp_map_free(&tables->messages);
    tp_arena_free(&tables->arena);
}
