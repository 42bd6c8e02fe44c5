#include "tool/host/process.h"

#include "tool/base/text.h"
#include "tool/host/path.h"

char *tp_command_title(const char *const *arguments)
{
    const char *file = arguments[0] ? tp_path_base(arguments[0]) : "";
    char *program = tp_text_ends_with(file, ".exe") ? tp_path_with_ending(file, "")
                                                    : tp_strdup(*file ? file : "trace");
    for (size_t i = 1; strcmp(program, "dotnet") == 0 && arguments[i]; i++) {
        if (tp_text_ends_with(arguments[i], ".dll")) {
            free(program);
            return tp_path_with_ending(tp_path_base(arguments[i]), "");
        }
    }
    return program;
}
