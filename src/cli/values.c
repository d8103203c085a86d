/* The values of options. */
#include "cli/command.h"

#include "settings/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

bool cli_number(cli_session *session, const char *option, const char *text, uint64_t least, uint64_t most,
                uint64_t *out) {
    if (tmill__parse_number(text, least, most, out)) return true;
    cli_usage(session, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", option, least, most,
              text);
    return false;
}

bool cli_duration(cli_session *session, const char *option, const char *text, int64_t *ns) {
    if (tmill__parse_duration(text, ns)) return true;
    cli_usage(session, "%s takes " TMILL_DURATION_FORM ", such as 1.5s, not \"%s\"", option, text);
    return false;
}

bool cli_percent(cli_session *session, const char *option, const char *text, double most, double *out) {
    char *end = NULL;
    *out = strtod(text, &end);
    if (end != text && (!*end || !strcmp(end, "%")) && isfinite(*out) && *out >= 0 && *out <= most) return true;
    if (isinf(most)) return cli_usage(session, "%s takes a percentage from 0 up, not \"%s\"", option, text), false;
    return cli_usage(session, "%s takes a percentage from 0 to %g, not \"%s\"", option, most, text), false;
}

bool cli_prefix(cli_session *session, const char *text, tmill__path out) {
    static const char *const endings[] = {".json", ".dot", ".folded", ".cubex"};
    if (tmill__make_path(out, &session->err, "%s", text) != TMILL_OK)
        return cli_usage(session, "-o: %s", session->err.message), false;
    for (size_t i = 0; i < TMILL_COUNT(endings); i++)
        if (tmill__ends_with(text, endings[i])) *strrchr(out, '.') = '\0';
    if (*out && !tmill__ends_with(out, "/")) return true;
    return cli_usage(session, "-o takes the start of a file name, such as out/run"), false;
}

bool cli_choice(cli_session *session, const char *option, const char *text, const char *choices, unsigned *out) {
    if (!text || tmill__parse_choice(text, choices, out)) return true;
    cli_usage(session, "%s takes %s, not \"%s\"", option, choices, text);
    return false;
}

static bool add(cli_session *session, tmill__pool *items, const char *text, size_t size) {
    if (tmill__pool_add(items, text, size) != TMILL_ABSENT) return true;
    cli_log(session, CLI_ERROR, "out of memory");
    return false;
}

bool cli_list(cli_session *session, const char *text, tmill__pool *items) {
    while (text && *text) {
        text += strspn(text, ", \t\r\n");
        size_t size = strcspn(text, ","), kept = size;
        while (kept && isspace((unsigned char)text[kept - 1])) kept--;
        if (kept && !add(session, items, text, kept)) return false;
        text += size;
    }
    return true;
}

bool cli_exclude(cli_session *session, const char *pattern) {
    return add(session, &session->filter.exclusions, pattern, strlen(pattern));
}
