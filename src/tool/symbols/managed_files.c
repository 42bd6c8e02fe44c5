#include "tool/symbols/managed_files.h"

#include "tool/host/folder.h"
#include "tool/symbols/bundle.h"
#include "tool/symbols/checksum.h"
#include "tool/symbols/inflate.h"
#include "tool/symbols/pdb.h"
#include "tool/symbols/precompiled.h"

/* A GUID as 32 digits, the way that symbol servers and other tools spell it. */
typedef struct guid_text {
    char digits[2 * TP_GUID_BYTES + 1];
} guid_text;

static guid_text spell(const uint8_t *guid)
{
    static const uint8_t order[TP_GUID_BYTES] = {3, 2, 1,  0,  5,  4,  7,  6,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
    guid_text text;
    for (size_t i = 0; i < TP_GUID_BYTES; i++)
        (void)snprintf(text.digits + 2 * i, sizeof text.digits - 2 * i, "%02x", guid[order[i]]);
    return text;
}

static void release(tp_file_backing *backing)
{
    tp_file_unmap(&backing->mapped);
    tp_buffer_free(&backing->unpacked);
    *backing = (tp_file_backing){0};
}

/* One of the kinds of file: how to check it, and where it goes. */
typedef struct wanted {
    tp_managed_files *files;
    tp_symbol_server *server;
    const char *name;
    bool (*open)(tp_managed_files *files, tp_cursor bytes, const char *path, tp_error *error);
    tp_file_backing *backing;
    char **path;
    tp_map refused; /* by inode, as several routes may lead to one file */
} wanted;

static bool is_other_build(const tp_managed_files *files, const uint8_t *guid, const char *path,
                           tp_error *error)
{
    if (memcmp(guid, files->module->pdb_guid, TP_GUID_BYTES) == 0)
        return false;
    tp_error_set(error, TP_EXIT_FAILED,
                 "%s does not match the %s that ran (its id is %s, not %s), so it is not used. "
                 "Give the files of that build with --symbols DIR.",
                 path, files->module->name, spell(guid).digits,
                 spell(files->module->pdb_guid).digits);
    return true;
}

static bool open_assembly(tp_managed_files *files, tp_cursor bytes, const char *path,
                          tp_error *error)
{
    return tp_assembly_open(&files->assembly, bytes, path, error) &&
           !is_other_build(files, files->assembly.pdb_id, path, error);
}

/* The checksum is of the whole PDB, with zeros for its id. */
static bool is_intact(const tp_managed_files *files, tp_cursor bytes)
{
    static const uint8_t zeros[TP_PDB_ID_BYTES];
    if (!files->assembly_path || tp_cursor_left(&files->assembly.pdb_checksum) == 0)
        return true;
    const uint8_t *id = files->pdb.pdb_id;
    tp_cursor parts[] = {{bytes.at, id, false},
                         tp_cursor_over(zeros, sizeof zeros),
                         {id + TP_PDB_ID_BYTES, bytes.end, false}};
    return tp_checksum_matches(files->assembly.pdb_checksum, parts, TP_COUNT_OF(parts));
}

static bool open_pdb(tp_managed_files *files, tp_cursor bytes, const char *path, tp_error *error)
{
    if (!tp_pdb_open(&files->pdb, bytes, path, error) ||
        is_other_build(files, files->pdb.pdb_id, path, error))
        return false;
    if (!is_intact(files, bytes))
        return tp_fail(error, TP_EXIT_FAILED,
                       "%s is damaged: it fails the checksum in %s. Copy it again from the build.",
                       path, files->assembly_path);
    return true;
}

static bool open_composite(tp_managed_files *files, tp_cursor bytes, const char *path,
                           tp_error *error)
{
    tp_precompiled image = {0};
    bool fits = tp_assembly_open_composite(&files->composite, bytes);
    if (fits) {
        tp_precompiled_open(&image, &files->composite);
        fits = tp_precompiled_holds(&image, &files->assembly.metadata);
        tp_precompiled_close(&image);
    }
    return fits || tp_fail(error, TP_EXIT_FAILED,
                           "%s was not compiled from %s, so it is not used. Give the files of that "
                           "build with --symbols DIR.",
                           path, files->assembly_path);
}

static bool take_bytes(wanted *file, tp_cursor bytes, const char *path)
{
    tp_error error;
    if (!file->open(file->files, bytes, path, &error)) {
        tp_symbol_warn(file->server, "%s", error.message);
        release(file->backing);
        return false;
    }
    *file->path = tp_strdup(path);
    return true;
}

static tp_cursor mapped_bytes(const tp_file_backing *backing)
{
    return tp_cursor_over(backing->mapped.bytes, backing->mapped.size);
}

static bool take_file(void *self, const char *path)
{
    wanted *file = self;
    tp_file_info info = tp_file_stat(path);
    if (info.kind == TP_FILE_ABSENT ||
        (*tp_map_at(&file->refused, tp_hash_mix(info.device, info.inode)))++ > 0)
        return false;
    tp_error error;
    if (tp_file_map(path, &file->backing->mapped, &error))
        return take_bytes(file, mapped_bytes(file->backing), path);
    tp_symbol_warn(file->server, "%s", error.message);
    return false;
}

static bool take_from_bundle(void *self, const char *path)
{
    wanted *file = self;
    tp_error ignored; /* it is only some program that lies in the same folder */
    if (!tp_file_is_program(path) || !tp_file_map(path, &file->backing->mapped, &ignored))
        return false;
    tp_bundle bundle;
    tp_cursor bytes;
    tp_bundle_result result =
        tp_bundle_open(&bundle, mapped_bytes(file->backing))
            ? tp_bundle_find(&bundle, file->name, &file->backing->unpacked, &bytes)
            : TP_BUNDLE_ABSENT;
    if (result == TP_BUNDLE_DAMAGED)
        tp_symbol_warn(file->server,
                       "%s is a damaged single-file app. Copy it again from the build.", path);
    if (result != TP_BUNDLE_FOUND) {
        release(file->backing);
        return false;
    }
    char *label = tp_format("%s in %s", file->name, path);
    bool taken = take_bytes(file, bytes, label);
    free(label);
    return taken;
}

/* A single-file app reports each assembly as if it lay beside the program, whatever that is called.
 */
static bool search_bundles(wanted *file, const char *folder)
{
    tp_paths paths = {0};
    (void)tp_folder_list(folder, &paths);
    bool taken = false;
    TP_EACH (path, paths)
        taken = taken || take_from_bundle(file, *path);
    tp_paths_free(&paths);
    return taken;
}

static bool search_folders(wanted *file, const tp_symbol_search *search, const char *own_folder)
{
    TP_EACH (folder, search->folders)
        if (tp_symbol_folder_offer(*folder, file->name, take_file, file))
            return true;
    return *own_folder && tp_symbol_folder_offer(own_folder, file->name, take_file, file);
}

/* For a file that is deployed with the app. */
static void search_deployed(wanted *file)
{
    const tp_symbol_search *search = file->server->search;
    const char *path = file->files->module->path;
    char *own_folder = tp_symbol_folder_of(path);
    bool taken = search_folders(file, search, own_folder);
    TP_EACH (folder, search->folders)
        taken = taken || search_bundles(file, *folder);
    if (!taken && *own_folder && !tp_file_exists(path))
        (void)search_bundles(file, own_folder);
    tp_map_free(&file->refused);
    free(own_folder);
}

static bool take_embedded(wanted *file)
{
    const tp_managed_files *files = file->files;
    if (!files->assembly_path || tp_cursor_left(&files->assembly.embedded_pdb) == 0)
        return false;
    if (tp_inflate_exact(files->assembly.embedded_pdb, files->assembly.embedded_bytes,
                         &file->backing->unpacked))
        return take_bytes(file, tp_buffer_cursor(&file->backing->unpacked), files->assembly_path);
    tp_symbol_warn(file->server,
                   "%s is damaged: its embedded PDB does not unpack. Copy it again from the build.",
                   files->assembly_path);
    return false;
}

/* Without an id, no file can be shown to be the right one. */
static bool has_id(const tp_module *module)
{
    static const uint8_t no_guid[TP_GUID_BYTES];
    return memcmp(module->pdb_guid, no_guid, sizeof no_guid) != 0;
}

/* NuGet's server answers only those who know the PDB's checksum. */
static char *checksum_header(const tp_managed_files *files)
{
    tp_cursor checksum = files->assembly.pdb_checksum;
    if (!files->assembly_path || tp_cursor_left(&checksum) == 0)
        return NULL;
    char *digits = tp_pdb_checksum_text(checksum);
    char *header = tp_format("SymbolChecksum: SHA%zu:%s", 8 * tp_cursor_left(&checksum), digits);
    free(digits);
    return header;
}

void tp_managed_files_find_pdb(tp_managed_files *files, tp_symbol_server *server)
{
    const tp_module *module = files->module;
    if (!has_id(module))
        return;
    char *own_folder = tp_symbol_folder_of(module->path);
    char *name = *tp_path_base(module->pdb_path) ? tp_strdup(tp_path_base(module->pdb_path))
                                                 : tp_format("%s.pdb", module->name);
    char *id = tp_format("%sFFFFFFFF", spell(module->pdb_guid).digits);
    char *header = checksum_header(files);
    wanted file = {files, server, name, open_pdb, &files->pdb_backing, &files->pdb_path, {0}};
    if (!take_embedded(&file) && !search_folders(&file, server->search, own_folder) &&
        !take_file(&file, module->pdb_path))
        (void)tp_symbol_stores_offer(server, (tp_symbol_key){name, id, header}, take_file, &file);
    files->has_refused_pdb = file.refused.count > 0;
    tp_map_free(&file.refused);
    free(header);
    free(id);
    free(name);
    free(own_folder);
}

tp_managed_files *tp_managed_files_find_assembly(const tp_module *module, tp_symbol_server *server)
{
    tp_managed_files *files = tp_alloc(1, sizeof *files);
    files->module = module;
    wanted file = {.files = files,
                   .server = server,
                   .name = tp_path_base(module->path),
                   .open = open_assembly,
                   .backing = &files->assembly_backing,
                   .path = &files->assembly_path};
    if (has_id(module) && *file.name)
        search_deployed(&file);
    return files;
}

tp_managed_files *tp_managed_files_find(const tp_module *module, tp_symbol_server *server)
{
    tp_managed_files *files = tp_managed_files_find_assembly(module, server);
    tp_managed_files_find_pdb(files, server);
    return files;
}

void tp_managed_files_find_composite(tp_managed_files *files, const char *name,
                                     tp_symbol_server *server)
{
    search_deployed(&(wanted){.files = files,
                              .server = server,
                              .name = tp_path_base(name),
                              .open = open_composite,
                              .backing = &files->composite_backing,
                              .path = &files->composite_path});
}

void tp_managed_files_free(tp_managed_files *files)
{
    if (!files)
        return;
    release(&files->assembly_backing);
    release(&files->pdb_backing);
    release(&files->composite_backing);
    free(files->composite_path);
    free(files->assembly_path);
    free(files->pdb_path);
    free(files);
}
