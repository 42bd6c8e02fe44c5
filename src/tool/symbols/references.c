#include "tool/symbols/references.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/host/folder.h"
#include "tool/symbols/bundle.h"
#include "tool/symbols/signature.h"

enum {
    MAX_FOLDER_DEPTH = 6,
    MAX_FILES = 200000
};

/* NOLINTNEXTLINE(misc-no-recursion): `depth` counts down */
static void add_path(tp_paths *files, const char *path, int depth)
{
    tp_file_kind kind = files->count > MAX_FILES ? TP_FILE_ABSENT : tp_file_stat(path).kind;
    if (kind == TP_FILE_REGULAR)
        TP_PUSH(*files, tp_strdup(path));
    tp_paths entries = {0};
    if (kind == TP_FILE_FOLDER && depth > 0)
        (void)tp_folder_list(path, &entries);
    /* A link to a folder may lead in a circle. */
    TP_EACH (entry, entries)
        if (*tp_path_base(*entry) != '.')
            add_path(files, *entry, tp_file_is_link(*entry) ? 0 : depth - 1);
    tp_paths_free(&entries);
}

bool tp_references_add(tp_references *references, const char *path, tp_error *error)
{
    size_t before = references->files.count;
    tp_paths matches = {0};
    if (tp_file_exists(path))
        add_path(&references->files, path, MAX_FOLDER_DEPTH);
    else
        tp_path_expand(path, &matches);
    TP_EACH (match, matches)
        add_path(&references->files, *match, MAX_FOLDER_DEPTH);
    tp_paths_free(&matches);
    if (references->files.count > MAX_FILES)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s holds more than %d files. Give the folder of the app's assemblies.",
                       path, MAX_FILES);
    if (references->files.count == before)
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s matches no file. Give -r the assemblies that ran, or their folder.",
                       path);
    return true;
}

void tp_references_free(tp_references *references)
{
    tp_paths_free(&references->files);
}

typedef struct reference_search {
    tp_reference *result;
    const tp_module *module;
    tp_reference_test *fits;
    void *self;
} reference_search;

static void release(tp_reference *reference)
{
    tp_file_unmap(&reference->backing.mapped);
    tp_buffer_free(&reference->backing.unpacked);
    reference->backing = (tp_file_backing){0};
}

static bool refuse(tp_reference *reference, const char *why)
{
    if (!reference->refusal)
        reference->refusal = tp_strdup(why);
    return false;
}

/* Unless `is_named_so`, it may well be some other assembly or none, which is no news. */
static bool try_bytes(reference_search *find, tp_cursor bytes, const char *path, bool is_named_so)
{
    static const uint8_t no_id[TP_GUID_BYTES];
    tp_assembly *assembly = &find->result->assembly;
    const tp_module *module = find->module;
    tp_error error;
    if (!tp_assembly_open(assembly, bytes, path, &error))
        return is_named_so && refuse(find->result, error.message);
    if (!is_named_so && strcmp(tp_metadata_assembly_name(&assembly->metadata), module->name) != 0)
        return false;
    bool has_other_id = memcmp(module->pdb_guid, no_id, TP_GUID_BYTES) != 0 &&
                        memcmp(module->pdb_guid, assembly->pdb_id, TP_GUID_BYTES) != 0;
    if (!has_other_id && find->fits(find->self, &assembly->metadata))
        return true;
    tp_error_set(&error, TP_EXIT_FAILED, "%s does not match the %s that ran: %s.", path,
                 module->name, has_other_id ? "its id differs" : "its methods differ");
    return refuse(find->result, error.message);
}

bool tp_has_assembly_ending(const char *name)
{
    return tp_text_ends_with(name, ".dll") || tp_text_ends_with(name, ".exe") ||
           tp_text_ends_with(name, ".wasm") || tp_text_ends_with(name, ".webcil");
}

static bool map_file(reference_search *find, const char *path, tp_cursor *bytes, tp_error *error)
{
    tp_mapped_file *file = &find->result->backing.mapped;
    release(find->result);
    if (!tp_file_map(path, file, error))
        return false;
    *bytes = tp_cursor_over(file->bytes, file->size);
    return true;
}

/* A published web app has a fingerprint in each name: Shop.v0gxmiulrd.wasm. */
static bool try_file(reference_search *find, const char *path)
{
    const char *name = tp_path_base(path);
    size_t length = strlen(find->module->name);
    if (strncmp(name, find->module->name, length) != 0 || name[length] != '.' ||
        !tp_has_assembly_ending(name))
        return false;
    bool is_named_so = strrchr(name, '.') == name + length;
    tp_cursor bytes;
    tp_error error;
    if (!map_file(find, path, &bytes, &error))
        return is_named_so && refuse(find->result, error.message);
    return try_bytes(find, bytes, path, is_named_so);
}

static bool try_bundle(reference_search *find, const char *path)
{
    tp_cursor bytes;
    tp_error ignored; /* it is only some program that lies in the same folder */
    tp_bundle bundle;
    return !tp_text_ends_with(path, ".dll") && tp_file_is_program(path) &&
           map_file(find, path, &bytes, &ignored) && tp_bundle_open(&bundle, bytes) &&
           tp_bundle_find(&bundle, tp_path_base(find->module->path),
                          &find->result->backing.unpacked, &bytes) == TP_BUNDLE_FOUND &&
           try_bytes(find, bytes, path, true);
}

static bool try_each(reference_search *find, const tp_paths *files,
                     bool (*attempt)(reference_search *, const char *))
{
    TP_EACH (path, *files)
        if (attempt(find, *path))
            return true;
    return false;
}

/* A single-file app reports each assembly as if it lay beside the program. */
static bool try_own_place(reference_search *find)
{
    const char *path = find->module->path;
    if (!tp_path_is_absolute(path))
        return false;
    if (tp_file_exists(path)) {
        bool found = try_file(find, path);
        if (found && find->result->refusal)
            tp_log_warning("%s Using %s instead.", find->result->refusal, path);
        return found;
    }
    char *folder = tp_format("%.*s", (int)(tp_path_base(path) - path), path);
    tp_paths neighbours = {0};
    add_path(&neighbours, folder, 1);
    bool found = try_each(find, &neighbours, try_bundle);
    tp_paths_free(&neighbours);
    free(folder);
    return found;
}

void tp_reference_open(tp_reference *reference, const tp_references *references,
                       const tp_module *module, tp_reference_test *fits, void *self)
{
    *reference = (tp_reference){0};
    reference_search find = {reference, module, fits, self};
    reference->found = try_each(&find, &references->files, try_file) ||
                       (references->follows_trace && try_own_place(&find)) ||
                       try_each(&find, &references->files, try_bundle);
    if (!reference->found)
        release(reference);
}

void tp_reference_close(tp_reference *reference)
{
    release(reference);
    free(reference->refusal);
}
