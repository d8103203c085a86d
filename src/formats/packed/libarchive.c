#include "formats/packed/libarchive.h"

#include <dlfcn.h>
#include <stdbool.h>

#define AS_LOOKUP(name) found = found && (out->name = (__typeof__(out->name))dlsym(library, "archive_" #name));

tmill_status tmill__libarchive_load(tmill__libarchive *out, const char *path, tmill_error *err) {
    /* Where the build found it, or else wherever the loader does. It stays loaded. */
    void *library = dlopen(TMILL_LIBARCHIVE, RTLD_NOW);
    if (!library) library = dlopen("libarchive.so.13", RTLD_NOW);
    bool found = library;
    TMILL_LIBARCHIVE_FUNCTIONS(AS_LOOKUP)
    if (found) return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_FORMAT, path, TMILL_NO_OFFSET, "unpacking it needs libarchive: %s", dlerror());
}
