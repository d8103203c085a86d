/* otf2sqlite's flags and its log. */
#include "cli/command.h"

#include "compat/otf2sqlite/counter_table.h"
#include "model/names.h"

#include <inttypes.h>
#include <unistd.h>

enum { OTF, DB, TABLE, COUNTER, LIST, NO_LIST, MIN_TIME, MAX_TIME, BUFFER_SIZE };

static const tmill__option options[] = {
    [OTF] = {"otf", 0, "TRACE", "a trace in any format; OTF 1 may go without its .otf", TMILL_ANY_TEXT},
    [DB] = {"db", 0, "FILE", "the database to create or add to", TMILL_ANY_TEXT},
    [TABLE] = {"table", 0, "NAME", "vampirtrace by default", TMILL_ANY_TEXT},
    [COUNTER] = {"counter", 0, "NAME", "the counter to store", TMILL_ANY_TEXT},
    [LIST] = {"list_counters", 0, "[=BOOL]", "log each counter with its type and unit", TMILL_ANY_TEXT},
    [NO_LIST] = {"nolist_counters", 0, NULL, NULL, TMILL_FLAG},
    [MIN_TIME] = {"min_time", 0, "TICKS", "only samples from this time on", TMILL_NUMBER(0, UINT64_MAX)},
    [MAX_TIME] = {"max_time", 0, "TICKS", "only samples before this time; -1 for no limit", TMILL_ANY_TEXT},
    [BUFFER_SIZE] = {"buffer_size", 0, "BYTES", "makes no difference", TMILL_NUMBER(0, UINT64_MAX)},
};

static void list_counters(tmill__session *session) {
    const tmill__defs *defs = &session->trace->defs;
    const tmill__def_metric_member *member = NULL;
    for (size_t next = 0; (member = tmill__defs_next_distinct(defs, TMILL_DEF_METRIC_MEMBER, &next));) {
        tmill__spare spare;
        const char *unit = tmill__defs_string(defs, member->unit);
        bool real = member->value_type == TMILL_VALUE_TYPE_DOUBLE || member->value_type == TMILL_VALUE_TYPE_FLOAT;
        tmill__log(session, TMILL_LOG_INFO, "Found %s counter %s in unit %s", real ? "double" : "int",
                   tmill__name(defs, TMILL_IS_METRIC_MEMBER, member->self, spare), unit ? unit : "");
    }
}

/* --max_time may be -1, and --list_counters may go without a value, so their rows are texts. */
static tmill_status read_flags(tmill__session *session, tmill__counter_options *table, bool *lists) {
    static const tmill__option as_number = {.name = "max_time", TMILL_NUMBER(0, UINT64_MAX)};
    static const tmill__option as_truth = {.name = "list_counters", TMILL_CHOICE("false|true|no|yes|0|1|f|t|n|y")};
    const char *const *given = session->given;
    tmill__option_value end = {0}, truth = {.number = given[LIST] != NULL}; /* odd for true */
    *table = (tmill__counter_options){.path = given[DB] && *given[DB] ? given[DB] : NULL,
                                      .table = given[TABLE] ? given[TABLE] : "vampirtrace",
                                      .start = session->values[MIN_TIME].number,
                                      .has_end = given[MAX_TIME] && strcmp(given[MAX_TIME], "-1") != 0};
    if (!given[OTF] || !*given[OTF]) return tmill__usage(session, "name a trace with --otf");
    if (!*table->table) return tmill__usage(session, "--table needs a name");
    tmill_status status =
        given[LIST] && *given[LIST] ? tmill__parse_option(session, &as_truth, given[LIST], &truth) : TMILL_OK;
    if (status == TMILL_OK && table->has_end) status = tmill__parse_option(session, &as_number, given[MAX_TIME], &end);
    table->end = end.number;
    *lists = truth.number % 2 && !given[NO_LIST];
    return status;
}

/* As with the OTF library, NAME means NAME.otf where there is one. */
static tmill_status open_trace(tmill__session *session) {
    const char *name = session->given[OTF], *counter = session->given[COUNTER];
    tmill__path master;
    if (counter && *counter && tmill__pool_add_text(&session->filter.metrics, counter) == TMILL_ABSENT)
        return tmill__no_memory(&session->err);
    bool is_stem = tmill__make_path(master, NULL, "%s.otf", name) == TMILL_OK && !access(master, F_OK);
    return tmill__open_trace(session, is_stem ? master : name);
}

static tmill_status run(tmill__session *session) {
    tmill__counter_options table;
    bool lists = false;
    uint64_t stored = 0;
    tmill_status status = read_flags(session, &table, &lists);
    if (status != TMILL_OK) return status;
    session->level = TMILL_LOG_INFO;
    status = open_trace(session);
    if (status != TMILL_OK) return status;
    tmill__log(session, TMILL_LOG_INFO, "ticksPerSecond: %" PRIu64, session->trace->clock.resolution);
    if (lists) list_counters(session);
    if (!table.path && !lists) tmill__log(session, TMILL_LOG_WARN, "nothing is stored without --db");
    if (!table.path) return TMILL_OK;
    if (!tmill__filters_metrics(session->selection))
        tmill__log(session, TMILL_LOG_WARN, "nothing is stored without --counter; --list_counters shows the names");
    tmill__catch_signals(session);
    status = tmill__write_counter_table(&session->run, &table, &stored, &session->err);
    if (status == TMILL_OK) tmill__log(session, TMILL_LOG_INFO, "added %" PRIu64 " samples to %s", stored, table.table);
    return status;
}

const tmill__command cli_otf2sqlite = {.name = "otf2sqlite",
                                       .usage = "--otf TRACE --db FILE --counter NAME [OPTIONS]",
                                       .summary = "Add the samples of one counter to an SQLite table",
                                       TMILL_OPTIONS(options),
                                       .shared = TMILL_TAKES_SALVAGE,
                                       .is_tool = true,
                                       .run = run};
