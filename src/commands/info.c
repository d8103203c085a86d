#include "commands/result.h"

#include "commands/info_structure.h"
#include "profile/info.h"

enum { JSON, OUTPUT, RECOUNT, STRUCTURE };

static const tmill__option options[] = {
    [JSON] = {"json", 0, NULL, "as JSON", TMILL_FORM_FLAG},
    [OUTPUT] = {"output", 'o', "PREFIX", "write PREFIX.json; otherwise stdout", TMILL_OUTPUT_PATH},
    [RECOUNT] = {"recount", 0, NULL, "decode every event, even if a summary is stored", TMILL_FLAG},
    [STRUCTURE] = {"structure", 0, NULL, "the sequences and loops, with their counts and times", TMILL_FORM_FLAG},
};

/* Both forms are short, and are made in memory while the trace is read. */
typedef struct {
    tmill__sink text, json;
} info_result;

static void copy(const tmill__sink *from, tmill__sink *to) {
    tmill__buffer_add(&to->text, from->text.at, from->text.count);
    to->text.failed |= from->text.failed;
}
static void write_text(const void *data, tmill__sink *sink) { copy(&((const info_result *)data)->text, sink); }
static void write_json(const void *data, tmill__sink *sink) { copy(&((const info_result *)data)->json, sink); }

static const tmill__form forms[] = {{.write = write_text},
                                    {".json", write_json, JSON, .lists_warnings = true, .layout = TMILL_JSON_INDENT_2}};

static tmill_status run(tmill__session *session) {
    const char *const *given = session->given;
    info_result found = {.text.err = &session->err, .json.err = &session->err};
    tmill__result result = {.data = &found};
    if (given[STRUCTURE] && given[RECOUNT]) return tmill__usage(session, "--recount does not apply to --structure");
    tmill_status status =
        tmill__result_choose(session, &result, forms, TMILL_COUNT(forms), !given[JSON], given[OUTPUT]);
    if (status == TMILL_OK) status = tmill__open_operands(session);
    if (status != TMILL_OK) return status;
    status = tmill__result_claim(session, &result);
    if (status == TMILL_OK && given[STRUCTURE])
        status = tmill__write_structure(session, given[JSON] != NULL, given[JSON] ? &found.json : &found.text);
    else if (status == TMILL_OK)
        status =
            tmill__write_info(&session->run, given[RECOUNT] != NULL, &found.text.text, &found.json.text, &session->err);
    status = tmill__result_write(session, &result, status);
    free(found.text.text.at);
    free(found.json.text.at);
    return status;
}

const tmill__command tmill__info_command = {.name = "info",
                                            .usage = "TRACE [OPTIONS]",
                                            .summary = "Show what is in a trace",
                                            TMILL_OPTIONS(options),
                                            .shared = TMILL_TAKES_READING | TMILL_TAKES_FORCE,
                                            TMILL_OPERANDS(1, 1),
                                            .is_report = true,
                                            .run = run};
