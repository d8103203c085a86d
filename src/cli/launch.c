/* Finds out what launched this process. A rank's variables prove little, since every program below the rank inherits
 * them: a shell's commands, or a script's. So the ancestors are asked too. The launcher is the nearest one without the
 * rank's variable, and its child is the rank's task. */
#include "cli/launch.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_set_to(const char *variable, const char *value) {
    const char *found = getenv(variable);
    return found && !strcmp(found, value);
}

static unsigned number_in(const char *variable) {
    const char *text = variable ? getenv(variable) : NULL;
    return text ? (unsigned)strtoul(text, NULL, 10) : 0;
}

cli_launch cli_find_launch(void) {
    /* One launcher may run inside another's job, so those that MPIs bring come first. SLURM_NTASKS is no sign of a
     * launch: a batch script has it too. */
    static const struct {
        const char *rank, *size, *local_size;
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", NULL},
        {"PMI_RANK", "PMI_SIZE", NULL},
        {"PMI_ID", NULL, "MPI_LOCALNRANKS"},
        {"PALS_RANKID", NULL, "PALS_LOCAL_SIZE"},
        {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", NULL},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", NULL},
        {"PMIX_RANK", NULL, NULL},
    };
    for (size_t i = 0; i < TMILL_COUNT(launchers) && !is_set_to("TRACEMILL_MPI", "0"); i++) {
        if (!getenv(launchers[i].rank) || (launchers[i].size && !getenv(launchers[i].size))) continue;
        const unsigned rank = number_in(launchers[i].rank), local_size = number_in(launchers[i].local_size);
        const unsigned size = launchers[i].size ? number_in(launchers[i].size) : TMILL_MAX(rank + 1, local_size);
        return (cli_launch){rank, size, !launchers[i].size, launchers[i].rank};
    }
    return (cli_launch){.size = 1};
}

/* In a file of /proc/PID, the rest of the first entry that starts with `start`, or with `skip` the entry after that.
 * The caller frees it. NULL if there is none, or if the process is another user's. */
static char *find_entry(pid_t process, const char *name, int separator, const char *start, bool skip) {
    char path[64], *entry = NULL, *found = NULL;
    size_t room = 0;
    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    FILE *file = fopen(path, "re");
    if (!file) return NULL;
    while (!found && getdelim(&entry, &room, separator, file) > 0) {
        if (strncmp(entry, start, strlen(start)) != 0) continue;
        if (skip && getdelim(&entry, &room, separator, file) <= 0) break;
        found = strdup(skip ? entry : entry + strlen(start));
    }
    free(entry);
    fclose(file);
    return found;
}

static pid_t parent_of(pid_t process) {
    char *text = find_entry(process, "status", '\n', "PPid:", false);
    const pid_t parent = text ? (pid_t)strtol(text, NULL, 10) : 0;
    free(text);
    return parent;
}

static bool is_of_rank(pid_t process, const cli_launch *launch) {
    char start[64];
    snprintf(start, sizeof start, "%s=", launch->variable);
    char *value = find_entry(process, "environ", '\0', start, false);
    const bool same = value && is_set_to(launch->variable, value);
    free(value);
    return same;
}

/* A shell replaces itself with its last command, which then inherits the account of the commands before. One of those
 * may have started MPI, and a rank can do that only once. */
static bool follows_other_programs(void) {
    struct rusage children;
    return !getrusage(RUSAGE_CHILDREN, &children) && children.ru_minflt > 0;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return tmill__hash(hash + 1) ^ tmill__hash_bytes(text, strlen(text));
}

/* 0 if nothing tells this launch from others. MPICH's launcher is known only by the address that its proxies call. */
static uint64_t launch_id(const cli_launch *launch, pid_t launcher) {
    static const char *const variables[] = {"PMIX_NAMESPACE",
                                            "OMPI_MCA_orte_precondition_transports",
                                            "PALS_APID",
                                            "FLUX_JOB_ID",
                                            "SLURM_JOB_ID",
                                            "SLURM_STEP_ID",
                                            "SLURM_SRUN_COMM_PORT",
                                            "I_MPI_HYDRA_UUID"};
    char *address = find_entry(launcher, "cmdline", '\0', "--control-port", true);
    uint64_t id = address ? hash_text(0, address) : 0;
    if (address && number_in("MPI_LOCALNRANKS") == launch->size && !launch->may_be_larger) id += (uint64_t)launcher;
    free(address);
    for (size_t i = 0; i < TMILL_COUNT(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value) id = hash_text(id, value);
    }
    return id;
}

static uint64_t job_id(uint64_t id, char **argv) {
    char folder[PATH_MAX];
    if (!id) return 0;
    if (getcwd(folder, sizeof folder)) id = hash_text(id, folder);
    for (char **word = argv + 1; *word; word++) id = hash_text(id, *word);
    return id;
}

static bool names_an_output(const tmill__session *session) {
    const tmill__command *command = session->command;
    for (size_t i = 0; i < command->option_count; i++)
        if (session->given[i] && command->options[i].letter == 'o') return true;
    return command->is_tool && command->shares_work;
}

/* Whether a script takes this rank's stdout for itself. Launchers collect it through pipes and terminals. */
static bool is_redirected(pid_t task) {
    char path[64];
    struct stat own, tasks;
    snprintf(path, sizeof path, "/proc/%d/fd/1", task);
    if (fstat(STDOUT_FILENO, &own) || stat(path, &tasks)) return false;
    return S_ISREG(own.st_mode) || own.st_dev != tasks.st_dev || own.st_ino != tasks.st_ino;
}

bool cli_find_task(tmill__session *session, cli_task *task) {
    *task = (cli_task){.launch = cli_find_launch(), .is_forced = is_set_to("TRACEMILL_MPI", "1")};
    if (task->launch.size < 2 && !task->launch.may_be_larger) return false;
    pid_t first = getpid(), launcher = getppid();
    for (; is_of_rank(launcher, &task->launch); launcher = parent_of(launcher)) first = launcher;
    task->is_direct = task->is_forced || (first == getpid() && !follows_other_programs());
    task->job = job_id(launch_id(&task->launch, launcher), cli_terminal_of(session)->argv);
    if (task->is_forced) return true;
    const bool is_typed = !task->is_direct && isatty(STDIN_FILENO);
    return !is_typed && (names_an_output(session) || !is_redirected(first));
}
