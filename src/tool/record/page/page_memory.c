#include "tool/record/page/page_memory.h"

#include "tool/host/process_memory.h"

bool tp_page_memory_read(const tp_page_memory *memory, uint32_t address, void *into, size_t size)
{
    return tp_process_memory_read(memory->pid, memory->base + address, into, size);
}

bool tp_page_memory_find(tp_page_memory *memory, int pid, const tp_page_marker *marker)
{
    tp_memory_regions regions = {0};
    bool found = false;
    (void)tp_process_memory_regions(pid, &regions);
    for (size_t i = 0; i < regions.count && !found; i++) {
        uint8_t bytes[TP_PAGE_MARKER_BYTES];
        *memory = (tp_page_memory){pid, regions.items[i].start};
        found = regions.items[i].size >= marker->memory_bytes &&
                tp_page_memory_read(memory, marker->address, bytes, sizeof bytes) &&
                memcmp(bytes, marker->bytes, sizeof bytes) == 0;
    }
    TP_VEC_FREE(regions);
    return found;
}
