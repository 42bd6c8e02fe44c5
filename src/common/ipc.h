/* The .NET Diagnostics IPC protocol, for both ends.
 *
 * A connection carries one command and its reply, each a 20-byte header and a payload. A runtime
 * that dials out sends an advertise first. Writers append one whole message to a buffer; readers
 * take a cursor over one payload. Functions that can fail return 0 or a negative errno: -EINVAL
 * for bytes that do not decode, -EMSGSIZE for a message over 64 KiB, -ENOMEM. Strings are UTF-8
 * here and UTF-16 on the wire. Nothing here does I/O or exits. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "common/providers.h"

enum {
    TP_IPC_HEADER_BYTES = 20,
    TP_IPC_MESSAGE_MAX_BYTES = UINT16_MAX,
    TP_IPC_ADVERTISE_BYTES = 34,
    TP_IPC_COOKIE_BYTES = 16,
};

/* The command set in the high byte, and the id within it in the low one. */
typedef enum tp_ipc_command {
    TP_IPC_STOP_TRACING = 0x0201, /* u64 session id, echoed in the reply */
    TP_IPC_COLLECT_TRACING = 0x0202,
    TP_IPC_COLLECT_TRACING2 = 0x0203, /* adds: rundown or not (.NET Core 3.1) */
    TP_IPC_COLLECT_TRACING3 = 0x0204, /* stacks or not (.NET 8) */
    TP_IPC_COLLECT_TRACING4 = 0x0205, /* rundown keywords (.NET 9) */
    TP_IPC_COLLECT_TRACING5 = 0x0206, /* event id filters (.NET 10) */
    TP_IPC_COLLECT_TRACING6 = 0x0207, /* blocking buffers (.NET 11) */
    TP_IPC_PROCESS_INFO = 0x0400,
    TP_IPC_RESUME_RUNTIME = 0x0401,
    TP_IPC_PROCESS_ENVIRONMENT = 0x0402,
    TP_IPC_PROCESS_INFO2 = 0x0404,
    TP_IPC_ENABLE_PERF_MAP = 0x0405, /* u32 tp_ipc_perf_map */
    TP_IPC_DISABLE_PERF_MAP = 0x0406,
    TP_IPC_PROCESS_INFO3 = 0x0408,
    TP_IPC_OK = 0xFF00,
    TP_IPC_ERROR = 0xFFFF, /* u32 TP_IPC_E_* */
} tp_ipc_command;

typedef enum tp_ipc_perf_map {
    TP_IPC_PERF_MAP_ALL = 1,
    TP_IPC_PERF_MAP_JITDUMP = 2,
    TP_IPC_PERF_MAP_TEXT = 3,
} tp_ipc_perf_map;

#define TP_IPC_E_BAD_ENCODING 0x80131384u
#define TP_IPC_E_UNKNOWN_COMMAND 0x80131385u /* makes clients fall back to an older command */
#define TP_IPC_E_UNKNOWN_MAGIC 0x80131386u
#define TP_IPC_E_NOT_SUPPORTED 0x80131515u
#define TP_IPC_E_NOT_YET_AVAILABLE 0x8013135Bu
#define TP_IPC_E_RUNTIME_UNINITIALIZED 0x80131371u
#define TP_IPC_E_INVALID_ARGUMENT 0x80070057u
#define TP_IPC_E_OUT_OF_MEMORY 0x8007000Eu
#define TP_IPC_E_FAIL 0x80004005u

/* What "with rundown" means in the commands that carry no rundown keywords. */
#define TP_IPC_DEFAULT_RUNDOWN 0x80020139u

/* A phrase for an error code. */
const char *tp_ipc_error_text(uint32_t code);

typedef struct tp_ipc_header {
    uint16_t command; /* a tp_ipc_command, or one that we do not know */
    size_t payload_bytes;
} tp_ipc_header;

/* Reads TP_IPC_HEADER_BYTES. -EPROTO if the magic is not this protocol's. */
int tp_ipc_read_header(const void *bytes, tp_ipc_header *header) __attribute__((nonnull));

/* Commands and replies with no payload, or one number. Read those with the cursor. */
int tp_ipc_write_empty(tp_buffer *out, tp_ipc_command command);
int tp_ipc_write_u32(tp_buffer *out, tp_ipc_command command, uint32_t value);
int tp_ipc_write_u64(tp_buffer *out, tp_ipc_command command, uint64_t value);

typedef struct tp_ipc_advertise {
    uint8_t cookie[TP_IPC_COOKIE_BYTES]; /* the same on each of a runtime's connections */
    uint64_t pid;                        /* as the runtime sees it */
} tp_ipc_advertise;

int tp_ipc_write_advertise(tp_buffer *out, const tp_ipc_advertise *advertise);

/* Reads TP_IPC_ADVERTISE_BYTES. -EPROTO if the magic is not an advertise's. */
int tp_ipc_read_advertise(const void *bytes, tp_ipc_advertise *advertise) __attribute__((nonnull));

typedef enum tp_ipc_format {
    TP_IPC_FORMAT_NETPERF = 0,
    TP_IPC_FORMAT_NETTRACE = 1,
} tp_ipc_format;

/* A request for a streaming session. The reply is the session's id as a u64, then the trace. */
typedef struct tp_ipc_collect {
    uint32_t buffer_mb;
    uint32_t format;           /* tp_ipc_format */
    uint64_t rundown_keywords; /* 0 for no rundown */
    bool stacks;
    bool block_when_full; /* writers wait, where they would otherwise drop events */
    tp_provider_list providers;
} tp_ipc_collect;

/* `command` is one of the six. What it has no field for is left out. */
int tp_ipc_write_collect(tp_buffer *out, tp_ipc_command command, const tp_ipc_collect *request);

/* Fields that `command` lacks get the values that it implies. -ENOTSUP for a user_events session.
 * After success the caller frees `request->providers`. */
int tp_ipc_read_collect(tp_cursor *payload, tp_ipc_command command, tp_ipc_collect *request);

/* NULL strings are written as empty ones. No string that was read is NULL. */
typedef struct tp_ipc_process_info {
    uint64_t pid;
    uint8_t cookie[TP_IPC_COOKIE_BYTES];
    const char *command_line;
    const char *os;
    const char *architecture;
    const char *entry_assembly; /* from ProcessInfo2 on */
    const char *runtime_version;
    const char *runtime_identifier; /* from ProcessInfo3 on */
} tp_ipc_process_info;

/* The reply to `command`, one of the three. */
int tp_ipc_write_process_info(tp_buffer *out, tp_ipc_command command,
                              const tp_ipc_process_info *info);
int tp_ipc_read_process_info(tp_cursor *payload, tp_ipc_command command, tp_ipc_process_info *info);

/* Only for what tp_ipc_read_process_info filled. */
void tp_ipc_process_info_free(tp_ipc_process_info *info);

/* The reply to ProcessEnvironment, and the block that follows it. `entries` ends with NULL. The
 * reply's payload starts with the block's size as a u32. */
int tp_ipc_write_environment(tp_buffer *out, const char *const *entries);

/* Appends each `NAME=value` in that block to `entries`, with its terminator. */
int tp_ipc_read_environment(tp_cursor *block, tp_buffer *entries);
