/* Folded stacks, as flamegraph.pl takes them: "outer;inner WEIGHT", a line for each stack. */
#include "tool/base/text.h"
#include "tool/model/reshape.h"
#include "tool/write/profile_formats.h"

/* The format has no escapes, so a name's own semicolons become commas. */
static char *folded_name(const char *name)
{
    tp_buffer visible = {0};
    tp_text_terminal(&visible, name);
    char *text = tp_strdup(tp_buffer_cstring(&visible));
    tp_buffer_free(&visible);
    for (char *at = text; (at = strchr(at, ';')) != NULL;)
        *at = ',';
    return text;
}

void tp_folded_write(FILE *out, tp_profile *profile, const tp_export_info *info)
{
    (void)info;
    tp_profile_append_labels(profile);
    tp_profile_drop_lines(profile);

    double *weights = tp_alloc(profile->stacks.count, sizeof *weights);
    TP_EACH (sample, profile->samples)
        weights[sample->stack] += sample->weight;
    char **names = (char **)tp_alloc(profile->functions.count, sizeof *names);
    for (size_t i = 0; i < profile->functions.count; i++)
        names[i] = folded_name(profile->functions.items[i].name);

    tp_stack_path path = {0};
    for (uint32_t leaf = 1; leaf < profile->stacks.count; leaf++) {
        if (weights[leaf] <= 0)
            continue;
        tp_profile_path(profile, leaf, &path);
        TP_EACH (stack, path) {
            fputs(names[tp_profile_frame(profile, *stack)->function], out);
            fputc(*stack == leaf ? ' ' : ';', out);
        }
        fprintf(out, "%.0f\n", weights[leaf]);
    }

    for (size_t i = 0; i < profile->functions.count; i++)
        free(names[i]);
    free((void *)names);
    free(weights);
    TP_VEC_FREE(path);
}
