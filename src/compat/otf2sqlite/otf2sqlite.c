/* otf2sqlite's flags and its log. */
#include "cli/command.h"

#include "compat/otf2sqlite/counter_table.h"
#include "model/names.h"

#include <inttypes.h>
#include <unistd.h>

enum { OTF, DB, TABLE, COUNTER, LIST, NO_LIST, MIN_TIME, MAX_TIME, BUFFER_SIZE };

static const cli_option options[] = {
    [OTF] = {"otf", 0, "TRACE", "a trace in any format; OTF 1 may go without its .otf"},
    [DB] = {"db", 0, "FILE", "the database to create or add to"},
    [TABLE] = {"table", 0, "NAME", "vampirtrace by default"},
    [COUNTER] = {"counter", 0, "NAME", "the counter to store"},
    [LIST] = {"list_counters", 0, "[=BOOL]", "log each counter with its type and unit"},
    [NO_LIST] = {"nolist_counters", 0, NULL, NULL},
    [MIN_TIME] = {"min_time", 0, "TICKS", "only samples from this time on"},
    [MAX_TIME] = {"max_time", 0, "TICKS", "only samples before this time; -1 for no limit"},
    [BUFFER_SIZE] = {"buffer_size", 0, "BYTES", "makes no difference"},
};

static void list_counters(cli_session *session) {
    const tmill__defs *defs = &session->trace->defs;
    const tmill__def_metric_member *member = NULL;
    for (size_t next = 0; (member = tmill__defs_next_distinct(defs, TMILL_DEF_METRIC_MEMBER, &next));) {
        tmill__spare spare;
        const char *unit = tmill__defs_string(defs, member->unit);
        bool real = member->value_type == TMILL_VALUE_TYPE_DOUBLE || member->value_type == TMILL_VALUE_TYPE_FLOAT;
        cli_log(session, CLI_INFO, "Found %s counter %s in unit %s", real ? "double" : "int",
                tmill__name(defs, TMILL_IS_METRIC_MEMBER, member->self, spare), unit ? unit : "");
    }
}

static bool read_flags(cli_session *session, tmill__counter_options *table, bool *lists) {
    const char *const *given = session->given;
    unsigned truth = given[LIST] != NULL; /* odd for true */
    uint64_t unused = 0;
    *table = (tmill__counter_options){.path = given[DB] && *given[DB] ? given[DB] : NULL,
                                      .table = given[TABLE] ? given[TABLE] : "vampirtrace",
                                      .has_end = given[MAX_TIME] && strcmp(given[MAX_TIME], "-1") != 0};
    if (!given[OTF] || !*given[OTF]) return cli_usage(session, "name a trace with --otf"), false;
    if (!*table->table) return cli_usage(session, "--table needs a name"), false;
    bool ok = (!truth || !*given[LIST] ||
               cli_choice(session, "--list_counters", given[LIST], "false|true|no|yes|0|1|f|t|n|y", &truth)) &&
              (!given[MIN_TIME] || cli_number(session, "--min_time", given[MIN_TIME], 0, UINT64_MAX, &table->start)) &&
              (!table->has_end || cli_number(session, "--max_time", given[MAX_TIME], 0, UINT64_MAX, &table->end)) &&
              (!given[BUFFER_SIZE] || cli_number(session, "--buffer_size", given[BUFFER_SIZE], 0, UINT64_MAX, &unused));
    *lists = truth % 2 && !given[NO_LIST];
    return ok;
}

/* As with the OTF library, NAME means NAME.otf where there is one. */
static tmill_status open_trace(cli_session *session) {
    const char *name = session->given[OTF], *counter = session->given[COUNTER];
    tmill__path master;
    if (counter && *counter && tmill__pool_add_text(&session->filter.metrics, counter) == TMILL_ABSENT)
        return tmill__no_memory(&session->err);
    bool is_stem = tmill__make_path(master, NULL, "%s.otf", name) == TMILL_OK && !access(master, F_OK);
    return cli_open(session, is_stem ? master : name);
}

static int run(cli_session *session) {
    tmill__counter_options table;
    bool lists = false;
    uint64_t stored = 0;
    if (!read_flags(session, &table, &lists)) return CLI_USAGE;
    session->level = CLI_INFO;
    tmill_status status = open_trace(session);
    if (status != TMILL_OK) return cli_finish(session, status);
    cli_log(session, CLI_INFO, "ticksPerSecond: %" PRIu64, session->trace->clock.resolution);
    if (lists) list_counters(session);
    if (!table.path && !lists) cli_log(session, CLI_WARN, "nothing is stored without --db");
    if (!table.path) return cli_finish(session, TMILL_OK);
    if (!tmill__filters_metrics(&session->selection))
        cli_log(session, CLI_WARN, "nothing is stored without --counter; --list_counters shows the names");
    cli_catch_signals(session);
    status = tmill__write_counter_table(&session->run, &table, &stored, &session->err);
    if (status == TMILL_OK) cli_log(session, CLI_INFO, "added %" PRIu64 " samples to %s", stored, table.table);
    return cli_finish(session, status);
}

const cli_command cli_otf2sqlite = {.name = "otf2sqlite",
                                    .usage = "--otf TRACE --db FILE --counter NAME [OPTIONS]",
                                    .summary = "Add the samples of one counter to an SQLite table",
                                    .options = options,
                                    .option_count = TMILL_COUNT(options),
                                    .shared = CLI_SALVAGE,
                                    .is_tool = true,
                                    .run = run};
