#include "common/jitdump.h"

enum {
    MAGIC = 0x4A695444,
    MAGIC_SWAPPED = 0x4454694A,
    VERSION = 1,
    HEADER_BYTES = 40,
    FLAG_CYCLE_TIMES = 1,

    RECORD_HEADER_BYTES = 16,
    RECORD_LOAD = 0,
    RECORD_LINES = 2,

    MACHINE_NONE = 0,
    MACHINE_X86_64 = 62,
    MACHINE_AARCH64 = 183,
};

/* In place of a row's file name: the same as in the row before. */
static const char same_file[] = "\xFF";

uint32_t tp_jitdump_native_machine(void)
{
#if defined(__x86_64__)
    return MACHINE_X86_64;
#elif defined(__aarch64__)
    return MACHINE_AARCH64;
#else
    return MACHINE_NONE;
#endif
}

void tp_jitdump_put_header(tp_buffer *out, uint32_t machine, uint32_t pid, uint64_t time_ns)
{
    tp_buffer_u32(out, MAGIC);
    tp_buffer_u32(out, VERSION);
    tp_buffer_u32(out, HEADER_BYTES);
    tp_buffer_u32(out, machine);
    tp_buffer_u32(out, 0); /* padding */
    tp_buffer_u32(out, pid);
    tp_buffer_u64(out, time_ns);
    tp_buffer_u64(out, 0); /* flags */
}

static size_t begin_record(tp_buffer *out, uint32_t id, uint64_t time_ns)
{
    size_t start = out->size;
    tp_buffer_u32(out, id);
    tp_buffer_u32(out, 0); /* the size, set by end_record */
    tp_buffer_u64(out, time_ns);
    return start;
}

static void end_record(tp_buffer *out, size_t start)
{
    uint32_t size = (uint32_t)(out->size - start);
    if (size != out->size - start)
        out->failed = true;
    if (!out->failed)
        tp_buffer_patch(out, start + sizeof(uint32_t), &size, sizeof size);
}

static void put_line(tp_buffer *out, tp_jitdump_line line)
{
    tp_buffer_u64(out, line.address);
    tp_buffer_u32(out, line.line);
    tp_buffer_u32(out, 0); /* discriminator */
    tp_buffer_put(out, line.file, strlen(line.file) + 1);
}

static void put_lines(tp_buffer *out, const tp_jitdump_code *code, const tp_jitdump_line *lines,
                      size_t count)
{
    size_t start = begin_record(out, RECORD_LINES, code->time_ns);
    tp_buffer_u64(out, code->address);
    tp_buffer_u64(out, (uint64_t)count + 1);
    for (size_t i = 0; i < count; i++)
        put_line(out, lines[i]);
    /* perf ends its DWARF sequence at the last row, which therefore covers nothing. */
    tp_jitdump_line closing = lines[count - 1];
    closing.address = code->address + code->size;
    put_line(out, closing);
    end_record(out, start);
}

void tp_jitdump_put_code(tp_buffer *out, const tp_jitdump_code *code, const tp_jitdump_line *lines,
                         size_t line_count)
{
    if (code->size >= UINT32_MAX) {
        out->failed = true;
        return;
    }
    if (line_count > 0)
        put_lines(out, code, lines, line_count);

    size_t start = begin_record(out, RECORD_LOAD, code->time_ns);
    tp_buffer_u32(out, code->pid);
    tp_buffer_u32(out, code->thread);
    tp_buffer_u64(out, code->address); /* where it is mapped */
    tp_buffer_u64(out, code->address); /* where it runs */
    tp_buffer_u64(out, code->size);
    tp_buffer_u64(out, code->index);
    tp_buffer_put(out, code->name, strlen(code->name) + 1);
    if (code->bytes)
        tp_buffer_put(out, code->bytes, (size_t)code->size);
    else
        tp_buffer_zeros(out, (size_t)code->size);
    end_record(out, start);
}

static bool damaged(tp_jitdump_reader *reader, const char *problem)
{
    reader->problem = problem;
    tp_cursor_fail(&reader->rest);
    return false;
}

bool tp_jitdump_open(tp_jitdump_reader *reader, const void *bytes, size_t size)
{
    *reader = (tp_jitdump_reader){.rest = tp_cursor_over(bytes, size), .size = size};
    tp_cursor header = reader->rest;
    uint32_t magic = tp_cursor_u32(&header);
    uint32_t version = tp_cursor_u32(&header);
    uint32_t header_bytes = tp_cursor_u32(&header);
    reader->machine = tp_cursor_u32(&header);
    tp_cursor_skip(&header, sizeof(uint32_t));
    reader->pid = tp_cursor_u32(&header);
    tp_cursor_skip(&header, sizeof(uint64_t));
    reader->cycle_times = tp_cursor_u64(&header) & FLAG_CYCLE_TIMES;

    if (magic == MAGIC_SWAPPED)
        return damaged(reader, "it comes from a big-endian machine");
    if (magic != MAGIC)
        return damaged(reader, "it does not start as a jitdump does");
    if (header.failed || header_bytes < HEADER_BYTES || header_bytes > size)
        return damaged(reader, "its header is incomplete");
    if (version != VERSION)
        return damaged(reader, "its version is not 1");
    tp_cursor_skip(&reader->rest, header_bytes);
    return true;
}

bool tp_jitdump_next_line(tp_cursor *lines, tp_jitdump_line *line)
{
    line->address = tp_cursor_u64(lines);
    line->line = tp_cursor_u32(lines);
    tp_cursor_skip(lines, sizeof(uint32_t));
    const char *file = tp_cursor_cstring(lines);
    if (!line->file || strcmp(file, same_file) != 0)
        line->file = file;
    return !lines->failed;
}

/* Leaves `rows` over exactly the counted rows, as padding may follow them. */
static bool read_lines(tp_cursor body, uint64_t *address, tp_cursor *rows)
{
    *address = tp_cursor_u64(&body);
    uint64_t count = tp_cursor_u64(&body);
    *rows = body;
    tp_jitdump_line line = {0};
    while (count > 0 && tp_jitdump_next_line(&body, &line))
        count--;
    rows->end = body.at;
    return !body.failed;
}

static bool read_load(tp_cursor body, tp_jitdump_code *code)
{
    code->pid = tp_cursor_u32(&body);
    code->thread = tp_cursor_u32(&body);
    tp_cursor_skip(&body, sizeof(uint64_t));
    code->address = tp_cursor_u64(&body);
    code->size = tp_cursor_u64(&body);
    code->index = tp_cursor_u64(&body);
    code->name = tp_cursor_cstring(&body);
    if (body.failed || code->size > tp_cursor_left(&body))
        return false;
    code->bytes = body.end - code->size; /* any padding comes before them */
    return code->address + code->size >= code->address;
}

bool tp_jitdump_next(tp_jitdump_reader *reader, tp_jitdump_code *code, tp_cursor *lines)
{
    uint64_t lines_address = 0;
    *lines = tp_cursor_over(NULL, 0);
    while (tp_cursor_left(&reader->rest) > 0) {
        reader->offset = reader->size - tp_cursor_left(&reader->rest);
        uint32_t id = tp_cursor_u32(&reader->rest);
        uint32_t size = tp_cursor_u32(&reader->rest);
        code->time_ns = tp_cursor_u64(&reader->rest);
        if (!reader->rest.failed && size < RECORD_HEADER_BYTES)
            return damaged(reader, "a record is shorter than its own header");
        tp_cursor body = tp_cursor_split(&reader->rest, size - RECORD_HEADER_BYTES);
        reader->cut = body.failed;
        if (reader->cut)
            return false;

        if (id == RECORD_LINES && !read_lines(body, &lines_address, lines))
            return damaged(reader, "a line table overruns its record");
        if (id != RECORD_LOAD)
            continue;
        if (!read_load(body, code))
            return damaged(reader, "a method's name or code overruns its record");
        if (lines_address != code->address)
            *lines = tp_cursor_over(NULL, 0);
        return true;
    }
    return false;
}
