#include "cli/launch.h"

cli_launch cli_find_launch(void) {
    /* SLURM_NTASKS is no sign of a launch: a batch script has it too. */
    static const char *const variables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"},
                                               {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
    const char *wanted = getenv("TRACEMILL_MPI");
    for (size_t i = 0; i < TMILL_COUNT(variables) && !(wanted && !strcmp(wanted, "0")); i++) {
        const char *rank = getenv(variables[i][0]), *size = getenv(variables[i][1]);
        if (rank && size) return (cli_launch){(unsigned)strtoul(rank, NULL, 10), (unsigned)strtoul(size, NULL, 10)};
    }
    return (cli_launch){0, 1};
}

bool cli_work_alone(tmill__session *session, cli_launch launch, const char *why) {
    if (!launch.rank)
        tmill__log(session, TMILL_LOG_WARN, "%s, so rank 0 does the work of all %u ranks", why, launch.size);
    return !launch.rank;
}
