#include "tool/record/perf/sampled_code.h"

enum {
    MAX_BODY_BYTES = 256 << 20 /* a larger size is damage, and would be written out as zeros */
};

void tp_sampled_code_free(tp_sampled_code *process)
{
    tp_lines_free(process->lines);
    tp_code_map_free(process->code);
    TP_VEC_FREE(process->dumped.bodies);
    TP_VEC_FREE(process->bodies);
    tp_map_free(&process->body_numbers);
}

static const tp_code *find_traced(tp_sampled_code *process, uint64_t address, uint64_t time_ns)
{
    if (!process->code)
        return NULL;
    int64_t trace_ns = (int64_t)(time_ns - (uint64_t)process->trace.start_ticks);
    const tp_code *code = tp_code_map_find(process->code, process->trace.pid, address, trace_ns);
    bool managed = code && code->name && code->module->kind == TP_FUNCTION_MANAGED;
    return managed && code->size <= MAX_BODY_BYTES ? code : NULL;
}

static void add_address(tp_sampled_code *process, uint64_t address, uint64_t time_ns, bool is_leaf)
{
    tp_sampled_body found = {.traced = find_traced(process, address, time_ns),
                             .dumped = tp_dumped_code_find(&process->dumped, address, time_ns),
                             .first_ns = time_ns};
    if (found.traced && found.dumped &&
        (found.dumped->code.address != found.traced->start ||
         found.dumped->code.size < found.traced->size))
        found.dumped = NULL; /* those are not its instructions */
    uintptr_t key = found.traced ? (uintptr_t)found.traced : (uintptr_t)found.dumped;
    if (key == 0 || time_ns == 0)
        return;

    uint64_t *number = tp_map_at(&process->body_numbers, key);
    if (*number == 0) {
        TP_PUSH(process->bodies, found);
        *number = process->bodies.count;
    }
    tp_sampled_body *body = &process->bodies.items[*number - 1];
    body->first_ns = TP_MIN(body->first_ns, time_ns);
    body->samples += is_leaf;
    if (process->first_ns == 0 || time_ns < process->first_ns)
        process->first_ns = time_ns;
}

void tp_sampled_code_add(tp_sampled_code *process, const tp_perf_data_record *sample)
{
    add_address(process, sample->address, sample->time_ns, true);
    for (tp_cursor chain = sample->chain; tp_cursor_left(&chain) > 0;)
        add_address(process, tp_cursor_u64(&chain), sample->time_ns, false);
}

typedef struct jitdump_builder {
    const tp_sampled_code *process;
    tp_local_sources *sources;
    tp_offsets offsets;
    TP_VEC(tp_jitdump_line) rows;
    tp_buffer name;
    tp_buffer record;
} jitdump_builder;

/* perf has one line for an address, so it gets the innermost that is known. */
static tp_jitdump_line line_at(jitdump_builder *self, const tp_code *code, uint64_t address)
{
    tp_lines *lines = self->process->lines;
    tp_source_frame frames[TP_MAX_INLINE_DEPTH];
    size_t depth = tp_lines_resolve(lines, code, address, NULL, frames);
    for (size_t i = 0; i < depth; i++)
        if (frames[i].file)
            return (tp_jitdump_line){address, frames[i].line,
                                     tp_local_sources_path(self->sources, lines, frames[i].file)};
    return (tp_jitdump_line){.address = address};
}

static void add_traced_rows(jitdump_builder *self, const tp_code *code)
{
    tp_jitdump_line last = {0};
    tp_lines_boundaries(self->process->lines, code, &self->offsets);
    TP_EACH (offset, self->offsets) {
        if (*offset >= code->size)
            break;
        tp_jitdump_line row = line_at(self, code, code->start + *offset);
        if (!row.file)
            row.file = last.file;
        if (row.line != last.line || row.file != last.file)
            TP_PUSH(self->rows, last = row);
    }
}

static void add_dumped_rows(jitdump_builder *self, const tp_dumped *dumped)
{
    tp_cursor rows = dumped->lines;
    for (tp_jitdump_line row = {0}; tp_jitdump_next_line(&rows, &row);)
        if (row.address - dumped->code.address < dumped->code.size)
            TP_PUSH(self->rows, row);
}

static tp_jitdump_code describe(jitdump_builder *self, const tp_sampled_body *body)
{
    tp_jitdump_code code = body->dumped ? body->dumped->code : (tp_jitdump_code){0};
    self->rows.count = 0;
    if (body->traced) {
        code.address = body->traced->start;
        code.size = body->traced->size;
        code.name = body->traced->name;
        add_traced_rows(self, body->traced);
    } else {
        tp_buffer_clear(&self->name);
        tp_dumped_name(code.name, &self->name);
        code.name = tp_buffer_cstring(&self->name);
    }
    if (body->dumped && self->rows.count == 0)
        add_dumped_rows(self, body->dumped);
    /* As late as can be, since for perf each mapping hides those that came before it. */
    code.time_ns = body->first_ns - 1;
    code.pid = code.thread = self->process->pid;
    code.index = (uint64_t)(body - self->process->bodies.items);
    return code;
}

static void count(const jitdump_builder *self, const tp_sampled_body *body, tp_perf_totals *totals)
{
    totals->methods++;
    totals->named_samples += body->samples;
    totals->hollow_methods += !body->dumped;
    if (self->rows.count > 0) {
        totals->lined_samples += body->samples;
        return;
    }
    const tp_code *code = body->traced;
    tp_line_gap gap = code ? tp_lines_gap(self->process->lines, code->module->name, code->name)
                      : strstr(body->dumped->code.name, "[PreJIT]") ? TP_GAP_PRECOMPILED
                                                                    : TP_GAP_NO_MAP;
    totals->samples_by_gap[gap] += body->samples;
}

static void flush(tp_buffer *record, FILE *out)
{
    if (record->failed)
        tp_out_of_memory();
    (void)fwrite(record->bytes, 1, record->size, out);
    tp_buffer_clear(record);
}

void tp_sampled_code_write(const tp_sampled_code *process, tp_local_sources *sources, FILE *out,
                           tp_perf_totals *totals)
{
    jitdump_builder self = {.process = process, .sources = sources};
    tp_jitdump_put_header(&self.record, tp_jitdump_native_machine(), process->pid,
                          process->first_ns);
    flush(&self.record, out);
    TP_EACH (body, process->bodies) {
        tp_jitdump_code code = describe(&self, body);
        tp_jitdump_put_code(&self.record, &code, self.rows.items, self.rows.count);
        flush(&self.record, out);
        count(&self, body, totals);
    }
    TP_VEC_FREE(self.offsets);
    TP_VEC_FREE(self.rows);
    tp_buffer_free(&self.name);
    tp_buffer_free(&self.record);
}
