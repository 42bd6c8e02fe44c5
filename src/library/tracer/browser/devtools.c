/* Passes calls on to the DevTools profiler. Nothing refers to this file unless that is linked. */
#include <emscripten.h>

#include "library/os/browser.h"
#include "library/tracer/code.h"

EM_JS(void, tp_js_entered, (uint32_t address, size_t depth),
      { tracepipeDevtools.entered(address, depth); })
EM_JS(void, tp_js_left, (size_t depth), { tracepipeDevtools.left(depth); })
EM_JS(void, tp_js_sleep_changed, (bool is_asleep), { tracepipeDevtools.sleepChanged(is_asleep); })
EM_JS(void, tp_js_phase_began, (tp_os_phase phase), { tracepipeDevtools.phaseBegan(phase); })
EM_JS(void, tp_js_phase_ended, (tp_os_phase phase, const char *name),
      { tracepipeDevtools.phaseEnded(phase, UTF8ToString(name)); })
EM_JS(void, tp_js_describe_slot, (uint32_t slot), { tracepipeDevtools.describeSlot(slot); })
EM_JS(void, tp_js_describe_method, (const char *name, const char *scope, const char *module), {
    tracepipeDevtools.describeMethod(UTF8ToString(name), UTF8ToString(scope), UTF8ToString(module));
})

EMSCRIPTEN_KEEPALIVE void tp_devtools_observe(bool observes)
{
    static const tp_browser_observer observer = {tp_js_entered, tp_js_left, tp_js_sleep_changed,
                                                 tp_js_phase_began, tp_js_phase_ended};
    tp_browser_observe(observes ? &observer : NULL);
}

/* Answers through describeSlot() or describeMethod(), unless the address is unknown. */
EMSCRIPTEN_KEEPALIVE void tp_devtools_describe(uint32_t address)
{
    if (tp_os_find_module(address)) {
        tp_js_describe_slot(tp_browser_slot_of(address));
    } else if (!tp_os_holds_lock()) {
        tp_os_lock();
        const tp_method *method = tp_code_find_method(address);
        if (method)
            tp_js_describe_method(method->name, method->scope, tp_code_find_module(method->module));
        tp_os_unlock();
    }
}
