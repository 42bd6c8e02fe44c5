#include "library/tracer/session.h"

#include <errno.h>
#include <stdlib.h>

#include "common/clr_events.h"
#include "library/os/profiling.h"
#include "library/tracer/counter.h"
#include "library/tracer/drain.h"
#include "library/tracer/provider.h"
#include "library/tracer/sampling.h"
#include "library/tracer/slots.h"
#include "library/tracer/write.h"
#include "library/tracer/writer.h"

#define DRAIN_PERIOD_NS (40 * TP_NS_PER_MS)
#define RECHECK_NS TP_NS_PER_MS
#define ROOM_WAIT_NS (10 * TP_NS_PER_MS)
#define SNAPSHOT_PATIENCE_NS (500 * TP_NS_PER_MS)
#define WRITER_PATIENCE_NS (2 * TP_NS_PER_SECOND)
#define BLOCKING_CLIENT_PATIENCE_NS (5 * TP_NS_PER_SECOND)
#define READER_PATIENCE_NS (30 * TP_NS_PER_SECOND)
#define HURRIED_READER_PATIENCE_NS (2 * TP_NS_PER_SECOND)

static tp_session *sessions[TP_MAX_SESSIONS];
static uint64_t occupied_slots;
/* Their sessions are gone, but a writer that was inside at the stop has not come out. */
static uint64_t quarantined_slots;
static uint64_t last_id;
static uint64_t ending_id; /* of the session whose `ended` callback is running */

uint64_t tp_session_next_id(void)
{
    return last_id + 1;
}

tp_session *tp_session_at(unsigned slot)
{
    return sessions[slot];
}

uint64_t tp_session_slots(void)
{
    return occupied_slots;
}

bool tp_sessions_are_gone(void)
{
    return (occupied_slots | quarantined_slots) == 0;
}

tp_session *tp_session_find(uint64_t id)
{
    for (uint64_t slots = occupied_slots; slots != 0;) {
        tp_session *session = sessions[tp_take_slot(&slots)];
        if (session->id == id)
            return session;
    }
    return NULL;
}

const tp_provider_config *tp_session_config(const tp_session *session, const char *provider)
{
    const tp_provider_config *config = tp_provider_list_find(&session->spec.providers, provider);
    return config ? config : tp_provider_list_find(&session->spec.providers, "*");
}

int tp_session_error(const tp_session *session)
{
    return session->spec.output.error ? session->spec.output.error : session->stream.error;
}

void tp_session_spec_free(tp_session_spec *spec)
{
    tp_provider_list_free(&spec->providers);
    tp_output_close(&spec->output);
    tp_buffer_free(&spec->output.pending);
}

static void clear_slot(unsigned slot)
{
    tp_writers_reset(slot);
    tp_pool_close(&tp_pools[slot]);
    quarantined_slots &= ~tp_slot_bit(slot);
}

static void clear_released_slots(void)
{
    for (uint64_t slots = quarantined_slots; slots != 0;) {
        unsigned slot = tp_take_slot(&slots);
        if (tp_writers_released(slot))
            clear_slot(slot);
    }
}

/* Frees all that recording needed. The result stays. */
static void end_recording(tp_session *session)
{
    tp_stream_close(&session->stream);
    tp_names_free(&session->names);
    tp_output_close(&session->spec.output);
    quarantined_slots |= tp_slot_bit(session->slot);
    clear_released_slots();
    session->phase = TP_SESSION_ENDED;
}

void tp_session_release(tp_session *session)
{
    sessions[session->slot] = NULL;
    occupied_slots &= ~tp_slot_bit(session->slot);
    tp_session_spec_free(&session->spec);
    free(session);
    if (tp_sessions_are_gone()) {
        tp_schemas_collect();
        tp_os_modules_release();
    }
    tp_os_notify();
}

static int begin_recording(tp_session *session)
{
    const tp_session_spec *spec = &session->spec;
    unsigned slot = session->slot;
    session->samples = tp_provider_list_find(&spec->providers, TP_SAMPLE_PROVIDER) != NULL;
    session->names_code = !(spec->flags & TP_SESSION_NO_RUNDOWN);
    session->watermark = tp_os_instant();
    session->ns_per_tick = 1;
    int error = tp_pool_open(&tp_pools[slot], spec->buffer_bytes, spec->flags & TP_SESSION_BLOCK);
    if (error)
        return error;
    tp_stream_open(&session->stream, &session->spec.output.pending, spec->format_version,
                   session->watermark.ns);
    if (session->samples)
        tp_sampling_describe(&session->stream);
    if (session->names_code)
        tp_names_begin(&session->stream);
    if (session->stream.error)
        return session->stream.error;

    tp_write_take_unregistered_drops(slot);
    if (spec->flags & TP_SESSION_NO_STACKS)
        tp_stack_slots &= ~tp_slot_bit(slot);
    else
        tp_stack_slots |= tp_slot_bit(slot);
    tp_providers_update(slot);
    return 0;
}

int tp_session_open(tp_session_spec *spec, uint64_t *id)
{
    clear_released_slots();
    uint64_t free_slots = ~(occupied_slots | quarantined_slots);
    tp_session *session = free_slots ? calloc(1, sizeof *session) : NULL;
    if (!session) {
        tp_session_spec_free(spec);
        return free_slots ? -ENOMEM : -EMFILE;
    }
    session->id = ++last_id;
    session->slot = tp_first_slot(free_slots);
    session->spec = *spec;
    sessions[session->slot] = session;
    occupied_slots |= tp_slot_bit(session->slot);
    int error = begin_recording(session);
    if (error) {
        end_recording(session);
        tp_session_release(session);
        return error;
    }
    *id = session->id;
    tp_os_wake();
    return 0;
}

void tp_session_await_running(uint64_t id)
{
    const tp_session *session = NULL;
    while ((session = tp_session_find(id)) && session->phase == TP_SESSION_STARTING &&
           tp_os_wait(TP_NEVER))
        continue;
}

void tp_session_ask_to_stop(tp_session *session)
{
    if (session->stop_requested_ns != 0)
        return;
    session->stop_requested_ns = tp_os_now_ns() + 1;
    tp_os_wake();
}

static void enter_phase(tp_session *session, tp_session_phase phase)
{
    session->phase = phase;
    session->phase_began_ns = tp_os_now_ns();
    tp_os_notify();
}

/* Sends what is pending, and drains one batch if there is room. True if more is ready at once. */
static bool pump(tp_session *session)
{
    tp_output *output = &session->spec.output;
    bool is_ending = session->phase >= TP_SESSION_QUIESCING || session->stop_requested_ns != 0;
    if (session->stream.error && !output->error)
        tp_output_flush(output); /* what was encoded before the failure is whole */
    if (tp_session_error(session) || !tp_output_flush(output))
        return false;
    /* Nobody reads a memory session, so a full one must leave its writers to drop and count. */
    if (output->kind == TP_OUTPUT_KIND_MEMORY &&
        output->pending.size >= session->spec.buffer_bytes && !is_ending)
        return false;
    bool has_backlog = tp_drain_batch(session);
    tp_os_notify();
    return tp_output_flush(output) && has_backlog;
}

bool tp_session_make_room(unsigned slot)
{
    if (tp_os_holds_lock())
        return false;
    tp_os_lock();
    tp_session *session = sessions[slot];
    bool may_help = true;
    if (session && session->phase <= TP_SESSION_PARTING) {
        unsigned releases = tp_pools[slot].releases;
        if (TP_OS_THREADED && !tp_os_is_service()) {
            tp_os_wake();
            may_help = tp_os_wait(tp_os_now_ns() + ROOM_WAIT_NS);
        } else {
            bool was_service = tp_os_act_as_service(true);
            if (!session->spec.output.is_flushing)
                pump(session);
            tp_os_act_as_service(was_service);
            may_help = tp_pools[slot].releases != releases;
        }
    }
    tp_os_unlock();
    return may_help;
}

static void announce(tp_session *session)
{
    if (session->samples)
        tp_sampling_join(session->slot);
    tp_providers_tell();
    if (tp_counters_subscribe)
        tp_counters_subscribe(session->slot);
    enter_phase(session, TP_SESSION_RUNNING);
}

static bool is_ready_to_part(const tp_session *session, uint64_t now_ns)
{
    /* dotnet-stack stops after 10 ms, and expects a stack of every thread. */
    return !session->samples || tp_sampling_has_snapshot() ||
           now_ns >= session->stop_requested_ns + SNAPSHOT_PATIENCE_NS;
}

static void part(tp_session *session)
{
    enter_phase(session, TP_SESSION_PARTING);
    if (tp_counters_unsubscribe)
        tp_counters_unsubscribe(session->slot);
    if (session->samples)
        tp_sampling_leave(session->slot);
    tp_providers_update(session->slot);
    tp_providers_tell();

    enter_phase(session, TP_SESSION_QUIESCING);
    tp_providers_update(session->slot);
    tp_writers_mark(session->slot);
}

static void finish_trace(tp_session *session)
{
    if (session->names_code)
        tp_names_run_down(&session->names, &session->stream);
    tp_stream_end(&session->stream);
    enter_phase(session, TP_SESSION_FLUSHING);
}

static void conclude(tp_session *session)
{
    end_recording(session);
    void (*ended)(void *, uint64_t) = session->spec.ended;
    void *context = session->spec.output.context;
    uint64_t id = session->id;
    if (session->spec.owner != TP_OWNER_PROGRAM)
        tp_session_release(session);
    tp_os_notify();
    if (ended) {
        ending_id = id;
        tp_os_unlock();
        ended(context, id);
        tp_os_lock();
        ending_id = 0;
        tp_os_notify();
    }
}

void tp_session_await_ended_callback(uint64_t id)
{
    while (ending_id == id && tp_os_wait(TP_NEVER))
        continue;
}

/* A client may ask writers to wait for it, but while it takes nothing they drop and count. */
static void limit_blocking(const tp_session *session, uint64_t now_ns)
{
    const tp_session_spec *spec = &session->spec;
    if (TP_OS_HAS_THREADS && spec->owner == TP_OWNER_CLIENT && (spec->flags & TP_SESSION_BLOCK))
        tp_pools[session->slot].blocks =
            !tp_output_is_stalled(&spec->output) ||
            now_ns < spec->output.progress_ns + BLOCKING_CLIENT_PATIENCE_NS;
}

static void give_up_on_stalled_reader(tp_session *session, bool hurry)
{
    tp_output *output = &session->spec.output;
    uint64_t patience_ns = hurry ? HURRIED_READER_PATIENCE_NS : READER_PATIENCE_NS;
    if (tp_output_is_stalled(output) &&
        tp_os_now_ns() > TP_MAX(output->progress_ns, session->stop_requested_ns) + patience_ns)
        output->error = -ETIMEDOUT;
}

/* Takes a session as far as it can go now, which may release it. Returns when to come back. */
static uint64_t advance(tp_session *session, bool hurry)
{
    tp_output *output = &session->spec.output;
    if (session->phase == TP_SESSION_STARTING)
        announce(session);
    if (session->phase == TP_SESSION_RUNNING) {
        bool has_backlog = pump(session);
        if (tp_session_error(session))
            tp_session_ask_to_stop(session);
        uint64_t now_ns = tp_os_now_ns();
        limit_blocking(session, now_ns);
        if (session->stop_requested_ns == 0 || !is_ready_to_part(session, now_ns)) {
            tp_output_watch(output);
            return has_backlog ? 0 : now_ns + DRAIN_PERIOD_NS;
        }
        part(session);
    }
    if (session->phase == TP_SESSION_QUIESCING) {
        if (!tp_writers_released(session->slot) &&
            tp_os_now_ns() < session->phase_began_ns + WRITER_PATIENCE_NS)
            return tp_os_now_ns() + RECHECK_NS;
        enter_phase(session, TP_SESSION_EMPTYING);
    }
    if (session->phase == TP_SESSION_EMPTYING) {
        if (pump(session))
            return 0;
        if (!tp_session_error(session) && tp_drain_is_complete(session))
            finish_trace(session);
    }
    if (session->phase == TP_SESSION_FLUSHING)
        tp_output_flush(output);
    give_up_on_stalled_reader(session, hurry);
    if (tp_session_error(session) ||
        (session->phase == TP_SESSION_FLUSHING && !tp_output_is_stalled(output))) {
        conclude(session);
        return TP_NEVER;
    }
    tp_output_watch(output);
    return tp_os_now_ns() + (tp_output_is_stalled(output) ? ROOM_WAIT_NS : RECHECK_NS);
}

uint64_t tp_sessions_poll(bool hurry)
{
    tp_providers_tell();
    uint64_t deadline_ns = TP_NEVER;
    for (uint64_t slots = occupied_slots; slots != 0;) {
        tp_session *session = sessions[tp_take_slot(&slots)];
        if (session && session->phase != TP_SESSION_ENDED) {
            uint64_t due_ns = advance(session, hurry);
            deadline_ns = TP_MIN(deadline_ns, due_ns);
        }
    }
    return deadline_ns;
}

void tp_sessions_forget(void)
{
    ending_id = 0;
    tp_writers_forget_others();
    tp_providers_forget_sessions();
    while (occupied_slots != 0) {
        tp_session *session = sessions[tp_first_slot(occupied_slots)];
        if (tp_counters_unsubscribe)
            tp_counters_unsubscribe(session->slot);
        if (session->phase != TP_SESSION_ENDED)
            end_recording(session);
        tp_providers_update(session->slot);
        tp_session_release(session);
    }
    clear_released_slots();
}
