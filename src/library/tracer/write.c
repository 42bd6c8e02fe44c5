/* The path of an event from its caller into the thread buffers. */
#include "library/tracer/write.h"

#include "library/tracer/options.h"
#include "library/tracer/payload.h"
#include "library/tracer/session.h"
#include "library/tracer/slots.h"
#include "library/tracer/writer.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

_Atomic uint64_t tp_stack_slots;

static _Atomic uint64_t unregistered_drops[TP_MAX_SESSIONS];

/* One call of a write function. */
typedef struct pending_event {
    const tp_event_type *type;
    const tp_arg *args;
    size_t arg_count; /* or SIZE_MAX for as many as it takes */
    bool is_faulty;
    tp_caller caller; /* no address: walk no stack */
    const tp_write_request *request;
    /* While the writer is inside. */
    const tp_event_schema *schema;
    uint64_t ticks;
    const uint64_t *frames;
    size_t frame_count;
} pending_event;

typedef enum outcome {
    WRITTEN,
    NO_ROOM,
    UNWRITABLE
} outcome;

/* Sequentially consistent, as the partner of a stopping session: see tp_writer_enter(). */
static inline uint64_t slots_of(const tp_event_type *event)
{
    return __atomic_load_n(&event->sessions, __ATOMIC_SEQ_CST);
}

static inline const tp_event_schema *schema_of(const tp_event_type *event)
{
    return __atomic_load_n(&event->state, __ATOMIC_RELAXED);
}

static inline uint64_t stack_slots_of(const tp_event_schema *schema)
{
    if (schema->flags & TP_EVENT_NO_STACK)
        return 0;
    return atomic_load_explicit(&tp_stack_slots, memory_order_relaxed);
}

uint64_t tp_write_take_unregistered_drops(unsigned slot)
{
    return atomic_exchange(&unregistered_drops[slot], 0);
}

static outcome append(tp_writer *writer, unsigned slot, const pending_event *event,
                      size_t frame_count)
{
    tp_thread_buffer_tail *tail = &writer->thread_buffers[slot].tail;
    size_t context_bytes =
        tail->context_version == writer->context_version ? 0 : sizeof(tp_context_record);
    size_t before_payload = context_bytes + tp_record_bytes(frame_count, 0);
    size_t payload_bytes = 0;
    /* Packing measures as well, so it happens twice only at the end of a chunk. */
    for (size_t room = tp_thread_buffer_room(tail);; room = tp_thread_buffer_room(tail)) {
        bool has_room = room >= before_payload;
        payload_bytes = tp_payload_pack(event->schema, event->args,
                                        has_room ? tail->cursor + before_payload : NULL,
                                        has_room ? room - before_payload : 0);
        if (payload_bytes > TP_PAYLOAD_MAX_PACKED_BYTES)
            return UNWRITABLE;
        size_t needed = context_bytes + tp_record_bytes(frame_count, payload_bytes);
        if (needed <= room)
            break;
        if (!tp_thread_buffer_extend(tail, &tp_pools[slot], needed))
            return NO_ROOM;
    }
    if (context_bytes) {
        *(tp_context_record *)(void *)tail->cursor =
            (tp_context_record){{event->ticks, TP_RECORD_CONTEXT, 0},
                                atomic_load_explicit(&tail->dropped, memory_order_relaxed),
                                writer->context};
        tail->context_version = writer->context_version;
    }
    tp_record *record = (tp_record *)(void *)(tail->cursor + context_bytes);
    *record = (tp_record){event->ticks, event->schema->index,
                          (uint32_t)(frame_count << TP_RECORD_FRAMES_SHIFT | payload_bytes)};
    if (frame_count > 0)
        memcpy(record + 1, event->frames, frame_count * sizeof *event->frames);
    tp_thread_buffer_commit(tail, (uint8_t *)record + tp_record_bytes(frame_count, payload_bytes));
    return WRITTEN;
}

static void find_stack(const tp_writer *writer, pending_event *event, uint64_t *frames)
{
    const tp_write_options *options = &event->request->options;
    if (options->frames) {
        event->frames = options->frames;
        event->frame_count = TP_MIN(options->frame_count, (size_t)TP_MAX_STACK_FRAMES);
        return;
    }
    if (event->caller.address == 0)
        return;
    event->frames = frames;
    if (tp_writer_has_hooks(writer) && writer->hooks.walk_stack) {
        size_t count = writer->hooks.walk_stack(writer->hooks.context, frames, TP_MAX_STACK_FRAMES);
        event->frame_count = TP_MIN(count, (size_t)TP_MAX_STACK_FRAMES);
    }
    if (TP_OS_HAS_STACKS && event->frame_count == 0)
        event->frame_count =
            tp_os_walk_stack(event->caller, writer->stack, frames, TP_MAX_STACK_FRAMES);
}

/* Writes to `slots`, and returns those that are full and worth waiting for. */
static uint64_t write_inside(tp_writer *writer, pending_event *event, uint64_t slots, bool may_wait,
                             uint64_t *frames)
{
    slots &= slots_of(event->type);
    const tp_event_schema *schema = event->schema = schema_of(event->type);
    if (slots == 0 || !schema)
        return 0;
    event->ticks = tp_os_ticks();
    bool is_faulty =
        event->is_faulty || (event->arg_count != SIZE_MAX && event->arg_count != schema->arg_count);
    uint64_t with_stack =
        schema->flags & TP_EVENT_OF_SAMPLER ? slots : slots & stack_slots_of(schema);
    if (with_stack && !event->frames)
        find_stack(writer, event, frames);

    uint64_t full = 0;
    while (slots) {
        unsigned slot = tp_take_slot(&slots);
        size_t frame_count = with_stack & tp_slot_bit(slot) ? event->frame_count : 0;
        outcome result = is_faulty ? UNWRITABLE : append(writer, slot, event, frame_count);
        if (result == NO_ROOM && may_wait && (!TP_OS_THREADED || tp_pools[slot].blocks))
            full |= tp_slot_bit(slot);
        else if (result != WRITTEN)
            tp_thread_buffer_count_drop(&writer->thread_buffers[slot].tail);
    }
    return full;
}

/* A writer waits outside, so that it holds up neither a recall of its chunk nor a stop. */
static void write_through(tp_writer *writer, pending_event *event, bool may_wait)
{
    uint64_t frames[TP_MAX_STACK_FRAMES];
    for (uint64_t slots = event->request->slots; slots != 0;) {
        unsigned entries = atomic_load_explicit(&writer->entries, memory_order_relaxed);
        tp_writer_enter(writer, entries);
        slots = write_inside(writer, event, slots, may_wait, frames);
        tp_writer_leave(writer, entries);
        if (slots != 0)
            may_wait = tp_session_make_room(tp_first_slot(slots));
    }
    event->frames = NULL;
}

static void write_in_context(tp_writer *writer, const tp_writer *own, pending_event *event,
                             bool may_wait)
{
    const tp_write_request *request = event->request;
    const tp_write_options *options = &request->options;
    if (writer == own && !request->thread && !options->activity && !options->related) {
        write_through(writer, event, may_wait);
        return;
    }
    const tp_context usual = writer->context;
    tp_context context = own ? own->context : usual;
    if (request->thread)
        context = (tp_context){.thread = request->thread};
    if (options->activity)
        context.activity = *options->activity;
    if (options->related)
        context.related = *options->related;
    tp_writer_set_context(writer, &context);
    write_through(writer, event, may_wait);
    tp_writer_set_context(writer, &usual);
}

static void write_pending(pending_event *event)
{
    uint64_t slots = slots_of(event->type) & event->request->slots;
    if (slots == 0)
        return;
    bool in_signal = (event->request->options.flags & TP_WRITE_SIGNAL_SAFE) != 0;
    tp_writer *own = in_signal ? tp_own_writer : tp_writer_get();
    if (own && !in_signal &&
        !tp_writer_is_inside(atomic_load_explicit(&own->entries, memory_order_relaxed))) {
        write_in_context(own, own, event, true);
        return;
    }
    tp_writer *borrowed = tp_writer_borrow();
    if (!borrowed) {
        while (slots)
            unregistered_drops[tp_take_slot(&slots)]++;
        return;
    }
    event->caller.address = 0;
    write_in_context(borrowed, own, event, false);
    tp_writer_return(borrowed);
}

void tp_write(const tp_event_type *event, const tp_arg *args, const tp_write_request *request)
{
    write_pending(
        &(pending_event){.type = event, .args = args, .arg_count = SIZE_MAX, .request = request});
}

void tp_write_to(uint64_t slots, const tp_event_type *event, const tp_arg *args)
{
    tp_write(event, args, &(tp_write_request){.slots = slots});
}

__attribute__((noinline)) static void write_in_full(const tp_event_type *event, const tp_arg *args,
                                                    size_t arg_count,
                                                    const tp_write_options *options,
                                                    tp_caller caller)
{
    tp_write_request request = {.slots = TP_EVERY_SLOT};
    pending_event pending = {
        .type = event, .args = args, .arg_count = arg_count, .caller = caller, .request = &request};
    if (options) {
        pending.is_faulty =
            tp_options_read(&request.options, sizeof request.options, options) != 0 ||
            (request.options.flags & ~(uint64_t)TP_WRITE_SIGNAL_SAFE) != 0;
        if (pending.is_faulty)
            request.options = (tp_write_options){.flags = TP_WRITE_SIGNAL_SAFE};
    }
    write_pending(&pending);
}

/* The common case, with no call: plain numbers, one session, no stack, and room in the chunk. */
static inline bool write_scalars(tp_writer *writer, const tp_event_type *event, const tp_arg *args,
                                 size_t arg_count)
{
    uint64_t slots = slots_of(event);
    const tp_event_schema *schema = schema_of(event);
    if (UNLIKELY(slots == 0 || (slots & (slots - 1)) || !schema || !schema->is_scalar ||
                 arg_count != schema->arg_count || (slots & stack_slots_of(schema))))
        return false;
    tp_thread_buffer_tail *tail = &writer->thread_buffers[tp_first_slot(slots)].tail;
    size_t bytes = tp_record_bytes(0, schema->scalar_bytes);
    if (UNLIKELY(!tp_thread_buffer_is_open(tail) ||
                 tail->context_version != writer->context_version ||
                 bytes > (size_t)(tail->limit - tail->cursor)))
        return false;
    tp_record *record = (tp_record *)(void *)tail->cursor;
    record->schema = schema->index;
    record->sizes = schema->scalar_bytes;
    tp_payload_pack_scalars(schema, args, arg_count, (uint8_t *)(record + 1));
    record->ticks = tp_os_ticks();
    tp_thread_buffer_commit(tail, (uint8_t *)record + bytes);
    return true;
}

/* Never inlined, since a stack starts at its caller. */
__attribute__((noinline)) void tp_event_write(const tp_event_type *event, const tp_arg *args,
                                              size_t arg_count, const tp_write_options *options)
{
    tp_writer *writer = tp_own_writer;
    unsigned entries = writer ? atomic_load_explicit(&writer->entries, memory_order_relaxed) : 1;
    if (!TP_PREFERS_SIZE && !UNLIKELY(options || tp_writer_is_inside(entries))) {
        tp_writer_enter(writer, entries);
        bool is_written = write_scalars(writer, event, args, arg_count);
        tp_writer_leave(writer, entries);
        if (is_written)
            return;
    }
    write_in_full(event, args, arg_count, options, TP_OS_CALLER());
}
