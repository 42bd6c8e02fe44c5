#include "library/tracer/settings.h"

#include <errno.h>

#include "library/tracer/number.h"
#include "library/tracer/session.h"

enum {
    MAX_NAME_BYTES = 64,
    MB_SHIFT = 20
};

static bool is_ignored;
/* The session whose settings .NET would follow too, if it started. */
static uint64_t contested_session;

void tp_settings_ignore(bool ignore)
{
    is_ignored = ignore;
}

static const char *read_prefixed(const char *prefix, const char *name)
{
    char whole[MAX_NAME_BYTES];
    size_t length = strlen(prefix);
    memcpy(whole, prefix, length + 1);
    memcpy(whole + length, name, strlen(name) + 1);
    return is_ignored ? NULL : tp_os_setting(whole);
}

tp_setting tp_setting_get(const char *name)
{
    /* An empty TRACEPIPE_ variable still wins, which is how to cancel an inherited one. */
    const char *own = read_prefixed("TRACEPIPE_", name);
    const char *text = own ? own : read_prefixed("DOTNET_", name);
    return (tp_setting){text && *text ? text : NULL, !own};
}

uint32_t tp_setting_number(const char *name, unsigned base, uint32_t otherwise)
{
    const char *text = tp_setting_get(name).text;
    uint32_t value = 0;
    return text && tp_number_parse_integer(text, base, &value) ? value : otherwise;
}

static uint32_t session_flags(void)
{
    return (tp_setting_number("EventPipeEnableStackwalk", 16, 1) ? 0 : TP_SESSION_NO_STACKS) |
           (tp_setting_number("EventPipeRundown", 16, 1) ? 0 : TP_SESSION_NO_RUNDOWN) |
           (tp_setting_number("EventPipeBufferingMode", 16, 0) ? TP_SESSION_BLOCK : 0);
}

void tp_settings_start_session(bool beside_dotnet, bool is_first_start)
{
    if (!tp_setting_number("EnableEventPipe", 16, 0))
        return;
    uint64_t megabytes = tp_setting_number("EventPipeCircularMB", 16, 0);
    tp_session_spec spec = {
        .owner = TP_OWNER_ENVIRONMENT,
        .buffer_bytes = megabytes ? megabytes << MB_SHIFT : TP_DEFAULT_BUFFER_BYTES,
        .format_version =
            !TP_PREFERS_SIZE && tp_setting_number("EventPipeFormat", 10, 0) == 6 ? 6 : 0,
        .flags = session_flags(),
    };
    const char *providers = tp_setting_get("EventPipeConfig").text;
    /* The providers before a faulty one are still worth recording. */
    tp_provider_list_parse(&spec.providers, providers ? providers : "*," TP_SAMPLER_PROVIDER,
                           TP_PROVIDER_DEFAULTS_ENVIRONMENT, NULL);

    tp_setting path = tp_setting_get("EventPipeOutputPath");
    tp_file_policy policy = TP_FILE_KEEP_EXISTING;
    if (!path.is_inherited && is_first_start)
        policy = TP_FILE_OVERWRITE;
    else if (path.is_inherited && beside_dotnet)
        policy = TP_FILE_LEAVE_NAME;
    uint64_t id = 0;
    if (tp_output_create_file(&spec.output, path.text ? path.text : "trace.nettrace", policy) == 0)
        tp_session_open(&spec, &id);
    else
        tp_session_spec_free(&spec);
    bool is_contested = TP_OS_HAS_FILES && policy == TP_FILE_KEEP_EXISTING && path.is_inherited &&
                        tp_setting_get("EnableEventPipe").is_inherited && !spec.output.is_renamed;
    contested_session = is_contested ? id : 0;
}

void tp_settings_yield_to_dotnet(void)
{
    tp_session *session = tp_session_find(contested_session);
    if (!session || !tp_os_hosts_dotnet())
        return;
    session->spec.output.error = -EEXIST; /* not one more byte goes to that file */
    contested_session = 0;
    if (session->stop_requested_ns == 0)
        tp_settings_start_session(true, false);
}
