#include "settings/values.h"

#include "base/buffer.h"
#include "model/clock.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <strings.h>

bool tmill__parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *out) {
    char *end = NULL;
    errno = 0;
    *out = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno && *out >= least && *out <= most;
}

bool tmill__parse_duration(const char *text, int64_t *ns) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},   {"us", 1e3}, {"\u00b5s", 1e3}, {"\u03bcs", 1e3},
                 {"ms", 1e6}, {"s", 1e9},  {"min", 6e10},    {"h", 3.6e12}};
    char *unit = NULL;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) return false;
    long double number = strtold_l(text, &unit, plain);
    freelocale(plain);
    for (size_t i = 0; unit != text && i < TMILL_COUNT(units); i++) {
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) != 0 && (number != 0 || *unit)) continue;
        if (!(fabsl(number * units[i].ns) < (long double)TMILL_MAX_NS)) break;
        *ns = llroundl(number * units[i].ns);
        return true;
    }
    return false;
}

bool tmill__parse_choice(const char *text, const char *choices, unsigned *out) {
    for (unsigned number = 0; *choices; number++) {
        size_t size = strcspn(choices, "|");
        if (size == strlen(text) && !strncasecmp(choices, text, size)) {
            *out = number;
            return true;
        }
        choices += size + (choices[size] == '|');
    }
    return false;
}
