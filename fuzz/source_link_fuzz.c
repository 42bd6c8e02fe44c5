/* Source Link's JSON, and the text of a source file. */
#include "tool/base/text.h"
#include "tool/symbols/source_file.h"
#include "tool/symbols/source_link.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *url = tp_source_link_url(tp_cursor_over(data, size), "/src/my app\\Cart.cs");
    if (url && !tp_text_starts_with(url, "http"))
        abort();
    free(url);
    tp_buffer text = {0};
    tp_source_decode(tp_cursor_over(data, size), "Cart.cs", &text);
    if (strlen(tp_buffer_cstring(&text)) != text.size || strchr(tp_buffer_cstring(&text), '\r'))
        abort();
    tp_buffer_free(&text);
    return 0;
}
