#include "commands/command.h"

#include "base/text.h"
#include "engine/check.h"

#include <inttypes.h>

static void add_line(void *out, bool damage, const char *line) {
    tmill__buffer_text(out, damage ? "damaged: " : "note: ");
    tmill__add_printable(out, line);
    tmill__buffer_byte(out, '\n');
}

static tmill_status run(tmill__session *session) {
    tmill__buffer out = {0};
    uint64_t events = 0;
    bool forgiving = session->opening.salvage;
    session->opening.salvage = session->opening.thorough = true;
    tmill_status status = tmill__open_trace(session, session->operands[0]);
    if (status == TMILL_OK) status = tmill__check_trace(&session->run, &events, &session->err);
    if (status == TMILL_OK)
        status = tmill__diagnostics_read(&session->trace->diagnostics, add_line, &out, &session->err);
    uint32_t damaged = status == TMILL_OK ? tmill__pool_count(&session->trace->diagnostics.damage) : 0;
    if (damaged && !events)
        tmill__buffer_text(&out, "The trace is damaged, and none of its events can be read.\n");
    else if (damaged)
        tmill__buffer_format(&out,
                             "The trace is damaged in %u place%s; --salvage reads its %" PRIu64 " sound events.\n",
                             damaged, damaged == 1 ? "" : "s", events);
    else
        tmill__buffer_format(&out, "The trace is sound: %" PRIu64 " events.\n", events);
    if (status == TMILL_OK) status = tmill__write_stdout(session, &out);
    free(out.at);
    session->warnings_logged = true; /* they are this command's result */
    session->exit_status = damaged && !forgiving ? EXIT_FAILURE : EXIT_SUCCESS;
    return status;
}

const tmill__command tmill__check_command = {.name = "check",
                                             .usage = "TRACE [OPTIONS]",
                                             .summary = "Say what is wrong with a trace; exit 1 if it is damaged",
                                             .shared = TMILL_TAKES_READING,
                                             TMILL_OPERANDS(1, 1),
                                             .run = run};
