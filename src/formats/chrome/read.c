/* Reads a trace's JSON in bounded memory. simdjson parses only whole documents, so the list of events is cut into
 * pieces. A piece ends at the last "}, {" in the window, which is a guess, since a string or an argument may hold those
 * bytes too. But a piece starts at an event, so if it parses as whole objects the guess was right. If it does not, its
 * events are measured and parsed one by one. That also finds the end of the list, and says where any damage is. */
#include "formats/chrome/chrome.h"

#include "base/text.h"
#include "formats/chrome/events.h"
#include "formats/chrome/text.h"

#include <inttypes.h>

enum { PIECE = 64 << 10, LONGEST_EVENT = 16 << 20, HEAD = 64 << 10 };

typedef struct {
    tmill__source *source;
    chrome_text text;
    chrome_reader events;
    chrome_parser *parser;
    chrome_objects objects;
    tmill__buffer mended, copy;
    uint64_t careful_until;  /* the end of the last piece that did not parse */
    uint64_t looked_in_vain; /* bytes that were measured for damaged events */
} document;

static bool is_space(char byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }

/* Whether the brace at `at` follows the end of an object and a comma. If so, *end is just past that object. */
static bool follows_object(const char *start, const char *at, const char **end) {
    while (at > start && is_space(at[-1])) at--;
    if (at == start || *--at != ',') return false;
    while (at > start && is_space(at[-1])) at--;
    *end = at;
    return at > start && at[-1] == '}';
}

/* Returns NULL, or what is wrong with the text. */
static const char *parse(document *self, const char *text, size_t size) {
    const char *problem = NULL;
    if (chrome_parse_objects(self->parser, text, size, &self->objects, &problem)) return problem;
    self->source->status = tmill__no_memory(self->source->err);
    return "";
}

/* Writers copy names into strings as they are. So control characters become spaces, and what is not UTF-8 U+FFFD. */
static const char *parse_mended(document *self, const char *text, size_t size) {
    if (memchr(text, 0, size)) return "there are zero bytes in the text";
    self->copy.count = self->mended.count = 0;
    tmill__buffer_add(&self->copy, text, size);
    for (size_t i = 0; i < self->copy.count; i++)
        if ((unsigned char)self->copy.at[i] < ' ') self->copy.at[i] = ' ';
    tmill__add_utf8(&self->mended, tmill__buffer_string(&self->copy));
    if (!self->copy.failed && !self->mended.failed) return parse(self, self->mended.at, self->mended.count);
    self->source->status = tmill__no_memory(self->source->err);
    return "";
}

static void add_parsed_events(document *self, size_t size) {
    for (size_t i = 0; i < self->objects.count && self->source->status == TMILL_OK; i++) {
        const char *problem = tmill__read_chrome_event(&self->events, &self->objects, &self->objects.at[i]);
        if (problem)
            tmill__chrome_damage(&self->text, chrome_offset(&self->text) + self->objects.at[i].offset, problem);
    }
    self->text.next += size;
}

static bool read_piece(document *self) {
    size_t size = tmill__chrome_ahead(&self->text, PIECE);
    const char *start = chrome_here(&self->text), *end = NULL;
    size = TMILL_MIN(size, PIECE);
    for (const char *brace = start + size; (brace = memrchr(start, '{', (size_t)(brace - start)));) {
        if (!follows_object(start, brace, &end)) continue;
        if (parse(self, start, (size_t)(end - start))) break;
        add_parsed_events(self, (size_t)(end - start));
        return true;
    }
    self->careful_until = chrome_offset(&self->text) + size;
    return false;
}

/* After damage, goes to the next brace that follows an object. False if there is none. */
static bool find_next_event(document *self) {
    for (size_t size; (size = tmill__chrome_ahead(&self->text, PIECE)) > 1;) {
        const char *start = chrome_here(&self->text), *end = NULL;
        for (const char *brace = start + 1; (brace = memchr(brace, '{', (size_t)(start + size - brace))); brace++) {
            if (!follows_object(start, brace, &end)) continue;
            self->text.next += (size_t)(brace - start);
            return true;
        }
        self->text.next += size - (size >= PIECE ? PIECE / 2 : 0);
    }
    return false;
}

static void warn_unfinished(document *self) {
    if (self->source->status != TMILL_OK || self->text.broken) return;
    tmill__warn(&self->source->trace->diagnostics, TMILL_WARN_UNFINISHED, 1, self->source->number, 0,
                "%s, after byte %" PRIu64, basename(self->source->path), chrome_offset(&self->text));
}

/* An event that lacks a quote or a brace also reaches the end of the file, but with other events within it. */
static bool holds_several_events(const char *text, size_t size) {
    const char *first = memmem(text, size, "\"ph\"", 4);
    return first && memmem(first + 1, size - (size_t)(first + 1 - text), "\"ph\"", 4);
}

/* False if no events can follow. */
static bool read_one_event(document *self) {
    chrome_text *text = &self->text;
    size_t size = 0;
    const char *problem = "a quote or a bracket is never closed";
    if (*chrome_here(text) != '{') {
        problem = "an event should start here, with a brace";
    } else if (tmill__measure_chrome_value(text, LONGEST_EVENT, &size)) {
        problem = parse_mended(self, chrome_here(text), size);
    } else if (size == LONGEST_EVENT) {
        problem = "the event is longer than 16 MiB, which is the limit, or a quote or a bracket in it is never closed";
    } else if (!holds_several_events(chrome_here(text), size)) {
        warn_unfinished(self);
        return false;
    }
    if (!problem) return add_parsed_events(self, size), true;
    tmill__chrome_damage(text, chrome_offset(text), problem);
    /* Looking far ahead from each of many damaged places would take quadratic time. */
    self->looked_in_vain += size;
    if (self->looked_in_vain / 8 > LONGEST_EVENT + chrome_offset(text)) text->next += size;
    return find_next_event(self);
}

/* Reads from after the opening bracket, and returns whether the closing one came. Commas are not counted, since writers
 * leave one before the first event or after the last. */
static bool read_events(document *self, bool is_whole_file) {
    for (int byte; (byte = tmill__chrome_peek(&self->text)) >= 0;) {
        if (byte == ',' || byte == ']') {
            self->text.next++;
            if (byte == ']') return true;
        } else if (chrome_offset(&self->text) < self->careful_until || !read_piece(self)) {
            if (self->source->status != TMILL_OK || !read_one_event(self)) return false;
        }
    }
    if (!is_whole_file) warn_unfinished(self); /* The format lets a bare list go without its bracket. */
    return false;
}

static void read_rank(document *self, const char *text, size_t size) {
    if (*text != '{' || parse_mended(self, text, size)) return;
    for (uint32_t i = 0; i < self->objects.at->end_member; i++) {
        const chrome_member *member = &self->objects.members[i];
        int64_t number = 0;
        if (!tmill__chrome_integer(member->value, &number) || number < 0 || number >= TMILL_NONE32) continue;
        if (chrome_is(member->key, "rank")) self->source->rank = (uint32_t)number;
        if (chrome_is(member->key, "world_size")) self->source->world_size = (uint32_t)number;
    }
}

/* What PyTorch says beside its events: the rank, the host, and the time that those of the events count from. */
static bool read_other_member(document *self, chrome_value key) {
    chrome_text *text = &self->text;
    size_t size = 0;
    if (!chrome_is(key, "distributedInfo") && !chrome_is(key, "baseTimeNanoseconds") && !chrome_is(key, "host_name"))
        return tmill__skip_chrome_value(text);
    if (!tmill__measure_chrome_value(text, LONGEST_EVENT, &size) || !size) return tmill__skip_chrome_value(text);
    chrome_value value = {chrome_here(text), (uint32_t)size, CHROME_WORD};
    while (is_space(value.at[value.size - 1])) value.size--;
    if (*value.at == '"') value = (chrome_value){value.at + 1, value.size - 2, CHROME_STRING};
    if (chrome_is(key, "distributedInfo"))
        read_rank(self, chrome_here(text), size);
    else if (chrome_is(key, "host_name"))
        self->source->host = chrome_string_id(&self->events, value);
    else if (!tmill__chrome_integer(value, &self->source->time_base))
        tmill__chrome_damage(text, chrome_offset(text), "baseTimeNanoseconds is not a whole number");
    text->next += size;
    return true;
}

/* Reads from after the opening brace, and returns whether the closing one came. */
static bool read_members(document *self, bool *has_events) {
    chrome_text *text = &self->text;
    char name[32];
    for (int byte; (byte = tmill__chrome_peek(text)) >= 0;) {
        size_t size = 0;
        if (byte == ',' || byte == '}') {
            text->next++;
            if (byte == '}') return true;
            continue;
        }
        if (byte == '"' && !tmill__measure_chrome_value(text, LONGEST_EVENT, &size)) break;
        chrome_value key = {name, size < 2 ? 0 : (uint32_t)TMILL_MIN(size - 2, sizeof name), CHROME_STRING};
        memcpy(name, chrome_here(text) + 1, key.size);
        text->next += size;
        if ((byte = tmill__chrome_peek(text)) < 0) break;
        if (!size || byte != ':') {
            tmill__chrome_damage(text, chrome_offset(text), "a key in quotes and a colon should be here");
            return false;
        }
        text->next++;
        if (tmill__chrome_peek(text) == '[' && chrome_is(key, "traceEvents")) {
            text->next++;
            *has_events = true;
            if (!read_events(self, false)) return false;
        } else if (!read_other_member(self, key)) {
            break;
        }
    }
    warn_unfinished(self);
    return false;
}

static void read_document(document *self) {
    tmill__source *source = self->source;
    int first = tmill__chrome_peek(&self->text);
    bool has_events = first == '[', closed = false;
    const char *cause = "this JSON has no list \"traceEvents\", so it is not a Chrome trace";
    if (first == '[' || first == '{') {
        self->text.next++;
        closed = first == '[' ? read_events(self, true) : read_members(self, &has_events);
    } else {
        cause = first < 0       ? "the file is empty"
                : first >= 0xfe ? "the text is UTF-16; save the file as UTF-8"
                                : "this is not JSON";
    }
    if (source->status == TMILL_OK && !has_events)
        source->status = tmill__fail(source->err, TMILL_ERR_FORMAT, source->path, TMILL_NO_OFFSET, "%s", cause);
    if (closed && tmill__chrome_peek(&self->text) >= 0)
        tmill__chrome_damage(&self->text, chrome_offset(&self->text), "more text follows the end of the JSON");
}

static tmill_status read_file(tmill__source *source) {
    document self = {source, .events = {source, .gpu.source = source}, .parser = chrome_new_parser()};
    if (!self.parser) return tmill__no_memory(source->err);
    tmill__open_chrome_text(&self.text, source);
    if (source->status == TMILL_OK) read_document(&self);
    tmill__close_chrome_text(&self.text);
    chrome_free_parser(self.parser);
    tmill__free_chrome_reader(&self.events);
    free(self.mended.at);
    free(self.copy.at);
    return source->status;
}

static bool starts_json(const char *head, size_t size) {
    const char *end = head + size;
    while (head < end && (is_space(*head) || *head & 0x80)) head++; /* also a byte order mark */
    if (head == end || (*head != '{' && *head != '[')) return false;
    char second = *head++ == '{' ? '"' : '{';
    while (head < end && is_space(*head)) head++;
    return head < end && *head == second;
}

/* The head of a gzipped file may be too short to yield any text. */
static bool recognises(const char *head, size_t size) {
    char text[256];
    z_stream z = {
        .next_in = (Bytef *)head, .avail_in = (uInt)size, .next_out = (Bytef *)text, .avail_out = sizeof text};
    if (size < 2 || memcmp(head, "\x1f\x8b", 2) != 0) return size && starts_json(head, size);
    if (inflateInit2(&z, 16 + MAX_WBITS) != Z_OK) return false;
    inflate(&z, Z_SYNC_FLUSH);
    inflateEnd(&z);
    return z.total_out < 8 || starts_json(text, z.total_out);
}

/* Whether a file in a folder is such a trace, and not one of the other JSON files that lie beside traces. */
static bool is_rank_file(const char *path) {
    const char *ending = strcasestr(basename(path), ".json");
    if (!ending || (strcasecmp(ending, ".json") != 0 && strcasecmp(ending, ".json.gz") != 0)) return false;
    if (strstr(basename(path), ".pt.trace.json")) return true; /* Its reader then says what is wrong with it. */
    gzFile file = gzopen(path, "rbe");
    char *head = malloc(HEAD);
    int size = file && head ? gzread(file, head, HEAD) : -1;
    bool found = size < 0; /* likewise */
    static const char *const marks[] = {"\"traceEvents\"", "\"distributedInfo\"", "\"ph\""};
    for (size_t i = 0; size > 0 && i < TMILL_COUNT(marks); i++)
        found |= memmem(head, (size_t)size, marks[i], strlen(marks[i])) != NULL;
    if (file) gzclose(file);
    free(head);
    return found;
}

static tmill_status open_trace(tmill__trace *trace, tmill_error *err) { return tmill__import(trace, read_file, err); }

const tmill__format tmill__chrome = {.name = "Chrome JSON",
                                     .extension = ".json",
                                     .recognises = recognises,
                                     .is_rank_file = is_rank_file,
                                     .open = open_trace,
                                     TMILL_IMPORTED_FORMAT};
