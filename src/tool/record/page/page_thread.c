#include "tool/record/page/page_thread.h"

#include "tool/base/json_input.h"
#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/model/runtime_events.h"

#include <math.h>

#define ONLY_V8 " C# shows as the interpreter, mono_interp_exec_method, and the rest is whole."
#define NO_STACKS(cause) "There are no C# stacks, because " cause ONLY_V8
#define UNREADABLE                                                                           \
    "the page's memory could not be read. That takes leave to trace a child process, and a " \
    "browser outside Snap or Flatpak."

#define DENIED NO_STACKS(UNREADABLE)
#define THREADS NO_STACKS("this runtime was built with threads.")
#define UNKNOWN_LAYOUT NO_STACKS("this runtime is not laid out as those of .NET 8 to 10 are.")
#define COMPILED                                                                              \
    "This app was compiled ahead of time. Methods that were left to the interpreter show as " \
    "mono_interp_exec_method."
#define COMPILED_AND_DENIED COMPILED " The others have the compiler's names, because " UNREADABLE

enum {
    SHA256_BYTES = 32,
    KILOBYTE = 1024,
    US_PER_MS = 1000,
    MAX_ASSEMBLIES_BYTES = 256 << 20,
};

/* Mono's reasons for a collection, and the nearest of the GCStart event's. */
static const struct {
    const char *pattern;
    uint32_t reason;
} REASONS[] = {{"user request", 1}, {"LOS", 4}};

static void note(tp_page_thread *thread, const char *key, const char *text)
{
    if (tp_page_trace_note(thread->join.trace, key, text))
        tp_log_warning("%s", text);
}

static void drop_sampler(tp_page_thread *thread)
{
    tp_join_drop_managed(&thread->join);
    tp_mono_sampler_free(thread->sampler);
    thread->sampler = NULL;
}

static void forget_runtime(tp_page_thread *thread)
{
    drop_sampler(thread);
    tp_mono_aot_names_free(&thread->join.compiled);
    thread->assembly_bytes_left = 0;
    json_decref(thread->runtime);
    thread->runtime = NULL;
}

static void take_managed_samples(tp_page_thread *thread)
{
    if (!thread->sampler || (tp_mono_sampler_take(thread->sampler, &thread->join.managed) &&
                             !tp_join_is_mostly_unreadable(&thread->join)))
        return;
    note(thread, TP_NOTE_NO_MANAGED_STACKS, UNKNOWN_LAYOUT);
    drop_sampler(thread);
}

/* Writes the C# samples for which V8's will never come. */
static void end_runtime(tp_page_thread *thread)
{
    take_managed_samples(thread);
    if (thread->sampler)
        tp_join_write(&thread->join, &(tp_v8_profile){.end_ns = tp_now_ns()});
    forget_runtime(thread);
    tp_runtime_symbols_free(&thread->join.symbols);
}

static void on_profile(tp_page_thread *thread, const json_t *parameters)
{
    tp_v8_profile profile = {0};
    if (tp_text_starts_with(tp_json_text_at(parameters, "title"), "tracepipe ") &&
        tp_v8_profile_read(&profile, json_object_get(parameters, "profile"))) {
        take_managed_samples(thread);
        tp_join_write(&thread->join, &profile);
    }
    tp_v8_profile_free(&profile);
}

static uint32_t as_u32(const json_t *number)
{
    return (uint32_t)json_integer_value(number);
}

static uint32_t u32_at(const json_t *object, const char *key)
{
    return as_u32(json_object_get(object, key));
}

static void copy_bytes(const json_t *array, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)as_u32(json_array_get(array, i));
}

static bool find_memory(const json_t *runtime, const json_t *processes, tp_page_memory *memory)
{
    tp_page_marker marker = {.address = u32_at(runtime, "markerAddress"),
                             .memory_bytes = u32_at(runtime, "memoryBytes")};
    copy_bytes(json_object_get(runtime, "marker"), marker.bytes, sizeof marker.bytes);
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        if (strcmp(tp_json_text_at(process, "type"), "renderer") == 0 &&
            tp_page_memory_find(memory, (int)u32_at(process, "id"), &marker))
            return true;
    }
    return false;
}

static void start_sampler(tp_page_thread *thread, const json_t *runtime)
{
    tp_mono_sampler_options options = {
        .facts = {.memory_bytes = u32_at(runtime, "memoryBytes"),
                  .stack_top = u32_at(runtime, "stackTop"),
                  .known_method = u32_at(runtime, "knownMethod")},
        .memory = thread->memory,
        .period_ns = thread->clock.period_ns,
    };
    const json_t *calls = json_object_get(runtime, "calls");
    options.facts.call_count = TP_MIN(json_array_size(calls), (size_t)TP_MONO_MAX_CALLS);
    for (size_t i = 0; i < options.facts.call_count; i++) {
        const json_t *call = json_array_get(calls, i);
        options.facts.calls[i] =
            (tp_mono_call){(uint16_t)u32_at(call, "opcode"), (uint16_t)u32_at(call, "length"),
                           json_is_true(json_object_get(call, "isDirect"))};
    }
    thread->sampler = tp_mono_sampler_start(&options);
}

static void on_assembly(tp_page_thread *thread, json_t *assembly)
{
    if (thread->runtime) {
        json_array_append(json_object_get(thread->runtime, "assemblies"), assembly);
        return;
    }
    size_t size = u32_at(assembly, "size");
    if (size == 0 || size > thread->assembly_bytes_left)
        return;
    thread->assembly_bytes_left -= size;
    void *bytes = tp_alloc(size, 1);
    if (tp_page_memory_read(&thread->memory, u32_at(assembly, "address"), bytes, size))
        tp_mono_aot_names_add(&thread->join.compiled, tp_cursor_over(bytes, size));
    free(bytes);
}

static void start_naming_compiled_code(tp_page_thread *thread, const json_t *runtime)
{
    thread->assembly_bytes_left = MAX_ASSEMBLIES_BYTES;
    const json_t *assemblies = json_object_get(runtime, "assemblies");
    for (size_t i = 0; i < json_array_size(assemblies); i++)
        on_assembly(thread, json_array_get(assemblies, i));
}

static void on_processes(void *self, const json_t *result)
{
    tp_page_thread *thread = self;
    json_t *runtime = thread->runtime;
    if (!runtime)
        return;
    thread->runtime = NULL;
    bool is_compiled = json_is_true(json_object_get(runtime, "isCompiled"));
    if (!find_memory(runtime, json_object_get(result, "processInfo"), &thread->memory)) {
        note(thread, TP_NOTE_NO_MANAGED_STACKS, is_compiled ? COMPILED_AND_DENIED : DENIED);
    } else if (is_compiled) {
        note(thread, TP_NOTE_NO_MANAGED_STACKS, COMPILED);
        start_naming_compiled_code(thread, runtime);
    } else {
        start_sampler(thread, runtime);
    }
    json_decref(runtime);
}

static void on_runtime(tp_page_thread *thread, json_t *report)
{
    forget_runtime(thread);
    if (!json_object_get(report, "marker")) {
        bool has_threads = json_is_true(json_object_get(report, "hasThreads"));
        note(thread, TP_NOTE_NO_MANAGED_STACKS, has_threads ? THREADS : UNKNOWN_LAYOUT);
        return;
    }
    thread->runtime = json_incref(report);
    tp_chromium_ask(thread->chromium, "", "SystemInfo.getProcessInfo", NULL, on_processes, thread);
}

static void on_build(tp_page_thread *thread, const json_t *report)
{
    if (json_is_true(json_object_get(report, "isDebug")))
        note(thread, TP_NOTE_DEBUG_BUILD,
             "This is a Debug build, which the interpreter does not optimise. Its times and shares "
             "differ from those of a published app.");
    uint8_t sha256[SHA256_BYTES];
    copy_bytes(json_object_get(report, "sha256"), sha256, sizeof sha256);
    tp_runtime_symbols_free(&thread->join.symbols);
    tp_runtime_symbols_add_local(&thread->join.symbols, tp_json_text_at(report, "version"),
                                 tp_cursor_over(sha256, sizeof sha256));
}

static int64_t duration_ns(double milliseconds)
{
    return tp_v8_time_ns(fmax(milliseconds, 0) * US_PER_MS);
}

static int64_t time_of(const tp_page_thread *thread, const json_t *report)
{
    double start_ms = (double)thread->clock.start_unix_ns / TP_NS_PER_MS;
    int64_t since_start_ns = duration_ns(tp_json_number_at(report, "unixMs") - start_ms);
    return TP_MIN(thread->clock.start_ns + since_start_ns, tp_now_ns());
}

static void on_collection(tp_page_thread *thread, const json_t *report)
{
    int64_t pause_ns = duration_ns(tp_json_number_at(report, "pauseMs"));
    tp_page_collection collection = {
        .start_ns = time_of(thread, report) - pause_ns,
        .pause_ns = pause_ns,
        .generation =
            json_is_true(json_object_get(report, "isMajor")) ? TP_GC_OLDEST_GENERATION : 0,
        .promoted_bytes = (uint64_t)u32_at(report, "promotedKB") * KILOBYTE,
        .old_bytes = (uint64_t)u32_at(report, "oldKB") * KILOBYTE,
        .large_bytes = (uint64_t)u32_at(report, "largeKB") * KILOBYTE,
    };
    for (size_t i = 0; i < TP_COUNT_OF(REASONS); i++)
        if (strstr(tp_json_text_at(report, "reason"), REASONS[i].pattern))
            collection.reason = REASONS[i].reason;
    tp_page_trace_collection(thread->join.trace, thread->join.thread, &collection);
}

static void on_startup(tp_page_thread *thread, const json_t *report)
{
    int64_t phases_ns[TP_STARTUP_PHASES];
    const json_t *phases = json_object_get(report, "phasesMs");
    for (size_t i = 0; i < TP_STARTUP_PHASES; i++)
        phases_ns[i] = duration_ns(json_number_value(json_array_get(phases, i)));
    tp_page_trace_startup(thread->join.trace, time_of(thread, report),
                          u32_at(report, "downloadBytes"), phases_ns);
}

static void on_report(tp_page_thread *thread, const char *text)
{
    json_t *report = json_loads(text, 0, NULL);
    const char *kind = tp_json_text_at(report, "kind");
    if (strcmp(kind, "runtime") == 0)
        on_runtime(thread, report);
    else if (strcmp(kind, "assembly") == 0)
        on_assembly(thread, report);
    else if (strcmp(kind, "build") == 0)
        on_build(thread, report);
    else if (strcmp(kind, "symbols") == 0 && thread->join.symbols.names.count == 0)
        tp_runtime_symbols_add(&thread->join.symbols, tp_json_text_at(report, "text"));
    else if (strcmp(kind, "collection") == 0)
        on_collection(thread, report);
    else if (strcmp(kind, "startup") == 0)
        on_startup(thread, report);
    json_decref(report);
}

void tp_page_thread_on_event(tp_page_thread *thread, const char *method, const json_t *parameters)
{
    if (strcmp(method, "Profiler.consoleProfileFinished") == 0)
        on_profile(thread, parameters);
    else if (strcmp(method, "Runtime.bindingCalled") == 0)
        on_report(thread, tp_json_text_at(parameters, "payload"));
    else if (strcmp(method, "Page.frameNavigated") == 0 &&
             !json_object_get(json_object_get(parameters, "frame"), "parentId"))
        end_runtime(thread);
}

static void on_rotated(void *self, const json_t *result)
{
    (void)result;
    ((tp_page_thread *)self)->awaited_profiles--;
}

void tp_page_thread_request_profile(tp_page_thread *thread, bool is_last)
{
    char *call = tp_format("globalThis[Symbol.for('tracepipe.rotate')]?.(%d)\n//# sourceURL=%s",
                           is_last, TP_AGENT_URL);
    thread->awaited_profiles++;
    tp_chromium_ask(thread->chromium, thread->session, "Runtime.evaluate",
                    json_pack("{sssb}", "expression", call, "silent", true), on_rotated, thread);
    free(call);
}

tp_page_thread *tp_page_thread_new(tp_chromium *chromium, const char *session, const char *name,
                                   tp_page_trace *trace, tp_page_clock clock)
{
    tp_page_thread *thread = tp_alloc(1, sizeof *thread);
    thread->chromium = chromium;
    thread->session = tp_strdup(session);
    thread->clock = clock;
    thread->join = (tp_join){.trace = trace, .thread = tp_page_trace_thread(trace, name)};
    tp_chromium_send(chromium, session, "Profiler.enable", NULL);
    tp_chromium_send(chromium, session, "Profiler.setSamplingInterval",
                     json_pack("{si}", "interval", (int)(clock.period_ns / TP_NS_PER_US)));
    tp_chromium_send(chromium, session, "Runtime.addBinding",
                     json_pack("{ss}", "name", "tracepipeReport"));
    return thread;
}

void tp_page_thread_end(tp_page_thread *thread)
{
    if (thread->has_ended)
        return;
    thread->has_ended = true;
    end_runtime(thread);
}

void tp_page_thread_free(tp_page_thread *thread)
{
    free(thread->session);
    free(thread);
}
