// What the tests and the benchmark call from a page.
#include <emscripten.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <tracepipe/hooks.h>
#include <tracepipe/tracepipe.h>

#define EXPORT extern "C" EMSCRIPTEN_KEEPALIVE
#define NAMED extern "C" __attribute__((noinline))
#define UNHOOKED __attribute__((no_instrument_function))

TP_PROVIDER(shop, "Example-Shop");
TP_EVENT(shop, order_placed, 1, TP_LEVEL_INFO, 0x1, TP_I32(items), TP_STR(customer));
TP_EVENT(shop, main_began, 2, TP_LEVEL_INFO, 0x2, TP_I32(init_result));

static volatile unsigned sink;
static double part_ms[2];
static jmp_buf landing;
static tp_counter *orders;

EM_JS(void, call_page, (), { Module["onCall"](); })

UNHOOKED static void busy(double ms)
{
    for (double end = emscripten_get_now() + ms; emscripten_get_now() < end;)
        continue;
}

// A split of time

NAMED void spin(int turns)
{
    unsigned value = sink;
    for (int turn = 0; turn < turns; turn++)
        value = value * value + 1;
    sink = value;
}

NAMED void seventy(int calls, int turns)
{
    for (int call = 0; call < calls; call++)
        spin(turns);
}

NAMED void thirty(int turns)
{
    spin(turns);
}

EXPORT void split(int seventy_calls, int seventy_turns, int thirty_turns)
{
    double start = emscripten_get_now();
    seventy(seventy_calls, seventy_turns);
    double middle = emscripten_get_now();
    thirty(thirty_turns);
    part_ms[0] += middle - start;
    part_ms[1] += emscripten_get_now() - middle;
}

EXPORT void alternate(int rounds, int seventy_turns, int thirty_turns)
{
    for (int round = 0; round < rounds; round++) {
        seventy(1, seventy_turns);
        thirty(thirty_turns);
    }
}

// The time that a part of split() has taken since the last call.
EXPORT UNHOOKED double take_part_ms(int part)
{
    double ms = part_ms[part];
    part_ms[part] = 0;
    return ms;
}

// Events

EXPORT void place_orders(int count)
{
    for (int order = 0; order < count; order++)
        TP_WRITE(shop, order_placed, order, "Ada");
    tp_counter_add(orders, count);
}

// Names of many lengths, up to 96,000 bytes, which are 64,000 in the trace.
EXPORT void place_long_orders(int count)
{
    static const char euro[] = "\u20ac";
    static char name[96001];
    const size_t width = sizeof euro - 1;
    for (int order = 0; order < count; order++) {
        size_t length = rand() % (sizeof name / width) * width;
        for (size_t at = 0; at < length; at += width)
            memcpy(name + at, euro, width);
        name[length] = '\0';
        TP_WRITE(shop, order_placed, order, name);
    }
}

static void *run_worker(void *count)
{
    place_orders(static_cast<int>(reinterpret_cast<intptr_t>(count)));
    MAIN_THREAD_ASYNC_EM_ASM(Module["workersDone"] = (Module["workersDone"] || 0) + 1);
    return nullptr;
}

EXPORT int start_worker(void *count)
{
    pthread_t thread;
    int error = pthread_create(&thread, nullptr, run_worker, count);
    return error ? error : pthread_detach(thread);
}

// A whole session within one task. Returns how many events it kept.
EXPORT int record_at_once(int count, uint32_t format_version)
{
    tp_session_options options = {};
    options.size = sizeof options;
    options.providers = "Example-Shop";
    options.path = "own.nettrace";
    options.format_version = format_version;
    tp_session_result result = {};
    result.size = sizeof result;
    uint64_t session = 0;
    int error = tp_session_start(&options, &session);
    place_orders(count);
    error = error ? error : tp_session_stop(session, &result);
    return error ? error : static_cast<int>(result.events);
}

EXPORT void shut_down()
{
    tp_shutdown();
}

// A tree of calls

namespace shop
{
namespace tax
{
__attribute__((noinline)) void add(int)
{
    busy(0.2);
}
} // namespace tax

__attribute__((noinline)) void total()
{
    busy(0.2);
    tax::add(1);
    busy(0.2);
}
} // namespace shop

NAMED void shop_pay()
{
    busy(250); // far longer than a loaded machine stalls the others
}

NAMED void log_line()
{
    busy(0.2);
}

EXPORT void shop_checkout()
{
    log_line();
    shop::total();
    shop_pay();
    log_line();
}

NAMED void jump()
{
    busy(0.2);
    longjmp(landing, 1);
}

NAMED void approach()
{
    busy(0.2);
    jump();
}

EXPORT void survive_jump()
{
    if (setjmp(landing) == 0)
        approach();
    log_line();
}

EXPORT void visit_page()
{
    call_page();
    log_line();
}

// An interpreter

UNHOOKED static uint64_t register_method(const char *path, const char *scope, const char *name)
{
    tp_method_options options = {};
    options.size = sizeof options;
    options.name = name;
    options.scope = scope;
    options.code_bytes = 1;
    uint64_t address = 0;
    tp_module_register(path, &options.module);
    tp_method_register(&options, &address);
    return address;
}

EXPORT UNHOOKED void interpret(int turns)
{
    static uint64_t run;
    static uint64_t sort;
    if (!run) {
        run = register_method("scripts/app.lua", "App", "run");
        sort = register_method("scripts/list.lua", "Lib.List", "sort");
    }
    tp_hook_enter(run);
    uint32_t load = tp_type_load_begin();
    busy(0.2);
    tp_type_load_end(load, "Lib.List", 1);
    tp_hook_enter(sort);
    for (int turn = 0; turn < turns; turn++) {
        busy(0.2);
        tp_hook_loop();
    }
    tp_hook_leave(sort);
    tp_gc_begin(0, TP_GC_ALLOCATION);
    busy(0.2);
    tp_gc_end(0);
    tp_hook_leave(run);
}

int main()
{
    int result = tp_init(nullptr);
    TP_WRITE(shop, main_began, result);
    tp_counter_options rate = {};
    rate.size = sizeof rate;
    rate.kind = TP_COUNTER_RATE;
    rate.name = "orders";
    tp_counter_new(&orders, TP_PROVIDER_HANDLE(shop), &rate);
    EM_ASM(Module["hasRun"] = true);
}
