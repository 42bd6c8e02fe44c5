/* Folders. Functions that return an int give 0 or an errno value. */
#pragma once

#include "tool/host/path.h"

/* Appends the path of each entry of `folder`, in the order of their names' bytes. */
int tp_folder_list(const char *folder, tp_paths *paths);

/* Creates `folder` and its missing parents. One that exists is no error. Other users cannot enter
 * what is created with `is_private`. */
int tp_folder_create(const char *folder, bool is_private);
/* Removes an empty folder. */
int tp_folder_remove(const char *folder);

/* The rest return what the caller frees. */

/* The user's folder for our cached files, which may not exist yet. NULL if there is no home. */
char *tp_folder_of_caches(void);
char *tp_folder_of_temporary_files(void);
