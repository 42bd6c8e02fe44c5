/* The ids that .NET gives to activities. An id is a path: the id of a call that a request makes is
 * the request's with one more level. */
#pragma once

#include "common/map.h"
#include "tool/model/event.h"

enum {
    TP_ACTIVITY_BYTES = 12 /* the rest of the GUID is a checksum */
};

/* All zeros is no activity. */
typedef struct tp_activity_path {
    uint8_t bytes[TP_ACTIVITY_BYTES];
} tp_activity_path;

/* `guid` may be NULL. */
static inline tp_activity_path tp_activity_from(const uint8_t *guid)
{
    tp_activity_path path = {{0}};
    if (guid)
        memcpy(path.bytes, guid, sizeof path.bytes);
    return path;
}

/* For maps. It is 0 for no activity, and exact for a path of up to 8 bytes. */
static inline uint64_t tp_activity_key(const tp_activity_path *path)
{
    uint64_t head;
    uint32_t tail;
    memcpy(&head, path->bytes, sizeof head);
    memcpy(&tail, path->bytes + sizeof head, sizeof tail);
    return tail ? tp_hash_mix(head, tail) : head;
}

/* The value in `map` of the path, or else of its nearest ancestor there; 0 if there is none. */
uint64_t tp_activity_find(const tp_map *map, const tp_activity_path *path);
