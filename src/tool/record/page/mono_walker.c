/* The interpreter keeps a frame for each call on the C stack, and each frame points to the one that
 * it last made. Frames stay there after they return, so a callee counts only while its caller's
 * saved position is just after an instruction that makes such a call. Native code that calls back
 * into C# starts a new chain, lower on the C stack. */
#include "tool/record/page/mono_walker.h"

#include "tool/base/intern.h"

/* Mono's private structures, as indexes of 32-bit words. They are alike in .NET 8, 9 and 10. */
enum {
    METHOD_CLASS = 2, /* MonoMethod */
    METHOD_NAME = 4,
    METHOD_WORDS,

    CLASS_OUTER = 8, /* MonoClass */
    CLASS_IMAGE,
    CLASS_NAME,
    CLASS_NAMESPACE,
    CLASS_WORDS,

    IMAGE_ASSEMBLY_NAME = 7, /* MonoImage */

    BODY_METHOD = 0, /* InterpMethod */
    BODY_CODE = 2,
    BODY_DATA = 5,
    BODY_INFO = 14,
    BODY_FRAME_BYTES = 19,
    BODY_WORDS,

    INFO_METHOD = 0, /* MonoJitInfo */
    INFO_CODE = 2,
    INFO_CODE_BYTES = 4,
    INFO_WORDS,

    LIMITS_START = 0, /* the part of ThreadContext that describes the stack of locals */
    LIMITS_END,
    LIMITS_REAL_END,
    LIMITS_POINTER,
    LIMITS_WORDS,
};

typedef struct interp_frame {
    uint32_t caller;
    uint32_t body;
    uint32_t result;
    uint32_t locals;
    uint32_t callee;
    uint32_t position;
} interp_frame;

enum {
    WORD = sizeof(uint32_t),
    LOCALS_BYTES = 1 << 20,
    RED_ZONE_BYTES = 8 << 10,
    RESERVED_LOCALS_BYTES = 16,
    CALL_MAX_WORDS = 8,
    CALL_TARGET_OPERAND = 3,

    SCAN_BYTES = 256 << 10,
    FIRST_WINDOW_BYTES = 64 << 10,
    MAX_WINDOW_BYTES = 2 << 20,
    PAGE_BYTES = 4096,
    MAX_NAME_BYTES = 512,
    MAX_NESTING = 8,
    /* Dynamic methods are freed and their memory is used again, so what was read gets old. */
    WALKS_PER_CACHE = 4096,
    MAX_READS_PER_WALK = 4096,
    MAX_KEPT_BYTES = 512 << 20,
};

typedef struct method_body {
    const tp_mono_method *name;
    uint32_t method;
    uint32_t code;
    uint32_t code_bytes; /* 0 while it is being prepared */
    uint32_t data;
    uint32_t frame_bytes;
} method_body;

/* The instruction before a saved position. */
typedef struct mono_call_site {
    const tp_mono_call *call; /* NULL if it makes no frame */
    uint16_t words[CALL_MAX_WORDS];
    uint32_t target; /* the MonoMethod of a direct call */
} mono_call_site;

struct tp_mono_walker {
    tp_mono_memory memory;
    tp_mono_facts facts;
    uint32_t limits_address;
    uint32_t locals_start;
    uint32_t reads_left;
    uint64_t walks;

    tp_intern_table texts;
    tp_intern_table names;
    tp_intern_table stacks;
    tp_arena cache;
    tp_map bodies; /* these two from an address to what is in `cache` */
    tp_map sites;

    uint8_t *window; /* a copy of the top of the C stack */
    uint32_t window_start;
    TP_VEC(const tp_mono_method *) path;
};

static bool read_bytes(tp_mono_walker *walker, uint32_t address, void *into, size_t size)
{
    if (walker->reads_left == 0 || size > UINT32_MAX - address)
        return false;
    walker->reads_left--;
    return walker->memory.read(walker->memory.self, address, into, size);
}

static bool read_words(tp_mono_walker *walker, uint32_t address, uint32_t *words, size_t count)
{
    return address != 0 && address % WORD == 0 && read_bytes(walker, address, words, count * WORD);
}

/* Appends a name. It is read a page at a time, as the memory may end after any. */
static bool read_text(tp_mono_walker *walker, uint32_t address, tp_buffer *out)
{
    char text[MAX_NAME_BYTES];
    for (uint32_t size = 0; address != 0 && size < sizeof text;) {
        uint32_t part = TP_MIN(MAX_NAME_BYTES - size, PAGE_BYTES - (address + size) % PAGE_BYTES);
        if (!read_bytes(walker, address + size, text + size, part))
            return false;
        size += part;
        if (memchr(text, '\0', size) || size == sizeof text) {
            tp_buffer_put(out, text, strnlen(text, size));
            return true;
        }
    }
    return false;
}

/* Appends "Namespace.Outer+Inner", and gives the class's image. */
static bool read_type(tp_mono_walker *walker, uint32_t address, int nesting, tp_buffer *out,
                      uint32_t *image)
{
    uint32_t class[CLASS_WORDS];
    if (nesting > MAX_NESTING || !read_words(walker, address, class, CLASS_WORDS))
        return false;
    if (class[CLASS_OUTER] ? !read_type(walker, class[CLASS_OUTER], nesting + 1, out, image)
                           : !read_text(walker, class[CLASS_NAMESPACE], out))
        return false;
    if (out->size > 0)
        tp_buffer_u8(out, class[CLASS_OUTER] ? '+' : '.');
    *image = class[CLASS_IMAGE];
    return read_text(walker, class[CLASS_NAME], out);
}

static const char *keep_text(tp_mono_walker *walker, tp_buffer *text)
{
    const char *kept = tp_intern_string(&walker->texts, tp_buffer_cstring(text));
    tp_buffer_free(text);
    return kept;
}

static const tp_mono_method *read_name(tp_mono_walker *walker, uint32_t address)
{
    uint32_t method[METHOD_WORDS];
    uint32_t image = 0;
    uint32_t assembly_name = 0;
    tp_buffer assembly = {0};
    tp_buffer type = {0};
    tp_buffer name = {0};
    bool is_read = read_words(walker, address, method, METHOD_WORDS) &&
                   read_type(walker, method[METHOD_CLASS], 0, &type, &image) &&
                   read_text(walker, method[METHOD_NAME], &name) &&
                   read_words(walker, image + IMAGE_ASSEMBLY_NAME * WORD, &assembly_name, 1) &&
                   read_text(walker, assembly_name, &assembly);
    tp_mono_method whole = {keep_text(walker, &assembly), keep_text(walker, &type),
                            keep_text(walker, &name)};
    if (!is_read)
        return NULL;
    uint32_t id = tp_intern(&walker->names, &whole, sizeof whole);
    return walker->names.entries.items[id].bytes;
}

static const void *find_cached(const tp_map *map, uint32_t address)
{
    return (const void *)(uintptr_t)tp_map_get(map, address);
}

/* A prepared method's code has a description, which must point back to both. */
static const method_body *read_body(tp_mono_walker *walker, uint32_t address)
{
    const method_body *known = find_cached(&walker->bodies, address);
    uint32_t words[BODY_WORDS];
    uint32_t info[INFO_WORDS] = {0};
    if (known || !read_words(walker, address, words, BODY_WORDS))
        return known;
    if (words[BODY_INFO] &&
        (!read_words(walker, words[BODY_INFO], info, INFO_WORDS) ||
         info[INFO_METHOD] != words[BODY_METHOD] || info[INFO_CODE] != words[BODY_CODE]))
        return NULL;
    method_body body = {.name = read_name(walker, words[BODY_METHOD]),
                        .method = words[BODY_METHOD],
                        .code = words[BODY_CODE],
                        .code_bytes = info[INFO_CODE_BYTES],
                        .data = words[BODY_DATA],
                        .frame_bytes = words[BODY_FRAME_BYTES]};
    if (!body.name)
        return NULL;
    known = tp_arena_copy(&walker->cache, &body, sizeof body);
    if (body.code_bytes > 0)
        *tp_map_at(&walker->bodies, address) = (uintptr_t)known;
    return known;
}

static bool read_target(tp_mono_walker *walker, const method_body *body, mono_call_site *site)
{
    uint32_t callee = 0;
    uint32_t slot = body->data + site->words[CALL_TARGET_OPERAND] * (uint32_t)WORD;
    return read_words(walker, slot, &callee, 1) &&
           read_words(walker, callee + BODY_METHOD * WORD, &site->target, 1);
}

static const mono_call_site *read_site(tp_mono_walker *walker, const method_body *body,
                                       uint32_t position)
{
    const mono_call_site *known = find_cached(&walker->sites, position);
    uint16_t before[CALL_MAX_WORDS];
    if (known || !read_bytes(walker, position - (uint32_t)sizeof before, before, sizeof before))
        return known;
    mono_call_site site = {0};
    for (size_t i = 0; i < walker->facts.call_count && !site.call; i++) {
        const tp_mono_call *call = &walker->facts.calls[i];
        if (call->length < 2 || call->length > CALL_MAX_WORDS ||
            before[CALL_MAX_WORDS - call->length] != call->opcode)
            continue;
        site.call = call;
        memcpy(site.words, before + CALL_MAX_WORDS - call->length, call->length * sizeof *before);
    }
    if (site.call && site.call->is_direct && !read_target(walker, body, &site))
        return NULL;
    known = tp_arena_copy(&walker->cache, &site, sizeof site);
    *tp_map_at(&walker->sites, position) = (uintptr_t)known;
    return known;
}

/* One of the operands says where the callee's locals begin. Calls on strings and values put the
 * new object there first. */
static bool passes_locals(const mono_call_site *site, uint32_t offset)
{
    for (size_t i = 1; i < site->call->length; i++)
        if (site->words[i] == offset)
            return true;
    return false;
}

typedef struct live_frame {
    uint32_t address;
    interp_frame frame;
    const method_body *body;
} live_frame;

static bool copy_frame(const tp_mono_walker *walker, uint32_t address, live_frame *into)
{
    uint32_t top = walker->facts.stack_top;
    if (address < walker->window_start || address >= top || top - address < sizeof into->frame)
        return false;
    into->address = address;
    memcpy(&into->frame, walker->window + (address - walker->window_start), sizeof into->frame);
    return true;
}

typedef enum call_check {
    CALLS_NOTHING,
    CALLS_FRAME,
    CALLS_BEYOND_WINDOW
} call_check;

/* The frames were not copied at one instant, so the callee must also fit the instruction. */
static call_check find_callee(tp_mono_walker *walker, const live_frame *caller, live_frame *callee)
{
    const interp_frame *frame = &caller->frame;
    const method_body *body = caller->body;
    if (frame->position <= body->code || frame->position - body->code > body->code_bytes ||
        frame->callee == 0 || frame->callee >= caller->address)
        return CALLS_NOTHING;
    const mono_call_site *site = read_site(walker, body, frame->position);
    if (!site || !site->call)
        return CALLS_NOTHING;
    if (!copy_frame(walker, frame->callee, callee))
        return CALLS_BEYOND_WINDOW;
    if (callee->frame.caller != caller->address ||
        !passes_locals(site, callee->frame.locals - frame->locals))
        return CALLS_NOTHING;
    callee->body = read_body(walker, callee->frame.body);
    bool fits = callee->body && (!site->call->is_direct || callee->body->method == site->target);
    return fits ? CALLS_FRAME : CALLS_NOTHING;
}

static uint32_t end_of_locals(const live_frame *at)
{
    return at->frame.locals + at->body->frame_bytes;
}

/* The range of the stack of locals in which the next chain would start. */
typedef struct locals_range {
    uint32_t first;
    uint32_t last;
    uint32_t pointer; /* the end of the innermost frame's locals; 0 if it moved during the copy */
} locals_range;

/* The first frame of a chain that has returned looks the same, but it is in no call, and the
 * pointer is not at the end of its locals. */
static bool find_root(tp_mono_walker *walker, uint32_t below, locals_range range, live_frame *root)
{
    bool found = false;
    live_frame at;
    live_frame callee;
    for (uint32_t address = below - (uint32_t)sizeof at.frame;
         address < below && copy_frame(walker, address, &at); address -= WORD) {
        if (at.frame.caller != 0 || at.frame.locals < range.first || at.frame.locals > range.last ||
            at.frame.result != at.frame.locals)
            continue;
        at.body = read_body(walker, at.frame.body);
        if (!at.body)
            continue;
        if (find_callee(walker, &at, &callee) != CALLS_NOTHING) {
            *root = at;
            return true;
        }
        if (!found && (at.body->code_bytes == 0 ? range.first == walker->locals_start
                                                : end_of_locals(&at) == range.pointer)) {
            *root = at;
            found = true;
        }
    }
    return found;
}

static void widen_window(tp_mono_walker *walker)
{
    uint32_t top = walker->facts.stack_top;
    uint32_t bytes = TP_MAX(2 * (top - walker->window_start), (uint32_t)FIRST_WINDOW_BYTES);
    bytes = TP_MIN(bytes, TP_MIN(top, (uint32_t)MAX_WINDOW_BYTES));
    walker->window = tp_realloc(walker->window, bytes + 1, 1);
    walker->window_start = top - bytes;
}

/* `before` and `after` are the pointer to the locals, on either side of the copy. */
static tp_mono_state follow_chains(tp_mono_walker *walker, uint32_t before, uint32_t after)
{
    uint32_t used = TP_MIN(before, after);
    locals_range range = {walker->locals_start, walker->locals_start + RESERVED_LOCALS_BYTES,
                          before == after ? before : 0};
    live_frame at = {.address = walker->facts.stack_top};
    live_frame next;
    while (find_root(walker, at.address, range, &next)) {
        call_check check = CALLS_FRAME;
        for (; check == CALLS_FRAME; check = find_callee(walker, &at, &next)) {
            at = next;
            TP_PUSH(walker->path, at.body->name);
            if (at.body->code_bytes > 0)
                range.first = end_of_locals(&at);
        }
        if (check == CALLS_BEYOND_WINDOW) {
            widen_window(walker);
            return TP_MONO_UNREADABLE;
        }
        if (range.first >= used)
            break;
        range.last = used - 1;
    }
    if (!at.body)
        return after - walker->locals_start <= RESERVED_LOCALS_BYTES ? TP_MONO_IDLE
                                                                     : TP_MONO_UNREADABLE;
    return at.body->code_bytes > 0 ? TP_MONO_RUNNING : TP_MONO_PREPARING;
}

static bool read_pointer(tp_mono_walker *walker, uint32_t *pointer)
{
    uint32_t limits[LIMITS_WORDS];
    if (!read_words(walker, walker->limits_address, limits, LIMITS_WORDS))
        return false;
    *pointer = limits[LIMITS_POINTER];
    return limits[LIMITS_START] == walker->locals_start;
}

static void forget_bodies(tp_mono_walker *walker)
{
    tp_map_clear(&walker->bodies);
    tp_map_clear(&walker->sites);
    tp_arena_free(&walker->cache);
}

tp_mono_stack tp_mono_walk(tp_mono_walker *walker)
{
    if (++walker->walks % WALKS_PER_CACHE == 0)
        forget_bodies(walker);
    walker->reads_left = MAX_READS_PER_WALK;
    walker->path.count = 0;
    uint32_t before = 0;
    uint32_t after = 0;
    if (!read_pointer(walker, &before))
        return (tp_mono_stack){.state = TP_MONO_GONE};
    if (before - walker->locals_start <= RESERVED_LOCALS_BYTES)
        return (tp_mono_stack){.state = TP_MONO_IDLE};
    if (walker->texts.arena.total_bytes + walker->stacks.arena.total_bytes > MAX_KEPT_BYTES ||
        !read_bytes(walker, walker->window_start, walker->window,
                    walker->facts.stack_top - walker->window_start) ||
        !read_pointer(walker, &after))
        return (tp_mono_stack){.state = TP_MONO_UNREADABLE};

    tp_mono_stack stack = {.state = follow_chains(walker, before, after)};
    if (walker->reads_left == 0)
        stack.state = TP_MONO_UNREADABLE;
    if (stack.state != TP_MONO_RUNNING && stack.state != TP_MONO_PREPARING)
        return stack;
    stack.depth = (uint32_t)TP_MIN(walker->path.count, (size_t)TP_MONO_MAX_DEPTH);
    const void *innermost = (const void *)(walker->path.items + walker->path.count - stack.depth);
    uint32_t id = tp_intern(&walker->stacks, innermost, stack.depth * sizeof(void *));
    stack.methods = (const tp_mono_method *const *)walker->stacks.entries.items[id].bytes;
    return stack;
}

static bool are_limits(const uint32_t *words)
{
    uint32_t start = words[LIMITS_START];
    return words[LIMITS_REAL_END] - start == LOCALS_BYTES &&
           words[LIMITS_END] - start == LOCALS_BYTES - RED_ZONE_BYTES &&
           words[LIMITS_POINTER] - start < LOCALS_BYTES;
}

/* The thread's context is thread-local, so it is found by its shape. */
static bool find_limits(tp_mono_walker *walker)
{
    uint32_t *words = tp_alloc(SCAN_BYTES / WORD, WORD);
    uint32_t total = walker->facts.memory_bytes;
    size_t found = 0;
    for (uint64_t at = 0; at < total; at += SCAN_BYTES - (LIMITS_WORDS - 1) * WORD) {
        size_t size = (size_t)TP_MIN(total - at, (uint64_t)SCAN_BYTES);
        if (!walker->memory.read(walker->memory.self, (uint32_t)at, words, size))
            break;
        for (size_t i = 0; i + LIMITS_WORDS <= size / WORD; i++) {
            if (!are_limits(words + i))
                continue;
            walker->limits_address = (uint32_t)(at + i * WORD);
            walker->locals_start = words[i + LIMITS_START];
            found++;
        }
    }
    free(words);
    return found == 1;
}

static bool reads_known_method(tp_mono_walker *walker)
{
    const tp_mono_method *known = read_name(walker, walker->facts.known_method);
    return known && strcmp(known->assembly, "System.Private.CoreLib") == 0 &&
           strcmp(known->type, "System.Object") == 0 && strcmp(known->name, "ToString") == 0;
}

tp_mono_walker *tp_mono_walker_new(tp_mono_memory memory, const tp_mono_facts *facts)
{
    tp_mono_walker *walker = tp_alloc(1, sizeof *walker);
    walker->memory = memory;
    walker->facts = *facts;
    walker->reads_left = MAX_READS_PER_WALK;
    walker->window_start = facts->stack_top;
    widen_window(walker);
    if (facts->call_count > 0 && reads_known_method(walker) && find_limits(walker))
        return walker;
    tp_mono_walker_free(walker);
    return NULL;
}

void tp_mono_walker_free(tp_mono_walker *walker)
{
    if (!walker)
        return;
    tp_intern_free(&walker->texts);
    tp_intern_free(&walker->names);
    tp_intern_free(&walker->stacks);
    tp_arena_free(&walker->cache);
    tp_map_free(&walker->bodies);
    tp_map_free(&walker->sites);
    free(walker->window);
    TP_VEC_FREE(walker->path);
    free(walker);
}
