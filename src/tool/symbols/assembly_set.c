#include "tool/symbols/assembly_set.h"

#include "tool/host/file.h"

#include <strings.h>

typedef struct tp_listed_assembly {
    char *path;
    char *name;
    bool was_tried;
    bool is_open;
    tp_mapped_file file;
    tp_assembly assembly;
} tp_listed_assembly;

void tp_assembly_set_add(tp_assembly_set *set, const char *path)
{
    tp_listed_assembly *listed = tp_alloc(1, sizeof *listed);
    listed->path = tp_strdup(path);
    listed->name = tp_path_with_ending(tp_path_base(path), "");
    TP_PUSH(set->listed, listed);
}

static bool open_once(tp_listed_assembly *listed)
{
    tp_error ignored;
    if (!listed->was_tried && tp_file_map(listed->path, &listed->file, &ignored))
        listed->is_open = tp_assembly_open(&listed->assembly,
                                           tp_cursor_over(listed->file.bytes, listed->file.size),
                                           listed->path, &ignored);
    listed->was_tried = true;
    return listed->is_open;
}

static const tp_metadata *find(void *self, const char *name)
{
    const tp_assembly_set *set = self;
    TP_EACH (listed, set->listed)
        if (strcasecmp((*listed)->name, name) == 0 && open_once(*listed))
            return &(*listed)->assembly.metadata;
    return NULL;
}

tp_assembly_source tp_assembly_set_source(tp_assembly_set *set)
{
    return (tp_assembly_source){set, find};
}

void tp_assembly_set_free(tp_assembly_set *set)
{
    TP_EACH (listed, set->listed) {
        if ((*listed)->file.bytes)
            tp_file_unmap(&(*listed)->file);
        free((*listed)->path);
        free((*listed)->name);
        free(*listed);
    }
    TP_VEC_FREE(set->listed);
}
