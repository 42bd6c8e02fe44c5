/*
 * The stack of an interrupted or blocked thread, by its frame pointers. Memory is read through the
 * kernel, so a wild pointer ends the walk and cannot fault.
 *
 * The chain skips the caller of any function that has no frame of its own. Two such cases are
 * common enough to repair, by finding the return address that the call left behind: a leaf that
 * uses no stack, and the system's libraries, which are built without frame pointers.
 */
#include <link.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "library/os/posix.h"

enum {
    MAX_CODE_RANGES = 1024,
    WORD_BYTES = sizeof(uint64_t),
    WINDOW_BYTES = 1024, /* divides the page size, so a window is readable whole or not at all */
    MAX_SCAN_BYTES = 16384,
    MAX_FRAME_BYTES = 1 << 20,
    MAX_FUNCTION_BYTES = 16384
};

typedef enum code_kind {
    NOT_CODE, /* or generated code */
    PROGRAM_CODE,
    SYSTEM_CODE
} code_kind;

/* A handler may see a range while it changes. That can spoil one stack, and nothing else. */
static struct {
    _Atomic uint64_t start;
    _Atomic uint64_t end;
    _Atomic code_kind kind;
} code_ranges[MAX_CODE_RANGES];
static atomic_size_t code_range_count;

typedef struct stack_reader {
    uint64_t window_start; /* 0 before the first read */
    uint64_t window[WINDOW_BYTES / WORD_BYTES];
} stack_reader;

static code_kind kind_of_module(const char *path)
{
    static const char *const system_names[] = {"libc.",     "libm.", "libpthread.", "libstdc++.",
                                               "libgcc_s.", "ld-",   "linux-vdso."};
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    for (size_t index = 0; index < TP_COUNT_OF(system_names); index++) {
        if (strncmp(name, system_names[index], strlen(system_names[index])) == 0)
            return SYSTEM_CODE;
    }
    return PROGRAM_CODE;
}

static int add_code_ranges(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    size_t *count = context;
    for (size_t index = 0; index < module->dlpi_phnum && *count < MAX_CODE_RANGES; index++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[index];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        code_ranges[*count].start = module->dlpi_addr + segment->p_vaddr;
        code_ranges[*count].end = module->dlpi_addr + segment->p_vaddr + segment->p_memsz;
        code_ranges[*count].kind = kind_of_module(module->dlpi_name);
        ++*count;
    }
    return 0;
}

void tp_posix_unwind_refresh(void)
{
    size_t count = 0;
    tp_os_lock(); /* keeps a fork from inheriting the loader's lock */
    dl_iterate_phdr(add_code_ranges, &count);
    tp_os_unlock();
    code_range_count = count;
}

static code_kind kind_of(uint64_t address)
{
    for (size_t index = 0, count = code_range_count; index < count; index++) {
        if (address >= code_ranges[index].start && address < code_ranges[index].end)
            return code_ranges[index].kind;
    }
    return NOT_CODE;
}

bool tp_posix_read_memory(uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size};
    struct iovec remote = {(void *)address, size}; // NOLINT(performance-no-int-to-ptr)
    return syscall(SYS_process_vm_readv, tp_os_thread_id(), &local, 1, &remote, 1, 0) == (long)size;
}

/* 0 where there is no memory. */
static uint64_t read_word(stack_reader *stack, uint64_t address)
{
    uint64_t start = address - address % WINDOW_BYTES;
    if (start != stack->window_start) {
        if (!tp_posix_read_memory(start, stack->window, WINDOW_BYTES))
            return 0;
        stack->window_start = start;
    }
    return stack->window[(address - start) / WORD_BYTES];
}

/* The instruction before a return address. */
typedef struct call_site {
    bool is_call;
    uint64_t target; /* 0 if the call is indirect */
} call_site;

#ifdef __x86_64__

static const uint8_t system_call[] = {0x0F, 0x05};

static call_site call_before(uint64_t address)
{
    enum {
        CALL_RELATIVE = 0xE8,
        CALL_RELATIVE_BYTES = 5,
        GROUP_5 = 0xFF,
        OPERATION_MASK = 0x38,
        OPERATION_CALL = 0x10,
        LONGEST_CALL = 7
    };
    uint8_t code[LONGEST_CALL];
    if (!tp_posix_read_memory(address - sizeof code, code, sizeof code))
        return (call_site){false, 0};
    if (code[sizeof code - CALL_RELATIVE_BYTES] == CALL_RELATIVE) {
        int32_t distance = 0;
        memcpy(&distance, code + sizeof code - sizeof distance, sizeof distance);
        return (call_site){true, address + (uint64_t)distance};
    }
    for (size_t at = 0; at + 1 < sizeof code; at++) {
        if (code[at] == GROUP_5 && (code[at + 1] & OPERATION_MASK) == OPERATION_CALL)
            return (call_site){true, 0};
    }
    return (call_site){false, 0};
}

/* Whether the code is a stub that jumps through the global offset table. */
static bool is_import_stub(uint64_t address)
{
    static const uint8_t jump[] = {0xFF, 0x25};
    uint8_t code[sizeof "endbr" + sizeof jump] = {0}; /* room for endbr64 and a prefix in front */
    return tp_posix_read_memory(address, code, sizeof code) &&
           memmem(code, sizeof code, jump, sizeof jump);
}

#else

static const uint8_t system_call[] = {0x01, 0x00, 0x00, 0xD4};

static call_site call_before(uint64_t address)
{
    const uint32_t bl_mask = 0xFC000000;
    const uint32_t bl = 0x94000000;
    const uint32_t blr_mask = 0xFFFFFC1F;
    const uint32_t blr = 0xD63F0000;
    uint32_t code = 0;
    if (!tp_posix_read_memory(address - sizeof code, &code, sizeof code))
        return (call_site){false, 0};
    if ((code & bl_mask) != bl)
        return (call_site){(code & blr_mask) == blr, 0};
    const unsigned opcode_bits = 6;
    int32_t distance = (int32_t)(code << opcode_bits) >> (opcode_bits - 2); /* in words of 4 */
    return (call_site){true, address - sizeof code + (uint64_t)distance};
}

static bool is_import_stub(uint64_t address)
{
    const uint32_t adrp_mask = 0x9F00001F;
    const uint32_t adrp_x16 = 0x90000010;
    uint32_t code[2] = {0}; /* a branch target mark may come first */
    return tp_posix_read_memory(address, code, sizeof code) &&
           ((code[0] & adrp_mask) == adrp_x16 || (code[1] & adrp_mask) == adrp_x16);
}

#endif

bool tp_posix_follows_system_call(uint64_t pc)
{
    uint8_t code[sizeof system_call];
    return tp_posix_read_memory(pc - sizeof code, code, sizeof code) &&
           memcmp(code, system_call, sizeof code) == 0;
}

static bool is_above(uint64_t frame, uint64_t previous)
{
    return frame > previous && frame - previous < MAX_FRAME_BYTES && frame % WORD_BYTES == 0;
}

static uint64_t return_address_at(stack_reader *stack, uint64_t frame)
{
    return tp_posix_code_address(read_word(stack, frame + WORD_BYTES));
}

/* A frame record returns to a call in the program and links upward, or it is the outermost. */
static bool is_frame_record(stack_reader *stack, uint64_t frame)
{
    uint64_t address = return_address_at(stack, frame);
    code_kind kind = kind_of(address);
    if (kind == NOT_CODE || (kind == PROGRAM_CODE && !is_above(read_word(stack, frame), frame)))
        return false;
    return call_before(address).is_call;
}

/* Earlier calls leave records behind. The real one came from a call of the function that holds
 * `address`, and leads to another. */
static bool is_frame_of(stack_reader *stack, uint64_t frame, uint64_t address)
{
    if (!is_frame_record(stack, frame))
        return false;
    uint64_t outer = return_address_at(stack, frame);
    uint64_t target = call_before(outer).target;
    if (target != 0 && address - target >= MAX_FUNCTION_BYTES && !is_import_stub(target))
        return false;
    return kind_of(outer) == SYSTEM_CODE || is_frame_record(stack, read_word(stack, frame));
}

static bool returns_from_library(uint64_t address)
{
    if (kind_of(address) != PROGRAM_CODE)
        return false;
    call_site call = call_before(address);
    return call.is_call && (call.target == 0 || is_import_stub(call.target));
}

/* Finds the program's call into a system library, and the frame of the function that made it. */
static uint64_t leave_library(stack_reader *stack, tp_registers *registers)
{
    uint64_t limit = registers->sp + MAX_SCAN_BYTES;
    uint64_t at = registers->sp;
    uint64_t caller = tp_posix_code_address(registers->lr);
    for (; !returns_from_library(caller); at += WORD_BYTES) {
        if (at >= limit)
            return 0;
        caller = tp_posix_code_address(read_word(stack, at));
    }
    if (is_above(registers->fp, at - 1) && is_frame_record(stack, registers->fp))
        return caller;
    /* The library has put the register to other use. */
    while (at < limit && !is_frame_of(stack, at, caller))
        at += WORD_BYTES;
    registers->fp = at < limit ? at : 0;
    return caller;
}

/* The return address of a function that has not made a frame, or 0. */
static uint64_t caller_of_frameless_leaf(stack_reader *stack, const tp_registers *registers)
{
    uint64_t address =
        tp_posix_code_address(registers->lr ? registers->lr : read_word(stack, registers->sp));
    uint64_t outer = return_address_at(stack, registers->fp);
    if (address == outer || kind_of(address) == NOT_CODE)
        return 0;
    call_site call = call_before(address);
    if (call.target == 0 || registers->pc - call.target >= MAX_FUNCTION_BYTES)
        return 0;
    /* If the innermost frame's function starts closer, the word is left from an earlier call. */
    uint64_t framed_function = call_before(outer).target;
    return framed_function >= call.target && framed_function <= registers->pc ? 0 : address;
}

size_t tp_posix_unwind(tp_registers registers, uint64_t *frames, size_t capacity)
{
    stack_reader stack = {0};
    size_t count = 0;
    frames[count++] = registers.pc;
    uint64_t skipped = kind_of(registers.pc) == SYSTEM_CODE
                           ? leave_library(&stack, &registers)
                           : caller_of_frameless_leaf(&stack, &registers);
    if (skipped)
        frames[count++] = skipped;

    uint64_t previous = registers.sp - 1;
    for (uint64_t frame = registers.fp; count < capacity && is_above(frame, previous);) {
        uint64_t address = return_address_at(&stack, frame);
        if (address == 0 || (kind_of(address) == NOT_CODE && !call_before(address).is_call))
            break;
        frames[count++] = address;
        previous = frame;
        frame = read_word(&stack, frame);
    }
    return count;
}
