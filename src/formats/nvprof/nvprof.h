/* Writing calls as the ranges of an nvprof profile, with the choices that prof.py offers. */
#ifndef TMILL_FORMATS_NVPROF_NVPROF_H
#define TMILL_FORMATS_NVPROF_NVPROF_H

#include "database/database.h"

typedef struct tmill__colour_rule {
    const char *prefix;
    uint32_t colour; /* 0xAARRGGBB, and not 0 */
} tmill__colour_rule;

/* The first rule that matches gives the colour. */
typedef TMILL_ARRAY(tmill__colour_rule) tmill__colour_rules;

typedef struct tmill__nvprof_options {
    const char *path;
    tmill__database_mode mode;
    uint32_t rank; /* of the first process */
    bool combine_threads;
    tmill__colour_rules by_name, by_group;
} tmill__nvprof_options;

tmill_status tmill__write_nvprof_with(const tmill__run *run, const tmill__nvprof_options *options, tmill_error *err);

#endif
