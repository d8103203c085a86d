#include "formats/pallas/grammar.h"

#include <inttypes.h>
#include <sys/stat.h>

/* The smallest stored size of each kind of item, and the size of a block's entry among times and among durations. */
enum { EVENT_SIZE = 29, SEQUENCE_SIZE = 12, LOOP_SIZE = 16, TIMES_ENTRY = 32, DURATIONS_ENTRY = 40 };

static void read_directory(tmill__pallas_grammar *grammar, tmill__pallas_event *event, tmill__pallas_input *in) {
    uint64_t start = in->at, listed = 0;
    event->block = grammar->blocks.count;
    event->count = tmill__pallas_number(in, 8);
    if (!event->count) tmill__pallas_skip(in, 8);
    uint64_t left = event->count ? tmill__pallas_count(in, 8, TIMES_ENTRY, "blocks") : 0;
    for (const uint8_t *at; left && (at = tmill__pallas_bytes(in, TIMES_ENTRY)); left--) {
        tmill__pallas_block block = {tmill__load_le64(at), tmill__load_le64(at + 8), tmill__load_le64(at + 16),
                                     tmill__load_le64(at + 24)};
        if (block.count > PALLAS_BLOCK_VALUES)
            tmill__pallas_damage(in, in->at - TIMES_ENTRY, "a block cannot hold %" PRIu64 " times", block.count);
        if (block.count) tmill__pallas_got(in, TMILL_PUSH(grammar->blocks, block));
        listed += block.count;
    }
    if (listed != event->count)
        tmill__pallas_damage(in, start, "an event has %" PRIu64 " times, but its blocks hold %" PRIu64, event->count,
                             listed);
}

static void read_event(tmill__pallas_grammar *grammar, const tmill__pallas_trace *pallas, uint32_t scope,
                       tmill__pallas_input *in) {
    enum { HEAD = 5 };
    uint64_t kind = tmill__pallas_number(in, 4), size = tmill__pallas_number(in, 1);
    if (size < HEAD) tmill__pallas_damage(in, in->at - 1, "an event is shorter than its own header");
    const uint8_t *payload = tmill__pallas_bytes(in, size - HEAD);
    if (!payload) return;
    tmill__pallas_event event = {.word = grammar->words.count};
    event.kind = (uint8_t)tmill__pallas_record(pallas, scope, kind, payload, size - HEAD, &grammar->words);
    size = tmill__pallas_count(in, 8, 1, "bytes of attributes");
    event.attributes_at = in->at;
    tmill__pallas_skip(in, size);
    event.attributes_end = in->at;
    read_directory(grammar, &event, in);
    tmill__pallas_got(in, event.kind && TMILL_PUSH(grammar->events, event));
}

/* A sequence's durations and starts follow from the times of its events. */
static void skip_statistics(tmill__pallas_input *in, size_t head, size_t entry) {
    if (tmill__pallas_number(in, 8))
        tmill__pallas_skip(in, head + entry * tmill__pallas_count(in, 8, entry, "blocks"));
    else
        tmill__pallas_skip(in, 8);
}

static void read_rule(tmill__pallas_grammar *grammar, bool is_loop, tmill__pallas_input *in) {
    tmill__pallas_rule rule = {.first = grammar->tokens.count, .count = 1, .repeats = 1};
    if (!is_loop) {
        tmill__pallas_skip(in, 4); /* whether it is a call */
        rule.count = (size_t)tmill__pallas_count(in, 8, 4, "tokens");
    }
    rule.offset = in->at;
    if (!tmill__pallas_got(in, TMILL_RESERVE(grammar->tokens, rule.count))) return;
    for (size_t i = 0; i < rule.count; i++)
        grammar->tokens.at[grammar->tokens.count++] = (uint32_t)tmill__pallas_number(in, 4);
    if (is_loop) {
        rule.repeats = tmill__pallas_number(in, 4);
        tmill__pallas_skip(in, 8);
    } else if (rule.count) {
        skip_statistics(in, 24, DURATIONS_ENTRY);
        skip_statistics(in, 24, DURATIONS_ENTRY);
        skip_statistics(in, 0, TIMES_ENTRY);
    }
    tmill__pallas_got(in, TMILL_PUSH(grammar->rules, rule));
}

/* For a table of `count` items, kept from `first` on. Without a map an id is the position. */
static void read_places(tmill__pallas_grammar *grammar, unsigned type, bool has_map, size_t first, uint64_t count,
                        tmill__pallas_input *in) {
    uint64_t ids = has_map ? tmill__pallas_count(in, 8, 4, "ids") : count;
    if (in->status != TMILL_OK || !tmill__pallas_got(in, TMILL_RESERVE(grammar->places[type], ids))) return;
    for (uint64_t id = 0; id < ids; id++) {
        uint64_t position = has_map ? tmill__pallas_number(in, 4) : id;
        grammar->places[type].at[id] = position < count ? (uint32_t)(first + position) : TMILL_ABSENT;
    }
    grammar->places[type].count = ids;
}

static tmill_status thread_folder(const tmill__pallas_trace *pallas, const tmill__pallas_thread *thread,
                                  tmill__path folder, tmill_error *err) {
    return tmill__make_path(folder, err, "%sarchive_%u/thread_%u/", pallas->folder, thread->archive, thread->id);
}

static void read_thread(tmill__pallas_grammar *grammar, const tmill__pallas_trace *pallas,
                        const tmill__pallas_thread *thread, bool events_only, tmill__pallas_input *in) {
    const bool has_maps = pallas->abi >= PALLAS_ABI_WITH_MAPS;
    uint64_t counts[PALLAS_TOKEN_TYPES] = {0};
    tmill__pallas_skip(in, 8); /* the ids that the path has too */
    counts[PALLAS_EVENT] = tmill__pallas_count(in, 8, EVENT_SIZE, "events");
    counts[PALLAS_SEQUENCE] = tmill__pallas_count(in, 8, SEQUENCE_SIZE, "sequences");
    counts[PALLAS_LOOP] = tmill__pallas_count(in, 8, LOOP_SIZE, "loops");
    grammar->start = (tmill__pallas_rule){.count = 1, .repeats = 1, .offset = in->at};
    uint32_t root = has_maps ? (uint32_t)tmill__pallas_number(in, 4) : 0;
    tmill__pallas_skip(in, 8); /* the first time */
    tmill__pallas_got(in, TMILL_PUSH(grammar->tokens, root << 2 | PALLAS_SEQUENCE));

    for (uint64_t i = 0; i < counts[PALLAS_EVENT] && in->status == TMILL_OK; i++)
        read_event(grammar, pallas, thread->scope, in);
    if (events_only) return;
    read_places(grammar, PALLAS_EVENT, has_maps, 0, counts[PALLAS_EVENT], in);
    for (unsigned type = PALLAS_SEQUENCE; type <= PALLAS_LOOP; type++) {
        size_t first = grammar->rules.count;
        for (uint64_t i = 0; i < counts[type] && in->status == TMILL_OK; i++)
            read_rule(grammar, type == PALLAS_LOOP, in);
        read_places(grammar, type, has_maps, first, counts[type], in);
    }
    tmill__pallas_expect_end(in);
    if (!grammar->blocks.count) grammar->start.count = 0; /* a thread with no events has an empty root, or none */
}

static tmill_status load(tmill__pallas_grammar *grammar, const tmill__pallas_trace *pallas,
                         const tmill__pallas_thread *thread, bool events_only, tmill_error *err) {
    tmill__path folder;
    tmill_status status = thread_folder(pallas, thread, folder, err);
    if (status == TMILL_OK)
        status = tmill__pallas_open(&grammar->file, folder, "thread.pallas", thread->grammar_stamp, err);
    if (status != TMILL_OK) return status;
    tmill__pallas_input in = tmill__pallas_input_of(&grammar->file, err);
    read_thread(grammar, pallas, thread, events_only, &in);
    free(in.window.at);
    if (in.status != TMILL_OK || !grammar->blocks.count) return in.status;
    return tmill__pallas_open(&grammar->times, folder, "event_durations.dat", thread->times_stamp, err);
}

tmill_status tmill__pallas_load_grammar(tmill__pallas_grammar *grammar, const tmill__pallas_trace *pallas,
                                        const tmill__pallas_thread *thread, tmill_error *err) {
    return load(grammar, pallas, thread, false, err);
}

void tmill__pallas_grammar_free(tmill__pallas_grammar *grammar) {
    tmill__pallas_file_free(&grammar->file);
    tmill__pallas_file_free(&grammar->times);
    free(grammar->events.at);
    free(grammar->blocks.at);
    free(grammar->rules.at);
    free(grammar->tokens.at);
    free(grammar->words.at);
    for (unsigned type = 0; type < PALLAS_TOKEN_TYPES; type++) free(grammar->places[type].at);
    *grammar = (tmill__pallas_grammar){0};
}

void tmill__pallas_survey(const tmill__pallas_trace *pallas, tmill__pallas_thread *thread) {
    enum { EVENT_AS_OTF2 = 14 };
    tmill__pallas_grammar grammar = {0};
    tmill__path folder, path;
    struct stat about;
    thread->events = TMILL_NONE64;
    if (load(&grammar, pallas, thread, true, NULL) == TMILL_OK) {
        thread->events = 0;
        for (size_t i = 0; i < grammar.blocks.count; i++) {
            thread->events += grammar.blocks.at[i].count;
            thread->last_time = TMILL_MAX(thread->last_time, grammar.blocks.at[i].last);
        }
        thread->estimated_bytes = EVENT_AS_OTF2 * thread->events + grammar.file.size;
    }
    thread->grammar_stamp = grammar.file.stamp;
    thread->times_stamp = grammar.times.stamp;
    thread->bytes = grammar.file.size + grammar.times.size;
    if (thread_folder(pallas, thread, folder, NULL) == TMILL_OK &&
        tmill__make_path(path, NULL, "%ssequence_durations.dat", folder) == TMILL_OK && !stat(path, &about))
        thread->bytes += (uint64_t)about.st_size;
    tmill__pallas_grammar_free(&grammar);
}
