/* A zip file is read from the front, by the header before each member, since its directory comes
 * last and a pipe cannot seek. The first member that starts as a trace, or an assembly, is taken.
 */
#include "tool/read/decompress.h"

#include "common/nettrace.h"
#include "tool/base/memory.h"
#include "tool/read/limits.h"

#include <inttypes.h>
#include <stdio.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    OUTPUT_BYTES = 256 * 1024,
    MESSAGE_BYTES = 256,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,

    MAGIC_BYTES = 4,
    GZIP_MAGIC = 0x8B1F,
    ZSTD_SKIPPABLE_MASK = 0xF,
    ZIP_MEMBER_MAGIC = 0x04034B50,
    ZIP_DESCRIPTOR_MAGIC = 0x08074B50,
    ZIP_HEAD_BYTES = 30,
    ZIP_MAX_DESCRIPTOR_BYTES = 24,
    ZIP_ENCRYPTED = 0x1,
    ZIP_HAS_DESCRIPTOR = 0x8, /* the sizes and checksum follow the data */
    ZIP_STORED = 0,
    ZIP64_EXTRA = 1,
};

typedef enum stage {
    SNIFFING,
    PLAIN,
    GZIP,
    ZSTD,
    ZIP_SEEKING,
    ZIP_HEAD,
    ZIP_DATA,
    ZIP_DESCRIPTOR,
    STOPPED,
} stage;

typedef struct zip_member {
    uint16_t flags;
    uint16_t method;
    uint32_t expected_crc;
    uint32_t crc;
    uint64_t stored_left;
    uint8_t start[TP_NETTRACE_MAGIC_BYTES];
    size_t start_bytes;
    bool is_wanted;
} zip_member;

struct tp_decompressor {
    tp_byte_consumer *consume;
    void *self;
    stage stage;
    const char *name;
    bool wants_assembly;
    bool may_end;       /* no compressed stream is open */
    tp_buffer gathered; /* a header that arrives in pieces */
    uint64_t offset;
    uint64_t output_bytes;
    z_stream zlib;
    ZSTD_DStream *zstd;
    zip_member member;
    char fault[MESSAGE_BYTES];
    uint8_t *output; /* made at its first use, which a live stream never has */
};

tp_decompressor *tp_decompressor_new(tp_byte_consumer *consume, void *self)
{
    tp_decompressor *stream = tp_alloc(1, sizeof *stream);
    stream->consume = consume;
    stream->self = self;
    stream->may_end = true;
    return stream;
}

void tp_decompressor_want_assembly(tp_decompressor *stream)
{
    stream->wants_assembly = true;
}

void tp_decompressor_free(tp_decompressor *stream)
{
    inflateEnd(&stream->zlib);
    ZSTD_freeDStream(stream->zstd);
    tp_buffer_free(&stream->gathered);
    free(stream->output);
    free(stream);
}

const char *tp_decompressor_name(const tp_decompressor *stream)
{
    return stream->name;
}

static void fail(tp_decompressor *stream, const char *cause)
{
    if (stream->stage != STOPPED)
        snprintf(stream->fault, sizeof stream->fault, "%s in the %s data at offset %" PRIu64, cause,
                 stream->name, stream->offset);
    stream->stage = STOPPED;
}

static void advance(tp_decompressor *stream, tp_cursor *input, size_t size)
{
    tp_cursor_skip(input, size);
    stream->offset += size;
}

/* Collects input until `size` bytes are gathered, and says whether they are. */
static bool gather(tp_decompressor *stream, tp_cursor *input, size_t size)
{
    size_t taken = TP_MIN(size - TP_MIN(size, stream->gathered.size), tp_cursor_left(input));
    tp_buffer_put(&stream->gathered, input->at, taken);
    if (stream->gathered.failed)
        tp_out_of_memory();
    advance(stream, input, taken);
    return stream->gathered.size >= size;
}

static void pass_on(tp_decompressor *stream, const uint8_t *bytes, size_t size)
{
    if (stream->stage != STOPPED && !stream->consume(stream->self, bytes, size))
        stream->stage = STOPPED;
}

static bool starts_as_wanted(const tp_decompressor *stream, const uint8_t *start)
{
    static const uint8_t netperf_start[] = "\x14\0\0\0!Fas";
    if (stream->wants_assembly)
        return memcmp(start, "MZ", 2) == 0;
    return memcmp(start, TP_NETTRACE_MAGIC, TP_NETTRACE_MAGIC_BYTES) == 0 ||
           memcmp(start, netperf_start, TP_NETTRACE_MAGIC_BYTES) == 0;
}

static void take_member_data(tp_decompressor *stream, const uint8_t *bytes, size_t size)
{
    zip_member *member = &stream->member;
    member->crc = (uint32_t)crc32_z(member->crc, bytes, size);
    size_t taken = TP_MIN(size, sizeof member->start - member->start_bytes);
    memcpy(member->start + member->start_bytes, bytes, taken);
    member->start_bytes += taken;
    if (taken > 0 && member->start_bytes == sizeof member->start) {
        member->is_wanted = starts_as_wanted(stream, member->start);
        if (member->is_wanted)
            pass_on(stream, member->start, sizeof member->start);
    }
    if (member->is_wanted)
        pass_on(stream, bytes + taken, size - taken);
}

static void emit(tp_decompressor *stream, const uint8_t *bytes, size_t size)
{
    stream->output_bytes += size;
    if (stream->output_bytes > TP_EXPANSION_ALLOWANCE_BYTES + stream->offset * TP_MAX_EXPANSION) {
        char cause[MESSAGE_BYTES / 2];
        snprintf(cause, sizeof cause, "a decompressed size over the limit of %d times the input",
                 TP_MAX_EXPANSION);
        fail(stream, cause);
    } else if (stream->stage == ZIP_DATA) {
        take_member_data(stream, bytes, size);
    } else {
        pass_on(stream, bytes, size);
    }
}

static void start_inflating(tp_decompressor *stream, int window_bits)
{
    inflateEnd(&stream->zlib);
    if (inflateInit2(&stream->zlib, window_bits) != Z_OK)
        tp_out_of_memory();
}

static uint8_t *output_of(tp_decompressor *stream)
{
    if (!stream->output)
        stream->output = tp_alloc(OUTPUT_BYTES, 1);
    return stream->output;
}

/* Returns true at the end of the deflate stream. */
static bool inflate_some(tp_decompressor *stream, tp_cursor *input)
{
    z_stream *zlib = &stream->zlib;
    int status = Z_OK;
    do {
        zlib->next_in = input->at;
        zlib->avail_in = (uInt)TP_MIN(tp_cursor_left(input), OUTPUT_BYTES);
        zlib->next_out = output_of(stream);
        zlib->avail_out = OUTPUT_BYTES;
        status = inflate(zlib, Z_NO_FLUSH);
        advance(stream, input, (size_t)(zlib->next_in - input->at));
        emit(stream, stream->output, OUTPUT_BYTES - zlib->avail_out);
    } while (status == Z_OK && zlib->avail_out == 0 && stream->stage != STOPPED);
    if (status != Z_OK && status != Z_BUF_ERROR && status != Z_STREAM_END)
        fail(stream, zlib->msg ? zlib->msg : "an error");
    return status == Z_STREAM_END && stream->stage != STOPPED;
}

static void read_gzip(tp_decompressor *stream, tp_cursor *input)
{
    stream->may_end = inflate_some(stream, input);
    if (stream->may_end)
        inflateReset(&stream->zlib); /* another member may follow */
}

static void read_zstd(tp_decompressor *stream, tp_cursor *input)
{
    ZSTD_outBuffer out = {output_of(stream), OUTPUT_BYTES, 0};
    do {
        ZSTD_inBuffer in = {input->at, tp_cursor_left(input), 0};
        out.pos = 0;
        size_t status = ZSTD_decompressStream(stream->zstd, &out, &in);
        advance(stream, input, in.pos);
        emit(stream, stream->output, out.pos);
        if (ZSTD_isError(status))
            fail(stream, ZSTD_getErrorName(status));
        stream->may_end = status == 0;
    } while (out.pos == out.size && !stream->may_end && stream->stage != STOPPED);
}

/* Steps over the descriptor, of one of four sizes, that may follow a member. */
static void seek_member(tp_decompressor *stream, tp_cursor *input)
{
    if (!gather(stream, input, TP_MAX(stream->gathered.size + 1, MAGIC_BYTES)))
        return;
    size_t skipped = stream->gathered.size - MAGIC_BYTES;
    tp_cursor last = tp_cursor_slice(tp_buffer_cursor(&stream->gathered), skipped, MAGIC_BYTES);
    if (tp_cursor_u32(&last) == ZIP_MEMBER_MAGIC) {
        tp_buffer_consume(&stream->gathered, skipped);
        stream->stage = ZIP_HEAD;
    } else if (skipped >= ZIP_MAX_DESCRIPTOR_BYTES) {
        fail(stream, stream->wants_assembly ? "no member that holds an assembly"
                                            : "not a trace: no member that holds one");
    }
}

/* A size too large for the header is in one of the extra fields that follow the name. */
static uint64_t zip64_stored_size(tp_cursor extras)
{
    while (tp_cursor_left(&extras) > 0) {
        uint16_t kind = tp_cursor_u16(&extras);
        tp_cursor extra = tp_cursor_split(&extras, tp_cursor_u16(&extras));
        if (kind == ZIP64_EXTRA) {
            (void)tp_cursor_u64(&extra); /* the plain size */
            return tp_cursor_u64(&extra);
        }
    }
    return UINT32_MAX;
}

static void read_member_head(tp_decompressor *stream, tp_cursor *input)
{
    if (!gather(stream, input, ZIP_HEAD_BYTES))
        return;
    tp_cursor head = tp_buffer_cursor(&stream->gathered);
    zip_member member = {0};
    tp_cursor_skip(&head, MAGIC_BYTES + sizeof(uint16_t)); /* and the version */
    member.flags = tp_cursor_u16(&head);
    member.method = tp_cursor_u16(&head);
    (void)tp_cursor_u32(&head); /* the date */
    member.expected_crc = tp_cursor_u32(&head);
    member.stored_left = tp_cursor_u32(&head);
    (void)tp_cursor_u32(&head); /* the plain size */
    size_t name_bytes = tp_cursor_u16(&head);
    size_t extra_bytes = tp_cursor_u16(&head);
    if (!gather(stream, input, ZIP_HEAD_BYTES + name_bytes + extra_bytes))
        return;
    if (member.stored_left == UINT32_MAX)
        member.stored_left = zip64_stored_size(tp_cursor_slice(
            tp_buffer_cursor(&stream->gathered), ZIP_HEAD_BYTES + name_bytes, extra_bytes));
    tp_buffer_clear(&stream->gathered);
    stream->member = member;
    stream->stage = ZIP_DATA;
    if (member.flags & ZIP_ENCRYPTED)
        fail(stream, "an encrypted member");
    else if (member.method == Z_DEFLATED)
        start_inflating(stream, -MAX_WBITS);
    else if (member.method != ZIP_STORED)
        fail(stream, "a compression method other than deflate");
}

static void check_wanted_member(tp_decompressor *stream, uint32_t expected_crc)
{
    if (stream->member.crc != expected_crc)
        fail(stream, "a wrong checksum");
    stream->stage = STOPPED;
}

static bool copy_some(tp_decompressor *stream, tp_cursor *input)
{
    const uint8_t *bytes = input->at;
    size_t size = TP_MIN(tp_cursor_left(input), stream->member.stored_left);
    advance(stream, input, size);
    stream->member.stored_left -= size;
    emit(stream, bytes, size);
    return stream->member.stored_left == 0 && stream->stage != STOPPED;
}

static void read_member_data(tp_decompressor *stream, tp_cursor *input)
{
    const zip_member *member = &stream->member;
    if (!(member->method == ZIP_STORED ? copy_some(stream, input) : inflate_some(stream, input)))
        return;
    if (!member->is_wanted)
        stream->stage = ZIP_SEEKING;
    else if (member->flags & ZIP_HAS_DESCRIPTOR)
        stream->stage = ZIP_DESCRIPTOR;
    else
        check_wanted_member(stream, member->expected_crc);
}

static void read_descriptor(tp_decompressor *stream, tp_cursor *input)
{
    if (!gather(stream, input, MAGIC_BYTES + sizeof(uint32_t)))
        return;
    tp_cursor descriptor = tp_buffer_cursor(&stream->gathered);
    uint32_t first = tp_cursor_u32(&descriptor);
    check_wanted_member(stream, first == ZIP_DESCRIPTOR_MAGIC ? tp_cursor_u32(&descriptor) : first);
}

static void read_plain(tp_decompressor *stream, tp_cursor *input)
{
    size_t size = tp_cursor_left(input);
    pass_on(stream, tp_cursor_take(input, size), size);
}

static void choose_format(tp_decompressor *stream, uint32_t magic)
{
    if ((uint16_t)magic == GZIP_MAGIC) {
        stream->name = "gzip";
        stream->stage = GZIP;
        start_inflating(stream, GZIP_WINDOW_BITS);
    } else if (magic == ZSTD_MAGICNUMBER ||
               (magic & ~(uint32_t)ZSTD_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
        stream->name = "zstd";
        stream->stage = ZSTD;
        if (!(stream->zstd = ZSTD_createDStream()))
            tp_out_of_memory();
    } else if (magic == ZIP_MEMBER_MAGIC) {
        stream->name = "zip";
        stream->stage = ZIP_HEAD;
        stream->may_end = false;
    } else {
        stream->stage = PLAIN;
    }
}

/* Picks the format by the gathered bytes, then reads them again as that. */
static void begin(tp_decompressor *stream)
{
    tp_buffer start = stream->gathered;
    tp_cursor magic = tp_buffer_cursor(&start);
    stream->gathered = (tp_buffer){0};
    stream->offset = 0;
    choose_format(stream, tp_cursor_u32(&magic));
    tp_decompressor_push(stream, start.bytes, start.size);
    tp_buffer_free(&start);
}

static void sniff(tp_decompressor *stream, tp_cursor *input)
{
    if (gather(stream, input, MAGIC_BYTES))
        begin(stream);
}

bool tp_decompressor_push(tp_decompressor *stream, const uint8_t *bytes, size_t size)
{
    static void (*const steps[])(tp_decompressor *, tp_cursor *) = {
        [SNIFFING] = sniff,
        [PLAIN] = read_plain,
        [GZIP] = read_gzip,
        [ZSTD] = read_zstd,
        [ZIP_SEEKING] = seek_member,
        [ZIP_HEAD] = read_member_head,
        [ZIP_DATA] = read_member_data,
        [ZIP_DESCRIPTOR] = read_descriptor,
    };
    tp_cursor input = tp_cursor_over(bytes, size);
    while (tp_cursor_left(&input) > 0 && stream->stage != STOPPED)
        steps[stream->stage](stream, &input);
    return stream->stage != STOPPED;
}

const char *tp_decompressor_finish(tp_decompressor *stream)
{
    if (stream->stage == SNIFFING)
        begin(stream);
    if (!stream->may_end)
        fail(stream, "cut short");
    return stream->fault[0] ? stream->fault : NULL;
}
