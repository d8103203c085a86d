#include "view/http/server.h"

#include "view/page.h"
#include "view/routes/answer.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 128, IDLE_SECONDS = 120, REQUEST_BYTES = 256 << 10 };

typedef struct {
    bool has_headers;
    char target[]; /* as it was sent; the library would split and decode it */
} exchange;

static void *begin_exchange(void *context, const char *target, struct MHD_Connection *connection) {
    const size_t size = target ? strlen(target) : 0;
    exchange *self = calloc(1, sizeof *self + size + 1);
    if (self && target) memcpy(self->target, target, size + 1);
    return self;
}

static void end_exchange(void *context, struct MHD_Connection *connection, void **self,
                         enum MHD_RequestTerminationCode why) {
    free(*self);
    *self = NULL;
}

static const char *type_of(const char *name) {
    if (tmill__ends_with(name, ".js")) return "text/javascript; charset=utf-8";
    return tmill__ends_with(name, ".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

/* Takes over the body. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               tmill__buffer *body) {
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Cache-Control", "no-store"},
        {"Allow", "GET, HEAD"}};
    struct MHD_Response *response =
        body->failed ? NULL : MHD_create_response_from_buffer(body->count, body->at, MHD_RESPMEM_MUST_FREE);
    if (!response) return free(body->at), MHD_NO;
    bool ok = true;
    for (size_t i = 0; i < TMILL_COUNT(headers); i++)
        ok &= MHD_add_response_header(response, headers[i][0], headers[i][1]);
    ok = ok && MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return ok ? MHD_YES : MHD_NO;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const tmill_error *err) {
    char text[TMILL_ERROR_TEXT];
    tmill__sink body = {0};
    tmill__answer answer = {.json = tmill__answer_json(&body)};
    tmill__error_text(err, text);
    tmill__json_open(&answer.json, NULL, '{');
    tmill__write_text(&answer, "error", text);
    tmill__json_close(&answer.json, '}');
    return respond(connection, status, "application/json", &body.text);
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *upload, size_t *upload_size, void **state) {
    tmill__server *server = context;
    exchange *self = *state;
    if (!self) return MHD_NO;
    if (!self->has_headers || *upload_size) { /* an answer before the request's end would close the connection */
        self->has_headers = true;
        *upload_size = 0;
        return MHD_YES;
    }
    tmill__request request;
    tmill__buffer body = {0};
    tmill_error err;
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    unsigned status = tmill__parse_request(method, self->target, host, server->token, &request, &err);
    if (status == MHD_HTTP_OK && request.file) {
        const tmill__page_file *file = tmill__find_page_file(request.file, strlen(request.file));
        if (file) tmill__buffer_add(&body, file->bytes, file->size);
        if (!file) status = tmill__fail(&err, MHD_HTTP_NOT_FOUND, NULL, TMILL_NO_OFFSET, "there is no such file");
    } else if (status == MHD_HTTP_OK) {
        status = tmill__viewer_answer(server->viewer, &request, &body, &err);
    }
    if (status != MHD_HTTP_OK) return free(body.at), refuse(connection, status, &err);
    return respond(connection, status, request.file ? type_of(request.file) : "application/json", &body);
}

static tmill_status listen_on(uint16_t *port, int *fd, tmill_error *err) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    char place[32];
    snprintf(place, sizeof place, "port %u", *port);
    *fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(*fd, (struct sockaddr *)&address, size) || listen(*fd, SOMAXCONN) ||
        getsockname(*fd, (struct sockaddr *)&address, &size)) {
        tmill_status status = tmill__fail_system(err, place, "cannot listen");
        if (*fd >= 0) close(*fd);
        return status;
    }
    *port = ntohs(address.sin_port);
    return TMILL_OK;
}

tmill_status tmill__server_start(tmill__server *server, tmill__viewer *viewer, uint16_t port, tmill_error *err) {
    unsigned char secret[TMILL_TOKEN_BYTES];
    int fd = -1;
    *server = (tmill__server){.viewer = viewer, .port = port};
    if (getentropy(secret, sizeof secret)) return tmill__fail_system(err, NULL, "cannot make a token");
    for (size_t i = 0; i < sizeof secret; i++) snprintf(server->token + 2 * i, 3, "%02x", secret[i]);
    tmill_status status = listen_on(&server->port, &fd, err);
    if (status != TMILL_OK) return status;
    server->daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handle, server,
                                      MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_URI_LOG_CALLBACK, begin_exchange, NULL,
                                      MHD_OPTION_NOTIFY_COMPLETED, end_exchange, NULL, MHD_OPTION_CONNECTION_LIMIT,
                                      (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                                      MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES, MHD_OPTION_END);
    return server->daemon ? TMILL_OK : tmill__fail_system(err, NULL, "cannot start the server");
}

void tmill__server_stop(tmill__server *server) {
    if (server->daemon) MHD_stop_daemon(server->daemon);
    server->daemon = NULL;
}
