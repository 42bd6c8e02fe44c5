#include "tool/cli/thread_stacks.h"

#include "tool/base/units.h"
#include "tool/cli/site.h"

#include <inttypes.h>

enum {
    MOST_LISTED_THREADS = 12
};

typedef TP_VEC(const tp_thread_stack *) thread_group;

/* The runtime spells a type that it cannot name by its address, as in "pMT: 0x7f8c98f39248". */
static const char *readable_arguments(const char *arguments, tp_buffer *out)
{
    static const char MARK[] = "pMT: ";
    tp_buffer_clear(out);
    for (const char *mark; (mark = strstr(arguments, MARK)) != NULL;) {
        tp_buffer_put(out, arguments, (size_t)(mark - arguments));
        tp_buffer_u8(out, '?');
        arguments = mark + strlen(MARK);
        arguments += strspn(arguments, "0123456789abcdefABCDEFx");
    }
    tp_buffer_text(out, arguments);
    return tp_buffer_cstring(out);
}

static void print_frames(const tp_profile *profile, uint32_t stack)
{
    tp_buffer scratch = {0};
    for (; stack != TP_ROOT_STACK; stack = profile->stacks.items[stack].parent) {
        const tp_function *function = tp_profile_function(profile, stack);
        const tp_frame *frame = tp_profile_frame(profile, stack);
        char *place = frame->line ? tp_frame_place(frame) : NULL;
        tp_print_line("  %s%s%s%s%s%s", function->module, *function->module ? "!" : "",
                      function->name, readable_arguments(frame->arguments, &scratch),
                      place ? "  " : "", place ? place : "");
        free(place);
    }
    tp_buffer_free(&scratch);
    putchar('\n');
}

/* "5 threads, waiting: 71, 72 .NET TP Worker; 80 mailer". */
static void print_group_heading(const thread_group *group)
{
    tp_buffer list = {0};
    size_t listed = TP_MIN(group->count, MOST_LISTED_THREADS);
    for (size_t i = 0; i < listed; i++) {
        const tp_thread_stack *thread = group->items[i];
        bool is_last = i + 1 == listed;
        tp_buffer_printf(&list, "%" PRIu64, thread->id);
        if (!is_last && strcmp(thread->name, group->items[i + 1]->name) == 0)
            tp_buffer_text(&list, ", ");
        else
            tp_buffer_printf(&list, "%s%s%s", *thread->name ? " " : "", thread->name,
                             is_last ? "" : "; ");
    }
    if (listed < group->count)
        tp_buffer_printf(&list, "; and %zu more", group->count - listed);
    tp_print_heading("%s threads%s: %s", tp_show_count(group->count).text,
                     group->items[0]->is_waiting ? ", waiting" : "", tp_buffer_cstring(&list));
    tp_buffer_free(&list);
}

static void print_group(const thread_group *group, const tp_profile *profile)
{
    const tp_thread_stack *first = group->items[0];
    if (group->count > 1)
        print_group_heading(group);
    else
        tp_print_heading("Thread (0x%" PRIX64 "): %" PRIu64 "%s%s%s", first->id, first->id,
                         *first->name ? " " : "", first->name,
                         first->is_waiting ? ", waiting" : "");
    print_frames(profile, first->stack);
}

void tp_thread_stacks_print(const tp_thread_stacks *threads, const tp_profile *profile,
                            size_t limit, bool group)
{
    TP_VEC(thread_group) groups = {0};
    TP_RESERVE(groups, 1);
    tp_map numbers = {0}; /* of groups, counting from 1 */
    TP_EACH (thread, *threads) {
        uint64_t *number = tp_map_at(&numbers, (uint64_t)thread->stack << 1 | thread->is_waiting);
        if (*number == 0 || !group)
            *number = groups.count + 1;
        TP_EXTEND(groups, *number);
        TP_PUSH(groups.items[*number - 1], thread);
    }
    size_t left_out = 0;
    for (size_t i = 0; i < groups.count; i++) {
        if (i < limit)
            print_group(&groups.items[i], profile);
        else
            left_out += groups.items[i].count;
        TP_VEC_FREE(groups.items[i]);
    }
    if (left_out > 0)
        tp_print_line("… and %zu more thread%s", left_out, tp_plural(left_out));
    tp_map_free(&numbers);
    TP_VEC_FREE(groups);
}

static void write_frames(tp_json *json, const tp_profile *profile, uint32_t stack)
{
    tp_buffer scratch = {0};
    tp_json_begin_array(json, "stack");
    for (; stack != TP_ROOT_STACK; stack = profile->stacks.items[stack].parent) {
        const tp_frame *frame = tp_profile_frame(profile, stack);
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "function", tp_profile_function(profile, stack)->name);
        tp_json_string(json, "module", tp_profile_function(profile, stack)->module);
        tp_json_string(json, "arguments", readable_arguments(frame->arguments, &scratch));
        tp_json_string(json, "file", frame->file);
        tp_json_uint(json, "line", frame->line);
        if (frame->last_line)
            tp_json_uint(json, "last_line", frame->last_line);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_buffer_free(&scratch);
}

void tp_thread_stacks_json(const tp_thread_stacks *threads, const tp_profile *profile, size_t limit,
                           tp_json *json, const char *key)
{
    tp_json_begin_array(json, key);
    for (size_t i = 0; i < TP_MIN(threads->count, limit); i++) {
        const tp_thread_stack *thread = &threads->items[i];
        tp_json_begin_object(json, NULL);
        tp_json_uint(json, "thread", thread->id);
        tp_json_string(json, "name", thread->name);
        tp_json_string(json, "state", thread->is_waiting ? "waiting" : "running");
        write_frames(json, profile, thread->stack);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}
