/* A file of `key = value` lines. */
#ifndef TMILL_SETTINGS_FILE_H
#define TMILL_SETTINGS_FILE_H

#include "base/error.h"

/* The key and the value come without blanks or quotes round them. Lines are numbered from 1. */
typedef tmill_status tmill__take_line(void *context, unsigned line, const char *key, const char *value);

/* Gives `take` each line that is more than blanks and a comment, until that fails. */
tmill_status tmill__read_settings_file(const char *path, tmill__take_line *take, void *context, tmill_error *err);

#endif
