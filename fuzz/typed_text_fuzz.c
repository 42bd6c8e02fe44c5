/* Text that people type or save: times, response files, and logs with stack traces. */
#include "tool/base/text.h"
#include "tool/host/response_file.h"
#include "tool/query/time_bounds.h"
#include "tool/symbols/logged_stack.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_buffer decoded = {0};
    tp_text_decode(&decoded, tp_cursor_over(data, size));
    const char *text = tp_buffer_cstring(&decoded);

    tp_words words = {0};
    (void)tp_response_split(text, &words);
    TP_EACH (word, words) {
        tp_time_bound bound;
        (void)tp_parse_time_bound(*word, &bound);
        if (strpbrk(*word, "\"\r\n"))
            abort();
    }
    tp_words_free(&words);

    /* Without a PDB, nothing may change. */
    tp_symbolicator *symbolicator = tp_symbolicator_new();
    tp_buffer rewritten = {0};
    tp_symbolicator_rewrite(symbolicator, text, &rewritten);
    if (strcmp(tp_buffer_cstring(&rewritten), text) != 0)
        abort();
    tp_symbolicator_free(symbolicator);
    tp_buffer_free(&rewritten);
    tp_buffer_free(&decoded);
    return 0;
}
