#include "tool/base/units.h"
#include "tool/cli/command.h"
#include "tool/cli/heap.h"
#include "tool/cli/input.h"

#include <math.h>

enum {
    TEXT_ROWS = 15,
    TEXT_PATHS = 3
};

static const tp_column COLUMNS[] = {
    {"bytes", "Growth", TP_COLUMN_BYTES},
    {"count", "In count", TP_COLUMN_COUNT},
    {"retained", "In retained", TP_COLUMN_BYTES},
    {"bytes_after", "Size now", TP_COLUMN_BYTES},
    {"count_after", "Count now", TP_COLUMN_COUNT},
    {"type", "Type", TP_COLUMN_TEXT},
    {"root", NULL, TP_COLUMN_TEXT},
    {0},
};

typedef struct heap_comparison {
    const tp_args *args;
    tp_heap_paths paths;
    tp_snapshot before;
    tp_snapshot after;
    tp_heap_summary growth;
    tp_heap_totals holders; /* the paths that grew, the most first */
    tp_table table;
} heap_comparison;

static void compare(heap_comparison *c)
{
    c->growth = tp_heap_summary_growth(&c->before.summary, &c->after.summary);
    c->holders = tp_heap_totals_ranked(&c->growth.by_path, TP_HEAP_BY_BYTES);
    while (c->holders.count > 0 && c->holders.items[c->holders.count - 1].bytes <= 0)
        c->holders.count--;

    const char **roots = tp_heap_main_roots(&c->paths, &c->holders);
    tp_heap_totals types = tp_heap_totals_ranked(&c->growth.by_type, TP_HEAP_BY_BYTES);
    for (size_t i = 0; i < types.count; i++) {
        /* Of a heap that shrank, what shrank most comes first. */
        const tp_heap_total *growth = &types.items[c->growth.bytes < 0 ? types.count - 1 - i : i];
        const tp_heap_total *now = &c->after.summary.by_type.items[growth->type];
        tp_table_number(&c->table, (double)growth->bytes);
        tp_table_number(&c->table, (double)growth->count);
        tp_table_number(&c->table, (double)growth->retained);
        tp_table_number(&c->table, (double)now->bytes);
        tp_table_number(&c->table, (double)now->count);
        tp_table_text(&c->table, tp_heap_paths_name(&c->paths, growth->type));
        tp_table_text(&c->table, growth->bytes > 0 ? roots[growth->type] : NULL);
    }
    TP_VEC_FREE(types);
    free((void *)roots);
}

static void print_json(heap_comparison *c)
{
    tp_json json = {.out = stdout};
    tp_json_begin_object(&json, NULL);
    tp_json_bool(&json, "complete", !c->before.defect && !c->after.defect);
    tp_json_int(&json, "objects", c->growth.objects);
    tp_json_int(&json, "bytes", c->growth.bytes);
    tp_json_begin_object(&json, "before");
    tp_snapshot_json(&c->before, &json);
    tp_json_end_object(&json);
    tp_json_begin_object(&json, "after");
    tp_snapshot_json(&c->after, &json);
    tp_json_end_object(&json);
    tp_table_json(&c->table, &json, "rows");
    tp_heap_paths_json(&c->paths, &c->holders, c->table.limit, &json, "holders");
    tp_json_end_object(&json);
}

static void print_holders(heap_comparison *c)
{
    size_t shown = TP_MIN(c->holders.count, tp_row_limit(c->args, TEXT_PATHS));
    if (shown > 0) {
        putchar('\n');
        tp_print_heading("What holds the growth");
    }
    for (const tp_heap_total *total = c->holders.items; shown > 0; shown--, total++) {
        putchar('\n');
        tp_print_line("  %s more, and %s %s object%s", tp_show_bytes((double)total->bytes).text,
                      tp_show_count((uint64_t)llabs(total->count)).text,
                      total->count < 0 ? "fewer" : "more",
                      tp_plural((uint64_t)llabs(total->count)));
        tp_heap_print_path(&c->paths, total->path);
    }
}

static void print_text(heap_comparison *c)
{
    const tp_heap_summary *before = &c->before.summary;
    const tp_heap_summary *after = &c->after.summary;
    tp_print_heading(
        "The heap %s by %s: from %s in %s objects to %s in %s",
        c->growth.bytes < 0 ? "shrank" : "grew", tp_show_bytes(fabs((double)c->growth.bytes)).text,
        tp_show_bytes((double)before->bytes).text, tp_show_count((uint64_t)before->objects).text,
        tp_show_bytes((double)after->bytes).text, tp_show_count((uint64_t)after->objects).text);
    putchar('\n');
    if (c->table.cells_offered > 0)
        tp_table_print(&c->table);
    else
        tp_print_line("No type changed in count or size.");
    print_holders(c);
    tp_snapshot_print_caveats(&c->before, tp_args_operand(c->args, 0));
    tp_snapshot_print_caveats(&c->after, tp_args_operand(c->args, 1));
}

static int run(const tp_args *args)
{
    heap_comparison c = {.args = args,
                         .table = {.columns = COLUMNS, .limit = tp_row_limit(args, TEXT_ROWS)}};
    tp_error error;
    bool loaded = tp_snapshot_load(&c.before, args, tp_args_operand(args, 0), &c.paths, &error) &&
                  tp_snapshot_load(&c.after, args, tp_args_operand(args, 1), &c.paths, &error);
    if (loaded) {
        compare(&c);
        if (tp_wants_json(args))
            print_json(&c);
        else
            print_text(&c);
    }
    tp_table_free(&c.table);
    TP_VEC_FREE(c.holders);
    tp_heap_summary_free(&c.growth);
    tp_heap_summary_free(&c.before.summary);
    tp_heap_summary_free(&c.after.summary);
    tp_heap_paths_free(&c.paths);
    return loaded ? TP_EXIT_OK : tp_error_report(&error);
}

const tp_command tp_command_heap_diff = {
    .name = "heap diff",
    .usage = "BEFORE AFTER [OPTIONS]",
    .summary = "show which types grew, and what holds the growth",
    .details = "Each file is a .gcdump from any tool, or a trace that holds a heap snapshot.",
    .examples = {"tracepipe heap diff before.gcdump after.gcdump"},
    .topic = TP_TOPIC_MEMORY,
    .rank = 40,
    .min_operands = 2,
    .max_operands = 2,
    .options = {tp_table_options, tp_input_options},
    .run = run,
};
