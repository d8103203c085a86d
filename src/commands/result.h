/* A command's result in its several forms, such as text, JSON and CUBE. On the command line one form may go to stdout,
 * and the others to files that appear all or none. The library gets the text and the JSON in its session. */
#ifndef TMILL_COMMANDS_RESULT_H
#define TMILL_COMMANDS_RESULT_H

#include "base/json_writer.h"
#include "commands/command.h"

enum { TMILL_MAX_FORMS = 8 };

typedef struct tmill__form {
    const char *ending; /* of its file, such as ".json"; NULL for the text */
    void (*write)(const void *data, tmill__sink *sink);
    unsigned option;           /* the flag that asks for it; the text has none */
    bool lists_warnings;       /* it is one JSON object of our own design, which gains the key "warnings" */
    bool lists_coverage;       /* it gains only the key "coverage", as those do too unless they cover everything */
    bool has_notes_beside;     /* it has no place for lines of coverage, so they go to a file beside it */
    bool needs_file;           /* it never goes to stdout */
    tmill__json_layout layout; /* of the JSON object */
    const char *note_start;    /* of each line of coverage that goes before it; NULL if it has none */
    void (*add_keys)(const void *data, tmill__json *json); /* to that object, before those; may be NULL */
} tmill__form;

/* All zeros, with `data` filled in. */
typedef struct tmill__result {
    const void *data; /* for the writers */
    tmill__path prefix;
    tmill__form chosen[TMILL_MAX_FORMS]; /* written from the last to the first. One without an ending goes to stdout */
    size_t count;
    tmill__stage stage;
} tmill__result;

/* Chooses among `forms`, of which the first is the text and the second the JSON, by their flags. `prefix` is the value
 * of -o, or NULL. */
tmill_status tmill__result_choose(tmill__session *session, tmill__result *result, const tmill__form *forms,
                                  size_t count, bool with_text, const char *prefix);

/* Finds earlier output, and inputs that would be replaced. Call it once the traces are open, before any work. */
tmill_status tmill__result_claim(tmill__session *session, tmill__result *result);

/* Writes the forms if `status` is TMILL_OK, and otherwise leaves no output. Under MPI only the first rank writes. */
tmill_status tmill__result_write(tmill__session *session, tmill__result *result, tmill_status status);

#endif
