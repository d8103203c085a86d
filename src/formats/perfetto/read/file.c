/* A trace is a run of packets, each after a tag and its size. A packet may hold a deflated run of others, and the whole
 * file may be gzipped. A malformed packet can be passed over, but after a wrong tag or size nothing says where the next
 * one starts. */
#include "formats/perfetto/read/perfetto.h"

#include "formats/perfetto/read/reader.h"

#include <fcntl.h>
#include <zlib.h>

enum { PACKET_TAG = 0x0a, COMPRESSED_PACKETS = 50 };
enum { READ_SIZE = 256 << 10, LONGEST_PACKET = 64 << 20, DAMAGE_LISTED = 20 };

typedef struct {
    perfetto_reader reader;
    gzFile file;
    tmill__buffer window, inflated;
    size_t next; /* in the window */
    bool is_preview;
    unsigned damaged;
} packet_file;

/* Both passes meet the same damage, and the second reports it. */
static void damage(packet_file *self, const char *why) {
    tmill__source *source = self->reader.source;
    if (self->is_preview || source->status != TMILL_OK || ++self->damaged > DAMAGE_LISTED) return;
    tmill__set_error(source->err, source->path, self->reader.offset, "%s%s%s", why,
                     gzdirect(self->file) ? "" : " (bytes count in the unpacked file)",
                     self->damaged == DAMAGE_LISTED ? "; later damage in this file is not listed" : "");
    source->status = tmill__salvage(source->trace, TMILL_ERR_DAMAGED, source->err);
}

/* The unread bytes, of which there are at least `size` unless the file ends first. */
static tmill__unpack look_ahead(packet_file *self, size_t size) {
    tmill__source *source = self->reader.source;
    tmill__buffer *window = &self->window;
    while (window->count - self->next < size && source->status == TMILL_OK) {
        if (self->next) memmove(window->at, window->at + self->next, window->count - self->next);
        window->count -= self->next;
        self->next = 0;
        char *room = tmill__buffer_room(window, READ_SIZE);
        source->status = room ? tmill__check_cancel(source->trace->cancel, source->err) : tmill__no_memory(source->err);
        int got = source->status == TMILL_OK ? gzread(self->file, room, READ_SIZE) : 0;
        if (got <= 0) break;
        window->count += (size_t)got;
    }
    return window->at ? tmill__unpack_of(window->at + self->next, window->count - self->next) : tmill__unpack_of("", 0);
}

static void take_plain_packet(packet_file *self, tmill__unpack packet) {
    self->reader.bad = false;
    if (self->is_preview)
        tmill__preview_perfetto_packet(&self->reader, packet);
    else
        tmill__read_perfetto_packet(&self->reader, packet);
    if (self->reader.bad) damage(self, "the packet is not valid protobuf");
}

static bool inflate_packets(packet_file *self, tmill__unpack bytes) {
    z_stream z = {.next_in = (Bytef *)bytes.at, .avail_in = (uInt)tmill__unpack_left(&bytes)};
    int code = inflateInit2(&z, 32 + MAX_WBITS);
    for (self->inflated.count = 0; code == Z_OK && z.total_out <= LONGEST_PACKET; self->inflated.count = z.total_out) {
        z.next_out = (Bytef *)tmill__buffer_room(&self->inflated, READ_SIZE);
        z.avail_out = READ_SIZE;
        code = z.next_out ? inflate(&z, Z_NO_FLUSH) : Z_MEM_ERROR;
    }
    inflateEnd(&z);
    if (perfetto_check(&self->reader, code != Z_MEM_ERROR) && code != Z_STREAM_END)
        damage(self, code == Z_OK ? "the compressed packets expand past 64 MiB, which is the limit"
                                  : "the compressed packets are damaged");
    return code == Z_STREAM_END;
}

static void take_packet(packet_file *self, tmill__unpack packet) {
    proto_field field;
    bool bad = false, compressed = false;
    for (tmill__unpack in = packet; !compressed && proto_next(&in, &field, &bad);)
        compressed = field.number == COMPRESSED_PACKETS;
    if (!compressed) {
        take_plain_packet(self, packet);
    } else if (inflate_packets(self, field.bytes)) {
        tmill__unpack in = tmill__unpack_of(self->inflated.at, self->inflated.count);
        while (self->reader.source->status == TMILL_OK && proto_next(&in, &field, &bad))
            take_plain_packet(self, field.bytes);
        if (bad) damage(self, "the compressed packets are not valid protobuf");
    }
}

/* Returns NULL at the end of the file, or else why the rest of it cannot be read. */
static const char *take_packets(packet_file *self) {
    for (self->reader.offset = 0; self->reader.source->status == TMILL_OK;) {
        tmill__unpack in = look_ahead(self, 1 + TMILL_VARINT_MAX);
        const uint8_t *start = in.at;
        if (in.at == in.end) break;
        if (*in.at++ != PACKET_TAG) return "a packet should start here, so the rest of the file cannot be read";
        uint64_t size = tmill__take_varint(&in);
        size_t head = (size_t)(in.at - start);
        if (size > LONGEST_PACKET) return "the packet is longer than 64 MiB, which is the limit";
        if (!in.bad) in = look_ahead(self, head + size);
        if (in.bad || tmill__unpack_left(&in) < head + size) return "the file ends inside this packet";
        take_packet(self, tmill__unpack_of(in.at + head, size));
        self->next += head + size;
        self->reader.offset += head + size;
    }
    return NULL;
}

static void read_pass(packet_file *self, bool is_preview) {
    tmill__source *source = self->reader.source;
    self->is_preview = is_preview;
    self->next = self->window.count = 0;
    const char *problem = take_packets(self);
    int code = Z_OK;
    gzerror(self->file, &code);
    if (source->status != TMILL_OK || !perfetto_check(&self->reader, code != Z_MEM_ERROR)) return;
    if (code == Z_ERRNO)
        source->status = tmill__fail_system(source->err, source->path, "cannot read");
    else if (code != Z_OK)
        damage(self, code == Z_BUF_ERROR ? "the gzip file is cut short" : "the gzip file is damaged");
    else if (!self->reader.offset && (!self->window.count || *self->window.at != PACKET_TAG))
        source->status = tmill__fail(source->err, TMILL_ERR_FORMAT, source->path, TMILL_NO_OFFSET, "%s",
                                     self->window.count ? "this is not a Perfetto trace" : "the file is empty");
    else if (problem)
        damage(self, problem);
}

static tmill_status read_file(tmill__source *source) {
    tmill__stamp stamp = tmill__stamp_at(AT_FDCWD, source->path, NULL);
    packet_file self = {{source, {.source = source}, .trace_clock = PERFETTO_BOOTTIME},
                        .file = gzopen(source->path, "rbe")};
    if (!self.file) return tmill__fail_system(source->err, source->path, "cannot open");
    read_pass(&self, true);
    gzclearerr(self.file);
    if (source->status == TMILL_OK && gzrewind(self.file))
        source->status = tmill__fail_system(source->err, source->path, "cannot read");
    if (source->status == TMILL_OK) read_pass(&self, false);
    gzclose(self.file);
    tmill__free_perfetto_reader(&self.reader);
    free(self.window.at);
    free(self.inflated.at);
    if (source->status != TMILL_OK) return source->status;
    return tmill__check_stamp(&stamp, tmill__stamp_at(AT_FDCWD, source->path, NULL), source->path, source->err);
}

/* There is no signature, and the tag is a line feed. So the head must not be text, and its whole packets must parse. */
static bool recognises(const char *head, size_t size) {
    bool is_binary = false, bad = false;
    for (size_t i = 0; i < size; i++) is_binary |= (unsigned char)head[i] < '\t';
    for (tmill__unpack in = tmill__unpack_of(head, size); is_binary && !bad && in.at < in.end;) {
        proto_field field;
        if (*in.at++ != PACKET_TAG) return false;
        tmill__unpack packet = tmill__take_sized(&in);
        if (in.bad) break;
        while (proto_next(&packet, &field, &bad)) continue;
    }
    return is_binary && !bad;
}

static bool is_rank_file(const char *path) {
    static const char *const endings[] = {".pftrace", ".pftrace.gz", ".perfetto-trace", ".perfetto-trace.gz"};
    for (size_t i = 0; i < TMILL_COUNT(endings); i++)
        if (tmill__ends_with(path, endings[i])) return true;
    return false;
}

static tmill_status open_trace(tmill__trace *trace, tmill_error *err) { return tmill__import(trace, read_file, err); }

const tmill__format tmill__perfetto = {.name = "Perfetto",
                                       .extension = ".pftrace",
                                       .recognises = recognises,
                                       .is_rank_file = is_rank_file,
                                       .open = open_trace,
                                       TMILL_IMPORTED_FORMAT};
