/* The sentences of a report, which the terminal, the JSON and the viewer share. Names are made printable. */
#ifndef TMILL_ANALYSIS_WORDING_H
#define TMILL_ANALYSIS_WORDING_H

#include "analysis/analysis.h"

extern const char *const tmill__state_keys[TMILL_FINDING_STATES], *const tmill__state_names[TMILL_FINDING_STATES];

/* As the trace has it, or a phrase for node 0. */
const char *tmill__node_name(const tmill__analysis *analysis, uint32_t node, char *spare);

/* The same, but time without samples has the name of the function that it lies in. */
const char *tmill__place_function(const tmill__analysis *analysis, uint32_t node, char *spare);

/* Printable, and cut short if it is long. */
void tmill__add_short_name(tmill__buffer *out, const char *name);

/* The same for the function of a call path. */
void tmill__add_function(tmill__buffer *out, const tmill__analysis *analysis, uint32_t node);

/* "21%", or "0.4%" for a small share. */
void tmill__add_share(tmill__buffer *out, double share);

/* "rank 3", with the thread if it is not the process's first, or the device if it is a stream. */
void tmill__add_who(tmill__buffer *out, const tmill__analysis *analysis, uint32_t location);

/* "assemble"; or "forking and joining !$omp parallel", if most of the call path's time goes to that. */
void tmill__add_activity(tmill__buffer *out, const tmill__analysis *analysis, uint32_t node);

/* "MPI_Recv under solve" */
void tmill__add_where(tmill__buffer *out, const tmill__analysis *analysis, uint32_t node);

/* Follows a node's function, or its place if `has_caller`, with what tells it from other paths that end alike. */
void tmill__add_distinction(tmill__buffer *out, const tmill__analysis *analysis, uint32_t node, bool has_caller,
                            const uint32_t *others, size_t count);

/* Whether a call path lies in MPI_Init, MPI_Init_thread or MPI_Finalize, which are not the program's to fix. */
bool tmill__starts_or_ends_mpi(const tmill__analysis *analysis, uint32_t node);

/* "21% of the run is spent waiting in MPI_Recv under solve; rank 3 is late, in assemble" */
void tmill__add_finding(tmill__buffer *out, const tmill__analysis *analysis, const tmill__finding *finding);

/* Why there are no findings. */
const char *tmill__why_no_findings(const tmill__analysis *analysis);

/* The window of the efficiencies, and what counts as useful in it. */
const char *tmill__measured_window(const tmill__analysis *analysis);
const char *tmill__useful_time(const tmill__analysis *analysis);

/* "assemble on rank 3", or "assemble on 4 ranks", with the one that stands out or "alike". */
void tmill__add_root_cause(tmill__buffer *out, const tmill__analysis *analysis, const tmill__root_cause *cause);

/* " Of all, rank 3 works longest: 2 s, against a mean of 1 s.", or nothing for a single thread. */
void tmill__add_longest_worker(tmill__buffer *out, const tmill__analysis *analysis);

/* What has to be said before any finding, because the trace cannot explain the losses. False if there is nothing. */
bool tmill__add_verdict(tmill__buffer *out, const tmill__analysis *analysis);

/* The notes say what the result does not cover. The first are the gaps of the matching. */
enum {
    TMILL_NOTE_DAMAGE = TMILL_GAP_KINDS,
    TMILL_NOTE_LOST_THREADS,
    TMILL_NOTE_FILTERS,
    TMILL_NOTE_EZTRACE,
    TMILL_NOTES
};

/* False if the note does not apply. */
bool tmill__add_note(tmill__buffer *out, const tmill__analysis *analysis, unsigned note);

#endif
