/* Finds the settings in force, from flags, the environment and files, under our names and those of Pallas. */
#ifndef TMILL_SETTINGS_LOAD_H
#define TMILL_SETTINGS_LOAD_H

#include "base/file.h"
#include "base/pool.h"
#include "settings/settings.h"

enum {
    TMILL_SET_MAX_ERROR,
    TMILL_SET_COMPRESSION,
    TMILL_SET_ZSTD_LEVEL,
    TMILL_SET_ENCODING,
    TMILL_SET_MAX_LOOP_LENGTH,
    TMILL_SETTINGS
};

#define TMILL_COMPRESSIONS "none|zstd"
#define TMILL_ENCODINGS "entropy|bits|bytes"

/* From the weakest to the strongest. */
typedef enum {
    TMILL_FROM_DEFAULT,
    TMILL_FROM_PALLAS_FILE,
    TMILL_FROM_FILE,
    TMILL_FROM_ENVIRONMENT,
    TMILL_FROM_FLAG
} tmill__setting_source;

typedef struct tmill__origin {
    tmill__setting_source source;
    const char *name; /* of the flag, variable or key; NULL for a default */
    unsigned line;    /* in a file */
    bool is_pallas;   /* the name is Pallas's */
} tmill__origin;

typedef struct tmill__configuration {
    tmill__settings settings;
    uint64_t values[TMILL_SETTINGS]; /* nanoseconds, a number, or the number of a choice */
    tmill__origin origins[TMILL_SETTINGS];
    tmill__path pallas_file, file; /* empty if there is none */
    tmill__pool warnings;
} tmill__configuration;

/* `flags` has the text of each setting's flag, or NULL; `file` is the one that the user named, or NULL. A wrong flag is
 * TMILL_ERR_ARGUMENT. Free the configuration even if this fails. */
tmill_status tmill__configuration_load(tmill__configuration *out, const char *const flags[TMILL_SETTINGS],
                                       const char *file, tmill_error *err);
void tmill__configuration_free(tmill__configuration *configuration);

/* The file that an origin is in, or NULL. */
const char *tmill__origin_file(const tmill__configuration *configuration, const tmill__origin *origin);

/* Appends where a value came from, such as "--zstd-level" or "maxLoopLength in FILE, line 3". */
void tmill__add_origin(tmill__buffer *out, const tmill__configuration *configuration, const tmill__origin *origin);

#endif
