#include "tool/record/page/runtime_symbols.h"

#include "tool/host/file.h"
#include "tool/symbols/checksum.h"

#define NUGET_PACK "microsoft.netcore.app.runtime.mono.browser-wasm"
#define WORKLOAD_PACK "packs/Microsoft.NETCore.App.Runtime.Mono.browser-wasm"
#define NATIVE_FILE "%s/%s/%s/runtimes/browser-wasm/native/dotnet.native.%s"

enum {
    FILE_LIMIT_BYTES = 64 << 20,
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

static bool read_pack_file(const char *root, const char *folder, const char *version,
                           const char *ending, tp_buffer *contents)
{
    char *path = tp_format(NATIVE_FILE, root, folder, version, ending);
    tp_error absent;
    tp_buffer_clear(contents);
    bool is_read = tp_file_read(path, FILE_LIMIT_BYTES, contents, &absent);
    free(path);
    return is_read;
}

void tp_runtime_symbols_add_pack(tp_runtime_symbols *symbols, const char *version, tp_cursor sha256)
{
    if (strpbrk(version, "/\\") || version[0] == '.') /* it comes from the page */
        return;
    tp_buffer contents = {0};
    for (size_t i = 0; i < TP_COUNT_OF(PLACES); i++) {
        const char *root = PLACES[i].variable ? getenv(PLACES[i].variable) : "";
        if (!root || !read_pack_file(root, PLACES[i].folder, version, "wasm", &contents))
            continue;
        tp_cursor module = tp_buffer_cursor(&contents);
        if (tp_checksum_matches(sha256, &module, 1) &&
            read_pack_file(root, PLACES[i].folder, version, "js.symbols", &contents)) {
            tp_runtime_symbols_add(symbols, tp_buffer_cstring(&contents));
            break;
        }
    }
    tp_buffer_free(&contents);
}

const char *tp_runtime_symbols_find(const tp_runtime_symbols *symbols, uint64_t index)
{
    return (const char *)(uintptr_t)tp_map_get(&symbols->names, index);
}
