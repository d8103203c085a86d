#include "api/options.h"

#include "settings/values.h"

#include <inttypes.h>
#include <string.h>

size_t tmill__find_option(const char *option, const char *const *names, size_t count, const char **value) {
    size_t size = strcspn(option, "="), which = 0;
    size += option[size] == '=';
    while (which < count && (!names[which] || strncmp(option, names[which], size) != 0 || names[which][size])) which++;
    *value = option + size;
    return which;
}

tmill_status tmill__refuse_option(const char *option, tmill_error *err) {
    return tmill__refuse(err, "there is no option \"%s\" here", option);
}

tmill_status tmill__option_number(const char *option, uint64_t least, uint64_t most, uint64_t *out, tmill_error *err) {
    const char *value = option + strcspn(option, "=") + 1;
    if (tmill__parse_number(value, least, most, out)) return TMILL_OK;
    return tmill__refuse(err, "%.*s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
                         (int)(value - 1 - option), option, least, most, value);
}
