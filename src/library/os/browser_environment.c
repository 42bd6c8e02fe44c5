/* The page's configuration, laid over the program's environment. */
#include "library/os/browser.h"

/* Weak, so that a program which has no use for an environment does not link one for our sake. */
extern char **environ __attribute__((weak));

static const char *configured = "";

void tp_browser_configure(const char *entries)
{
    configured = entries;
}

static void add_entry(tp_buffer *list, const char *entry)
{
    tp_buffer_put(list, (const void *)&entry, sizeof entry);
}

const char *const *tp_os_environment(void)
{
    static const char *const empty[] = {NULL};
    static tp_buffer list;
    tp_buffer_free(&list);
    for (const char *entry = configured; *entry; entry += strlen(entry) + 1)
        add_entry(&list, entry);
    for (char **entry = &environ ? environ : NULL; entry && *entry; entry++)
        add_entry(&list, *entry);
    add_entry(&list, NULL);
    return list.failed ? empty : (const char *const *)(const void *)list.bytes;
}

const char *tp_os_setting(const char *name)
{
    size_t length = strlen(name);
    for (const char *const *entry = tp_os_environment(); *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    }
    return NULL;
}
