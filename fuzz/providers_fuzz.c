/* Provider lists and their arguments. */
#include "common/providers.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    tp_provider_list list = {0};
    tp_provider_fault fault = {0};
    if (tp_provider_list_parse(&list, text, TP_PROVIDER_DEFAULTS_TOOL, &fault) < 0 &&
        (!fault.reason || fault.offset + fault.length > strlen(text)))
        abort();
    for (size_t i = 0; i < list.count; i++) {
        const tp_provider_config *provider = &list.items[i];
        char value[8];
        (void)tp_provider_argument_get(provider->arguments, "key", value, sizeof value);
        if (!*provider->name || (provider->arguments && !strstr(text, provider->arguments)))
            abort();
    }
    tp_provider_list_free(&list);
    free(text);
    return 0;
}
