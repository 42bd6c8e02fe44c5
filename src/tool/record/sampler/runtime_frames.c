#include "tool/record/sampler/runtime_frames.h"

#include "tool/base/text.h"
#include "tool/record/sampler/runtime_work/functions.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    MAX_KNOWN_ADDRESSES = 1 << 17,
    THREAD_START_FRAMES = 2, /* of the C library */
};

static const char *const work_names[] = {
    [TP_WORK_UNKNOWN] = "[.NET runtime]",
    [TP_WORK_GC] = "[GC]",
    [TP_WORK_GC_HANDLES] = "[GC handles]",
    [TP_WORK_JIT] = "[JIT]",
    [TP_WORK_ALLOCATION] = "[allocation]",
    [TP_WORK_EXCEPTIONS] = "[exceptions]",
    [TP_WORK_TYPE_LOADING] = "[type loading]",
    [TP_WORK_LOCKS] = "[locks]",
    [TP_WORK_FIRST_CALL] = "[first-call setup]",
    [TP_WORK_TIERING] = "[tiered compilation]",
    [TP_WORK_TIERING_COUNTERS] = "[tiering counters]",
    [TP_WORK_NATIVE_CALL] = "[native call transition]",
    [TP_WORK_START_UP] = "[runtime start-up]",
    [TP_WORK_SHUTDOWN] = "[runtime shutdown]",
    [TP_WORK_FINALIZER] = "[finalizer thread]",
    [TP_WORK_TRACING] = "[event tracing]",
};

/* As the kernel has them, cut to 15 bytes. */
static const struct {
    const char *prefix;
    tp_runtime_work work;
} runtime_threads[] = {
    {".NET BGC", TP_WORK_GC},
    {".NET Server GC", TP_WORK_GC},
    {".NET Tiered", TP_WORK_TIERING},
    {".NET Finalizer", TP_WORK_FINALIZER},
    {".NET EventPipe", TP_WORK_TRACING},
};

typedef struct {
    tp_runtime_functions functions;
    int fd;
    uint64_t offset_from_address;
} runtime_file;

typedef enum {
    IN_MANAGED_CODE = 1,
    IN_OTHER_CODE,
    IN_RUNTIME,
    IN_RUNTIME_IN_APP, /* linked into the program of a single-file app */
} frame_owner;

/* It fits in a map's value. */
typedef struct {
    uint8_t owner; /* frame_owner */
    uint8_t work;  /* tp_runtime_work */
    bool is_send;
    uint32_t name; /* a label + 1, or 0 */
} frame_facts;

void tp_runtime_files_free(tp_runtime_files *files)
{
    size_t position = 0;
    for (const tp_map_entry *entry; (entry = tp_map_next(&files->by_image, &position));) {
        runtime_file *file = (runtime_file *)(uintptr_t)entry->value;
        tp_runtime_functions_free(&file->functions);
        if (file->fd >= 0)
            close(file->fd);
        free(file);
    }
    tp_map_free(&files->by_image);
}

void tp_runtime_frames_free(tp_runtime_frames *labeller)
{
    tp_map_free(&labeller->known);
}

static size_t read_code(void *self, uint64_t address, void *out, size_t size)
{
    const runtime_file *file = self;
    ssize_t count = pread(file->fd, out, size, (off_t)(address + file->offset_from_address));
    return count < 0 ? 0 : (size_t)count;
}

static runtime_file *open_runtime(const tp_region *region, uint32_t pid)
{
    runtime_file *file = tp_alloc(1, sizeof *file);
    char *path = tp_native_file_path(pid, &region->mapping);
    file->fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    file->offset_from_address = region->mapping.file_offset - region->image->origin;
    if (!TP_MACHINE_OWN.is_arm64)
        file->functions.code = (tp_byte_source){file, read_code};
    tp_mapped_file mapped;
    tp_error ignored;
    if (path && tp_file_map(path, &mapped, &ignored)) {
        tp_elf elf;
        if (tp_elf_open(&elf, mapped.bytes, mapped.size))
            tp_runtime_tables_read(&file->functions.tables, &elf);
        tp_file_unmap(&mapped);
    }
    free(path);
    return file;
}

static frame_facts examine(tp_runtime_frames *labeller, uint64_t address, bool is_entry)
{
    const tp_region *region = tp_address_space_region(labeller->space, address);
    if (!region || !region->image)
        return (frame_facts){.owner = region ? IN_MANAGED_CODE : IN_OTHER_CODE};
    const tp_native_image *image = region->image;
    const char *file_name = tp_path_base(region->mapping.path);
    bool is_jit = tp_text_starts_with(file_name, "libclrjit.so");
    bool is_gc = tp_text_starts_with(file_name, "libclrgc");
    bool is_library = tp_text_starts_with(file_name, "libcoreclr.so");
    address = image->origin + (address - region->mapping.start);
    const tp_native_function *named = tp_native_function_at(image, address);
    if (named && tp_text_starts_with(named->name, "coreclr_shutdown"))
        return (frame_facts){.owner = IN_OTHER_CODE, .work = TP_WORK_SHUTDOWN};
    if (!(is_jit || is_gc || is_library || image->holds_runtime) || image->has_all_symbols ||
        (named && *named->name != '['))
        return (frame_facts){.owner = IN_OTHER_CODE,
                             .is_send = named && tp_text_ends_with(named->name, "send")};
    if (is_jit || is_gc)
        return (frame_facts){.owner = IN_RUNTIME, .work = is_jit ? TP_WORK_JIT : TP_WORK_UNKNOWN};

    uint64_t *slot = tp_map_at(&labeller->files->by_image, (uintptr_t)image);
    if (*slot == 0)
        *slot = (uintptr_t)open_runtime(region, labeller->space->stream->pid);
    runtime_file *file = (runtime_file *)(uintptr_t)*slot;
    tp_runtime_function function = tp_runtime_function_find(&file->functions, address, is_entry);
    return (frame_facts){
        .owner = is_library ? IN_RUNTIME : IN_RUNTIME_IN_APP,
        .work = (uint8_t)function.work,
        .name = function.name ? tp_intern_text(&labeller->space->symbols->labels, function.name) + 1
                              : 0};
}

static uint64_t key_of(uint64_t address, bool is_entry)
{
    return address << 1 | is_entry;
}

static frame_facts facts_of(tp_runtime_frames *labeller, uint64_t address, bool is_entry)
{
    frame_facts facts;
    uint64_t *slot = tp_map_at(&labeller->known, key_of(address, is_entry));
    if (*slot) {
        memcpy(&facts, slot, sizeof facts);
        return facts;
    }
    facts = examine(labeller, address, is_entry);
    memcpy(slot, &facts, sizeof facts);
    return facts;
}

/* A pass from the root to the leaf. A run is the runtime's frames between two others. */
typedef struct {
    tp_address_space *space;
    uint64_t *out;
    uint32_t depth;
    tp_runtime_work work; /* the innermost so far, since managed code */
    uint64_t label;       /* likewise; it may be a name */
    uint64_t pending;     /* what stands for the current run if it gets no label of its own */
    bool is_labelled;     /* the current run */
} labelling;

static void add_label(labelling *pass, uint64_t label)
{
    pass->out[pass->depth++] = pass->label = label;
    pass->is_labelled = true;
}

static uint64_t label_of_work(const labelling *pass, tp_runtime_work work)
{
    return tp_address_space_label(tp_intern_text(&pass->space->symbols->labels, work_names[work]));
}

/* Sets what the runtime's next frames do, unless they say otherwise. */
static void begin_work(labelling *pass, tp_runtime_work work)
{
    pass->work = work;
    pass->label = work ? label_of_work(pass, work) : 0;
}

static void add_runtime_frame(labelling *pass, uint64_t frame, frame_facts facts)
{
    /* The collector allocates and suspends threads for its own ends. */
    if (facts.work && facts.work != pass->work && pass->work != TP_WORK_GC) {
        pass->work = facts.work;
        add_label(pass, label_of_work(pass, pass->work));
    }
    if (facts.name)
        add_label(pass, tp_address_space_label(facts.name - 1));
    if (pass->label)
        pass->pending = pass->label;
    else
        pass->pending = facts.owner == IN_RUNTIME ? frame : label_of_work(pass, TP_WORK_UNKNOWN);
}

static void end_run(labelling *pass)
{
    if (pass->pending && !pass->is_labelled)
        pass->out[pass->depth++] = pass->pending;
    pass->pending = 0;
    pass->is_labelled = false;
}

static tp_runtime_work work_of_thread(const char *name)
{
    for (size_t i = 0; i < TP_COUNT_OF(runtime_threads); i++)
        if (tp_text_starts_with(name, runtime_threads[i].prefix))
            return runtime_threads[i].work;
    return TP_WORK_UNKNOWN;
}

/* On a launch, the thread that sends the runtime's events has the program's name. But it is the
 * only one of the runtime's own that writes to a socket. */
static bool is_sending_events(tp_runtime_frames *labeller, const uint64_t *frames, uint32_t depth)
{
    uint32_t next = 0;
    bool sends = false;
    for (; next < depth && !sends; next++) {
        frame_facts facts = facts_of(labeller, frames[next] - (next > 0), false);
        if (facts.owner != IN_OTHER_CODE)
            return false;
        sends = facts.is_send;
    }
    uint32_t first = next;
    while (next < depth && facts_of(labeller, frames[next] - 1, false).owner >= IN_RUNTIME)
        next++;
    return next > first && next + THREAD_START_FRAMES == depth;
}

uint32_t tp_runtime_frames_label(tp_runtime_frames *labeller, const char *thread_name,
                                 bool *sends_events, const uint64_t *frames, uint32_t depth,
                                 uint64_t *out)
{
    if (labeller->generation != labeller->space->generation ||
        labeller->known.count > MAX_KNOWN_ADDRESSES)
        tp_map_clear(&labeller->known);
    labeller->generation = labeller->space->generation;
    for (uint32_t i = 0; i < depth; i++) {
        tp_map_prefetch(&labeller->known, key_of(frames[i] - (i > 0), false));
        tp_map_prefetch(&labeller->known, key_of(frames[i] - (i > 0), true));
    }

    labelling pass = {.space = labeller->space, .out = out};
    *sends_events = *sends_events || is_sending_events(labeller, frames, depth);
    begin_work(&pass, *sends_events ? TP_WORK_TRACING : work_of_thread(thread_name));
    bool is_entry = false;
    for (uint32_t i = depth; i-- > 0;) {
        frame_facts facts = facts_of(labeller, frames[i] - (i > 0), is_entry);
        is_entry = facts.owner == IN_MANAGED_CODE;
        if (facts.owner >= IN_RUNTIME) {
            add_runtime_frame(&pass, frames[i], facts);
            continue;
        }
        end_run(&pass);
        out[pass.depth++] = frames[i];
        if (is_entry || facts.work)
            begin_work(&pass, facts.work);
    }
    end_run(&pass);
    for (uint32_t low = 0, high = pass.depth - 1; low < high; low++, high--) {
        uint64_t outer = out[low];
        out[low] = out[high];
        out[high] = outer;
    }
    return pass.depth;
}
