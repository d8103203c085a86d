/* The values of options. */
#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

bool cli_number(cli_session *session, const char *option, const char *text, uint64_t least, uint64_t most,
                uint64_t *out) {
    char *end = NULL;
    errno = 0;
    *out = strtoull(text, &end, 10);
    if (isdigit((unsigned char)*text) && !*end && !errno && *out >= least && *out <= most) return true;
    cli_usage(session, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", option, least, most,
              text);
    return false;
}

bool cli_duration(cli_session *session, const char *option, const char *text, int64_t *ns) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},   {"us", 1e3}, {"\u00b5s", 1e3}, {"\u03bcs", 1e3},
                 {"ms", 1e6}, {"s", 1e9},  {"min", 6e10},    {"h", 3.6e12}};
    char *unit = NULL;
    long double number = strtold(text, &unit);
    for (size_t i = 0; unit != text && i < TMILL_COUNT(units); i++) {
        if (strcmp(unit + strspn(unit, " "), units[i].name) != 0 && (number != 0 || *unit)) continue;
        if (!(fabsl(number * units[i].ns) < (long double)TMILL_MAX_NS)) break;
        *ns = llroundl(number * units[i].ns);
        return true;
    }
    cli_usage(session, "%s takes a time with a unit (ns, us, ms, s, min or h), such as 1.5s, not \"%s\"", option, text);
    return false;
}

bool cli_choice(cli_session *session, const char *option, const char *text, const char *choices, unsigned *out) {
    const char *choice = choices;
    for (unsigned number = 0; text && *choice; number++) {
        size_t size = strcspn(choice, "|");
        if (size == strlen(text) && !strncasecmp(choice, text, size)) {
            *out = number;
            return true;
        }
        choice += size + (choice[size] == '|');
    }
    if (text) cli_usage(session, "%s takes %s, not \"%s\"", option, choices, text);
    return !text;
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
