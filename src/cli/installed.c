#include "cli/installed.h"

#include <libgen.h>
#include <unistd.h>

bool cli_find_installed(const char *folder, const char *name, tmill__path found) {
    tmill__path program;
    if (!realpath("/proc/self/exe", program)) return false;
    const char *home = dirname(program);
    return (tmill__make_path(found, NULL, "%s/%s", home, name) == TMILL_OK && !access(found, F_OK)) ||
           (tmill__make_path(found, NULL, "%s/%s/%s", home, folder, name) == TMILL_OK && !access(found, F_OK));
}
