/* Fails each of the library's allocations in turn. The linker sends them here. */
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "subject.h"

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
char *__real_strdup(const char *text);
char *__real_strndup(const char *text, size_t size);
void __real_free(void *block);
void *__real_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset);

static atomic_long until_failure = -1;
static atomic_long live_blocks;
static const void *_Atomic watched_block;

void watch_block(const void *block)
{
    watched_block = block;
}

bool was_watched_block_freed(void)
{
    return !watched_block;
}

static bool fails(void)
{
    if (until_failure < 0 || until_failure-- != 0)
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    live_blocks += block != NULL;
    return block;
}

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : counted(__real_malloc(size));
}
void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : counted(__real_calloc(count, size));
}
char *__wrap_strdup(const char *text)
{
    return fails() ? NULL : counted(__real_strdup(text));
}
char *__wrap_strndup(const char *text, size_t size)
{
    return fails() ? NULL : counted(__real_strndup(text, size));
}

void *__wrap_realloc(void *old, size_t size)
{
    if (!old)
        return __wrap_malloc(size);
    return fails() ? NULL : __real_realloc(old, size);
}

void __wrap_free(void *block)
{
    live_blocks -= block != NULL;
    if (block == watched_block)
        watched_block = NULL;
    __real_free(block);
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset)
{
    return fails() ? MAP_FAILED : __real_mmap(at, size, protection, flags, file, offset);
}

static int checked(int result)
{
    REQUIRE(result == 0 || result == -ENOMEM);
    return result;
}

static void use_provider(tp_provider *provider, tp_event_type *event)
{
    static const tp_field_spec fields[] = {{"text", TP_FIELD_STR}, {0}};
    const tp_event_options definition = {
        .size = sizeof definition, .name = "event", .fields = fields};
    const tp_counter_options histogram = {
        .size = sizeof histogram, .name = "counter", .kind = TP_COUNTER_HISTOGRAM};
    tp_counter *counter = NULL;
    checked(tp_event_define(event, provider, &definition));
    checked(tp_counter_new(&counter, provider, &histogram));
    tp_counter_record(counter, 1);
}

static void record(const tp_event_type *event)
{
    const tp_session_options options = {
        .size = sizeof options,
        .providers =
            "Starved:0:5:EventCounterIntervalSec=1,System.Diagnostics.Metrics:2:4:Metrics=Starved",
        .output = TP_OUTPUT_MEMORY,
        .format_version = 6};
    uint64_t session = 0;
    if (checked(tp_session_start(&options, &session)) != 0)
        return;
    tp_method_options method = {.size = sizeof method, .name = "method", .code_bytes = 1};
    uint64_t address = 0;
    if (checked(tp_module_register("module", &method.module)) == 0) {
        checked(tp_method_register(&method, &address));
        REQUIRE(tp_module_unregister(method.module) == 0);
    }
    tp_event_write(event, (tp_arg[]){tp_arg_str("text")}, 1, NULL);
    tp_session_result result = {.size = sizeof result};
    bool was_wanted = tp_event_enabled(event);
    if (checked(tp_session_stop(session, &result)) == 0)
        REQUIRE(result.events + result.lost >= was_wanted);
    free(result.data);
}

/* Prints how many allocations there were to fail. */
void run_starved(const long *numbers)
{
    (void)numbers;
    tp_shutdown();
    const long baseline = live_blocks;
    long round = 0;
    for (bool has_failed = true; has_failed; round++) {
        tp_provider provider = {0};
        tp_event_type event = {0};
        until_failure = round;
        errno = EDOM;
        if (checked(tp_provider_register(&provider, "Starved")) == 0)
            use_provider(&provider, &event);
        if (checked(tp_init(NULL)) == 0)
            record(&event);
        tp_shutdown();
        tp_provider_unregister(&provider);
        has_failed = atomic_exchange(&until_failure, -1) < 0;
        REQUIRE(errno == EDOM);
        REQUIRE(live_blocks == baseline);
    }
    printf("%ld\n", round);
}
