/* One build is opened once, however many processes ran it. */
#include "unit.h"

#include "tool/symbols/images.h"

enum {
    PROCESSES = 50
};

static tp_module library(uint32_t pid, uint8_t build)
{
    return (tp_module){.pid = pid,
                       .id = pid,
                       .path = "/absent/System.Private.CoreLib.dll",
                       .name = "System.Private.CoreLib",
                       .pdb_guid = {build},
                       .pdb_path = "",
                       .build_id = ""};
}

static void fifty_processes_share_one_image(void **state)
{
    (void)state;
    tp_symbol_server server = {.search = &(tp_symbol_search){.cache = "/absent"}};
    tp_images images = {.server = &server};
    tp_module module = library(0, 1);
    const tp_binary *first = tp_images_open(&images, &module);
    for (uint32_t pid = 1; pid < PROCESSES; pid++) {
        module = library(pid, 1);
        assert_ptr_equal(tp_images_open(&images, &module), first);
    }
    assert_int_equal(images.searched.entries.count, 1);
    module = library(1, 2);
    assert_ptr_not_equal(tp_images_open(&images, &module), first);
    tp_images_free(&images);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fifty_processes_share_one_image)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
