/* The IL of an assembly, and the search through it for the call that explains a callee. */
#include "tool/symbols/call_sites.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    METHODS_SEARCHED = 48
};

/* The map is made up from the IL: rows at some offsets, and a silent stretch. */
static void search_method(tp_site_search *search, tp_binary *binary, uint32_t method)
{
    const tp_il_method *il = tp_binary_il(binary, method);
    tp_il_body body = {0};
    for (uint32_t i = 0; i < 4; i++)
        tp_il_body_add(&body, 8 * i,
                       i == 2 ? TP_IL_UNKNOWN : (int32_t)(il->code_bytes * (i ^ 1) / 3));
    tp_il_body_finish(&body);
    tp_sites sites = {0};
    for (uint32_t offset = 0; offset < 32; offset += 8) {
        tp_il_scope scope = tp_il_scope_of(il, &body, tp_il_body_region(&body, offset, true));
        tp_sites_find(search, binary, il, &body, &scope, &sites);
        TP_EACH (index, sites.indexes)
            if (*index >= il->instructions.count)
                abort();
    }
    TP_VEC_FREE(sites.indexes);
    tp_il_body_free(&body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_managed_files *files = tp_alloc(1, sizeof *files);
    tp_binary *binary = tp_alloc(1, sizeof *binary);
    *binary = (tp_binary){.managed = files, .has_sought_pdb = true};
    tp_images images = {0};
    TP_PUSH(images.all, binary);
    tp_code_map *code = tp_code_map_new();
    tp_error error;
    if (tp_assembly_open(&files->assembly, tp_cursor_over(data, size), "input", &error)) {
        files->assembly_path = tp_strdup("input");
        for (uint32_t row = 1; row <= METHODS_SEARCHED; row++) {
            tp_site_search search = {.assemblies = {&images, code, 0}, .may_inline = true};
            const tp_call_target *callee =
                tp_call_target_of(&search.assemblies, binary, tp_token(TP_MD_METHOD_DEF, row + 1));
            search.effect = (tp_effect){.kind = (tp_effect_kind)(row % (TP_EFFECT_THROW + 1)),
                                        .names = callee->names,
                                        .callee = callee->method};
            search_method(&search, binary, tp_token(TP_MD_METHOD_DEF, row));
            tp_site_search_free(&search);
        }
    }
    tp_code_map_free(code);
    tp_images_free(&images);
    return 0;
}
