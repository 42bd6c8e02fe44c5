#include "tool/record/sampler/perf_records.h"

/* The kernel numbers arm64's registers as DWARF does. For x86-64 it has rax, rbx, rcx, rdx, rsi,
 * rdi, rbp, rsp and rip, then seven that we leave out, then r8 to r15. */
#define X64_REGISTER_MASK UINT64_C(0xFF01FF)
static const uint8_t x64_registers[] = {0, 3, 2,  1,  4,  5,  TP_X64_FP, TP_X64_SP, TP_X64_PC,
                                        8, 9, 10, 11, 12, 13, 14,        15};

uint64_t tp_perf_register_mask(void)
{
    return TP_MACHINE_OWN.is_arm64 ? (UINT64_C(1) << TP_REGISTER_COUNT) - 1 : X64_REGISTER_MASK;
}

/* The fields of `sample_type` that begin a sample, and end every other record. */
static void parse_identity(tp_cursor *fields, tp_perf_record *record)
{
    record->pid = tp_cursor_u32(fields);
    record->thread = tp_cursor_u32(fields);
    record->time_ns = tp_cursor_i64(fields);
    record->origin = tp_cursor_u64(fields);
}

static void parse_mapping(tp_cursor *body, tp_mapping *mapping)
{
    tp_cursor_skip(body, 2 * sizeof(uint32_t)); /* process and thread */
    mapping->start = tp_cursor_u64(body);
    mapping->end = mapping->start + tp_cursor_u64(body);
    mapping->file_offset = tp_cursor_u64(body);
    tp_cursor_skip(body, 2 * sizeof(uint32_t)); /* device */
    mapping->inode = tp_cursor_u64(body);
    tp_cursor_skip(body, sizeof(uint64_t) + 2 * sizeof(uint32_t)); /* generation, access, flags */
    mapping->path = tp_cursor_cstring(body);
    if (strcmp(mapping->path, "//anon") == 0)
        mapping->path = "";
}

bool tp_perf_record_parse(struct perf_event_header header, tp_cursor body, tp_perf_record *record)
{
    const size_t identity_bytes = 3 * sizeof(uint64_t);
    if (header.type == PERF_RECORD_SAMPLE) {
        parse_identity(&body, record);
        record->kind = TP_PERF_SAMPLE;
        record->sample = body;
        return !body.failed;
    }
    tp_cursor ending =
        tp_cursor_slice(body, tp_cursor_left(&body) - identity_bytes, identity_bytes);
    parse_identity(&ending, record);
    switch (header.type) {
    case PERF_RECORD_MMAP2:
        record->kind =
            header.misc & PERF_RECORD_MISC_MMAP_DATA ? TP_PERF_DATA_MAPPING : TP_PERF_MAPPING;
        parse_mapping(&body, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        record->kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? TP_PERF_EXEC : TP_PERF_NAME;
        record->pid = tp_cursor_u32(&body);
        record->thread = tp_cursor_u32(&body);
        record->name = tp_cursor_cstring(&body);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = header.type == PERF_RECORD_FORK ? TP_PERF_FORK : TP_PERF_EXIT;
        record->pid = tp_cursor_u32(&body);
        record->parent.pid = tp_cursor_u32(&body);
        record->thread = tp_cursor_u32(&body);
        record->parent.thread = tp_cursor_u32(&body);
        break;
    case PERF_RECORD_SWITCH:
        record->kind = TP_PERF_SWITCH;
        record->state = !(header.misc & PERF_RECORD_MISC_SWITCH_OUT) ? TP_OWN_THREAD_RUNNING
                        : header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
                            ? TP_OWN_THREAD_PREEMPTED
                            : TP_OWN_THREAD_BLOCKED;
        break;
    case PERF_RECORD_LOST:
        tp_cursor_skip(&body, sizeof(uint64_t)); /* event id */
        record->kind = TP_PERF_LOST;
        record->lost = tp_cursor_u64(&body);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        record->kind = header.type == PERF_RECORD_THROTTLE ? TP_PERF_THROTTLE : TP_PERF_UNTHROTTLE;
        break;
    default:
        return false;
    }
    return !body.failed && !ending.failed;
}

static void read_chain(tp_cursor *fields, tp_perf_sample *sample)
{
    tp_cursor chain = tp_cursor_split(fields, tp_cursor_u64(fields) * sizeof(uint64_t));
    bool in_kernel = false;
    sample->depth = sample->kernel_depth = 0;
    while (tp_cursor_left(&chain) > 0 && sample->depth < TP_PERF_MAX_FRAMES) {
        uint64_t address = tp_cursor_u64(&chain);
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            in_kernel = address != (uint64_t)PERF_CONTEXT_USER;
            continue;
        }
        sample->chain[sample->depth++] = address;
        sample->kernel_depth += in_kernel;
    }
}

void tp_perf_sample_read(tp_cursor fields, tp_perf_sample *sample)
{
    read_chain(&fields, sample);
    sample->has_user = tp_cursor_u64(&fields) == PERF_SAMPLE_REGS_ABI_64;
    if (!sample->has_user)
        return;
    tp_user_sample *user = &sample->user;
    *user = (tp_user_sample){.machine = TP_MACHINE_OWN};
    size_t count = user->machine.is_arm64 ? TP_REGISTER_COUNT : TP_COUNT_OF(x64_registers);
    for (size_t i = 0; i < count; i++)
        user->registers[user->machine.is_arm64 ? i : x64_registers[i]] = tp_cursor_u64(&fields);
    uint64_t asked_bytes = tp_cursor_u64(&fields);
    user->stack_is_cut = tp_cursor_left(&fields) == asked_bytes;
    user->stack = fields;
    uint32_t first_caller = TP_MIN(sample->kernel_depth + 1, sample->depth);
    user->chain = sample->chain + first_caller;
    user->chain_depth = sample->depth - first_caller;
}
