/* The files of a `watch` folder, as its writer and its readers both know them. */
#pragma once

/* Lies beside the folder of chunks, and is locked while `watch` runs. */
#define TP_WATCH_LOCK_NAME "watch.lock"

#define TP_CHUNK_PLAIN_ENDING ".nettrace"
#define TP_CHUNK_COMPRESSED_ENDING ".nettrace.zst"
/* A chunk that is being recorded, or was when `watch` was killed. */
#define TP_CHUNK_PARTIAL_ENDING ".nettrace.partial"
