#include "tool/symbols/references.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/symbols/bundle.h"
#include "tool/symbols/signature.h"

#include <dirent.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FOLDER_DEPTH = 6,
    MAX_FILES = 200000
};

static void free_paths(tp_paths *paths)
{
    TP_EACH (path, *paths)
        free(*path);
    TP_VEC_FREE(*paths);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` counts down */
static void add_path(tp_paths *files, const char *path, int depth)
{
    struct stat status;
    if (files->count > MAX_FILES || stat(path, &status) != 0)
        return;
    if (S_ISREG(status.st_mode))
        TP_PUSH(*files, tp_strdup(path));
    struct dirent **entries = NULL;
    int count =
        S_ISDIR(status.st_mode) && depth > 0 ? scandir(path, &entries, is_visible, alphasort) : 0;
    for (int i = 0; i < count; i++) {
        char *inner =
            tp_format("%s%s%s", path, tp_text_ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        /* A link to a folder may lead in a circle. */
        add_path(files, inner, entries[i]->d_type == DT_LNK ? 0 : depth - 1);
        free(inner);
        free(entries[i]);
    }
    free((void *)entries);
}

bool tp_references_add(tp_references *references, const char *path, tp_error *error)
{
    size_t before = references->files.count;
    glob_t matches = {0};
    if (access(path, F_OK) == 0)
        add_path(&references->files, path, MAX_FOLDER_DEPTH);
    else if (glob(path, GLOB_BRACE, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            add_path(&references->files, matches.gl_pathv[i], MAX_FOLDER_DEPTH);
    globfree(&matches);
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
    free_paths(&references->files);
}

typedef struct search {
    tp_reference *result;
    const tp_module *module;
    tp_reference_test *fits;
    void *self;
} search;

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
static bool try_bytes(search *find, tp_cursor bytes, const char *path, bool is_named_so)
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

static bool map_file(search *find, const char *path, tp_cursor *bytes, tp_error *error)
{
    tp_mapped_file *file = &find->result->backing.mapped;
    release(find->result);
    if (!tp_file_map(path, file, error))
        return false;
    *bytes = tp_cursor_over(file->bytes, file->size);
    return true;
}

/* A published web app has a fingerprint in each name: Shop.v0gxmiulrd.wasm. */
static bool try_file(search *find, const char *path)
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

static bool try_bundle(search *find, const char *path)
{
    tp_cursor bytes;
    tp_error ignored; /* it is only some program that lies in the same folder */
    tp_bundle bundle;
    return !tp_text_ends_with(path, ".dll") && access(path, X_OK) == 0 &&
           map_file(find, path, &bytes, &ignored) && tp_bundle_open(&bundle, bytes) &&
           tp_bundle_find(&bundle, tp_path_base(find->module->path),
                          &find->result->backing.unpacked, &bytes) == TP_BUNDLE_FOUND &&
           try_bytes(find, bytes, path, true);
}

static bool try_each(search *find, const tp_paths *files, bool (*attempt)(search *, const char *))
{
    TP_EACH (path, *files)
        if (attempt(find, *path))
            return true;
    return false;
}

/* A single-file app reports each assembly as if it lay beside the program. */
static bool try_own_place(search *find)
{
    const char *path = find->module->path;
    if (path[0] != '/')
        return false;
    if (access(path, F_OK) == 0) {
        bool found = try_file(find, path);
        if (found && find->result->refusal)
            tp_log_warning("%s Using %s instead.", find->result->refusal, path);
        return found;
    }
    char *folder = tp_format("%.*s", (int)(tp_path_base(path) - path), path);
    tp_paths neighbours = {0};
    add_path(&neighbours, folder, 1);
    bool found = try_each(find, &neighbours, try_bundle);
    free_paths(&neighbours);
    free(folder);
    return found;
}

void tp_reference_open(tp_reference *reference, const tp_references *references,
                       const tp_module *module, tp_reference_test *fits, void *self)
{
    *reference = (tp_reference){0};
    search find = {reference, module, fits, self};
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
