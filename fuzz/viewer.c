/* Puts requests to the viewer as its server does, with no socket. Each is a line: the method, the host and the target.
 */
#include "targets.h"

#include "formats/registry/formats.h"
#include "view/page.h"
#include "view/routes/answer.h"

#include <jansson.h>

enum { ANALYZED, LOADED, LOADING, REPORTED };
enum { OK = 200, MOST_REQUESTS = 32 };

static void answer(tmill__viewer *viewer, char *line) {
    const char *method = strsep(&line, " "), *host = line ? strsep(&line, " ") : "";
    char *target = strdup(line ? line : ""); /* of its own size, so that reading past it shows */
    tmill__request request;
    tmill__buffer body = {0};
    tmill_error err;
    fuzz_require(target != NULL, "memory");
    unsigned status = tmill__parse_request(method, target, *host ? host : NULL, "t", &request, &err);
    if (status == OK && request.file) {
        tmill__find_page_file(request.file, strlen(request.file));
    } else if (status == OK && tmill__viewer_answer(viewer, &request, &body, &err) == OK) {
        json_t *json = json_loadb(body.at, body.count, JSON_DECODE_INT_AS_REAL, NULL);
        fuzz_require(json_is_object(json), "an answer to be JSON");
        json_decref(json);
    }
    free(body.at);
    free(target);
}

static tmill_status keep_no_warnings(void *context, tmill__pool *lines) { return TMILL_OK; }

static void show(const tmill__selection *selection, char *requests, unsigned job) {
    const tmill__run run = {.selection = selection, .threads = 1};
    tmill__viewer viewer = {.run = &run, .path = "trace", .keep_warnings = keep_no_warnings};
    tmill__buffer page = {0};
    tmill_error err;
    bool ready = job != LOADING && tmill__viewer_load(&viewer, &err) == TMILL_OK && job != LOADED &&
                 tmill__viewer_analyze(&viewer, &err) == TMILL_OK;
    if (ready && job == REPORTED) tmill__viewer_report(&viewer, &page, &err);
    for (unsigned i = 0; requests && i < MOST_REQUESTS; i++) answer(&viewer, strsep(&requests, "\n"));
    tmill__viewer_free(&viewer);
    free(page.at);
}

/* The trace is in the folder `trace`, in any format. */
void fuzz_viewer(const char *main, unsigned job, unsigned options) {
    const tmill__filter filter = {.has_until = (options & 14) == 14, .until_ns = 3000};
    tmill__trace *trace = NULL;
    tmill__selection selection = {0};
    tmill__buffer requests = {0};
    tmill_error err;
    if (tmill__read_file(main, SIZE_MAX, &requests, &err) == TMILL_OK &&
        tmill__trace_open("trace", &(tmill__open_options){.salvage = options & 1}, &trace, &err) == TMILL_OK &&
        tmill__select(&selection, trace, &filter, &err) == TMILL_OK)
        show(&selection, (char *)tmill__buffer_string(&requests), job);
    tmill__selection_free(&selection);
    tmill__trace_close(trace);
    free(requests.at);
}
