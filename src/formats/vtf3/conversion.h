/* Converting to the classic Vampir format. Events wait in a scratch file: a collective's record stands at its begin but
 * says what only its end knows, and the definitions have to cover whatever the events name. */
#ifndef TMILL_FORMATS_VTF3_CONVERSION_H
#define TMILL_FORMATS_VTF3_CONVERSION_H

#include "base/sink.h"
#include "formats/common/lone_file.h"
#include "formats/common/otf1_lines/kept.h"
#include "formats/vtf3/records.h"

typedef TMILL_ARRAY(int32_t) tmill__vtf_numbers;

typedef struct tmill__vtf_symbol {
    uint32_t region;
    int32_t activity, number;
} tmill__vtf_symbol;

/* A collective operation or an I/O file. */
typedef struct tmill__vtf_name {
    unsigned type;
    int32_t token;
    uint32_t text;
} tmill__vtf_name;

typedef struct tmill__vtf_process {
    uint32_t id, parent; /* 0 for none */
} tmill__vtf_process;

/* The format's numbers for what the trace defines. Zero it, and then call tmill__vtf_catalog_start(). */
typedef struct tmill__vtf_catalog {
    tmill__trace *trace;
    int32_t *cpus;           /* by a location's index */
    tmill__locations by_cpu; /* and the reverse */
    TMILL_ARRAY(tmill__vtf_symbol) symbols;
    tmill__id_map symbol_of;                 /* by region */
    tmill__map group_of;                     /* region -> the first group of regions that lists it */
    tmill__pool activities, files;           /* names, for the tokens from 1 */
    tmill__map communicators;                /* those whose members are known */
    tmill__vtf_numbers communicator_records; /* and their numbers, one after another */
    TMILL_ARRAY(tmill__vtf_name) names;
    tmill__map named;   /* type << 32 | token, for each of those */
    tmill__map unfiled; /* handle -> token, for the handles of no file */
    uint32_t free_file; /* the next such token */
    tmill__pool texts;
    bool failed; /* memory ran out */

    /* These come from the OTF 1 lines that the model keeps, if the trace has any. */
    otf1_origin otf1;
    TMILL_ARRAY(tmill__vtf_process) processes; /* as they were defined */
    tmill__map process_names;                  /* process -> text */
} tmill__vtf_catalog;

void tmill__vtf_catalog_start(tmill__vtf_catalog *catalog, tmill__trace *trace);
void tmill__vtf_catalog_free(tmill__vtf_catalog *catalog);

/* Each adds a definition if there is none yet. A source is two numbers, and the result says how many were filled in. */
tmill__vtf_symbol tmill__vtf_symbol_of(tmill__vtf_catalog *catalog, uint32_t region);
size_t tmill__vtf_source(tmill__vtf_catalog *catalog, uint64_t file_name, uint64_t line, int32_t source[2]);
int32_t tmill__vtf_operation(tmill__vtf_catalog *catalog, const tmill__event *end, uint64_t otf1_id);
int32_t tmill__vtf_io_file(tmill__vtf_catalog *catalog, uint64_t handle);

/* cpus.c */
void tmill__vtf_number_cpus(tmill__vtf_catalog *catalog);
void tmill__vtf_add_communicator(tmill__vtf_catalog *catalog, uint64_t comm);
void tmill__vtf_cpu_name(const tmill__vtf_catalog *catalog, const tmill__location *location, tmill__buffer *out);

/* -1 if the rank stands for no location. */
int32_t tmill__vtf_cpu(const tmill__vtf_catalog *catalog, uint64_t comm, uint64_t rank, uint64_t own);

static inline int32_t tmill__vtf_communicator(const tmill__vtf_catalog *catalog, uint64_t comm) {
    return tmill__map_get(&catalog->communicators, comm) == TMILL_ABSENT ? VTF_NO_COMMUNICATOR : (int32_t)comm;
}

/* An event in the scratch file, where the numbers past `count` are left off. A comment's text follows its entry,
 * with a NUL, and its number is the size of that. */
typedef struct tmill__vtf_entry {
    uint64_t time, duration;
    uint16_t type, count;
    int32_t numbers[9];
} tmill__vtf_entry;
enum { VTF_UNFINISHED = 255 }; /* the type of an entry that is to be skipped */

static inline size_t tmill__vtf_entry_size(size_t count) {
    return offsetof(tmill__vtf_entry, numbers) + count * sizeof(int32_t);
}

typedef struct tmill__vtf_conversion {
    const tmill__run *run;
    bool binary;
    tmill__vtf_catalog catalog;
    tmill__output scratch;
    uint64_t first, last; /* the times of the entries */
    tmill__losses losses;
    tmill__sink sink;
} tmill__vtf_conversion;

static inline void tmill__vtf_add(tmill__vtf_conversion *all, const tmill__vtf_record *record) {
    if (all->binary)
        tmill__vtf_add_binary(&all->sink.text, record);
    else
        tmill__vtf_add_line(&all->sink.text, record, &all->catalog.activities);
    tmill__sink_pass(&all->sink);
}

/* Fills the scratch file. */
tmill_status tmill__vtf_gather_events(tmill__vtf_conversion *all, tmill_error *err);
void tmill__vtf_add_definitions(tmill__vtf_conversion *all);

#endif
