/* The parts of the CUBE4 writer. */
#ifndef TMILL_PROFILE_CUBE_CUBE_H
#define TMILL_PROFILE_CUBE_CUBE_H

#include "profile/outputs.h"

enum { TMILL_CUBE_VISITS = INT32_MAX - 2, TMILL_CUBE_TIME, TMILL_CUBE_COLLECTIVES };

typedef struct tmill__cube_metric {
    uint32_t measure;      /* one of the profile's, or a TMILL_CUBE_ constant */
    uint32_t paradigm;     /* only calls of this paradigm count; TMILL_ABSENT for all */
    bool is_child;         /* it is nested under the last top-level metric before it */
    uint32_t name, unique; /* in `texts` and in `unique_names` */
    const char *type, *unit, *description;
} tmill__cube_metric;

typedef struct __attribute__((packed, aligned(4))) tmill__cube_cell {
    uint32_t column;
    uint64_t count, seconds; /* `seconds` holds a double's bits */
} tmill__cube_cell;

typedef struct tmill__cube {
    const tmill__profile_view *view;
    tmill__pool texts, unique_names, paradigms;
    TMILL_ARRAY(tmill__cube_metric) metrics; /* by id */
    uint32_t *paradigm_of;                   /* by node */
    uint32_t *column_of;                     /* by the location's index */
    size_t columns;
    const tmill__cube_cell *cells; /* of the visits, by node */
    tmill__arena arena;
    bool has_root; /* node 0 is a call path, above the trace's roots */
    bool failed;
} tmill__cube;

/* Whether a measure is a counter's whose values become doubles, by the scale of its unit. */
static inline bool tmill__cube_scales(const tmill__cube *cube, uint32_t measure) {
    if (measure < TMILL_FIRST_COUNTER || cube->view->as_otf_profiler) return false;
    const tmill__counter *counter = tmill__measured_counter(cube->view->profile, measure);
    return !counter->derived && counter->unit.scale != 1;
}

void tmill__cube_list_metrics(tmill__cube *cube);

/* Appends the tar headers of a member. Its name is `ending`, after `id` if that starts with a dot. */
void tmill__cube_start_member(tmill__buffer *out, size_t id, const char *ending, uint64_t size);

/* Appends anchor.xml, and gives the locations their columns. */
void tmill__cube_anchor(tmill__cube *cube, tmill__buffer *out);

/* Sorts the visits into `cells`. Call it once, after the locations have their columns. */
void tmill__cube_gather(tmill__cube *cube);

/* A row is one metric of one call path. It must hold zeros before it is filled. */
bool tmill__cube_has_row(const tmill__cube *cube, const tmill__cube_metric *metric, size_t node);
void tmill__cube_fill_row(const tmill__cube *cube, const tmill__cube_metric *metric, size_t node, char *row);

typedef struct tmill__cube_xml {
    tmill__cube *cube;
    tmill__trace *trace;
    tmill__buffer *out, clean;
} tmill__cube_xml;

void tmill__cube_system(tmill__cube_xml *self);

/* NULL is empty text. */
void tmill__xml_text(tmill__cube_xml *self, const char *text);
void tmill__xml_element(tmill__cube_xml *self, const char *tag, const char *text);
void tmill__xml_number(tmill__cube_xml *self, const char *before, uint64_t number, const char *after);

#endif
