/* Creates the files of a copy. Only folders, regular files and hard links are made, all under the copy's root and
 * whatever the archive says of permissions, so no name can lead out of it. */
#ifndef TMILL_FORMATS_PACKED_MEMBERS_H
#define TMILL_FORMATS_PACKED_MEMBERS_H

#include "formats/packed/packed.h"

/* Takes `bytes` from the allowance, or refuses the input. */
tmill_status tmill__charge_unpacked(tmill__unpacking *self, uint64_t bytes, tmill_error *err);

/* The place of a member under `root`. As tar does, this drops a leading slash and all up to the last "..". `out` is
 * empty for what is no part of a trace: the archive's own top, and the companions that macOS adds. */
tmill_status tmill__member_path(const char *root, const char *name, tmill__path out, tmill_error *err);

/* Each creates `path` with its parents. A later member replaces an earlier one. */
tmill_status tmill__create_member(tmill__unpacking *self, char *path, int *fd, tmill_error *err);
tmill_status tmill__link_member(tmill__unpacking *self, char *path, const char *target, tmill_error *err);

tmill_status tmill__write_member(int fd, const char *path, const void *bytes, size_t size, tmill_error *err);

#endif
