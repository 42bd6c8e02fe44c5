/* The loaded modules. Windows has no sampler here, and its native functions go unnamed. */
#include <errno.h>

#include "library/os/profiling.h"
#include "library/os/windows_service.h"

#include <psapi.h>

enum {
    LONGEST_PATH = 4096
};

typedef struct loaded_module {
    tp_native_module facts;
    struct loaded_module *next;
} loaded_module;

static loaded_module *modules;

uint64_t tp_os_modules_refresh(void)
{
    return 0; /* each module is found when a stack first leads into it */
}

void tp_os_modules_release(void)
{
    while (modules) {
        loaded_module *freed = modules;
        modules = freed->next;
        free((void *)freed->facts.path);
        free(freed);
    }
}

/* Asks the memory manager, as the loader's lock may be held by a thread that waits for ours. */
static loaded_module *add_module(uint64_t address)
{
    MEMORY_BASIC_INFORMATION region;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (!VirtualQuery((const void *)address, &region, sizeof region) || region.Type != MEM_IMAGE)
        return NULL;
    const uint8_t *start = region.AllocationBase;
    const uint8_t *end = start;
    while (VirtualQuery(end, &region, sizeof region) && region.AllocationBase == start)
        end += region.RegionSize;
    wchar_t path[LONGEST_PATH] = L"";
    GetMappedFileNameW(GetCurrentProcess(), (void *)start, path, LONGEST_PATH - 1);
    loaded_module *added = calloc(1, sizeof *added);
    const char *name = added ? tp_windows_utf8(path) : NULL;
    if (!name) {
        free(added);
        return NULL;
    }
    added->facts = (tp_native_module){.id = modules ? modules->facts.id + 1 : 1,
                                      .start = (uintptr_t)start,
                                      .size = (uint64_t)(end - start),
                                      .load_bias = (uintptr_t)start,
                                      .path = name,
                                      .build_id = ""};
    added->next = modules;
    return modules = added;
}

const tp_native_module *tp_os_find_module(uint64_t address)
{
    loaded_module *found = modules;
    while (found && address - found->facts.start >= found->facts.size)
        found = found->next;
    found = found ? found : add_module(address);
    return found ? &found->facts : NULL;
}

bool tp_os_find_function(const tp_native_module *module, uint64_t address,
                         tp_loaded_function *function)
{
    (void)module;
    (void)address;
    (void)function;
    return false;
}

const char *tp_os_sampler_name(void)
{
    return "hooks"; /* only what the program passes to tp_sample_write */
}

uint64_t tp_os_sampler_period_ns(void)
{
    return TP_NS_PER_MS;
}

int tp_os_sampler_start(const tp_sample_sink *sink, int signal_number)
{
    (void)sink;
    (void)signal_number;
    return -ENOTSUP;
}

/* The rest are called only for a sampler that has started. */

void tp_os_sampler_stop(void)
{
}

uint64_t tp_os_sampler_poll(uint64_t now_ns)
{
    (void)now_ns;
    return TP_NEVER;
}

void tp_os_sampler_snapshot(void)
{
}

bool tp_os_sampler_snapshot_done(void)
{
    return true;
}

void tp_os_sampler_rest(void)
{
}

void tp_os_sampler_forget(void)
{
}
