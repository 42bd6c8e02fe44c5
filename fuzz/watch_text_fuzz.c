/* The texts that `watch` and `scrub` parse. An input is one, or a path and its route's values. */
#include "tool/base/units.h"
#include "tool/base/user_names.h"
#include "tool/query/scrub/text.h"
#include "tool/watch/rule.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(tp_alloc(size + 1, 1), data, size);
    tp_rules rules = {0};
    tp_error error;
    uint64_t bytes;
    (void)tp_rules_add(&rules, text, &error);
    (void)tp_parse_size(text, &bytes);
    tp_rules_free(&rules);

    char *values = text;
    const char *path = strsep(&values, "\n");
    tp_text_scrubber scrubber;
    tp_text_scrubber_init(&scrubber);
    tp_buffer out = {0};
    tp_text_scrubber_learn_route(&scrubber, path, values ? values : "");
    tp_scrub_route_values(&scrubber, values ? values : "", &out);
    tp_scrub_url_path(&scrubber, path, &out);
    tp_scrub_tags(&scrubber, path, &out);
    tp_scrub_command_line(path, &out);
    tp_hide_user_names((uint8_t *)text, size, 1 + size % 2);
    tp_buffer_free(&out);
    tp_text_scrubber_free(&scrubber);
    free(text);
    return 0;
}
