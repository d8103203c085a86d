/* The functions of libarchive. It is loaded only for a file that needs it: with the XML, Unicode and cryptography
 * libraries that it brings along, it would slow the start of every command. */
#ifndef TMILL_FORMATS_PACKED_LIBARCHIVE_H
#define TMILL_FORMATS_PACKED_LIBARCHIVE_H

#include "base/error.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define TMILL_LIBARCHIVE_FUNCTIONS(X) \
    X(read_new) X(read_free) X(read_open) X(read_open_fd) X(read_next_header) X(read_data) X(error_string) \
    X(read_support_format_tar) X(read_support_format_zip) X(read_support_format_raw) \
    X(read_support_filter_xz) X(read_support_filter_zstd) X(read_support_filter_bzip2) \
    X(entry_pathname) X(entry_hardlink) X(entry_filetype) X(entry_size) X(entry_is_encrypted)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a name */
#define TMILL_AS_LIBARCHIVE_MEMBER(name) __typeof__(archive_##name) *name;
typedef struct tmill__libarchive { TMILL_LIBARCHIVE_FUNCTIONS(TMILL_AS_LIBARCHIVE_MEMBER) } tmill__libarchive;
/* clang-format on */

/* `path` is the packed file's, for the message. */
tmill_status tmill__libarchive_load(tmill__libarchive *out, const char *path, tmill_error *err);

#endif
