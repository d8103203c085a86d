/* tracemill/error.h: how every call reports failure. The library never prints, exits or aborts on input. */
#ifndef TRACEMILL_ERROR_H
#define TRACEMILL_ERROR_H

#include <stdint.h>

#if defined(__GNUC__)
#define TMILL_API __attribute__((visibility("default")))
#else
#define TMILL_API
#endif

/* The numbers are fixed; later releases may add more. */
typedef enum tmill_status {
    TMILL_OK = 0,
    TMILL_ERR_IO = 1,       /* the system refused to read or write */
    TMILL_ERR_NOMEM = 2,    /* out of memory */
    TMILL_ERR_FORMAT = 3,   /* not a trace, or a kind that cannot be read */
    TMILL_ERR_DAMAGED = 4,  /* a missing, cut or corrupt file; salvage reads the rest */
    TMILL_ERR_LIMIT = 5,    /* the input is past a documented limit */
    TMILL_ERR_ARGUMENT = 6, /* the caller asked for something that makes no sense */
    TMILL_ERR_EXISTS = 7,   /* the output is already there */
    TMILL_ERR_CANCELLED = 8
} tmill_status;

#define TMILL_NO_OFFSET UINT64_MAX

/* Owned by the caller, who may pass NULL in its place. */
typedef struct tmill_error {
    uint64_t offset;   /* byte in `file` where the fault lies, or TMILL_NO_OFFSET */
    char file[4096];   /* the file at fault, or empty */
    char message[256]; /* what was expected and what was found */
} tmill_error;

#endif
