/* Paths, in UTF-8. A slash separates folders on every system, so join with tp_format("%s/%s"). */
#pragma once

#include "tool/base/memory.h"

typedef TP_VEC(char *) tp_paths;

void tp_paths_free(tp_paths *paths);

/* The part after the last slash or backslash, as traces hold the paths of any system. */
const char *tp_path_base(const char *path);
/* Whether it starts at a root of this system: a slash, or on Windows a drive or a share. */
bool tp_path_is_absolute(const char *path);

/* The rest return what the caller frees. */

/* `path` with `ending` (such as ".html") for its extension and any compression suffix. */
char *tp_path_with_ending(const char *path, const char *ending);
/* The absolute path of a file that exists, with links followed, or NULL. */
char *tp_path_resolve(const char *path);
/* What to hand to libuv's file functions. On Windows it lifts the limit of 260 characters. */
char *tp_path_for_system(const char *path);

/* Appends the paths that match a pattern with `*`, `?` or braces, in order. */
void tp_path_expand(const char *pattern, tp_paths *matches);
