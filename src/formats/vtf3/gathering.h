/* The state of the first pass, which turns each event into entries of the scratch file. */
#ifndef TMILL_FORMATS_VTF3_GATHERING_H
#define TMILL_FORMATS_VTF3_GATHERING_H

#include "engine/pending.h"
#include "formats/vtf3/conversion.h"

typedef struct {
    tmill__pairer pairer;
    tmill__pending pending; /* an operation's `call` is where its entry lies */
} vtf_processor;

typedef struct {
    tmill__vtf_conversion *all;
    tmill__vtf_catalog *catalog;
    tmill__sink sink;
    const tmill__location *location;
    vtf_processor *own;
    int32_t cpu;
    tmill__event event;
} vtf_gathering;

/* events.c. Adding returns where the entry lies; its replacement has the same size. */
uint64_t tmill__vtf_add_entry(vtf_gathering *self, const tmill__vtf_entry *entry);
void tmill__vtf_replace_entry(vtf_gathering *self, uint64_t offset, const tmill__vtf_entry *entry);
void tmill__vtf_add_with_source(vtf_gathering *self, tmill__vtf_entry *entry);

/* operations.c. The event is no enter or leave. */
void tmill__vtf_gather_operation(vtf_gathering *self);
void tmill__vtf_give_up_pending(vtf_gathering *self);

#endif
