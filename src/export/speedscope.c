/* speedscope's "sampled" profiles, one for each thread. A run of equal samples is written once, and
 * a frame is a small number, which makes this far smaller than the "evented" form. */
#include "analyze/reshape.h"
#include "base/json.h"
#include "export/profile_formats.h"
#include "export/runs.h"

#include <math.h>

/* Numbers the functions that occur from 0, so that filters leave no unused frames behind. */
typedef struct frame_table {
    uint32_t *number_of_function; /* plus one; 0 until it is first used */
    TP_VEC(uint32_t) functions;
} frame_table;

static uint32_t frame_number(frame_table *table, uint32_t function)
{
    if (table->number_of_function[function] == 0) {
        TP_PUSH(table->functions, function);
        table->number_of_function[function] = (uint32_t)table->functions.count;
    }
    return table->number_of_function[function] - 1;
}

static void write_stacks(tp_json *json, const tp_profile *profile, const tp_thread_runs *thread,
                         frame_table *frames)
{
    tp_stack_path path = {0};
    tp_json_begin_array(json, "samples");
    TP_EACH (run, thread->runs) {
        tp_profile_path(profile, run->stack, &path);
        tp_json_begin_array(json, NULL);
        TP_EACH (stack, path)
            tp_json_uint(json, NULL,
                         frame_number(frames, tp_profile_frame(profile, *stack)->function));
        tp_json_end_array(json);
    }
    tp_json_end_array(json);
    TP_VEC_FREE(path);
}

static void write_thread(tp_json *json, const tp_profile *profile, const tp_thread_runs *thread,
                         frame_table *frames)
{
    static const char *const units[] = {
        [TP_UNIT_NANOSECONDS] = "nanoseconds", [TP_UNIT_BYTES] = "bytes", [TP_UNIT_COUNT] = "none"};
    char *title = tp_thread_title(thread->thread);
    tp_json_begin_object(json, NULL);
    tp_json_string(json, "type", "sampled");
    tp_json_string(json, "name", title);
    tp_json_string(json, "unit", units[profile->unit]);
    write_stacks(json, profile, thread, frames);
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
    TP_EACH (index, frames->functions) {
        const tp_function *function = &profile->functions.items[*index];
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
    frame_table frames = {.number_of_function =
                              tp_alloc(profile->functions.count, sizeof(uint32_t))};
    char *name = tp_format("%s (%s)", info->title, info->measure);
    tp_json json = {.out = out};
    tp_json_begin_object(&json, NULL);
    tp_json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    tp_json_string(&json, "exporter", "tracepipe");
    tp_json_string(&json, "name", name);
    tp_json_int(&json, "activeProfileIndex", 0);
    tp_json_begin_array(&json, "profiles");
    TP_EACH (thread, threads)
        write_thread(&json, profile, thread, &frames);
    tp_json_end_array(&json);
    write_frames(&json, profile, &frames);
    tp_json_end_object(&json);

    free(name);
    free(frames.number_of_function);
    TP_VEC_FREE(frames.functions);
    tp_runs_free(&threads);
}
