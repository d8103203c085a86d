/* The files of an OTF 1 trace, and its definitions as they are written there. */
#ifndef TMILL_FORMATS_OTF1_ARCHIVE_H
#define TMILL_FORMATS_OTF1_ARCHIVE_H

#include "base/spool.h"
#include "engine/trace.h"
#include "formats/common/otf1_lines/syntax.h"

/* A stream's files. Those before OTF1_TIMED_FILES have lines that set the time and the process. */
typedef enum { OTF1_EVENTS, OTF1_SNAPSHOTS, OTF1_STATISTICS, OTF1_DEFINITIONS, OTF1_MARKERS, OTF1_FILES } otf1_file;
enum { OTF1_TIMED_FILES = OTF1_DEFINITIONS, OTF1_PLAIN = 1, OTF1_PACKED = 2 };
extern const char *const tmill__otf1_endings[OTF1_FILES];

/* A process, as the master file assigns it to a stream. */
typedef struct otf1_member {
    uint32_t process, stream;               /* an id, and a place among the streams */
    tmill__extents parts[OTF1_TIMED_FILES]; /* its lines in the spool, once that file has been split */
} otf1_member;

typedef struct otf1_stream {
    uint32_t id, first, count;           /* `first` and `count` select its members */
    uint8_t present[OTF1_FILES];         /* OTF1_PLAIN, which is tried first, and OTF1_PACKED */
    uint64_t size;                       /* of its file of events, as stored */
    tmill__stamp stamps[OTF1_FILES + 1]; /* the last is the master's, in stream 0 */
    bool has_new_ids, split[OTF1_TIMED_FILES];
} otf1_stream;

/* A record from a file of definitions or markers. */
typedef struct otf1_line {
    size_t text;
    uint32_t stream;
    uint8_t kind, file;
    bool repeated; /* another stream has said the same */
} otf1_line;

enum { OTF1_SPLIT_LOCKS = 64 };

typedef struct otf1_archive {
    tmill__trace *trace;
    tmill__path stem;
    TMILL_ARRAY(otf1_stream) streams; /* stream 0, and then in the master's order */
    TMILL_ARRAY(otf1_member) members; /* in the master's order */
    tmill__id_map member_of;          /* by process */

    TMILL_ARRAY(otf1_line) lines;
    tmill__buffer text;
    tmill__map defined[OTF1_ID_SPACES]; /* id -> its first line */
    tmill__map new_ids[OTF1_ID_SPACES]; /* stream's place << 32 | id, where streams disagree on an id */

    pthread_mutex_t split_locks[OTF1_SPLIT_LOCKS];
    tmill__spool spool;

    struct otf1_model *model;
} otf1_archive;

/* archive.c. Whether a name in the trace's folder is that of a stream's file. */
bool tmill__otf1_is_stream_file(const char *name, const char *stem, uint32_t *stream, otf1_file *file, unsigned *form);
tmill_status tmill__otf1_path(const otf1_archive *archive, const otf1_stream *stream, otf1_file file, tmill__path out,
                              tmill_error *err);

/* catalog.c. Reads the definitions and markers of all streams. Where streams give one id to different things, the
 * later ones get new ids. */
tmill_status tmill__otf1_read_catalog(otf1_archive *archive, tmill_error *err);
void tmill__otf1_apply_new_ids(const otf1_archive *archive, uint32_t stream, otf1_record *record);

/* A line's record, with ids as they are stored or as they hold for the whole trace. */
void tmill__otf1_stored_line(const otf1_archive *archive, size_t line, otf1_record *record);
void tmill__otf1_line(const otf1_archive *archive, size_t line, otf1_record *record);

/* The record that defines an id, if there is one. */
bool tmill__otf1_find(const otf1_archive *archive, otf1_type space, uint64_t id, otf1_record *record);

/* split.c. Sorts a file's lines into the parts of its stream's members, unless that is done. Safe from any thread. */
tmill_status tmill__otf1_split(otf1_archive *archive, uint32_t stream, otf1_file file, tmill_error *err);

#endif
