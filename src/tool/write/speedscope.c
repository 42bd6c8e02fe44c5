/* speedscope's "sampled" profiles, one for each thread. A run of equal samples is written once, and
 * a frame is a small number, which makes this far smaller than the "evented" form. */
#include "tool/base/json.h"
#include "tool/model/reshape.h"
#include "tool/write/profile_formats.h"
#include "tool/write/runs.h"

#include <math.h>

typedef struct used_function {
    uint32_t function;
    uint64_t uses;
} used_function;

typedef struct frame_table {
    TP_VEC(used_function) functions; /* by number */
    uint32_t *number_of_function;
    char **text_of_stack;
} frame_table;

static int by_falling_use(const void *left, const void *right)
{
    const used_function *a = left;
    const used_function *b = right;
    return a->uses != b->uses ? TP_COMPARE(b->uses, a->uses) : TP_COMPARE(a->function, b->function);
}

/* The file is mostly frame numbers, so the most used functions get the shortest. */
static frame_table number_frames(const tp_profile *profile, const tp_runs *threads)
{
    frame_table table = {
        .number_of_function = tp_alloc(profile->functions.count, sizeof(uint32_t)),
        .text_of_stack = (char **)tp_alloc(profile->stacks.count, sizeof(char *)),
    };
    uint64_t *uses = tp_alloc(profile->stacks.count, sizeof *uses);
    TP_EACH (thread, *threads)
        TP_EACH (run, thread->runs)
            uses[run->stack]++;
    for (uint32_t stack = (uint32_t)profile->stacks.count; stack-- > 1;) {
        uint32_t function = tp_profile_frame(profile, stack)->function;
        TP_EXTEND(table.functions, (size_t)function + 1);
        table.functions.items[function].function = function;
        table.functions.items[function].uses += uses[stack];
        uses[profile->stacks.items[stack].parent] += uses[stack];
    }
    free(uses);

    TP_SORT(table.functions, by_falling_use);
    uint32_t used = 0;
    for (; used < table.functions.count && table.functions.items[used].uses > 0; used++)
        table.number_of_function[table.functions.items[used].function] = used;
    table.functions.count = used;
    return table;
}

/* A stack as a JSON array. A long trace repeats few stacks many times, so each is spelled once. */
static const char *stack_text(frame_table *table, const tp_profile *profile, uint32_t stack)
{
    if (table->text_of_stack[stack])
        return table->text_of_stack[stack];
    tp_stack_path path = {0};
    tp_profile_path(profile, stack, &path);
    tp_buffer text = {0};
    TP_EACH (at, path)
        tp_buffer_printf(&text, "%c%u", at == path.items ? '[' : ',',
                         table->number_of_function[tp_profile_frame(profile, *at)->function]);
    tp_buffer_u8(&text, ']');
    if (text.failed)
        tp_out_of_memory();
    table->text_of_stack[stack] = tp_strdup(tp_buffer_cstring(&text));
    tp_buffer_free(&text);
    TP_VEC_FREE(path);
    return table->text_of_stack[stack];
}

static void write_thread(tp_json *json, const tp_profile *profile, const tp_thread_runs *thread,
                         const tp_traced_processes *processes, frame_table *frames)
{
    static const char *const units[] = {
        [TP_UNIT_NANOSECONDS] = "nanoseconds", [TP_UNIT_BYTES] = "bytes", [TP_UNIT_COUNT] = "none"};
    char *title = tp_thread_title(thread->thread);
    if (processes->count > 1) {
        const tp_traced_process *process = &processes->items[thread->thread->process];
        char *longer = tp_format("%s (%u): %s", process->name, process->pid, title);
        free(title);
        title = longer;
    }
    tp_json_begin_object(json, NULL);
    tp_json_string(json, "type", "sampled");
    tp_json_string(json, "name", title);
    tp_json_string(json, "unit", units[profile->unit]);
    tp_json_begin_array(json, "samples");
    TP_EACH (run, thread->runs)
        tp_json_raw(json, NULL, stack_text(frames, profile, run->stack));
    tp_json_end_array(json);
    double total = 0;
    tp_json_begin_array(json, "weights");
    TP_EACH (run, thread->runs) {
        tp_json_int(json, NULL, llround(run->weight));
        total += round(run->weight);
    }
    tp_json_end_array(json);
    tp_json_int(json, "startValue", 0);
    tp_json_number(json, "endValue", total);
    tp_json_end_object(json);
    free(title);
}

static void write_frames(tp_json *json, const tp_profile *profile, const frame_table *frames)
{
    tp_json_begin_object(json, "shared");
    tp_json_begin_array(json, "frames");
    TP_EACH (used, frames->functions) {
        const tp_function *function = &profile->functions.items[used->function];
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "name", function->name);
        /* speedscope shows this, and groups its colours by it. */
        tp_json_string(json, "file", function->module);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_end_object(json);
}

void tp_speedscope_write(FILE *out, tp_profile *profile, const tp_export_info *info)
{
    tp_runs threads = tp_runs_of(profile);
    frame_table frames = number_frames(profile, &threads);
    char *name = tp_format("%s (%s)", info->title, info->measure);
    tp_json json = {.out = out};
    tp_json_begin_object(&json, NULL);
    tp_json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    tp_json_string(&json, "exporter", "tracepipe");
    tp_json_string(&json, "name", name);
    tp_json_int(&json, "activeProfileIndex", 0);
    tp_json_begin_array(&json, "profiles");
    TP_EACH (thread, threads)
        write_thread(&json, profile, thread, info->processes, &frames);
    tp_json_end_array(&json);
    write_frames(&json, profile, &frames);
    tp_json_end_object(&json);

    free(name);
    for (size_t stack = 0; stack < profile->stacks.count; stack++)
        free(frames.text_of_stack[stack]);
    free((void *)frames.text_of_stack);
    free(frames.number_of_function);
    TP_VEC_FREE(frames.functions);
    tp_runs_free(&threads);
}
