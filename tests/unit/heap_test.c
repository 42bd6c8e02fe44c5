/* Heap graphs: dominators and retained sizes against their definitions, and the .gcdump codec. */
#include "unit.h"

#include "tool/query/heap/dominators.h"
#include "tool/query/heap/profile.h"
#include "tool/query/heap/summary.h"
#include "tool/read/gcdump.h"
#include "tool/write/gcdump.h"

enum {
    MAX_NODES = 48,
    TYPES = 5,
    ROUNDS = 1500,
    LONG_CHAIN = 500000,
};

static uint32_t add_node(tp_heap_graph *graph, const char *type, uint64_t bytes)
{
    tp_heap_node node = {bytes, tp_heap_graph_add_type(graph, type, ""),
                         (uint32_t)graph->edges.count};
    return tp_heap_graph_add_node(graph, node);
}

/* From sparse, with garbage, to dense. Half of the edges go to the next node, for depth. */
static tp_heap_graph *random_graph(uint64_t seed)
{
    static const char *const names[TYPES] = {"A", "B", "C", "D", "Ünï\xF0\x9F\x98\x80"};
    tp_heap_graph *graph = tp_heap_graph_new();
    uint32_t count = 1 + (uint32_t)random_below(&seed, MAX_NODES);
    for (uint32_t node = 0; node < count; node++)
        (void)add_node(graph, names[random_below(&seed, TYPES)], 1 + random_below(&seed, 100000));
    graph->root = (uint32_t)random_below(&seed, count);

    tp_heap_edge edges[4 * MAX_NODES];
    size_t edge_count = random_below(&seed, 4 * (uint64_t)count);
    for (size_t i = 0; i < edge_count; i++) {
        edges[i].from = (uint32_t)random_below(&seed, count);
        edges[i].to = random_below(&seed, 2) ? (edges[i].from + 1) % count
                                             : (uint32_t)random_below(&seed, count);
    }
    tp_heap_graph_insert_edges(graph, edges, edge_count / 2);
    tp_heap_graph_insert_edges(graph, edges + edge_count / 2, edge_count - edge_count / 2);
    return graph;
}

static uint64_t bit(uint32_t node)
{
    return UINT64_C(1) << node;
}

/* The nodes that the root reaches without entering those of `removed`. */
static uint64_t reachable_without(const tp_heap_graph *graph, uint64_t removed)
{
    uint64_t reached = bit(graph->root) & ~removed;
    for (uint64_t done = 0; done != reached;) {
        uint32_t node = (uint32_t)__builtin_ctzll(reached & ~done);
        done |= bit(node);
        for (uint32_t i = tp_heap_edges_begin(graph, node); i < tp_heap_edges_end(graph, node); i++)
            reached |= bit(graph->edges.items[i]) & ~removed;
    }
    return reached;
}

static uint64_t freed_with(const tp_heap_graph *graph, uint32_t node)
{
    return reachable_without(graph, 0) & ~reachable_without(graph, bit(node));
}

static uint64_t bytes_of(const tp_heap_graph *graph, uint64_t nodes)
{
    uint64_t bytes = 0;
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        bytes += nodes & bit(node) ? graph->nodes.items[node].bytes : 0;
    return bytes;
}

static void subtrees_are_what_removing_a_node_frees(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        tp_heap_graph *graph = random_graph(seed);
        tp_dominator_tree tree = tp_dominator_tree_of(graph);
        uint64_t alive = reachable_without(graph, 0);
        assert_int_equal(tree.node[0], graph->root);
        assert_int_equal(tp_dominator_retained(&tree, 0), graph->bytes);
        for (uint32_t at = 1; at < graph->nodes.count; at++) {
            uint64_t subtree = 0;
            for (uint32_t below = at; below < tree.end[at]; below++)
                subtree |= bit(tree.node[below]);
            assert_int_equal(subtree & alive, freed_with(graph, tree.node[at]));
            assert_int_equal(tp_dominator_retained(&tree, at), bytes_of(graph, subtree));
        }
        tp_dominator_tree_free(&tree);
        tp_heap_graph_free(graph);
    }
}

static void a_type_retains_nested_instances_once(void **state)
{
    (void)state;
    size_t checked = 0;
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        tp_heap_graph *graph = random_graph(seed);
        tp_heap_paths paths = {0};
        tp_heap_summary summary = tp_heap_summary_of(graph, &paths);
        assert_int_equal(summary.unrooted_bytes, bytes_of(graph, ~reachable_without(graph, 0)));
        for (uint32_t type = 0; summary.unrooted_bytes == 0 && type < graph->types.count; type++) {
            uint64_t freed = 0;
            for (uint32_t node = 0; node < graph->nodes.count; node++)
                freed |= graph->nodes.items[node].type == type ? freed_with(graph, node) : 0;
            uint32_t name = tp_intern_text(&paths.names, graph->types.items[type].name);
            assert_int_equal(summary.by_type.items[name].retained, bytes_of(graph, freed));
            checked++;
        }
        tp_heap_summary_free(&summary);
        tp_heap_paths_free(&paths);
        tp_heap_graph_free(graph);
    }
    assert_true(checked > ROUNDS / 2);
}

/* Deep enough to overflow any recursion, and the shape that makes simpler algorithms quadratic. */
static void a_long_list_whose_items_are_also_held_elsewhere(void **state)
{
    (void)state;
    tp_heap_graph *graph = tp_heap_graph_new();
    for (uint32_t i = 0; i < LONG_CHAIN; i++) {
        TP_PUSH(graph->edges, 2 * i + 1);
        if (i + 1 < LONG_CHAIN)
            TP_PUSH(graph->edges, 2 * i + 2);
        (void)add_node(graph, "Link", 32);
        (void)add_node(graph, "Item", 24);
    }
    TP_PUSH(graph->edges, 0);
    for (uint32_t i = 0; i < LONG_CHAIN; i++)
        TP_PUSH(graph->edges, 2 * i + 1);
    graph->root = add_node(graph, "[root]", 0);

    tp_heap_paths paths = {0};
    tp_heap_summary summary = tp_heap_summary_of(graph, &paths);
    tp_heap_totals holders = tp_heap_totals_ranked(&summary.by_path, TP_HEAP_BY_RETAINED);
    const char *steps[TP_HEAP_MAX_PATH_STEPS];
    assert_int_equal(holders.count, 2);
    assert_int_equal(holders.items[0].retained, 32 * LONG_CHAIN);
    assert_int_equal(tp_heap_paths_describe(&paths, holders.items[0].path, steps), 2);
    assert_string_equal(steps[1], "Link (recursive)");
    TP_VEC_FREE(holders);
    tp_heap_summary_free(&summary);
    tp_heap_paths_free(&paths);
    tp_heap_graph_free(graph);
}

static void a_profile_names_a_static_field_whose_value_a_handle_holds_too(void **state)
{
    (void)state;
    tp_heap_graph *graph = tp_heap_graph_new();
    uint32_t root = graph->root = add_node(graph, "[.NET Roots]", 0);
    uint32_t field = add_node(graph, TP_HEAP_STATIC_PREFIX "Handler.Tick]", 0);
    uint32_t handle = add_node(graph, TP_HEAP_OTHER_ROOTS, 0);
    uint32_t handler = add_node(graph, "Handler", 64);
    tp_heap_edge edges[] = {{root, field}, {root, handle}, {field, handler}, {handle, handler}};
    tp_heap_graph_insert_edges(graph, edges, TP_COUNT_OF(edges));

    tp_profile *profile = tp_heap_profile(graph);
    assert_int_equal(profile->samples.count, 1);
    uint32_t holder = profile->stacks.items[profile->samples.items[0].stack].parent;
    assert_int_not_equal(holder, TP_ROOT_STACK);
    assert_string_equal(tp_profile_function(profile, holder)->name, "[static var Tick]");
    tp_profile_free(profile);
    tp_heap_graph_free(graph);
}

static void a_path_of_many_types_keeps_its_start_and_its_end(void **state)
{
    (void)state;
    const uint32_t length = 3 * TP_HEAP_MAX_PATH_STEPS;
    tp_heap_graph *graph = tp_heap_graph_new();
    for (uint32_t node = 0; node <= length; node++) {
        char *name = tp_format("T%u", node);
        TP_PUSH(graph->edges, TP_MIN(node + 1, length));
        (void)add_node(graph, name, node);
        free(name);
    }
    tp_heap_paths paths = {0};
    uint32_t *path_of = tp_heap_paths_assign(&paths, graph);
    const char *steps[TP_HEAP_MAX_PATH_STEPS];
    assert_int_equal(tp_heap_paths_describe(&paths, path_of[length], steps),
                     TP_HEAP_MAX_PATH_STEPS);
    assert_string_equal(steps[0], "T0");
    assert_string_equal(steps[TP_HEAP_MAX_PATH_STEPS - 1], "... T192");
    free(path_of);
    tp_heap_paths_free(&paths);
    tp_heap_graph_free(graph);
}

static tp_buffer write_gcdump(const tp_heap_graph *graph)
{
    char *bytes = NULL;
    size_t size = 0;
    tp_error error;
    FILE *out = open_memstream(&bytes, &size);
    assert_true(tp_gcdump_write(graph, out, &error));
    assert_int_equal(fclose(out), 0);
    return (tp_buffer){.bytes = (uint8_t *)bytes, .size = size, .capacity = size};
}

static void a_gcdump_keeps_the_graph_a_defect_and_huge_sizes(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < ROUNDS / 10; seed++) {
        tp_heap_graph *graph = random_graph(seed);
        (void)add_node(graph, "Huge[]", (UINT64_C(1) << 33) + seed);
        tp_heap_graph_set_defect(graph, "a reason");
        tp_buffer file = write_gcdump(graph);
        tp_error error;
        tp_heap_graph *read = tp_gcdump_read(tp_buffer_cursor(&file), "file", &error);
        assert_non_null(read);
        assert_string_equal(read->defect, "a reason");
        assert_int_equal(read->root, graph->root);
        assert_int_equal(read->bytes, graph->bytes);
        assert_int_equal(read->nodes.count, graph->nodes.count);
        assert_int_equal(read->edges.count, graph->edges.count);
        for (uint32_t node = 0; node < graph->nodes.count; node++) {
            assert_string_equal(tp_heap_type_name(read, node), tp_heap_type_name(graph, node));
            assert_int_equal(read->nodes.items[node].bytes, graph->nodes.items[node].bytes);
            assert_int_equal(tp_heap_edges_end(read, node), tp_heap_edges_end(graph, node));
        }
        for (size_t edge = 0; edge < graph->edges.count; edge++)
            assert_int_equal(read->edges.items[edge], graph->edges.items[edge]);
        tp_heap_graph_free(read);
        tp_heap_graph_free(graph);
        tp_buffer_free(&file);
    }
}

static void a_cut_gcdump_never_passes_for_whole(void **state)
{
    (void)state;
    const size_t unread_ending_bytes = 58;
    tp_heap_graph *graph = random_graph(1);
    tp_buffer file = write_gcdump(graph);
    for (size_t size = 0; size < file.size - unread_ending_bytes; size++) {
        tp_error error;
        tp_heap_graph *read = tp_gcdump_read(tp_cursor_over(file.bytes, size), "file", &error);
        assert_non_null(read ? read->defect : strstr(error.message, "cut short"));
        tp_heap_graph_free(read);
    }
    tp_buffer_free(&file);
    tp_heap_graph_free(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subtrees_are_what_removing_a_node_frees),
        cmocka_unit_test(a_type_retains_nested_instances_once),
        cmocka_unit_test(a_long_list_whose_items_are_also_held_elsewhere),
        cmocka_unit_test(a_profile_names_a_static_field_whose_value_a_handle_holds_too),
        cmocka_unit_test(a_path_of_many_types_keeps_its_start_and_its_end),
        cmocka_unit_test(a_gcdump_keeps_the_graph_a_defect_and_huge_sizes),
        cmocka_unit_test(a_cut_gcdump_never_passes_for_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
