/* pprof's profile.proto, gzipped. A location is one of our frames, and a mapping one module. */
#include "tool/write/gzip.h"
#include "tool/write/profile_formats.h"
#include "tool/write/protobuf.h"

#include <math.h>

/* Field numbers, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,

    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    LABEL_NUMBER = 3,

    MAPPING_ID = 1,
    MAPPING_FILENAME = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILENAMES = 8,
    MAPPING_HAS_LINE_NUMBERS = 9,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILENAME = 4,
};

/* A request without a W3C trace id has a number for its id. */
enum {
    TRACE_ID_DIGITS = 32
};

typedef struct pprof_encoder {
    const tp_profile *profile;
    const tp_export_info *info;
    tp_intern_table strings;
    tp_map mapping_ids;  /* by the module's string */
    tp_map function_ids; /* by our function and the file's string */
    TP_VEC(tp_interned) encoded_stacks;
    tp_arena arena;
    /* The messages being written, at three depths. */
    tp_buffer top;
    tp_buffer message;
    tp_buffer part;
} pprof_encoder;

static void put_text(pprof_encoder *self, tp_buffer *out, uint32_t field, const char *text)
{
    tp_protobuf_number(out, field, tp_intern_text(&self->strings, text));
}

static void put_value_type(pprof_encoder *self, uint32_t field, const char *type, const char *unit)
{
    put_text(self, &self->message, VALUE_TYPE_TYPE, type);
    put_text(self, &self->message, VALUE_TYPE_UNIT, unit);
    tp_protobuf_nest(&self->top, field, &self->message);
}

static bool keeps_label(const pprof_encoder *self, const char *key)
{
    return !self->info->only_label || strcmp(key, self->info->only_label) == 0;
}

static void put_label(pprof_encoder *self, const char *key, const char *text)
{
    if (!*key || !*text || !keeps_label(self, key))
        return;
    put_text(self, &self->part, LABEL_KEY, key);
    put_text(self, &self->part, LABEL_TEXT, text);
    tp_protobuf_nest(&self->message, SAMPLE_LABEL, &self->part);
}

static void put_number_label(pprof_encoder *self, const char *key, uint64_t number)
{
    if (!keeps_label(self, key))
        return;
    put_text(self, &self->part, LABEL_KEY, key);
    tp_protobuf_number(&self->part, LABEL_NUMBER, number);
    tp_protobuf_nest(&self->message, SAMPLE_LABEL, &self->part);
}

/* Many samples share a stack, so each is encoded once. */
static void put_locations(pprof_encoder *self, uint32_t stack)
{
    const tp_stack_node *nodes = self->profile->stacks.items;
    TP_EXTEND(self->encoded_stacks, (size_t)stack + 1);
    tp_interned *encoded = &self->encoded_stacks.items[stack];
    if (!encoded->bytes) {
        for (uint32_t at = stack; at != TP_ROOT_STACK; at = nodes[at].parent)
            tp_buffer_varint(&self->part, nodes[at].frame + 1);
        encoded->size = self->part.size;
        encoded->bytes = tp_arena_copy(&self->arena, self->part.bytes, self->part.size);
    } else {
        tp_buffer_put(&self->part, encoded->bytes, encoded->size);
    }
    tp_protobuf_nest(&self->message, SAMPLE_LOCATIONS, &self->part);
}

static void put_sample(pprof_encoder *self, const tp_sample *sample)
{
    const tp_profile *profile = self->profile;
    put_locations(self, sample->stack);
    tp_buffer_varint(&self->part, sample->count);
    tp_buffer_varint(&self->part, (uint64_t)llround(sample->weight));
    tp_protobuf_nest(&self->message, SAMPLE_VALUES, &self->part);

    const tp_thread *thread = &profile->threads.items[sample->thread];
    put_number_label(self, "thread_id", thread->id);
    put_label(self, "thread_name", thread->name);
    if (self->info->processes && self->info->processes->count > 1) {
        put_number_label(self, "pid", thread->pid);
        put_label(self, "process", self->info->processes->items[thread->process].name);
    }
    for (tp_label_iterator label = {0}; tp_labels_next(&profile->labels, sample->labels, &label);)
        put_label(self, label.key, label.value);
    const char *request = tp_labels_get(&profile->labels, sample->labels, TP_LABEL_REQUEST);
    if (request && strlen(request) == TRACE_ID_DIGITS)
        put_label(self, "trace_id", request);
    if (profile->state_basis != TP_STATES_NONE)
        put_label(self, "state", sample->state == TP_STATE_WAITING ? "waiting" : "running");
    tp_protobuf_nest(&self->top, PROFILE_SAMPLE, &self->message);
}

static uint64_t mapping_id(pprof_encoder *self, const char *module)
{
    uint64_t *id = tp_map_at(&self->mapping_ids, tp_intern_text(&self->strings, module));
    if (*id == 0) {
        *id = self->mapping_ids.count;
        tp_protobuf_number(&self->message, MAPPING_ID, *id);
        put_text(self, &self->message, MAPPING_FILENAME, module);
        /* These keep pprof from looking for a binary to take names from. */
        tp_protobuf_number(&self->message, MAPPING_HAS_FUNCTIONS, true);
        tp_protobuf_number(&self->message, MAPPING_HAS_FILENAMES, true);
        tp_protobuf_number(&self->message, MAPPING_HAS_LINE_NUMBERS, true);
        tp_protobuf_nest(&self->top, PROFILE_MAPPING, &self->message);
    }
    return *id;
}

static uint64_t function_id(pprof_encoder *self, const tp_frame *frame)
{
    uint64_t key = (uint64_t)frame->function << 32 | tp_intern_text(&self->strings, frame->file);
    uint64_t *id = tp_map_at(&self->function_ids, key);
    if (*id == 0) {
        *id = self->function_ids.count;
        /* No system name: pprof would take one with brackets for C++, and cut them out. */
        tp_protobuf_number(&self->message, FUNCTION_ID, *id);
        put_text(self, &self->message, FUNCTION_NAME,
                 self->profile->functions.items[frame->function].name);
        put_text(self, &self->message, FUNCTION_FILENAME, frame->file);
        tp_protobuf_nest(&self->top, PROFILE_FUNCTION, &self->message);
    }
    return *id;
}

static void put_location(pprof_encoder *self, size_t index)
{
    const tp_frame *frame = &self->profile->frames.items[index];
    uint64_t mapping = mapping_id(self, self->profile->functions.items[frame->function].module);
    uint64_t function = function_id(self, frame);
    tp_protobuf_number(&self->message, LOCATION_ID, index + 1);
    tp_protobuf_number(&self->message, LOCATION_MAPPING, mapping);
    tp_protobuf_number(&self->part, LINE_FUNCTION, function);
    tp_protobuf_number(&self->part, LINE_NUMBER, frame->line);
    tp_protobuf_nest(&self->message, LOCATION_LINE, &self->part);
    tp_protobuf_nest(&self->top, PROFILE_LOCATION, &self->message);
}

static void put_header(pprof_encoder *self)
{
    static const char *const units[] = {[TP_UNIT_NANOSECONDS] = "nanoseconds",
                                        [TP_UNIT_BYTES] = "bytes",
                                        [TP_UNIT_COUNT] = "count"};
    const char *unit = units[self->profile->unit];
    const tp_export_info *info = self->info;
    const char *clock = strcmp(info->measure, "cpu") == 0 ? "cpu" : "wall";
    const char *weight = info->pprof.weight ? info->pprof.weight : clock;
    put_value_type(self, PROFILE_SAMPLE_TYPE, info->pprof.count, "count");
    put_value_type(self, PROFILE_SAMPLE_TYPE, weight, unit);
    put_value_type(self, PROFILE_PERIOD_TYPE, info->pprof.period ? info->pprof.period : weight,
                   info->pprof.period ? info->pprof.period_unit : unit);
    bool has_period = self->profile->unit == TP_UNIT_NANOSECONDS && self->profile->period_ns > 0;
    tp_protobuf_number(&self->top, PROFILE_PERIOD,
                       has_period ? (uint64_t)self->profile->period_ns : 1);
    tp_protobuf_number(&self->top, PROFILE_TIME_NANOS,
                       (uint64_t)info->start_unix_ns + (uint64_t)info->span.from_ns);
    tp_protobuf_number(&self->top, PROFILE_DURATION_NANOS, (uint64_t)tp_time_range_ns(info->span));
}

void tp_pprof_encode(tp_buffer *out, const tp_profile *profile, const tp_export_info *info)
{
    pprof_encoder self = {.profile = profile, .info = info};
    tp_intern_text(&self.strings, ""); /* the format wants it first */
    put_header(&self);
    TP_EACH (sample, profile->samples)
        put_sample(&self, sample);
    for (size_t i = 0; i < profile->frames.count; i++)
        put_location(&self, i);
    TP_EACH (text, self.strings.entries)
        tp_protobuf_text(&self.top, PROFILE_STRING, text->bytes, text->size);
    if (self.top.failed)
        tp_out_of_memory();

    tp_gzip(&self.message, self.top.bytes, self.top.size);
    tp_buffer_put(out, self.message.bytes, self.message.size);

    tp_intern_free(&self.strings);
    tp_arena_free(&self.arena);
    TP_VEC_FREE(self.encoded_stacks);
    tp_map_free(&self.mapping_ids);
    tp_map_free(&self.function_ids);
    tp_buffer_free(&self.top);
    tp_buffer_free(&self.message);
    tp_buffer_free(&self.part);
}

void tp_pprof_write(FILE *out, tp_profile *profile, const tp_export_info *info)
{
    tp_buffer bytes = {0};
    tp_pprof_encode(&bytes, profile, info);
    if (bytes.failed)
        tp_out_of_memory();
    fwrite(bytes.bytes, 1, bytes.size, out);
    tp_buffer_free(&bytes);
}
