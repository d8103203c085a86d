/* The records of the classic Vampir format, as lines of ASCII or in binary. */
#ifndef TMILL_FORMATS_VTF3_RECORDS_H
#define TMILL_FORMATS_VTF3_RECORDS_H

#include "base/pool.h"

#define VTF_MAGIC                                                                                                      \
    "\x55\xaa\xa5\x5a"                                                                                                 \
    "BPVI"
#define VTF_INDENT "           "

/* The binary types, each with its numbers in the binary order. CPUs count from 0, and a source is a file and a line. */
enum {
    VTF_COMMENT = 0,
    VTF_CREATOR = 1,
    VTF_VERSION = 2,     /* version */
    VTF_ACTIVITY = 10,   /* token */
    VTF_SYMBOL = 20,     /* activity, number [, source] */
    VTF_CPU_COUNTS = 40, /* 1, count */
    VTF_CLOCK_PERIOD = 60,
    VTF_EXCHANGE = 70,        /* cpu, old activity and number, new activity and number, job, kind [, source] */
    VTF_SEND = 80,            /* cpu, peer, communicator, tag, length [, source] */
    VTF_RECEIVE = 90,         /* likewise */
    VTF_CPU_NAME = 100,       /* cpu */
    VTF_SOURCE_FILE = 120,    /* token */
    VTF_OPERATION_NAME = 200, /* token */
    VTF_COLLECTIVE = 220,     /* operation, cpu, communicator, root, sent, received */
    VTF_IO_FILE = 230,        /* token, communicator */
    VTF_IO_BEGIN = 240,       /* direction, cpu, file, bytes */
    VTF_IO_END = 245,         /* likewise */
    VTF_COMMUNICATOR = 250    /* id, size, count of triplets, then those */
};
enum { VTF_NO_ACTIVITY = 0, VTF_NO_NUMBER = -1, VTF_NO_COMMUNICATOR = -32767, VTF_NO_JOB = -9999999 };
enum { VTF_CALL = 1, VTF_RETURN = 2, VTF_READ = 1, VTF_WRITE = 2 };

typedef struct tmill__vtf_record {
    unsigned type;
    const int32_t *numbers;
    size_t count;
    const char *text;
    uint64_t time, duration; /* ticks; for the clock's period, `duration` is ticks per second */
} tmill__vtf_record;

/* `activities` has the names of the tokens from 1. */
void tmill__vtf_add_line(tmill__buffer *out, const tmill__vtf_record *record, const tmill__pool *activities);
void tmill__vtf_add_binary(tmill__buffer *out, const tmill__vtf_record *record);

#endif
