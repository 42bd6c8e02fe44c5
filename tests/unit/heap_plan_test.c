/* A snapshot's cost against made-up /proc and /sys trees, since a test may not create cgroups. */
#include "unit.h"

#include "tool/base/memory.h"
#include "tool/record/heap_plan.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    PID = 7,
    MB = 1 << 20
};

static void put(const char *root, const char *file, const char *text)
{
    char *path = tp_format("%s/%s", root, file);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
    }
    FILE *out = fopen(path, "w");
    assert_non_null(out);
    fputs(text, out);
    assert_int_equal(fclose(out), 0);
    free(path);
}

static int make_root(void **state)
{
    *state = mkdtemp(tp_strdup("/tmp/tp-memory-XXXXXX"));
    put(*state, "proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable:    8388608 kB\n");
    put(*state, "proc/7/status", "Name:\tdotnet\nRssAnon:\t  614400 kB\nRssFile:\t 9 kB\n");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int remove_root(void **state)
{
    int result = nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

static void an_ancestors_limit_binds_and_cache_is_free(void **state)
{
    put(*state, "proc/7/cgroup", "0::/pod/app\n");
    put(*state, "sys/fs/cgroup/pod/app/memory.max", "max\n");
    put(*state, "sys/fs/cgroup/pod/app/memory.current", "1\n");
    put(*state, "sys/fs/cgroup/pod/memory.max", "1073741824\n");
    put(*state, "sys/fs/cgroup/pod/memory.current", "759169024\n");
    put(*state, "sys/fs/cgroup/pod/memory.stat", "anon 5\ninactive_file 104857600\n");
    tp_memory_limit memory;
    assert_true(tp_memory_limit_read(*state, PID, &memory));
    assert_int_equal(memory.private_bytes, 600 * MB);
    assert_int_equal(memory.free_bytes, 400 * MB);

    tp_heap_plan plan = tp_heap_plan_make(&memory, 0);
    assert_int_equal(plan.buffer_mb, 300);
    assert_non_null(strstr(plan.memory_warning, "cgroup limit of 1.00 GiB"));
    assert_non_null(plan.pause_warning);
    tp_heap_plan_free(&plan);

    plan = tp_heap_plan_make(&memory, 2000);
    assert_int_equal(plan.buffer_mb, 2000);
    assert_non_null(strstr(plan.memory_warning, "may kill it"));
    tp_heap_plan_free(&plan);
}

static void version_1_in_a_container_shows_only_its_own_group(void **state)
{
    put(*state, "proc/7/cgroup", "5:cpu:/docker/abc\n4:memory:/docker/abc\n");
    put(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "734003200\n");
    put(*state, "sys/fs/cgroup/memory/memory.usage_in_bytes", "629145600\n");
    tp_memory_limit memory;
    assert_true(tp_memory_limit_read(*state, PID, &memory));
    assert_int_equal(memory.free_bytes, 100 * MB);
    assert_int_equal(memory.limit_bytes, 700 * MB);
}

static void a_roomy_target_gets_the_largest_buffer(void **state)
{
    tp_memory_limit memory;
    assert_false(tp_memory_limit_read(*state, PID + 1, &memory));
    assert_true(tp_memory_limit_read(*state, PID, &memory));
    assert_int_equal(memory.limit_bytes, 0);
    tp_heap_plan plan = tp_heap_plan_make(&memory, 0);
    assert_int_equal(plan.buffer_mb, TP_HEAP_MAX_BUFFER_MB);
    assert_null(plan.memory_warning);
    tp_heap_plan_free(&plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_ancestors_limit_binds_and_cache_is_free, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(version_1_in_a_container_shows_only_its_own_group,
                                        make_root, remove_root),
        cmocka_unit_test_setup_teardown(a_roomy_target_gets_the_largest_buffer, make_root,
                                        remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
