/* What OTF2's binary interface fixes, so that the library builds without OTF2's headers. */
#ifndef TMILL_RECORD_OTF2_ABI_H
#define TMILL_RECORD_OTF2_ABI_H

#include "formats/otf2/wire.h"
#include "model/batch.h"

#define OTF2_API __attribute__((visibility("default")))

/* The error codes from 2 up: first those named after an errno, then OTF2's own. */
/* clang-format off */
#define OTF2_SYSTEM_ERRORS(X) \
    X(E2BIG) X(EACCES) X(EADDRNOTAVAIL) X(EAFNOSUPPORT) X(EAGAIN) X(EALREADY) X(EBADF) X(EBADMSG) X(EBUSY) \
    X(ECANCELED) X(ECHILD) X(ECONNREFUSED) X(ECONNRESET) X(EDEADLK) X(EDESTADDRREQ) X(EDOM) X(EDQUOT) X(EEXIST) \
    X(EFAULT) X(EFBIG) X(EINPROGRESS) X(EINTR) X(EINVAL) X(EIO) X(EISCONN) X(EISDIR) X(ELOOP) X(EMFILE) X(EMLINK) \
    X(EMSGSIZE) X(EMULTIHOP) X(ENAMETOOLONG) X(ENETDOWN) X(ENETRESET) X(ENETUNREACH) X(ENFILE) X(ENOBUFS) \
    X(ENODATA) X(ENODEV) X(ENOENT) X(ENOEXEC) X(ENOLCK) X(ENOLINK) X(ENOMEM) X(ENOMSG) X(ENOPROTOOPT) X(ENOSPC) \
    X(ENOSR) X(ENOSTR) X(ENOSYS) X(ENOTCONN) X(ENOTDIR) X(ENOTEMPTY) X(ENOTSOCK) X(ENOTSUP) X(ENOTTY) X(ENXIO) \
    X(EOPNOTSUPP) X(EOVERFLOW) X(EPERM) X(EPIPE) X(EPROTO) X(EPROTONOSUPPORT) X(EPROTOTYPE) X(ERANGE) X(EROFS) \
    X(ESPIPE) X(ESRCH) X(ESTALE) X(ETIME) X(ETIMEDOUT) X(ETXTBSY) X(EWOULDBLOCK) X(EXDEV)
#define OTF2_OWN_ERRORS(X) \
    X(END_OF_FUNCTION, "A function ran past its end") X(INVALID_CALL, "The call is not possible here") \
    X(INVALID_ARGUMENT, "An argument is wrong") X(INVALID_RECORD, "A record is wrong") \
    X(INVALID_DATA, "The data does not fit") X(INVALID_SIZE_GIVEN, "A size is wrong") \
    X(UNKNOWN_TYPE, "A type is unknown") X(INTEGRITY_FAULT, "The state is inconsistent") \
    X(MEM_FAULT, "Memory is not usable") X(MEM_ALLOC_FAILED, "Memory ran out") \
    X(PROCESSED_WITH_FAULTS, "Part of the work failed") X(INDEX_OUT_OF_BOUNDS, "There is no such item") \
    X(INVALID_LINENO, "A line number is wrong") X(END_OF_BUFFER, "A buffer has ended") \
    X(FILE_INTERACTION, "A file operation failed") X(FILE_CAN_NOT_OPEN, "A file cannot be opened") \
    X(INTERRUPTED_BY_CALLBACK, "A callback asked to stop") X(PROPERTY_NAME_INVALID, "The property's name is wrong") \
    X(PROPERTY_EXISTS, "The property is already set") X(PROPERTY_NOT_FOUND, "There is no such property") \
    X(PROPERTY_VALUE_INVALID, "The property's value is wrong") \
    X(FILE_COMPRESSION_NOT_SUPPORTED, "There is no such compression") \
    X(DUPLICATE_MAPPING_TABLE, "The mapping table was given before") \
    X(INVALID_FILE_MODE_TRANSITION, "The file mode cannot change") \
    X(COLLECTIVE_CALLBACK, "A collective callback failed") \
    X(FILE_SUBSTRATE_NOT_SUPPORTED, "There is no such substrate") \
    X(INVALID_ATTRIBUTE_TYPE, "The value has another type") X(LOCKING_CALLBACK, "A locking callback failed") \
    X(HINT_INVALID, "The hint does not apply") X(HINT_LOCKED, "The hint can no longer change") \
    X(HINT_INVALID_VALUE, "The hint's value is wrong")

#define OTF2_AS_SYSTEM_CODE(name) OTF2_ERROR_##name,
#define OTF2_AS_OWN_CODE(name, text) OTF2_ERROR_##name,
typedef enum {
    OTF2_DEPRECATED = -3, OTF2_ABORT, OTF2_WARNING, OTF2_SUCCESS, OTF2_ERROR_INVALID,
    OTF2_SYSTEM_ERRORS(OTF2_AS_SYSTEM_CODE)
    OTF2_OWN_ERRORS(OTF2_AS_OWN_CODE)
} otf2_code;
/* clang-format on */

/* Tells the program's error callback, if it has one, and returns the code. */
otf2_code tmill__otf2_refuse(const char *function, otf2_code code);
#define OTF2_REFUSE(name) tmill__otf2_refuse(__func__, OTF2_ERROR_##name)

/* The body of a call that has nothing to do but check its handle. */
#define OTF2_ACCEPT(handle) ((handle) ? OTF2_SUCCESS : OTF2_REFUSE(INVALID_ARGUMENT))

/* The body of a getter. */
#define OTF2_GIVE(handle, out, value)                                                                                  \
    ((handle) && (out) ? (*(out) = (value), OTF2_SUCCESS) : OTF2_REFUSE(INVALID_ARGUMENT))

/* A typed value. Every member starts at its first byte, and the bytes after the member are arbitrary. */
typedef union otf2_value {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    double real;
} otf2_value;

static inline uint64_t otf2_value_bits(uint64_t type, otf2_value value) {
    switch (abs(tmill__otf2_value_size(type))) {
    case 1: return value.u8;
    case 2: return value.u16;
    case 4: return value.u32;
    default: return value.u64;
    }
}

static inline otf2_value otf2_value_of(uint64_t type, uint64_t bits) {
    otf2_value value = {.u64 = 0};
    switch (abs(tmill__otf2_value_size(type))) {
    case 1: value.u8 = (uint8_t)bits; break;
    case 2: value.u16 = (uint16_t)bits; break;
    case 4: value.u32 = (uint32_t)bits; break;
    default: value.u64 = bits;
    }
    return value;
}

typedef TMILL_ARRAY(tmill__attribute) otf2_attributes;

typedef struct otf2_id_pair {
    uint64_t local, global;
} otf2_id_pair;

typedef struct otf2_id_map {
    uint8_t mode;
    TMILL_ARRAY(otf2_id_pair) pairs; /* by rising local id */
} otf2_id_map;

/* Callbacks return 0 for success. Those that are never called have no signature here. */
typedef struct otf2_collectives {
    void (*release)(void *data, void *global, void *local);
    int (*get_size)(void *data, void *context, uint32_t *size);
    int (*get_rank)(void *data, void *context, uint32_t *rank);
    void (*create_local)(void), (*free_local)(void), (*barrier)(void);
    int (*broadcast)(void *data, void *context, void *items, uint32_t count, uint8_t type, uint32_t root);
} otf2_collectives;

typedef struct otf2_locking {
    void (*release)(void *data);
} otf2_locking;

#endif
