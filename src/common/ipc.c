#include "common/ipc.h"

#include "common/utf.h"

#include <errno.h>
#include <stdlib.h>

static const char message_magic[] = "DOTNET_IPC_V1";
static const char advertise_magic[] = "ADVR_V1";

enum {
    SESSION_STREAMING = 0,
    SESSION_USER_EVENTS = 1,
    BUFFER_DROP = 0,
    BUFFER_BLOCK = 1,
    PROCESS_INFO3_VERSION = 1,
    PROCESS_INFO_STRINGS = 6,
};

const char *tp_ipc_error_text(uint32_t code)
{
    switch (code) {
    case TP_IPC_E_BAD_ENCODING:
        return "the command could not be decoded";
    case TP_IPC_E_UNKNOWN_COMMAND:
        return "the command is unknown";
    case TP_IPC_E_UNKNOWN_MAGIC:
        return "the protocol version is unknown";
    case TP_IPC_E_NOT_SUPPORTED:
        return "the command is not supported";
    case TP_IPC_E_NOT_YET_AVAILABLE:
    case TP_IPC_E_RUNTIME_UNINITIALIZED:
        return "the runtime has not started yet";
    case TP_IPC_E_INVALID_ARGUMENT:
        return "an argument is invalid";
    case TP_IPC_E_OUT_OF_MEMORY:
        return "it is out of memory";
    default:
        return "the command failed";
    }
}

static bool read_magic(tp_cursor *cursor, const char *magic, size_t size)
{
    const uint8_t *bytes = tp_cursor_take(cursor, size);
    return bytes && memcmp(bytes, magic, size) == 0;
}

int tp_ipc_read_header(const void *bytes, tp_ipc_header *header)
{
    tp_cursor cursor = tp_cursor_over(bytes, TP_IPC_HEADER_BYTES);
    if (!read_magic(&cursor, message_magic, sizeof message_magic))
        return -EPROTO;
    uint16_t size = tp_cursor_u16(&cursor);
    uint8_t set = tp_cursor_u8(&cursor);
    uint8_t id = tp_cursor_u8(&cursor);
    if (size < TP_IPC_HEADER_BYTES)
        return -EINVAL;
    header->command = (uint16_t)(set << 8 | id);
    header->payload_bytes = size - TP_IPC_HEADER_BYTES;
    return 0;
}

/* Returns where the message starts, for end_message. */
static size_t begin_message(tp_buffer *out, tp_ipc_command command)
{
    size_t start = out->size;
    tp_buffer_put(out, message_magic, sizeof message_magic);
    tp_buffer_u16(out, 0);
    tp_buffer_u8(out, (uint8_t)(command >> 8));
    tp_buffer_u8(out, (uint8_t)command);
    tp_buffer_u16(out, 0);
    return start;
}

static int end_message(tp_buffer *out, size_t start)
{
    if (out->failed)
        return -ENOMEM;
    if (out->size - start > TP_IPC_MESSAGE_MAX_BYTES) {
        out->size = start;
        return -EMSGSIZE;
    }
    uint16_t size = (uint16_t)(out->size - start);
    tp_buffer_patch(out, start + sizeof message_magic, &size, sizeof size);
    return 0;
}

int tp_ipc_write_empty(tp_buffer *out, tp_ipc_command command)
{
    return end_message(out, begin_message(out, command));
}

int tp_ipc_write_u32(tp_buffer *out, tp_ipc_command command, uint32_t value)
{
    size_t start = begin_message(out, command);
    tp_buffer_u32(out, value);
    return end_message(out, start);
}

int tp_ipc_write_u64(tp_buffer *out, tp_ipc_command command, uint64_t value)
{
    size_t start = begin_message(out, command);
    tp_buffer_u64(out, value);
    return end_message(out, start);
}

int tp_ipc_write_advertise(tp_buffer *out, const tp_ipc_advertise *advertise)
{
    tp_buffer_put(out, advertise_magic, sizeof advertise_magic);
    tp_buffer_put(out, advertise->cookie, sizeof advertise->cookie);
    tp_buffer_u64(out, advertise->pid);
    tp_buffer_u16(out, 0);
    return out->failed ? -ENOMEM : 0;
}

int tp_ipc_read_advertise(const void *bytes, tp_ipc_advertise *advertise)
{
    tp_cursor cursor = tp_cursor_over(bytes, TP_IPC_ADVERTISE_BYTES);
    if (!read_magic(&cursor, advertise_magic, sizeof advertise_magic))
        return -EPROTO;
    tp_cursor_copy(&cursor, advertise->cookie, sizeof advertise->cookie);
    advertise->pid = tp_cursor_u64(&cursor);
    return 0;
}

/* A count of UTF-16 units, the terminator among them, and the units. NULL is a count of 0. */
static void write_string(tp_buffer *out, const char *text)
{
    size_t count_offset = out->size;
    tp_buffer_u32(out, 0);
    if (!text)
        return;
    tp_buffer_utf16z(out, text);
    uint32_t units = (uint32_t)((out->size - count_offset - sizeof units) / sizeof(uint16_t));
    tp_buffer_patch(out, count_offset, &units, sizeof units);
}

/* Appends a string to `out` with its terminator, and returns where it starts. */
static size_t read_string(tp_cursor *cursor, tp_buffer *out)
{
    size_t start = out->size;
    uint64_t units = tp_cursor_u32(cursor);
    tp_cursor text = tp_cursor_split(cursor, units * sizeof(uint16_t));
    if (units)
        tp_utf16_to_utf8(out, tp_cursor_utf16z(&text));
    if (text.failed)
        tp_cursor_fail(cursor);
    tp_buffer_u8(out, 0);
    return start;
}

static int outcome(const tp_cursor *cursor, const tp_buffer *strings)
{
    if (cursor->failed)
        return -EINVAL;
    return strings->failed ? -ENOMEM : 0;
}

static void write_provider(tp_buffer *out, tp_ipc_command command,
                           const tp_provider_config *provider)
{
    tp_buffer_u64(out, provider->keywords);
    tp_buffer_u32(out, provider->level);
    write_string(out, provider->name);
    write_string(out, provider->arguments);
    if (command < TP_IPC_COLLECT_TRACING5)
        return;
    tp_buffer_u8(out, provider->only_listed);
    tp_buffer_u32(out, provider->event_id_count);
    tp_buffer_put(out, provider->event_ids, provider->event_id_count * sizeof(uint32_t));
}

int tp_ipc_write_collect(tp_buffer *out, tp_ipc_command command, const tp_ipc_collect *request)
{
    size_t start = begin_message(out, command);
    if (command >= TP_IPC_COLLECT_TRACING5)
        tp_buffer_u32(out, SESSION_STREAMING);
    tp_buffer_u32(out, request->buffer_mb);
    tp_buffer_u32(out, request->format);
    if (command >= TP_IPC_COLLECT_TRACING4)
        tp_buffer_u64(out, request->rundown_keywords);
    else if (command >= TP_IPC_COLLECT_TRACING2)
        tp_buffer_u8(out, request->rundown_keywords != 0);
    if (command >= TP_IPC_COLLECT_TRACING3)
        tp_buffer_u8(out, request->stacks);
    tp_buffer_u32(out, (uint32_t)request->providers.count);
    for (size_t i = 0; i < request->providers.count; i++)
        write_provider(out, command, &request->providers.items[i]);
    if (command >= TP_IPC_COLLECT_TRACING6)
        tp_buffer_u32(out, request->block_when_full ? BUFFER_BLOCK : BUFFER_DROP);
    return end_message(out, start);
}

/* `scratch` holds the strings and ids until the list has copied them. */
static int read_provider(tp_cursor *payload, tp_ipc_command command, tp_buffer *scratch,
                         tp_provider_list *list)
{
    tp_provider_config provider = {0};
    provider.keywords = tp_cursor_u64(payload);
    provider.level = tp_cursor_u32(payload);
    tp_buffer_clear(scratch);
    size_t name = read_string(payload, scratch);
    size_t arguments = read_string(payload, scratch);
    tp_buffer_zeros(scratch, -scratch->size % sizeof(uint32_t));
    size_t event_ids = scratch->size;
    if (command >= TP_IPC_COLLECT_TRACING5) {
        provider.only_listed = tp_cursor_u8(payload) != 0;
        provider.event_id_count = tp_cursor_u32(payload);
        tp_cursor ids =
            tp_cursor_split(payload, (uint64_t)provider.event_id_count * sizeof(uint32_t));
        tp_buffer_put(scratch, ids.at, tp_cursor_left(&ids));
    }
    int result = outcome(payload, scratch);
    if (result < 0)
        return result;
    provider.name = (const char *)scratch->bytes + name;
    provider.arguments = (const char *)scratch->bytes + arguments;
    provider.event_ids = (const void *)(scratch->bytes + event_ids);
    return *provider.name ? tp_provider_list_add(list, &provider) : -EINVAL;
}

static int read_providers(tp_cursor *payload, tp_ipc_command command, tp_provider_list *list)
{
    uint32_t count = tp_cursor_u32(payload);
    int result = count == 0 || count > TP_PROVIDERS_MAX ? -EINVAL : 0;
    tp_buffer scratch = {0};
    for (uint32_t i = 0; i < count && result == 0; i++)
        result = read_provider(payload, command, &scratch, list);
    tp_buffer_free(&scratch);
    return result;
}

int tp_ipc_read_collect(tp_cursor *payload, tp_ipc_command command, tp_ipc_collect *request)
{
    *request = (tp_ipc_collect){.rundown_keywords = TP_IPC_DEFAULT_RUNDOWN, .stacks = true};
    uint32_t type = command >= TP_IPC_COLLECT_TRACING5 ? tp_cursor_u32(payload) : SESSION_STREAMING;
    if (type != SESSION_STREAMING)
        return type == SESSION_USER_EVENTS ? -ENOTSUP : -EINVAL;
    request->buffer_mb = tp_cursor_u32(payload);
    request->format = tp_cursor_u32(payload);
    if (command >= TP_IPC_COLLECT_TRACING4)
        request->rundown_keywords = tp_cursor_u64(payload);
    else if (command >= TP_IPC_COLLECT_TRACING2 && !tp_cursor_u8(payload))
        request->rundown_keywords = 0;
    if (command >= TP_IPC_COLLECT_TRACING3)
        request->stacks = tp_cursor_u8(payload) != 0;

    int result = read_providers(payload, command, &request->providers);
    uint32_t mode = command >= TP_IPC_COLLECT_TRACING6 ? tp_cursor_u32(payload) : BUFFER_DROP;
    request->block_when_full = mode == BUFFER_BLOCK;
    if (result == 0 && (payload->failed || mode > BUFFER_BLOCK || request->buffer_mb == 0 ||
                        request->format > TP_IPC_FORMAT_NETTRACE))
        result = -EINVAL;
    if (result < 0)
        tp_provider_list_free(&request->providers);
    return result;
}

/* How many of the strings, in the order of the struct, the reply to `command` holds. */
static size_t process_info_strings(tp_ipc_command command)
{
    if (command == TP_IPC_PROCESS_INFO)
        return 3;
    return command == TP_IPC_PROCESS_INFO2 ? 5 : PROCESS_INFO_STRINGS;
}

int tp_ipc_write_process_info(tp_buffer *out, tp_ipc_command command,
                              const tp_ipc_process_info *info)
{
    const char *strings[PROCESS_INFO_STRINGS] = {info->command_line,    info->os,
                                                 info->architecture,    info->entry_assembly,
                                                 info->runtime_version, info->runtime_identifier};
    size_t start = begin_message(out, TP_IPC_OK);
    if (command == TP_IPC_PROCESS_INFO3)
        tp_buffer_u32(out, PROCESS_INFO3_VERSION);
    tp_buffer_u64(out, info->pid);
    tp_buffer_put(out, info->cookie, sizeof info->cookie);
    /* The stock client cannot read a count of 0 here. */
    for (size_t i = 0; i < process_info_strings(command); i++)
        write_string(out, strings[i] ? strings[i] : "");
    return end_message(out, start);
}

int tp_ipc_read_process_info(tp_cursor *payload, tp_ipc_command command, tp_ipc_process_info *info)
{
    *info = (tp_ipc_process_info){0};
    if (command == TP_IPC_PROCESS_INFO3)
        tp_cursor_skip(payload, sizeof(uint32_t)); /* later versions only add at the end */
    info->pid = tp_cursor_u64(payload);
    tp_cursor_copy(payload, info->cookie, sizeof info->cookie);

    /* All the strings share one allocation, which starts at the first. */
    const char **strings[PROCESS_INFO_STRINGS] = {
        &info->command_line,    &info->os,
        &info->architecture,    &info->entry_assembly,
        &info->runtime_version, &info->runtime_identifier};
    size_t starts[PROCESS_INFO_STRINGS];
    tp_buffer text = {0};
    for (size_t i = 0; i < PROCESS_INFO_STRINGS; i++)
        starts[i] = i < process_info_strings(command) ? read_string(payload, &text) : text.size - 1;
    int result = outcome(payload, &text);
    if (result < 0) {
        tp_buffer_free(&text);
        return result;
    }
    for (size_t i = 0; i < PROCESS_INFO_STRINGS; i++)
        *strings[i] = (const char *)text.bytes + starts[i];
    return 0;
}

void tp_ipc_process_info_free(tp_ipc_process_info *info)
{
    free((void *)info->command_line);
    *info = (tp_ipc_process_info){0};
}

int tp_ipc_write_environment(tp_buffer *out, const char *const *entries)
{
    size_t start = begin_message(out, TP_IPC_OK);
    tp_buffer_u32(out, 0);
    tp_buffer_u16(out, 0);
    int result = end_message(out, start);

    size_t block = out->size;
    uint32_t count = 0;
    while (entries[count])
        count++;
    tp_buffer_u32(out, count);
    for (uint32_t i = 0; i < count; i++)
        write_string(out, entries[i]);
    uint32_t block_bytes = (uint32_t)(out->size - block);
    tp_buffer_patch(out, start + TP_IPC_HEADER_BYTES, &block_bytes, sizeof block_bytes);
    return out->failed ? -ENOMEM : result;
}

int tp_ipc_read_environment(tp_cursor *block, tp_buffer *entries)
{
    for (uint32_t count = tp_cursor_u32(block); count > 0 && !block->failed; count--)
        read_string(block, entries);
    return outcome(block, entries);
}
