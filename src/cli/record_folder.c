/* Making the folder of `tracemill record` ready, while other ranks may be doing the same or be recording already. */
#include "cli/record.h"

#include "base/stage.h"
#include "cli/launch.h"
#include "formats/tmill/container/part.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

/* Our tracer names a file after its rank and may create it at once, so each rank answers for its own, and the first
 * for all that belong to no rank. Under EZTrace no rank makes its file before all are past MPI_Init. */
static bool answers_for(const char *name, cli_launch launch, bool named_by_rank) {
    char *end = NULL;
    unsigned long rank = strtoul(name, &end, 10);
    bool of_a_rank = named_by_rank && end != name && !strcmp(end, TMILL_PART_EXTENSION) && rank < launch.size;
    return launch.rank == (of_a_rank ? rank : 0);
}

/* Goes through the folder's files, and fails at one that may not be replaced. */
static tmill_status visit_earlier(tmill__session *session, const char *folder, bool named_by_rank, bool removing) {
    tmill_error *err = &session->err;
    tmill_status status = TMILL_OK;
    cli_launch launch = cli_find_launch();
    DIR *listing = opendir(folder);
    if (!listing) return errno == ENOENT ? TMILL_OK : tmill__fail_system(err, folder, "cannot record into it");
    for (const struct dirent *entry = NULL; status == TMILL_OK && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.') continue;
        bool is_mine = answers_for(entry->d_name, launch, named_by_rank);
        if (!tmill__ends_with(entry->d_name, TMILL_PART_EXTENSION))
            status = tmill__fail(err, TMILL_ERR_ARGUMENT, folder, TMILL_NO_OFFSET,
                                 "holds %s, which is not part of a recording", entry->d_name);
        else if (!session->force && (is_mine || !named_by_rank))
            status = tmill__fail(err, TMILL_ERR_EXISTS, folder, TMILL_NO_OFFSET, "holds an earlier recording");
        else if (removing && is_mine && unlinkat(dirfd(listing), entry->d_name, 0) && errno != ENOENT)
            status = tmill__fail_system(err, folder, "cannot remove the earlier recording");
    }
    closedir(listing);
    return status;
}

tmill_status cli_clear_folder(tmill__session *session, const char *folder, bool named_by_rank) {
    tmill_status status = visit_earlier(session, folder, named_by_rank, false);
    if (status == TMILL_OK && !cli_find_launch().rank) {
        tmill__stage trial; /* a folder that takes no files would otherwise show only once the program runs */
        status = tmill__stage_open(&trial, folder, false, &session->err);
        tmill__stage_close(&trial);
    }
    return status == TMILL_OK && session->force ? visit_earlier(session, folder, named_by_rank, true) : status;
}
