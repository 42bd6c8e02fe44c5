#include "tool/query/requests/activity.h"

/* A path is a run of nibbles, the high one of each byte first. */
enum {
    NIBBLES = 2 * TP_ACTIVITY_BYTES,
    LARGEST_VALUE_NIBBLE = 0xA,
    ONE_BYTE_FOLLOWS = 0xC, /* up to 0xF for four; they start at the next whole byte */
};

static unsigned nibble_at(const tp_activity_path *path, size_t index)
{
    return path->bytes[index / 2] >> (index % 2 ? 0 : 4) & 0xF;
}

/* Where the level that starts at a nibble ends; 0 at the end of the path, or at an overflow. */
static size_t end_of_level(const tp_activity_path *path, size_t start)
{
    unsigned code = start < NIBBLES ? nibble_at(path, start) : 0;
    if (code >= ONE_BYTE_FOLLOWS)
        return 2 * (start / 2 + 2 + code - ONE_BYTE_FOLLOWS);
    return code > 0 && code <= LARGEST_VALUE_NIBBLE ? start + 1 : 0;
}

uint64_t tp_activity_find(const tp_map *map, const tp_activity_path *path)
{
    uint64_t key = tp_activity_key(path);
    uint64_t found = key ? tp_map_get(map, key) : 0;
    if (found || !key)
        return found;
    for (size_t end = 0; (end = end_of_level(path, end)) > 0 && end < NIBBLES;) {
        tp_activity_path ancestor = {{0}};
        memcpy(ancestor.bytes, path->bytes, (end + 1) / 2);
        if (end % 2)
            ancestor.bytes[end / 2] &= 0xF0;
        uint64_t value = tp_map_get(map, tp_activity_key(&ancestor));
        found = value ? value : found;
    }
    return found;
}
