/* Clocks, memory and threads, and the module that stands for the process. */
#include <emscripten.h>
#include <emscripten/heap.h>
#include <emscripten/threading.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "library/os/browser.h"

enum {
    SMALL_POOL_BYTES = 512 << 10,
    LARGEST_POOL_BYTES = 32 << 20,
    POOL_SHARE_OF_HEAP = 16,
    PROCESS_ID_MASK = (1 << 30) - 1,
    MAX_NAME_BYTES = 1024
};

TP_OS_THREAD_LOCAL bool tp_browser_is_page_thread;
bool tp_browser_has_hooks;

static uint32_t process_id;
static tp_native_module only_module = {
    .id = 1, .start = TP_BROWSER_CODE_START, .size = TP_BROWSER_CODE_BYTES, .build_id = ""};

EM_JS(double, tp_js_now_ms, (void), { return tracepipeHost.now(); })
EM_JS(double, tp_js_unix_ms, (void), { return Date.now(); })
EM_JS(int, tp_js_random_byte, (void), { return Math.random() * 256; })
EM_JS_DEPS(tp_process, "$wasmTable")
EM_JS(void, tp_js_function_name, (uint32_t slot, char *name, size_t capacity),
      { tracepipeHost.copyText(tracepipeNameAt(slot), name, capacity); })

/* An import that another file declares plainly is no import after link-time optimization. */
double tp_browser_now_ms(void)
{
    return tp_js_now_ms();
}

uint64_t tp_os_now_ns(void)
{
    return (uint64_t)(tp_browser_now_ms() * TP_NS_PER_MS);
}

tp_instant tp_os_instant(void)
{
    uint64_t ns = tp_os_now_ns();
    return (tp_instant){ns, ns};
}

int64_t tp_os_unix_ms(void)
{
    return (int64_t)tp_js_unix_ms();
}

void tp_os_choose_ticks(bool allow_cycle_counter)
{
    (void)allow_cycle_counter;
}

/* Memory is never lazy here. The page's thread drains a full buffer itself, so only other threads
 * gain from a large one. */
uint64_t tp_browser_max_pool_bytes(void)
{
    size_t share = TP_OS_HAS_THREADS ? emscripten_get_heap_max() / POOL_SHARE_OF_HEAP : 0;
    return TP_MIN(TP_MAX(share, (size_t)SMALL_POOL_BYTES), (size_t)LARGEST_POOL_BYTES);
}

void *tp_os_pages_new(size_t size)
{
    int saved_errno = errno;
    void *pages = TP_OS_HAS_THREADS ? emscripten_builtin_memalign(TP_OS_CACHE_LINE_BYTES, size)
                                    : emscripten_builtin_malloc(size);
    errno = saved_errno;
    return pages ? memset(pages, 0, size) : NULL;
}

void tp_os_pages_free(void *pages, size_t size)
{
    (void)size;
    emscripten_builtin_free(pages);
}

uint64_t tp_os_thread_id(void)
{
    static atomic_uint last_id;
    static TP_OS_THREAD_LOCAL unsigned id;
    if (id == 0)
        id = ++last_id;
    return id;
}

static pthread_key_t exit_key;
static void (*_Atomic thread_exited)(void *value);

static void create_exit_key(void)
{
    pthread_key_create(&exit_key, thread_exited);
}

bool tp_os_thread_watch(void (*exited)(void *value), void *value)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    thread_exited = exited;
    pthread_once(&once, create_exit_key);
    return pthread_setspecific(exit_key, value) == 0;
}

tp_stack_bounds tp_os_stack_bounds(void)
{
    return (tp_stack_bounds){0};
}

/* Every atomic operation of WebAssembly is sequentially consistent. */
void tp_os_fence_all(void)
{
}

void tp_browser_name_process(const char *name)
{
    tp_browser_is_page_thread = true;
    tp_os_thread_id(); /* so that it is the first */
    only_module.path = name;
    tp_os_random(&process_id, sizeof process_id);
    process_id = (process_id & PROCESS_ID_MASK) + 1;
}

tp_os_process tp_os_describe_process(void)
{
    return (tp_os_process){
        .id = process_id,
        .processor_count = (uint32_t)emscripten_num_logical_cores(),
        .name = only_module.path,
        .os = "Browser",
        .architecture = "wasm",
        .runtime_identifier = "browser-wasm",
    };
}

void tp_os_command_line(tp_buffer *out)
{
    tp_buffer_text(out, only_module.path);
}

/* For ids that must differ, not for secrets. */
void tp_os_random(void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++)
        ((uint8_t *)bytes)[at] = (uint8_t)tp_js_random_byte();
}

bool tp_os_hosts_dotnet(void)
{
    return false;
}

uint64_t tp_os_modules_refresh(void)
{
    return 1;
}

void tp_os_modules_release(void)
{
}

const tp_native_module *tp_os_find_module(uint64_t address)
{
    return address - only_module.start < only_module.size ? &only_module : NULL;
}

bool tp_os_find_function(const tp_native_module *module, uint64_t address,
                         tp_loaded_function *function)
{
    (void)module;
    static char name[MAX_NAME_BYTES];
    tp_js_function_name(tp_browser_slot_of(address), name, sizeof name);
    *function = (tp_loaded_function){address - address % TP_BROWSER_FUNCTION_BYTES,
                                     TP_BROWSER_FUNCTION_BYTES, name};
    return name[0] != '\0';
}
