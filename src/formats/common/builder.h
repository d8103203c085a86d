/* Building definitions: the one way in which readers and the recorder make strings, regions, processes and the rest.
 *
 * Definitions are interned. Asking twice for the same region gives the same id, so a reader may define each thing as it
 * meets it and needs no tables of its own. New ids count up from 0 in each space. The exceptions are locations,
 * location groups and I/O paradigms: the caller chooses their ids, and the first definition of an id stands.
 *
 * A failure, for lack of memory or past a limit, is kept in defs->failed, so one check at the end is enough. Ids that
 * are returned after a failure mean nothing. A builder is for one thread at a time. */
#ifndef TMILL_FORMATS_COMMON_BUILDER_H
#define TMILL_FORMATS_COMMON_BUILDER_H

#include "base/pool.h"
#include "model/defs.h"

/* Set `defs`, and zero the rest. */
typedef struct tmill__builder {
    tmill__defs *defs;
    const tmill__defs *reserved; /* new ids avoid the ids in this set too; may be NULL */
    uint32_t next_id[TMILL_SPACE_COUNT];
    tmill__words members; /* gathered for the next group or communicator */

    tmill__pool keys; /* the content of each interned definition */
    tmill__words ids; /* by key */
    tmill__buffer key, text;
} tmill__builder;

/* Frees the builder's tables. The definitions stay. */
void tmill__builder_free(tmill__builder *builder);

/* Whether the caller chooses the ids of a space. */
static inline bool tmill__has_chosen_ids(tmill__meaning space) {
    return space == TMILL_IS_LOCATION || space == TMILL_IS_LOCATION_GROUP || space == TMILL_IS_IO_PARADIGM;
}

/* These three take any record of model/record_table.h. `texts` has a string, or NULL for an empty one, for each TEXT
 * field in turn, and may itself be NULL. The words of those fields are ignored. */

/* Interns a record. Its id is returned, and stored in its `self`. A kind without ids returns TMILL_NONE32. */
uint64_t tmill__define(tmill__builder *builder, unsigned kind, void *record, const char *const *texts);

/* Interns a record from one of several files that number their definitions independently. It keeps its id unless a
 * different definition has that already. Equal records become one only if they came with the same id. */
uint64_t tmill__define_keeping_id(tmill__builder *builder, unsigned kind, void *record, const char *const *texts);

/* Appends a record whose id is settled, even if an equal one is there. */
void tmill__define_as_is(tmill__builder *builder, unsigned kind, const void *record, const char *const *texts);

/* Takes an id that no definition in the space has. */
uint32_t tmill__unused_id(tmill__builder *builder, tmill__meaning space);

/* The common kinds. Each returns the id. A name that is NULL is empty, and a description that is NULL is undefined. */
uint32_t tmill__define_string(tmill__builder *builder, const char *text);
uint32_t tmill__define_sized_string(tmill__builder *builder, const char *text, size_t size);
uint32_t tmill__define_region(tmill__builder *builder, const char *name, const char *description, unsigned role,
                              unsigned paradigm);
uint32_t tmill__define_attribute(tmill__builder *builder, const char *name, const char *description, unsigned type);

/* The system tree has a machine at its root, then any nodes, then processes, and their threads as locations. */
uint32_t tmill__define_machine(tmill__builder *builder);
uint32_t tmill__define_node(tmill__builder *builder, const char *name, uint32_t parent);
void tmill__define_process(tmill__builder *builder, uint32_t id, const char *name, uint32_t node);
void tmill__define_thread(tmill__builder *builder, uint64_t id, const char *name, uint32_t process, uint64_t events);

/* As the `self` of a metric member or a group, it asks for interning. Any other id is kept. */
#define TMILL_NEW_ID TMILL_NONE64

/* Defines the member, and a metric class of it alone, whose id is returned. A member's own id is also the class's. */
uint32_t tmill__define_metric(tmill__builder *builder, tmill__def_metric_member member, unsigned occurrence);

static inline void tmill__add_member(tmill__builder *builder, uint64_t member) {
    if (!TMILL_PUSH(builder->members, member)) builder->defs->failed = true;
}

/* Each takes the members that were added, and empties that list. A communicator's members are ranks in MPI's world,
 * and a group of type COMM_LOCATIONS says which location each of those is. */
uint32_t tmill__define_group(tmill__builder *builder, tmill__def_group group);
uint32_t tmill__define_communicator(tmill__builder *builder, const char *name);

/* `first` and `length` are in ticks. */
void tmill__define_clock(tmill__builder *builder, uint64_t ticks_per_second, uint64_t first, uint64_t length);
void tmill__define_property(tmill__builder *builder, const char *name, const char *value);

#endif
