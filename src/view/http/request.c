#include "view/http/request.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <strings.h>

enum { NUMBER, LIST, TEXT };

#define AS_FORM(NAME, name, form, least, most) {form, least, most},
static const struct {
    int form;
    int64_t least, most;
} forms[] = {TMILL_PARAMETERS(AS_FORM)};

#define AS_ROUTE(NAME, name, takes) {"/api/" #name, (takes) | TMILL_WITH(TOKEN)},
static const struct {
    const char *path;
    unsigned takes;
} routes[] = {TMILL_ROUTES(AS_ROUTE)};

#define REFUSE(status, ...) tmill__fail(err, (unsigned)MHD_HTTP_##status, NULL, TMILL_NO_OFFSET, __VA_ARGS__)

/* With any port, since a tunnel may have another. */
static bool is_loopback(const char *host) {
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < TMILL_COUNT(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0) continue;
        const char *port = host + strlen(names[i]);
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
    }
    return false;
}

/* It takes the same time wherever the first difference is. */
static bool has_token(const char *query, const char *token) {
    const size_t size = strlen(token), name = strlen("token=");
    for (const char *at = query; at; at = strchr(at, '&') ? strchr(at, '&') + 1 : NULL) {
        if (strncmp(at, "token=", name) != 0) continue;
        unsigned different = 0;
        if (strcspn(at + name, "&") != size) return false;
        for (size_t i = 0; i < size; i++) different |= (unsigned)(at[name + i] ^ token[i]);
        return !different;
    }
    return false;
}

static unsigned read_value(tmill__request *request, size_t at, const char *text, tmill_error *err) {
    const char *name = tmill__parameter_names[at];
    request->given[at] = text;
    if (forms[at].form == NUMBER) {
        char *end = NULL;
        errno = 0;
        const int64_t number = request->numbers[at] = strtoll(text, &end, 10);
        if (errno || *end || !isdigit((unsigned char)text[*text == '-']) || number < forms[at].least ||
            number > forms[at].most)
            return REFUSE(BAD_REQUEST, "%s takes a whole number from %" PRId64 " to %" PRId64, name, forms[at].least,
                          forms[at].most);
    } else if (forms[at].form == LIST) {
        for (uint32_t first = 0, last = 0; tmill__next_range(&text, &first, &last);) {
        }
        if (*text) return REFUSE(BAD_REQUEST, "%s takes numbers and ranges, such as 0-39,45", name);
    }
    return MHD_HTTP_OK;
}

static unsigned read_query(tmill__request *request, char *query, tmill_error *err) {
    unsigned status = MHD_HTTP_OK, allowed = routes[request->route].takes;
    while (status == MHD_HTTP_OK && query) {
        char *value = strsep(&query, "&"), *name = strsep(&value, "=");
        size_t at = 0;
        if (!*name && !value) continue;
        while (at < TMILL_PARAMETER_COUNT && strcmp(name, tmill__parameter_names[at]) != 0) at++;
        if (!(allowed >> at & 1)) return REFUSE(BAD_REQUEST, "the parameter \"%.40s\" is unknown or repeated", name);
        allowed &= ~(1U << at);
        if (!value || !*value) continue;
        for (char *plus = value; (plus = strchr(plus, '+'));) *plus = ' ';
        const size_t size = MHD_http_unescape(value);
        status =
            size == strlen(value) ? read_value(request, at, value, err) : REFUSE(BAD_REQUEST, "%s holds a NUL", name);
    }
    return status;
}

unsigned tmill__parse_request(const char *method, char *target, const char *host, const char *token,
                              tmill__request *request, tmill_error *err) {
    char *query = target;
    const char *path = strsep(&query, "?");
    *request = (tmill__request){.route = TMILL_ROUTE_FILE};
    if (!is_loopback(host)) return REFUSE(FORBIDDEN, "the viewer answers only as localhost or 127.0.0.1");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) return REFUSE(METHOD_NOT_ALLOWED, "use GET");
    if (*path != '/' || strstr(path, "..") || strchr(path, '%')) return REFUSE(BAD_REQUEST, "that is not a plain path");
    if (strncmp(path, "/api/", strlen("/api/")) != 0) {
        request->file = path[1] ? path + 1 : "index.html";
        return MHD_HTTP_OK;
    }
    if (!has_token(query, token))
        return REFUSE(FORBIDDEN, "the token is missing or wrong; open the whole address that tracemill view printed");
    for (size_t i = 0; i < TMILL_COUNT(routes); i++) {
        if (strcmp(path, routes[i].path) != 0) continue;
        request->route = (tmill__route)i;
        return read_query(request, query, err);
    }
    return REFUSE(NOT_FOUND, "there is no such route");
}
