/* The kernel's names and their cache, against a folder that stands for /proc, /sys and /run. */
#include "unit.h"

#include "tool/record/sampler/kernel_symbols.h"

#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#define KALLSYMS "proc/kallsyms"
#define BOOT_ID "proc/sys/kernel/random/boot_id"
#define EVENT_COUNT "sys/kernel/uevent_seqnum"
#define CACHE_NAME "tracepipe-kernel-symbols"
#define CACHE "run/" CACHE_NAME

#define CORE 0xffffffff81000000
#define MODULE 0xffffffffc0000000
#define AFTER_MODULE 0xffffffffc0002000
#define BPF 0xffffffffc0004000
#define TRAMPOLINE 0xffffffffc0006000

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

/* Every name ends in `age`, which tells the list that it came from. */
static void write_list(const char *age)
{
    static const char *const lines[][2] = {
        {"ffffffff81000000 t __alias_", ""},
        {"ffffffff81000000 T core_", ""},
        {"ffffffff81000030 T __pfx_second_", ""},
        {"ffffffff81000040 t second_", ""},
        {"ffffffff81000060 D data_", ""},
        {"ffffffff81000080 T end_", ""},
        {"ffffffffc0000100 t last_", "\t[ext4]"},
        {"ffffffffc0000000 t module_", "\t[ext4]"},
        {"ffffffffc0006000 t trampoline_", "\t[__builtin__ftrace]"},
        {"ffffffffc0006100 t other_", "\t[__builtin__ftrace]"},
        {"ffffffffc0004000 t filter_", "\t[bpf]"},
        {"ffffffffc0004100 t other_", "\t[bpf]"},
    };
    tp_buffer list = {0};
    for (size_t i = 0; i < TP_COUNT_OF(lines); i++)
        tp_buffer_printf(&list, "%s%s%s\n", lines[i][0], age, lines[i][1]);
    write_file(KALLSYMS, tp_buffer_cstring(&list));
    tp_buffer_free(&list);
}

/* As one recording would find it. */
static void expect_name(uint64_t address, const char *name)
{
    tp_kernel_symbols kernel = {.root = "."};
    tp_native_function function;
    assert_string_equal(tp_kernel_function_at(&kernel, address, &function) ? function.name : "",
                        name);
    tp_kernel_symbols_free(&kernel);
}

static int enter_machine(void **state)
{
    static const char *const folders[] = {
        "proc", "proc/sys", "proc/sys/kernel", "proc/sys/kernel/random", "sys", "sys/kernel",
        "run",  "own"};
    *state = tp_strdup("/tmp/tracepipe-kernel-XXXXXX");
    assert_non_null(mkdtemp(*state));
    assert_int_equal(chdir(*state), 0);
    for (size_t i = 0; i < TP_COUNT_OF(folders); i++)
        assert_int_equal(mkdir(folders[i], S_IRWXU), 0);
    write_file(BOOT_ID, "first boot\n");
    write_file(EVENT_COUNT, "7\n");
    write_list("old");
    return unsetenv("XDG_RUNTIME_DIR");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status, (void)kind, (void)where;
    return remove(path);
}

static int leave_machine(void **state)
{
    int failed = chdir("/") || nftw(*state, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return failed;
}

static void the_cache_answers_as_the_list_did(void **state)
{
    (void)state;
    for (int cached = 0; cached < 2; cached++) {
        tp_kernel_symbols kernel = {.root = "."};
        tp_native_function function;
        assert_true(tp_kernel_function_at(&kernel, CORE + 0x3F, &function));
        assert_string_equal(function.name, "core_old");
        assert_true(tp_kernel_function_at(&kernel, CORE + 0x7F, &function));
        assert_string_equal(function.name, "second_old");
        assert_int_equal(function.address, CORE + 0x40);
        assert_int_equal(function.size, 0x40);
        assert_true(tp_kernel_function_at(&kernel, MODULE, &function));
        assert_string_equal(function.name, "module_old");
        assert_false(tp_kernel_function_at(&kernel, CORE - 1, &function));
        assert_false(tp_kernel_function_at(&kernel, CORE + 0x81, &function));
        tp_kernel_symbols_free(&kernel);
        write_list("new");
    }
}

static void code_that_comes_and_goes_is_looked_up_afresh(void **state)
{
    (void)state;
    expect_name(BPF, "filter_old");
    write_list("new");
    expect_name(BPF, "filter_new");
    expect_name(TRAMPOLINE, "trampoline_new");
    expect_name(AFTER_MODULE, "last_new");
    expect_name(CORE, "core_old");
}

static void a_boot_or_a_module_outdates_the_cache(void **state)
{
    (void)state;
    expect_name(CORE, "core_old");
    write_list("loaded");
    write_file(EVENT_COUNT, "70\n");
    expect_name(MODULE, "module_loaded");
    write_list("booted");
    expect_name(MODULE, "module_loaded");
    write_file(BOOT_ID, "later boot\n");
    expect_name(CORE, "core_booted");
    write_list("unknown");
    assert_int_equal(remove(EVENT_COUNT), 0);
    expect_name(CORE, "core_unknown");
    write_list("still_unknown");
    expect_name(CORE, "core_still_unknown");
}

static void a_cache_cut_anywhere_is_made_anew(void **state)
{
    (void)state;
    expect_name(CORE, "core_old");
    struct stat whole;
    assert_int_equal(stat(CACHE, &whole), 0);
    for (off_t size = 0; size < whole.st_size; size++) {
        assert_int_equal(truncate(CACHE, size), 0);
        expect_name(CORE, "core_old");
        struct stat again;
        assert_int_equal(stat(CACHE, &again), 0);
        assert_int_equal(again.st_size, whole.st_size);
    }
}

static void no_damaged_byte_gives_a_wrong_name(void **state)
{
    (void)state;
    expect_name(CORE, "core_old");
    struct stat whole;
    assert_int_equal(stat(CACHE, &whole), 0);
    for (long offset = 0; offset < whole.st_size; offset++) {
        FILE *file = fopen(CACHE, "r+b");
        assert_non_null(file);
        fseek(file, offset, SEEK_SET);
        int byte = fgetc(file);
        fseek(file, offset, SEEK_SET);
        fputc(byte ^ 0x40, file);
        fclose(file);
        expect_name(CORE, "core_old");
        expect_name(CORE + 0x40, "second_old");
        expect_name(MODULE, "module_old");
        assert_int_equal(remove(CACHE), 0);
        expect_name(CORE, "core_old");
    }
}

static void the_cache_is_private(void **state)
{
    (void)state;
    mode_t mask = umask(0);
    setenv("XDG_RUNTIME_DIR", "own", 1);
    expect_name(CORE, "core_old");
    umask(mask);
    struct stat status;
    assert_int_equal(stat("own/" CACHE_NAME, &status), 0);
    assert_int_equal(status.st_mode & ACCESSPERMS, S_IRUSR | S_IWUSR);

    /* Folders that others can write to are neither read nor written. */
    assert_int_equal(chmod("own", S_IRWXU | S_IWGRP), 0);
    assert_int_equal(chmod("run", S_IRWXU | S_IWOTH), 0);
    write_list("new");
    expect_name(CORE, "core_new");
    assert_int_not_equal(access(CACHE, F_OK), 0);

    if (chmod("own", S_IRWXU) == 0 && chown("own", geteuid() + 1, (gid_t)-1) == 0)
        expect_name(CORE, "core_new");
}

static void hidden_addresses_name_nothing_and_are_not_kept(void **state)
{
    (void)state;
    write_file(KALLSYMS, "0000000000000000 T first\n0000000000000000 T second\n");
    expect_name(CORE, "");
    assert_int_not_equal(access(CACHE, F_OK), 0);
}

#define MACHINE_TEST(test) cmocka_unit_test_setup_teardown(test, enter_machine, leave_machine)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(the_cache_answers_as_the_list_did),
        MACHINE_TEST(code_that_comes_and_goes_is_looked_up_afresh),
        MACHINE_TEST(a_boot_or_a_module_outdates_the_cache),
        MACHINE_TEST(a_cache_cut_anywhere_is_made_anew),
        MACHINE_TEST(no_damaged_byte_gives_a_wrong_name),
        MACHINE_TEST(the_cache_is_private),
        MACHINE_TEST(hidden_addresses_name_nothing_and_are_not_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
