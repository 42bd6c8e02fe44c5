#include "tool/watch/chunk_store.h"

#include "tool/base/log.h"
#include "tool/base/units.h"
#include "tool/host/disk.h"
#include "tool/host/folder.h"
#include "tool/read/chunk_names.h"
#include "tool/write/zstd_file.h"

#include <errno.h>
#include <uv.h>

#define SCRATCH_ENDING ".tmp"

enum {
    /* Room on the disk for a small file's blocks, however small the chunks are. */
    LEAST_ROOM_BYTES = 64 << 10,
    /* `largest_bytes` loses this part of itself with each chunk. */
    LARGEST_DECAY = 16,
};

/* Only the worker thread touches this while it runs. */
typedef struct tp_chunk_compression {
    uv_work_t request;
    tp_chunk_store *store;
    char *partial;
    char *scratch; /* NULL if the chunk is to stay plain */
    char *plain;
    char *compressed;
    const char *result; /* the path that the chunk ends up with */
} tp_chunk_compression;

static void free_chunk(tp_stored_chunk *chunk)
{
    free(chunk->stem);
    free(chunk->path);
    free(chunk);
}

static char *path_of(const tp_chunk_store *store, const tp_stored_chunk *chunk, const char *ending)
{
    const tp_watch_folder *folder = store->options.folder;
    return tp_watch_folder_path(folder, folder->chunks, chunk->stem, ending);
}

static void sync_path(const char *path)
{
    FILE *file = tp_file_open(path, TP_FILE_APPEND);
    if (file) {
        (void)tp_file_sync(file);
        fclose(file);
    }
}

/* The compressed file first replaces the partial one, so the chunk never lies there twice. One that
 * cannot be compressed, as on a full disk, stays plain. */
static void compress_chunk(uv_work_t *request)
{
    tp_chunk_compression *job = request->data;
    bool is_compressed = job->scratch && tp_zstd_compress_file(job->partial, job->scratch) &&
                         tp_file_rename(job->scratch, job->partial) == 0;
    if (job->scratch && !is_compressed)
        (void)tp_file_remove(job->scratch);
    if (!is_compressed && tp_file_exists(job->partial))
        sync_path(job->partial);
    job->result = is_compressed ? job->compressed : job->plain;
    if (tp_file_rename(job->partial, job->result) != 0)
        job->result = job->partial;
}

static void add_finished(tp_chunk_store *store, tp_stored_chunk *chunk)
{
    chunk->bytes = tp_file_stat(chunk->path).size;
    store->finished_bytes += chunk->bytes;
    TP_PUSH(store->finished, chunk);
}

static void compress_next(tp_chunk_store *store);

static void on_compressed(uv_work_t *request, int status)
{
    (void)status;
    tp_chunk_compression *job = request->data;
    tp_chunk_store *store = job->store;
    tp_stored_chunk *chunk = store->closed.items[0];
    TP_DROP_FRONT(store->closed, 1);
    free(chunk->path);
    chunk->path = tp_strdup(job->result);
    free(job->partial);
    free(job->scratch);
    free(job->plain);
    free(job->compressed);
    free(job);
    store->compression = NULL;

    add_finished(store, chunk);
    if (chunk->process) {
        store->written_count++;
        store->options.finished(store->options.self, chunk);
    }
    compress_next(store);
}

static void compress_next(tp_chunk_store *store)
{
    if (store->compression || !store->closed.count)
        return;
    const tp_stored_chunk *chunk = store->closed.items[0];
    tp_chunk_compression *job = store->compression = tp_alloc(1, sizeof *job);
    job->request.data = job;
    job->store = store;
    job->partial = tp_strdup(chunk->path);
    job->scratch = store->options.compresses ? path_of(store, chunk, SCRATCH_ENDING) : NULL;
    job->plain = path_of(store, chunk, TP_CHUNK_PLAIN_ENDING);
    job->compressed = path_of(store, chunk, TP_CHUNK_COMPRESSED_ENDING);
    uv_queue_work(uv_default_loop(), &job->request, compress_chunk, on_compressed);
}

tp_stored_chunk *tp_chunk_store_create(tp_chunk_store *store, const char *label,
                                       int64_t start_unix_ns, tp_error *error)
{
    tp_stored_chunk *chunk = tp_alloc(1, sizeof *chunk);
    chunk->stem = tp_watch_folder_new_stem(store->options.folder, start_unix_ns, label);
    chunk->path = path_of(store, chunk, TP_CHUNK_PARTIAL_ENDING);
    FILE *file = tp_file_open(chunk->path, TP_FILE_CREATE_PRIVATE);
    /* Somebody may have cleaned the folder away. */
    if (!file && errno == ENOENT && tp_folder_create(store->options.folder->chunks, true) == 0)
        file = tp_file_open(chunk->path, TP_FILE_CREATE_PRIVATE);
    if (!file) {
        tp_file_fail(error, chunk->path, "create", errno);
        free_chunk(chunk);
        return NULL;
    }
    fclose(file);
    TP_PUSH(store->open, chunk);
    return chunk;
}

static void finish_or_discard(tp_chunk_store *store, tp_stored_chunk *chunk)
{
    if (tp_file_stat(chunk->path).size == 0) {
        (void)tp_file_remove(chunk->path);
        free_chunk(chunk);
        return;
    }
    TP_PUSH(store->closed, chunk);
    compress_next(store);
}

void tp_chunk_store_close(tp_chunk_store *store, tp_stored_chunk *chunk)
{
    TP_EACH (open, store->open)
        if (*open == chunk)
            *open = store->open.items[--store->open.count];
    store->largest_bytes =
        TP_MAX(store->largest_bytes - store->largest_bytes / LARGEST_DECAY, chunk->bytes);
    finish_or_discard(store, chunk);
}

typedef struct numbered_chunk {
    uint64_t number;
    tp_stored_chunk *chunk;
} numbered_chunk;

static int compare_numbers(const void *left, const void *right)
{
    return TP_COMPARE(((const numbered_chunk *)left)->number,
                      ((const numbered_chunk *)right)->number);
}

/* A chunk of an earlier run is as old as its file, and no younger than this run. */
static numbered_chunk recognise(tp_chunk_store *store, const char *path, const char *ending)
{
    numbered_chunk found = {0};
    char *stem = tp_watch_folder_recognise(store->options.folder, path, ending, &found.number);
    if (!stem)
        return found;
    int64_t age_ns = TP_MAX(tp_now_unix_ns() - tp_file_stat(path).modified_unix_ns, 0);
    found.chunk = tp_alloc(1, sizeof *found.chunk);
    *found.chunk = (tp_stored_chunk){.stem = stem, .path = tp_strdup(path)};
    found.chunk->start_ns = found.chunk->end_ns = tp_now_ns() - age_ns;
    return found;
}

static void take_over_partial(tp_chunk_store *store, const char *path)
{
    numbered_chunk partial = recognise(store, path, TP_CHUNK_PARTIAL_ENDING);
    if (partial.chunk)
        finish_or_discard(store, partial.chunk);
}

void tp_chunk_store_open(tp_chunk_store *store, const tp_chunk_store_options *options)
{
    *store = (tp_chunk_store){.options = *options};
    tp_paths paths = {0};
    (void)tp_folder_list(options->folder->chunks, &paths);
    TP_VEC(numbered_chunk) old = {0};
    TP_EACH (path, paths) {
        numbered_chunk found = recognise(store, *path, SCRATCH_ENDING);
        if (found.chunk) {
            (void)tp_file_remove(*path);
            free_chunk(found.chunk);
        }
        found = recognise(store, *path, TP_CHUNK_COMPRESSED_ENDING);
        found = found.chunk ? found : recognise(store, *path, TP_CHUNK_PLAIN_ENDING);
        if (found.chunk)
            TP_PUSH(old, found);
    }
    TP_SORT(old, compare_numbers);
    TP_EACH (found, old)
        add_finished(store, found->chunk);
    TP_EACH (path, paths)
        take_over_partial(store, *path);
    TP_VEC_FREE(old);
    tp_paths_free(&paths);
}

void tp_chunk_store_free(tp_chunk_store *store)
{
    TP_EACH (chunk, store->finished)
        free_chunk(*chunk);
    TP_VEC_FREE(store->finished);
    TP_VEC_FREE(store->closed);
    TP_VEC_FREE(store->open);
}

uint64_t tp_chunk_store_bytes(const tp_chunk_store *store)
{
    uint64_t bytes = store->finished_bytes;
    TP_EACH (chunk, store->open)
        bytes += (*chunk)->bytes;
    TP_EACH (chunk, store->closed)
        bytes += (*chunk)->bytes;
    return bytes;
}

/* Enough for each open chunk to grow to the usual size, and for one to be compressed. */
static bool has_room(const tp_chunk_store *store)
{
    uint64_t wanted = (store->open.count + 1) * (store->largest_bytes + LEAST_ROOM_BYTES);
    return tp_disk_free_bytes(store->options.folder->chunks) >= wanted;
}

void tp_chunk_store_trim(tp_chunk_store *store)
{
    int64_t oldest_ns = tp_now_ns() - store->options.keep_ns;
    uint64_t bytes = tp_chunk_store_bytes(store);
    size_t deleted = 0;
    for (; deleted < store->finished.count; deleted++) {
        tp_stored_chunk *chunk = store->finished.items[deleted];
        bool is_within_limits = chunk->end_ns >= oldest_ns && bytes <= store->options.keep_bytes;
        bool is_newest = deleted + 1 == store->finished.count;
        if (is_within_limits && (is_newest || has_room(store)))
            break;
        if (is_within_limits && store->evicted_count++ == 0)
            tp_log_warning("%s: the disk is full, so the oldest chunks are deleted early. Free "
                           "some space, or lower --keep-size.",
                           store->options.folder->chunks);
        (void)tp_file_remove(chunk->path);
        bytes -= chunk->bytes;
        store->finished_bytes -= chunk->bytes;
        free_chunk(chunk);
    }
    TP_DROP_FRONT(store->finished, deleted);
}

bool tp_chunk_store_has_pending(const tp_chunk_store *store, uint64_t process, int64_t time_ns)
{
    TP_EACH (chunk, store->open)
        if ((*chunk)->process == process && (*chunk)->start_ns < time_ns)
            return true;
    TP_EACH (chunk, store->closed)
        if ((*chunk)->process == process && (*chunk)->start_ns < time_ns)
            return true;
    return false;
}

bool tp_chunk_store_is_idle(const tp_chunk_store *store)
{
    return !store->open.count && !store->closed.count;
}
