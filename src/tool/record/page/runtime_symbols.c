#include "tool/record/page/runtime_symbols.h"

#include "tool/host/file.h"
#include "tool/host/path.h"
#include "tool/symbols/checksum.h"

#define NUGET_PACK "microsoft.netcore.app.runtime.mono.browser-wasm"
#define WORKLOAD_PACK "packs/Microsoft.NETCore.App.Runtime.Mono.browser-wasm"
#define PACK_MODULE "%s/%s/%s/runtimes/browser-wasm/native/dotnet.native.wasm"
/* `dotnet publish` leaves the map of a relinked runtime behind, in the project's own folder. */
#define RELINKED_MODULES "{.,*,*/*}/obj/*/*/wasm/for-{publish,build}/dotnet.native.wasm"

enum {
    FILE_LIMIT_BYTES = 512 << 20,
    DECIMAL = 10
};

/* Where the SDK puts a runtime pack: under a folder that a variable names, or a fixed one. */
static const struct {
    const char *variable;
    const char *folder;
} PLACES[] = {
    {"NUGET_PACKAGES", NUGET_PACK},
    {"HOME", ".nuget/packages/" NUGET_PACK},
    {"USERPROFILE", ".nuget/packages/" NUGET_PACK},
    {"DOTNET_ROOT", WORKLOAD_PACK},
    {"HOME", ".dotnet/" WORKLOAD_PACK},
    {NULL, "usr/share/dotnet/" WORKLOAD_PACK},
    {NULL, "usr/lib/dotnet/" WORKLOAD_PACK},
};

void tp_runtime_symbols_free(tp_runtime_symbols *symbols)
{
    tp_map_free(&symbols->names);
    tp_arena_free(&symbols->texts);
    *symbols = (tp_runtime_symbols){0};
}

void tp_runtime_symbols_add(tp_runtime_symbols *symbols, const char *map)
{
    for (const char *line = map; *line; line += strspn(line, "\r\n")) {
        char *rest = NULL;
        uint64_t index = strtoull(line, &rest, DECIMAL);
        size_t length = strcspn(rest, "\r\n");
        if (rest > line && *rest == ':')
            *tp_map_at(&symbols->names, index) =
                (uintptr_t)tp_arena_copy(&symbols->texts, rest + 1, length - 1);
        line = rest + length;
    }
}

/* Adds the map that lies beside a module, if the module has that hash. */
static bool add_beside(tp_runtime_symbols *symbols, const char *module_path, tp_cursor sha256)
{
    char *map_path = tp_path_with_ending(module_path, ".js.symbols");
    tp_buffer map = {0};
    tp_buffer module = {0};
    tp_error absent;
    bool is_read = tp_file_read(map_path, FILE_LIMIT_BYTES, &map, &absent) &&
                   tp_file_read(module_path, FILE_LIMIT_BYTES, &module, &absent);
    tp_cursor bytes = tp_buffer_cursor(&module);
    bool fits = is_read && tp_checksum_matches(sha256, &bytes, 1);
    if (fits)
        tp_runtime_symbols_add(symbols, tp_buffer_cstring(&map));
    tp_buffer_free(&module);
    tp_buffer_free(&map);
    free(map_path);
    return fits;
}

void tp_runtime_symbols_add_local(tp_runtime_symbols *symbols, const char *version,
                                  tp_cursor sha256)
{
    if (strpbrk(version, "/\\") || version[0] == '.') /* it comes from the page */
        return;
    tp_paths modules = {0};
    tp_path_expand(RELINKED_MODULES, &modules);
    for (size_t i = 0; i < TP_COUNT_OF(PLACES); i++) {
        const char *root = PLACES[i].variable ? getenv(PLACES[i].variable) : "";
        if (root)
            TP_PUSH(modules, tp_format(PACK_MODULE, root, PLACES[i].folder, version));
    }
    TP_EACH (module, modules)
        if (add_beside(symbols, *module, sha256))
            break;
    tp_paths_free(&modules);
}

const char *tp_runtime_symbols_find(const tp_runtime_symbols *symbols, uint64_t index)
{
    return (const char *)(uintptr_t)tp_map_get(&symbols->names, index);
}
