#include "tool/cli/symbol_options.h"

#include "tool/base/log.h"
#include "tool/base/text.h"
#include "tool/host/file.h"

const tp_option tp_symbol_options[] = {
    {"symbols", NULL, TP_OPTION_PATH, "DIR",
     "also look here for PDBs, assemblies and native debug files; repeats"},
    {"symbol-server", NULL, TP_OPTION_TEXT, "URL", "download missing symbols from this server"},
    {"symbol-cache", NULL, TP_OPTION_PATH, "DIR",
     "keep downloads here [~/.cache/tracepipe/symbols]"},
    {"source-map", NULL, TP_OPTION_TEXT, "FROM=TO",
     "sources that were built under FROM are under TO; repeats"},
    {"source-link", NULL, TP_OPTION_SWITCH, NULL,
     "download missing sources from the URLs in their PDBs"},
    {0},
};

static void warn(const char *text)
{
    tp_log_warning("%s", text);
}

tp_symbol_search tp_args_symbol_search(const tp_args *args)
{
    tp_symbol_search search = {.server = tp_args_text(args, "symbol-server", NULL),
                               .source_link = tp_args_switch(args, "source-link", false),
                               .cache = tp_args_text(args, "symbol-cache", NULL),
                               .warn = warn};
    if (search.server && !tp_text_starts_with(search.server, "https://") &&
        !tp_text_starts_with(search.server, "http://"))
        tp_usage_error(args, "--symbol-server takes an http or https URL, not '%s'.",
                       search.server);

    tp_texts folders = tp_args_all(args, "symbols");
    TP_EACH (folder, folders) {
        if (!tp_file_is_folder(*folder))
            tp_usage_error(args, "--symbols takes a folder, and '%s' is none.", *folder);
        TP_PUSH(search.folders, *folder);
    }
    TP_VEC_FREE(folders);

    tp_texts maps = tp_args_all(args, "source-map");
    TP_EACH (map, maps) {
        if (!strchr(*map, '='))
            tp_usage_error(args, "--source-map takes FROM=TO, such as /_/=%s.", *map);
        TP_PUSH(search.source_maps, *map);
    }
    TP_VEC_FREE(maps);
    return search;
}
