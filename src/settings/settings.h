/* How a .tmill file is written. */
#ifndef TMILL_SETTINGS_SETTINGS_H
#define TMILL_SETTINGS_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct tmill__settings {
    int zstd_level;           /* for definitions, structure and summaries; 0 is no compression */
    bool entropy_coding;      /* for times and values; otherwise each column is packed at one width */
    bool masking;             /* that width is whole bytes; it implies no entropy coding */
    uint32_t max_loop_length; /* the most events, sequences and loops in a loop's body; 0 finds no loops */
    int64_t max_error_ns;     /* how far a stored time may be off; 0 is lossless */
} tmill__settings;

enum { TMILL_LONGEST_LOOP = 1 << 16 };

#define TMILL_DEFAULT_SETTINGS ((tmill__settings){.zstd_level = 5, .entropy_coding = true, .max_loop_length = 100})

#endif
