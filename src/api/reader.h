/* What the public reader is inside. */
#ifndef TMILL_API_READER_H
#define TMILL_API_READER_H

#include "commands/command.h"

#include <tracemill/reader.h>

struct tmill_reader {
    tmill__trace *trace;
    tmill__filter everything;
    tmill__selection selection;
    tmill_location *locations;
    tmill__pool names;
};

/* The range of locations that a cursor's argument stands for. */
tmill_status tmill__reader_range(const tmill_reader *reader, size_t location, size_t *first, size_t *count,
                                 tmill_error *err);

#endif
