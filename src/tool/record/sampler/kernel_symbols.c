#include "tool/record/sampler/kernel_symbols.h"

#include "tool/base/text.h"

enum {
    MAX_KALLSYMS_BYTES = 256 << 20
};

/* Sixteen digits in lower case. strtoull would take a third of the time of parsing the table. */
static uint64_t kernel_address(const char *digits)
{
    uint64_t address = 0;
    for (size_t i = 0; i < 2 * sizeof address; i++)
        address = address << 4 | (uint8_t)(digits[i] - (digits[i] >= 'a' ? 'a' - 10 : '0'));
    return address;
}

/* A line is "ADDRESS TYPE NAME", and for code outside the kernel proper a tab and its owner.
 * Addresses are 0 for a user who may not know them. Half of all lines may be the padding before a
 * function. */
static void add_kernel_symbol(tp_native_image *image, char *line, size_t length)
{
    enum {
        TYPE_AT = 17,
        NAME_AT = 19
    };
    if (length <= NAME_AT || !strchr("tTwW", line[TYPE_AT]) ||
        strncmp(line + NAME_AT, "__pfx_", strlen("__pfx_")) == 0)
        return;
    uint64_t address = kernel_address(line);
    if (address != 0)
        TP_PUSH(image->functions,
                (tp_native_function){address, 0, line + NAME_AT, line[TYPE_AT] == 'T'});
}

static void read_kallsyms(tp_native_image *image, const char *root)
{
    char *path = tp_format("%s/proc/kallsyms", root);
    tp_error ignored;
    bool was_read = tp_file_read(path, MAX_KALLSYMS_BYTES, &image->names, &ignored);
    free(path);
    if (!was_read)
        return;
    tp_buffer_u8(&image->names, 0);
    if (image->names.failed)
        tp_out_of_memory();
    for (char *line = (char *)image->names.bytes, *end; (end = strchr(line, '\n'));
         line = end + 1) {
        *end = '\0';
        add_kernel_symbol(image, line, (size_t)(end - line));
    }
    tp_native_image_index(image, false);
}

/* BPF programs and trampolines come and go without the cache's knowing, also into the free space
 * that an owner's last function seems to fill. */
static bool is_lasting(const char *owner, const char *next_owner)
{
    return strcmp(owner, next_owner) == 0 && strcmp(owner, "\t[bpf]") != 0 &&
           !tp_text_starts_with(owner, "\t[__builtin__");
}

static void read_list(tp_kernel_symbols *kernel, const char *root)
{
    tp_native_image *image = &kernel->listed;
    read_kallsyms(image, root);
    TP_VEC(tp_native_function) lasting = {0};
    for (size_t i = 0; i < image->functions.count; i++) {
        const tp_native_function *function = &image->functions.items[i];
        char *owner = strchrnul(function->name, '\t');
        if (i + 1 < image->functions.count && is_lasting(owner, strchrnul(function[1].name, '\t')))
            TP_PUSH(lasting, *function);
        *owner = '\0';
    }
    tp_kernel_cache_save(&kernel->cache, lasting.items, lasting.count);
    TP_VEC_FREE(lasting);
}

bool tp_kernel_function_at(tp_kernel_symbols *kernel, uint64_t address,
                           tp_native_function *function)
{
    const char *root = kernel->root ? kernel->root : "";
    if (!kernel->opened_cache)
        tp_kernel_cache_open(&kernel->cache, root);
    kernel->opened_cache = true;
    if (tp_kernel_cache_find(&kernel->cache, address, function))
        return true;
    if (!kernel->read_list)
        read_list(kernel, root);
    kernel->read_list = true;
    const tp_native_function *listed = tp_native_function_at(&kernel->listed, address);
    if (listed)
        *function = *listed;
    return listed != NULL;
}

void tp_kernel_symbols_free(tp_kernel_symbols *kernel)
{
    tp_kernel_cache_close(&kernel->cache);
    tp_native_image_free(&kernel->listed);
}
