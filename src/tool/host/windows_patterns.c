/* Patterns for paths. Windows matches `*` and `?`, but only in the last part of a path. */
#include "tool/host/file.h"
#include "tool/host/windows_api.h"

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The names that the last part of `pattern` matches. Hidden ones, as on Linux, are left out. */
static tp_paths find_names(const char *pattern)
{
    tp_paths names = {0};
    wchar_t *wide = tp_allocated(tp_windows_path(pattern));
    WIN32_FIND_DATAW found;
    HANDLE search = FindFirstFileW(wide, &found);
    free(wide);
    if (search == INVALID_HANDLE_VALUE)
        return names;
    do {
        if (found.cFileName[0] != L'.')
            TP_PUSH(names, tp_allocated(tp_windows_utf8(found.cFileName)));
    } while (FindNextFileW(search, &found));
    FindClose(search);
    TP_SORT(names, compare_paths);
    return names;
}

/* Expands `pattern` with `word` in place of its characters from `start` up to `end`. */
/* NOLINTNEXTLINE(misc-no-recursion): each level has one brace or wildcard fewer */
static void expand_with(const char *pattern, const char *start, const char *end, const char *word,
                        size_t length, tp_paths *matches)
{
    char *simpler =
        tp_format("%.*s%.*s%s", (int)(start - pattern), pattern, (int)length, word, end);
    tp_path_expand(simpler, matches);
    free(simpler);
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
void tp_path_expand(const char *pattern, tp_paths *matches)
{
    const char *close = strchr(pattern, '}');
    const char *open = close ? memrchr(pattern, '{', (size_t)(close - pattern)) : NULL;
    const char *wildcard = strpbrk(pattern, "*?");
    if (open) {
        for (const char *word = open + 1; word <= close; word += strcspn(word, ",}") + 1)
            expand_with(pattern, open, close + 1, word, strcspn(word, ",}"), matches);
    } else if (wildcard) {
        const char *end = wildcard + strcspn(wildcard, "/\\");
        char *head = tp_format("%.*s", (int)(end - pattern), pattern);
        tp_paths names = find_names(head);
        TP_EACH (name, names)
            if (!strpbrk(*name, "*?"))
                expand_with(pattern, pattern + (tp_path_base(head) - head), end, *name,
                            strlen(*name), matches);
        tp_paths_free(&names);
        free(head);
    } else if (tp_file_exists(pattern)) {
        TP_PUSH(*matches, tp_strdup(pattern));
    }
}
