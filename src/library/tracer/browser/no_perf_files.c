/* Linux perf cannot see into a page, so its files are never written there. */
#include <errno.h>
#include <tracepipe/runtime.h>

#include "library/tracer/perf_files.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

void tp_perf_files_set_folder(const char *folder)
{
}
int tp_perf_files_choose(uint32_t outputs)
{
    return outputs ? -ENOTSUP : 0;
}
void tp_perf_files_add(const tp_method *method)
{
}
uint32_t tp_perf_files_of_type(uint32_t type)
{
    return type;
}
int tp_perf_set_outputs(uint32_t outputs)
{
    return tp_perf_files_choose(outputs);
}
