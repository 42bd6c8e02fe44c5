/* A bare .mibc. */
#include "tool/symbols/mibc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_mibc mibc;
    tp_error error;
    (void)tp_mibc_read(&mibc, tp_cursor_over(data, size), "input", &error);
    TP_EACH (method, mibc.methods)
        TP_EACH (record, method->records)
            for (size_t i = 0; i < tp_pgo_value_count(record); i++)
                if (!tp_mibc_handle_name(&mibc, record->values[i]) && record->values[i] != 0)
                    abort();
    tp_mibc_free(&mibc);
    return 0;
}
