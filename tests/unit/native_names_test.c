#include "unit.h"

#include "tool/record/sampler/address_space.h"
#include "tool/symbols/demangle.h"

#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    tp_native_symbols symbols;
    uint64_t address;
    const tp_native_function *found;
} search;

static void search_mapping(void *self, const tp_mapping *mapping)
{
    search *wanted = self;
    if (wanted->address < mapping->start || wanted->address >= mapping->end)
        return;
    const tp_native_image *image =
        tp_native_image_of(&wanted->symbols, (uint32_t)getpid(), mapping, 0);
    wanted->found = tp_native_function_at(image, wanted->address - mapping->start + image->origin);
}

static void finds_a_function_of_this_program(void **state)
{
    (void)state;
    search wanted = {.address = (uintptr_t)search_mapping + 1};
    tp_procfs_mappings((uint32_t)getpid(), search_mapping, &wanted);
    assert_string_equal(wanted.found ? wanted.found->name : "", "search_mapping");
    tp_native_symbols_free(&wanted.symbols);
}

/* Against a table with the file offset of each page. */
static void later_mappings_replace_parts_of_earlier_ones(void **state)
{
    (void)state;
    enum {
        PAGES = 40
    };
    uint64_t seed = 1;
    uint64_t offsets[PAGES] = {0};
    tp_native_symbols symbols = {0};
    tp_address_space space = {.symbols = &symbols};
    for (uint64_t round = 1; round <= 500; round++) {
        tp_mapping mapping = {.start = random_below(&seed, PAGES), .path = "/lib"};
        mapping.end = mapping.start + random_below(&seed, TP_MIN(8U, PAGES - mapping.start) + 1);
        mapping.file_offset = round * PAGES;
        tp_address_space_map(&space, &mapping);
        for (uint64_t page = mapping.start; page < mapping.end; page++)
            offsets[page] = mapping.file_offset + page - mapping.start;

        uint64_t actual[PAGES] = {0};
        uint64_t page = 0;
        TP_EACH (region, space.regions) {
            assert_true(region->mapping.start >= page);
            for (page = region->mapping.start; page < region->mapping.end; page++)
                actual[page] = region->mapping.file_offset + page - region->mapping.start;
        }
        assert_memory_equal(actual, offsets, sizeof offsets);
    }
    tp_address_space_free(&space);
    tp_native_symbols_free(&symbols);
}

static void a_demangled_name_has_no_return_type(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"main", "main", ""},
        {"_ZN4shop4LoopILi3EE4spinEm", "shop::Loop<3>::spin", "(unsigned long)"},
        {"_Z1fILi3EEvv", "f<3>", "()"},
        {"_Z1fIjEPKmv", "f<unsigned int>", "()"},
        {"_Z1fIiESt4pairIiiEv", "f<int>", "()"},
        {"_ZN12_GLOBAL__N_11fIiEEvv", "(anonymous namespace)::f<int>", "()"},
        {"_Z1fB5cxx11IiEvv", "f[abi:cxx11]<int>", "()"},
        {"_ZlsIiER1AS1_T_", "operator<< <int>", "(A&, int)"},
        {"_ZNK1AcvT_IiEEv", "A::operator int<int>", "() const"},
        {"_Z1fIiE12operator_setv", "f<int>", "()"},
        {"_Z1fIiEDTptfp_1xET_", "f<int>", "(int)"},
        {"_Z1fIiEvv.cold", "f<int>", "() [clone .cold]"},
        {"_ZZNK1A1gEvENKUlT_E_clIiEEDaS0_", "A::g() const::{lambda(auto:1)#1}::operator()<int>",
         "(int) const"},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++) {
        size_t split;
        char *name = tp_demangle(cases[i][0], &split);
        assert_string_equal(name + split, cases[i][2]);
        name[split] = '\0';
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

static void a_file_that_is_written_anew_has_another_version(void **state)
{
    (void)state;
    char path[] = "/tmp/tp-version-XXXXXX";
    int fd = mkstemp(path);
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    tp_mapping mapping = {.inode = status.st_ino, .path = path};
    uint64_t first = tp_native_file_version((uint32_t)getpid(), &mapping);
    assert_int_equal(tp_native_file_version((uint32_t)getpid(), &mapping), first);
    assert_int_equal(write(fd, "x", 1), 1);
    assert_int_not_equal(tp_native_file_version((uint32_t)getpid(), &mapping), first);
    close(fd);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_a_function_of_this_program),
        cmocka_unit_test(a_file_that_is_written_anew_has_another_version),
        cmocka_unit_test(later_mappings_replace_parts_of_earlier_ones),
        cmocka_unit_test(a_demangled_name_has_no_return_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
