#include "tool/record/sampler/process.h"

#include "tool/base/text.h"
#include "tool/base/units.h"

/* Nothing is forgotten while it has a user, so sharing for good would grow with each deployment. */
static const int64_t shared_for_ns = 3600LL * TP_NS_PER_S;

tp_sampled_files *tp_sampled_files_acquire(tp_sampled_files *other)
{
    int64_t now_ns = tp_monotonic_ns();
    tp_sampled_files *files = other;
    if (!other || now_ns - other->made_ns > shared_for_ns) {
        files = tp_alloc(1, sizeof *files);
        files->made_ns = now_ns;
    }
    files->users++;
    return files;
}

void tp_sampled_files_release(tp_sampled_files *files)
{
    if (--files->users > 0)
        return;
    tp_runtime_files_free(&files->runtimes);
    tp_unwind_files_free(&files->unwind);
    tp_native_symbols_free(&files->symbols);
    tp_kernel_symbols_free(&files->kernel);
    free(files);
}

tp_sampled_process *tp_sampled_process_new(tp_sampled_files *files, uint32_t pid, bool from_start)
{
    tp_sampled_process *process = tp_alloc(1, sizeof *process);
    *process = (tp_sampled_process){
        .pid = pid,
        .files = files,
        .space = {.stream = &process->stream,
                  .symbols = &files->symbols,
                  .managed = tp_managed_names_new(from_start)},
        .labeller = {.files = &files->runtimes, .space = &process->space},
        .rules = {.files = &files->unwind, .space = &process->space},
    };
    return process;
}

static tp_sampled_thread *thread_in(uint64_t value)
{
    return (tp_sampled_thread *)(uintptr_t)value;
}

static void free_thread(tp_sampled_thread *thread)
{
    TP_VEC_FREE(thread->known_stack);
    free(thread);
}

static void free_threads(tp_sampled_process *process)
{
    size_t position = 0;
    for (const tp_map_entry *each; (each = tp_map_next(&process->threads, &position));)
        free_thread(thread_in(each->value));
    tp_map_free(&process->threads);
}

void tp_sampled_process_exec(tp_sampled_process *process)
{
    free_threads(process);
    tp_map_clear(&process->entry_calls);
    tp_address_space_reset(&process->space, NULL);
}

void tp_sampled_process_free(tp_sampled_process *process)
{
    free_threads(process);
    tp_map_free(&process->event_addresses);
    tp_map_free(&process->entry_calls);
    tp_runtime_frames_free(&process->labeller);
    tp_unwind_rules_free(&process->rules);
    tp_managed_names_free(process->space.managed);
    tp_address_space_free(&process->space);
    tp_cpu_waits_free(&process->cpu_waits);
    tp_own_free(&process->stream);
    free(process);
}

void tp_sampled_process_map(tp_sampled_process *process, const tp_mapping *mapping, bool is_code)
{
    if (is_code)
        tp_address_space_map(&process->space, mapping);
    if (process->state == TP_PROCESS_IGNORED ||
        !tp_text_starts_with(mapping->path, TP_RUNTIME_MEMORY_PATH))
        return;
    if (process->runtime_memory_inode != mapping->inode)
        tp_unwind_rules_open_code(&process->rules, process->pid);
    process->runtime_memory_inode = mapping->inode;
    tp_address_space_map_runtime_memory(&process->space, mapping);
}

static void add_code(void *process, const tp_mapping *mapping)
{
    tp_sampled_process_map(process, mapping, true);
}

static void add_data(void *process, const tp_mapping *mapping)
{
    tp_sampled_process_map(process, mapping, false);
}

void tp_sampled_process_read_mappings(tp_sampled_process *process)
{
    tp_procfs_mappings(process->pid, add_code, process);
    if (process->runtime_memory_inode)
        tp_procfs_mappings_of(process->pid, TP_RUNTIME_MEMORY_PATH, add_data, process);
}

/* The frame that says what is wrong with a stack, or 0. A gap has said so in its place. */
static uint64_t marker_of(const tp_walk *walk)
{
    if (walk->end != TP_WALK_ROOT)
        return walk->end == TP_WALK_CUT ? TP_OWN_FRAME_CUT : TP_OWN_FRAME_BROKEN;
    if (walk->has_gap)
        return 0;
    return walk->is_unchecked  ? TP_OWN_FRAME_UNCHECKED
           : walk->is_inferred ? TP_OWN_FRAME_INFERRED
                               : 0;
}

/* Returns how many frames there are. */
static uint32_t walk_user_stack(tp_sampled_process *process, tp_sampled_thread *thread,
                                const tp_user_sample *sample, uint64_t *frames)
{
    tp_walk walk;
    tp_unwind_rules_prefetch(&process->rules, sample);
    tp_walk_stack(sample, tp_unwind_rules_source(&process->rules), &walk);
    tp_infer_callers(&walk, &thread->known_stack, &process->entry_calls);
    uint64_t walked[TP_WALK_MAX_FRAMES];
    for (uint32_t i = 0; i < walk.depth; i++)
        walked[i] = walk.frames[i].address;
    uint32_t depth = tp_runtime_frames_label(&process->labeller, thread->name,
                                             &thread->sends_events, walked, walk.depth, frames);
    frames[depth] = marker_of(&walk);
    return depth + (frames[depth] != 0);
}

bool tp_sampled_process_write_sample(tp_sampled_process *process, tp_sampled_thread *thread,
                                     tp_cursor fields)
{
    tp_perf_sample sample;
    tp_perf_sample_read(fields, &sample);
    /* In the middle of an exec, the registers are those of a program that is gone. */
    if (sample.has_user && sample.kernel_depth > 0 &&
        !tp_address_space_region(&process->space, sample.user.registers[sample.user.machine.pc])) {
        sample.has_user = false;
        sample.depth = sample.kernel_depth;
    }
    uint64_t frames[TP_PERF_MAX_FRAMES + 2 * TP_WALK_MAX_FRAMES + 1];
    uint32_t depth = sample.has_user ? sample.kernel_depth : sample.depth;
    memcpy(frames, sample.chain, depth * sizeof *frames);
    if (sample.has_user)
        depth += walk_user_stack(process, thread, &sample.user, frames + depth);
    if (depth == 0)
        return false;
    /* The first frame under the kernel's is the instruction that entered it. Readers step back from
     * a return address, so it is made to look like one. */
    if (sample.kernel_depth > 0 && depth > sample.kernel_depth)
        frames[sample.kernel_depth]++;

    uint32_t real = tp_address_space_name_stack(&process->space, frames, depth);
    if (real < depth || (!sample.has_user && depth > sample.kernel_depth)) {
        frames[real] = sample.has_user ? TP_OWN_FRAME_BROKEN : TP_OWN_FRAME_UNCHECKED;
        (void)tp_address_space_name_stack(&process->space, frames + real++, 1);
    }
    tp_own_sample(&process->stream, thread->inner_id, frames, real);
    return true;
}

void tp_sampled_process_write_names(tp_sampled_process *process, int64_t heard_until_ns)
{
    size_t position = 0;
    for (const tp_map_entry *each; (each = tp_map_next(&process->event_addresses, &position));)
        tp_address_space_name_stack(&process->space, &each->key, 1);
    tp_managed_names_write(process->space.managed, &process->stream, heard_until_ns);
    tp_address_space_finish(&process->space, &process->files->kernel);

    tp_map_clear(&process->event_addresses);
    position = 0;
    for (const tp_map_entry *each; (each = tp_map_next(&process->threads, &position));)
        thread_in(each->value)->name_written = false;
}

tp_sampled_thread *tp_sampled_thread_need(tp_sampled_process *process, uint32_t id)
{
    uint64_t *slot = tp_map_at(&process->threads, id);
    if (*slot == 0)
        *slot = (uintptr_t)tp_alloc(1, sizeof(tp_sampled_thread));
    return thread_in(*slot);
}

tp_sampled_thread *tp_sampled_thread_of(tp_sampled_process *process, const tp_perf_record *record)
{
    tp_sampled_thread *thread = tp_sampled_thread_need(process, record->thread);
    if (thread->origin == 0) {
        thread->origin = record->origin + 1;
        thread->inner_id = tp_procfs_inner_id(process->pid, record->thread);
    }
    /* A thread that started while we attached has both inherited events and its own. */
    if (thread->origin != record->origin + 1)
        return NULL;
    if (!thread->name_written && *thread->name)
        tp_own_thread_name(&process->stream, thread->inner_id, thread->name);
    thread->name_written = true;
    return thread;
}

void tp_sampled_thread_name(tp_sampled_process *process, uint32_t id, const char *name)
{
    tp_sampled_thread *thread = tp_sampled_thread_need(process, id);
    snprintf(thread->name, sizeof thread->name, "%s", name);
    thread->name_written = false;
}

bool tp_sampled_thread_remove(tp_sampled_process *process, uint32_t id)
{
    tp_sampled_thread *thread = thread_in(tp_map_get(&process->threads, id));
    if (!thread)
        return false;
    free_thread(thread);
    tp_map_remove(&process->threads, id);
    return true;
}

bool tp_sampled_thread_is_exiting(uint32_t pid, uint32_t id)
{
    enum {
        MAX_STAT_BYTES = 4096,
        WORDS_BEFORE_FLAGS = 7, /* counting from the parenthesis that ends the name */
        EXITING_FLAG = 4,
    };
    char *path = tp_format("/proc/%u/task/%u/stat", pid, id);
    tp_buffer text = {0};
    tp_error ignored;
    (void)tp_file_read(path, MAX_STAT_BYTES, &text, &ignored);
    const char *word = strrchr(tp_buffer_cstring(&text), ')');
    for (int i = 0; word && i < WORDS_BEFORE_FLAGS; i++)
        word = strchr(word + 1, ' ');
    bool is_exiting = !word || strtoul(word, NULL, 10) & EXITING_FLAG;
    tp_buffer_free(&text);
    free(path);
    return is_exiting;
}
