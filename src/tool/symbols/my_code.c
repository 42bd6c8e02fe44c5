#include "tool/symbols/my_code.h"

#include "tool/base/text.h"
#include "tool/host/file.h"
#include "tool/host/folder.h"
#include "tool/symbols/code_map_private.h"

#include <jansson.h>

enum {
    MOST_DEPS_BYTES = 16 << 20
};

/* All these are patterns for a whole name, and end with NULL. */
static const char *const FOREIGN_PATHS[] = {
    "*shared?Microsoft.*.App?*", "*?.nuget?packages?*", "*dotnet?sdk?*", "*dotnet?host?*", NULL,
};
static const char *const FRAMEWORK_NAMES[] = {
    "System.*",     "Microsoft.*",  "Internal.*", "Interop*",  "mscorlib*",
    "netstandard*", "FSharp.Core*", "Mono.*",     "testhost*", NULL,
};
static const char *const SYSTEM_PATHS[] = {
    "/usr/lib*", "/lib*", "/usr/bin/*",   "/bin/*", "/usr/sbin/*",
    "/sbin/*",   "[*",    "*?runtimes?*", NULL,
};
static const char *const RUNTIME_LIBRARIES[] = {
    "libcoreclr*",         "libclr*",     "libSystem.*", "libhost*", "libmscor*", "dotnet.*js",
    "dotnet.native*.wasm", "blazor.*.js", NULL,
};
static const char *const PAGE_FILES[] = {"*.js", "*.mjs", "*.html", "*.wasm", NULL};
/* What lies in the user's module, though the user did not write it: stubs, compiled expressions,
 * and the runtime and framework inside a Native AOT program. */
static const char *const FOREIGN_FUNCTIONS[] = {
    "dynamicClass*", "System.*", "Microsoft.*", "Internal.*", "S_P_*",
    "Rh*",           "WKS::*",   "SVR::*",      "[*",         NULL,
};

static bool matches_any(const char *text, const char *const *patterns)
{
    while (*patterns && !tp_text_matches_path(text, *patterns))
        patterns++;
    return *patterns != NULL;
}

bool tp_module_is_system(const tp_module *module)
{
    return matches_any(module->path, FOREIGN_PATHS) ||
           (module->kind != TP_FUNCTION_MANAGED && (matches_any(module->path, SYSTEM_PATHS) ||
                                                    matches_any(module->name, RUNTIME_LIBRARIES)));
}

void tp_my_code_free(tp_my_code *mine)
{
    tp_intern_free(&mine->folders);
    tp_intern_free(&mine->projects);
    tp_intern_free(&mine->packages);
}

static void add_assemblies(tp_intern_table *list, const char *folder, json_t *library)
{
    const char *file;
    json_t *details;
    json_object_foreach(json_object_get(library, "runtime"), file, details)
    {
        char *path = tp_format("%s/%s", folder, tp_path_base(file));
        tp_intern_text(list, path);
        free(path);
    }
}

/* A build lists each of its assemblies there, as from a project or from a package. */
static void read_deps(tp_my_code *mine, const char *folder, const char *path)
{
    tp_buffer text = {0};
    tp_error ignored;
    json_t *deps = NULL;
    if (tp_file_is_regular(path) && tp_file_read(path, MOST_DEPS_BYTES, &text, &ignored)) {
        const char *start = strchr(tp_buffer_cstring(&text), '{'); /* after any byte order mark */
        deps = start ? json_loads(start, 0, NULL) : NULL;
    }
    const char *framework;
    json_t *libraries;
    json_object_foreach(json_object_get(deps, "targets"), framework, libraries)
    {
        const char *name;
        json_t *library;
        json_object_foreach(libraries, name, library)
        {
            json_t *about = json_object_get(json_object_get(deps, "libraries"), name);
            const char *type = json_string_value(json_object_get(about, "type"));
            bool is_project =
                type && (strcmp(type, "project") == 0 || strcmp(type, "reference") == 0);
            add_assemblies(is_project ? &mine->projects : &mine->packages, folder, library);
        }
    }
    json_decref(deps);
    tp_buffer_free(&text);
}

static void read_folder_of(tp_my_code *mine, const char *path)
{
    size_t length = (size_t)(tp_path_base(path) - path);
    size_t known = mine->folders.entries.count;
    if (length == 0 || tp_intern(&mine->folders, path, length - 1) < known)
        return;
    const char *folder = tp_intern_lookup(&mine->folders, (uint32_t)known);
    tp_paths files = {0};
    (void)tp_folder_list(folder, &files);
    TP_EACH (file, files)
        if (tp_text_ends_with(*file, ".deps.json"))
            read_deps(mine, folder, *file);
    tp_paths_free(&files);
}

static bool is_listed(const tp_intern_table *list, const char *path)
{
    char *key = tp_strdup(path);
    size_t folder_bytes = (size_t)(tp_path_base(key) - key);
    if (folder_bytes > 0)
        key[folder_bytes - 1] = '/';
    uint32_t id;
    bool found = tp_intern_find(list, key, strlen(key), &id);
    free(key);
    return found;
}

static bool share_first_part(const char *a, const char *b, const char *separators)
{
    size_t length = *a ? 1 + strcspn(a + 1, separators) : 0;
    return strncmp(a, b, length) == 0 && (!b[length] || strchr(separators, b[length]));
}

/* With the app's files out of reach, a module is judged by its name and by where it was built.
 * Packages are nearly all built under "/_/", which a user's own CI build may be too. */
static bool seems_mine(const tp_module *module, const tp_module *entry)
{
    if (matches_any(module->name, FRAMEWORK_NAMES))
        return false;
    if (!*module->pdb_path || (entry && share_first_part(entry->name, module->name, ".")))
        return true;
    if (tp_text_starts_with(module->pdb_path, "/_"))
        return false;
    return !entry || !*entry->pdb_path ||
           share_first_part(entry->pdb_path, module->pdb_path, "/\\");
}

/* What is known of the process as a whole. */
typedef struct program_facts {
    const tp_module *entry; /* or NULL */
    bool has_assemblies;
} program_facts;

static bool is_my_module(tp_my_code *mine, const tp_module *module, const program_facts *program)
{
    if (!*module->name || tp_module_is_system(module))
        return false;
    if (module->kind == TP_FUNCTION_MANAGED) {
        read_folder_of(mine, module->path);
        return is_listed(&mine->projects, module->path) ||
               (!is_listed(&mine->packages, module->path) && seems_mine(module, program->entry));
    }
    /* The executable of a program with assemblies is .NET's host, whatever it is called. */
    bool is_host = program->has_assemblies && !strstr(module->name, ".so") &&
                   !matches_any(module->name, PAGE_FILES);
    return module->kind == TP_FUNCTION_NATIVE && !is_host;
}

static const tp_module *next_module(const tp_code_map *code, size_t *position)
{
    const tp_map_entry *entry = tp_map_next(&code->modules, position);
    return entry ? (const tp_module *)(uintptr_t)entry->value : NULL;
}

static program_facts facts_of(const tp_code_map *code, const char *name)
{
    program_facts program = {0};
    size_t position = 0;
    for (const tp_module *module; (module = next_module(code, &position));) {
        program.has_assemblies |= strcmp(module->name, "System.Private.CoreLib") == 0 &&
                                  tp_text_ends_with(module->path, ".dll");
        if (*module->pdb_path && strcmp(module->name, name) == 0 &&
            !matches_any(name, FRAMEWORK_NAMES) && !matches_any(module->path, FOREIGN_PATHS))
            program.entry = module;
    }
    return program;
}

static void mark_by_default(tp_my_code *mine, const tp_code_map *code, const char *name,
                            tp_profile *profile)
{
    program_facts program = facts_of(code, name);
    /* A mapping of an assembly is a second module, of the same name and with less known of it. */
    tp_intern_table own[2] = {0};
    tp_intern_table foreign = {0};
    size_t position = 0;
    for (const tp_module *module; (module = next_module(code, &position));) {
        bool is_managed = module->kind == TP_FUNCTION_MANAGED;
        if (is_my_module(mine, module, &program))
            tp_intern_text(&own[is_managed], module->name);
        else if (is_managed)
            tp_intern_text(&foreign, module->name);
    }
    TP_EACH (function, profile->functions) {
        uint32_t id;
        size_t length = strlen(function->module);
        bool is_managed = function->kind == TP_FUNCTION_MANAGED;
        function->mine = tp_intern_find(&own[is_managed], function->module, length, &id) &&
                         !tp_intern_find(&foreign, function->module, length, &id) &&
                         (function->unnamed ? *function->module != '['
                                            : !matches_any(function->name, FOREIGN_FUNCTIONS));
    }
    tp_intern_free(&own[0]);
    tp_intern_free(&own[1]);
    tp_intern_free(&foreign);
}

void tp_my_code_mark(tp_my_code *mine, const tp_code_map *code, const char *program,
                     tp_profile *profile)
{
    if (mine->pattern_count == 0) {
        mark_by_default(mine, code, program, profile);
        return;
    }
    TP_EACH (function, profile->functions)
        for (size_t i = 0; i < mine->pattern_count; i++)
            function->mine |= tp_filter_is_named(function->module, mine->patterns[i]);
}
