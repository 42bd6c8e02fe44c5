/* The production flavour: every function of the API, which succeeds and does nothing. No mask is
 * ever set, so no event's arguments are evaluated. */
#include <errno.h>
#include <string.h>
#include <tracepipe/tracepipe.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Ids and addresses are not 0, as in the other flavour. */
enum {
    ANY_ID = 1
};

static int give_id(uint64_t *id)
{
    if (id)
        *id = ANY_ID;
    return 0;
}

int tp_init(const tp_init_options *options)
{
    return 0;
}
void tp_shutdown(void)
{
}
bool tp_is_available(void)
{
    return false;
}

int tp_provider_register(tp_provider *provider, const char *name)
{
    return 0;
}
void tp_provider_unregister(tp_provider *provider)
{
}
int tp_provider_set_callback(tp_provider *provider, tp_enable_callback callback, void *context)
{
    return 0;
}
int tp_argument_find(const char *arguments, const char *key, char *value, size_t capacity)
{
    return -ENOENT;
}
int tp_event_define(tp_event_type *event, tp_provider *provider, const tp_event_options *options)
{
    return 0;
}
void tp_event_write(const tp_event_type *event, const tp_arg *args, size_t arg_count,
                    const tp_write_options *options)
{
}

void tp_activity_create(tp_activity *activity)
{
    *activity = (tp_activity){{0}};
}
void tp_activity_get(tp_activity *activity)
{
    *activity = (tp_activity){{0}};
}
void tp_activity_set(const tp_activity *activity)
{
}
void tp_span_begin(tp_span *span)
{
    *span = (tp_span){.open = true};
}
void tp_span_end(tp_span *span)
{
    span->open = false;
}

int tp_session_start(const tp_session_options *options, uint64_t *session)
{
    return give_id(session);
}
int tp_session_request_stop(uint64_t session)
{
    return 0;
}

int tp_session_stop(uint64_t session, tp_session_result *result)
{
    if (result && result->size > sizeof result->size)
        memset(&result->data, 0,
               (result->size < sizeof *result ? result->size : sizeof *result) -
                   sizeof result->size);
    return 0;
}

int tp_counter_new(tp_counter **counter, tp_provider *provider, const tp_counter_options *options)
{
    static max_align_t placeholder;
    if (counter)
        *counter = (tp_counter *)&placeholder;
    return 0;
}

void tp_counter_free(tp_counter *counter)
{
}
void tp_counter_set(tp_counter *counter, double value)
{
}
void tp_counter_add(tp_counter *counter, double amount)
{
}
void tp_counter_record(tp_counter *counter, double value)
{
}

int tp_module_register(const char *path, uint64_t *module)
{
    return give_id(module);
}
int tp_module_unregister(uint64_t module)
{
    return 0;
}
int tp_method_register(const tp_method_options *options, uint64_t *address)
{
    return give_id(address);
}
int tp_method_unregister(uint64_t address)
{
    return 0;
}
int tp_perf_set_outputs(uint32_t outputs)
{
    return 0;
}
int tp_thread_configure(const tp_thread_options *options)
{
    return 0;
}
void tp_sample_write(const uint64_t *frames, size_t frame_count)
{
}
void tp_gc_begin(uint32_t generation, uint32_t reason)
{
}
void tp_gc_end(uint64_t heap_bytes)
{
}
uint32_t tp_type_load_begin(void)
{
    return ANY_ID;
}
void tp_type_load_end(uint32_t load, const char *name, uint64_t type_id)
{
}
