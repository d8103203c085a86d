/* Finding what was installed along with the program, wherever the installation has been moved. */
#ifndef TMILL_CLI_INSTALLED_H
#define TMILL_CLI_INSTALLED_H

#include "base/file.h"

/* Looks for `name` beside the program, as in the build folder, and then in `folder`, which is relative to that. */
bool cli_find_installed(const char *folder, const char *name, tmill__path found);

#endif
