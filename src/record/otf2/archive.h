/* An archive that is being written, and its writers. The writers of global definitions and of markers, and those that
 * drop what they get, are the archive itself. */
#ifndef TMILL_RECORD_OTF2_ARCHIVE_H
#define TMILL_RECORD_OTF2_ARCHIVE_H

#include "base/file.h"
#include "record/otf2/abi.h"
#include "record/recorder.h"

#include <stdatomic.h>
#include <sys/types.h>

typedef struct otf2_archive otf2_archive;

/* One location's writer of events, of local definitions and of snapshots. It lives as long as its archive. */
typedef struct otf2_writer {
    _Atomic(tmill__track *) track; /* NULL without a location, once closed, and if nothing is recorded */
    atomic_bool busy;              /* an event is being added */
    otf2_archive *archive;
    uint64_t location;
    void *user_data;
    tmill__batch early; /* the events that came before the location's id */
    uint64_t events;
} otf2_writer;

typedef struct otf2_property {
    char *name, *value;
} otf2_property;

enum { OTF2_MACHINE, OTF2_CREATOR, OTF2_DESCRIPTION, OTF2_TEXTS };

struct otf2_archive {
    otf2_archive *next; /* in the list of open archives */
    tmill__path folder;
    pid_t process;
    uint32_t rank, ranks;

    atomic_bool started;                 /* the recorder was opened, or never will be */
    _Atomic(tmill__recorder *) recorder; /* NULL if nothing is recorded */
    atomic_uint users;                   /* how many have borrowed the recorder */

    TMILL_ARRAY(otf2_writer *) writers;
    tmill__map by_location; /* to the place in `writers` */

    const otf2_collectives *collectives;
    void *collective_data, *global_context, *local_context;
    bool has_collectives;
    const otf2_locking *locking;
    void *locking_data;

    char *texts[OTF2_TEXTS];
    TMILL_ARRAY(otf2_property) properties;
    uint64_t trace_id, event_chunk, definition_chunk;
    uint8_t substrate, compression;
    _Atomic uint64_t definitions, locations;
    _Atomic uint32_t snapshots, thumbnails;
};

/* EZTrace does not trace this thread between these two calls, which may be nested. Locking and borrowing do the same.
 */
void tmill__otf2_hide(void);
void tmill__otf2_show(void);

/* Guards every archive's lists and texts. A thread may take it again. */
void tmill__otf2_lock(void);
void tmill__otf2_unlock(void);

/* The recorder, opened on first use, or NULL. The program's exit does not close it before the matching return. */
tmill__recorder *tmill__otf2_borrow(otf2_archive *archive);
void tmill__otf2_return(otf2_archive *archive);

/* The first hands the texts and properties to the recorder, and the second releases them. */
void tmill__otf2_define_archive(otf2_archive *archive, tmill__recorder *recorder);
void tmill__otf2_free_properties(otf2_archive *archive);

#endif
