#include "tool/cli/paths.h"

#include "tool/base/text.h"
#include "tool/host/file.h"
#include "tool/query/inputs.h"

enum {
    MOST_PATHS_LISTED = 2
};

static const char SHELL_CHARACTERS[] = " \t\n'\"$&;|<>()[]{}*?`#!";

/* Double quotes where they do, since cmd knows no others. */
void tp_spell_word(tp_buffer *out, const char *word)
{
    const char *quote = strpbrk(word, "\"$`!") ? "'" : strpbrk(word, SHELL_CHARACTERS) ? "\"" : "";
    tp_buffer_printf(out, "%s%s%s", quote, word, quote);
}

static size_t shared_prefix(const char *a, const char *b, size_t most)
{
    size_t length = 0;
    while (length < most && a[length] == b[length])
        length++;
    return length;
}

static bool names_exactly(const char *pattern, const char *const *paths, size_t count)
{
    tp_paths matches = {0};
    tp_path_expand(pattern, &matches);
    bool is_exact = matches.count == count;
    for (size_t i = 0; i < count && is_exact; i++)
        is_exact = tp_text_matches(paths[i], pattern);
    tp_paths_free(&matches);
    return is_exact;
}

/* NULL if the pattern would take in other files too, such as those of an earlier run. */
static char *pattern_for(const char *const *paths, size_t count)
{
    size_t length = strlen(paths[0]);
    for (size_t i = 1; i < count; i++)
        length = shared_prefix(paths[0], paths[i], length);
    while (length > 0 && paths[0][length - 1] >= '0' && paths[0][length - 1] <= '9')
        length--;
    char *pattern = tp_format("%.*s*nettrace", (int)length, paths[0]);
    if (strcspn(pattern, SHELL_CHARACTERS) == length && names_exactly(pattern, paths, count))
        return pattern;
    free(pattern);
    return NULL;
}

char *tp_spell_paths(const char *const *paths, size_t count)
{
    char *spelled = count > MOST_PATHS_LISTED ? pattern_for(paths, count) : NULL;
    if (spelled)
        return spelled;
    tp_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        tp_buffer_text(&text, i > 0 ? " " : "");
        tp_spell_word(&text, paths[i]);
    }
    spelled = tp_strdup(tp_buffer_cstring(&text));
    tp_buffer_free(&text);
    return spelled;
}

const char *tp_input_named(const char *const *paths, size_t count, const char *output)
{
    for (size_t i = 0; i < count; i++) {
        char *within = tp_format("%s/%s", paths[i], tp_path_base(output));
        bool is_within = tp_is_trace_name(output) && tp_file_is_same(within, output);
        free(within);
        if (is_within || tp_file_is_same(paths[i], output))
            return is_within ? output : paths[i];
    }
    return count > 0 ? paths[0] : NULL;
}

char *tp_path_beside(const char *input, const char *ending)
{
    if (strcmp(input, "-") == 0)
        return tp_strdup("-");
    if (!tp_file_is_folder(input))
        return tp_path_with_ending(input, ending);
    /* Not within the folder, where it might be taken for one of the traces. */
    size_t length = strlen(input);
    while (length > 1 && strchr("/\\", input[length - 1]))
        length--;
    char *resolved = input[length - 1] == '.' ? tp_path_resolve(input) : NULL;
    char *path = resolved ? tp_format("%s%s", tp_path_base(resolved), ending)
                          : tp_format("%.*s%s", (int)length, input, ending);
    free(resolved);
    return path;
}
