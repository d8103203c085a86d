/* The arguments of public calls: refusing one, and reading options, each "NAME=VALUE" or a flag's "NAME". */
#ifndef TMILL_API_OPTIONS_H
#define TMILL_API_OPTIONS_H

#include "base/error.h"

#include <stddef.h>

#define tmill__refuse(err, ...) tmill__fail(err, TMILL_ERR_ARGUMENT, NULL, TMILL_NO_OFFSET, __VA_ARGS__)

/* The place of an option among the names, in which one with a value ends with "="; or `count`. */
size_t tmill__find_option(const char *option, const char *const *names, size_t count, const char **value);
tmill_status tmill__option_number(const char *option, uint64_t least, uint64_t most, uint64_t *out, tmill_error *err);
tmill_status tmill__refuse_option(const char *option, tmill_error *err);

#endif
