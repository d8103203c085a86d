/* What answers need of request.h. It is apart from request.c, which needs the HTTP library. */
#include "view/http/request.h"

#define AS_NAME(NAME, name, form, least, most) #name,
const char *const tmill__parameter_names[] = {TMILL_PARAMETERS(AS_NAME)};

static bool take_index(const char **at, uint32_t *index) {
    const size_t size = strspn(*at, "0123456789");
    if (!size || size > 9) return false;
    *index = (uint32_t)strtoul(*at, NULL, 10);
    *at += size;
    return true;
}

bool tmill__next_range(const char **list, uint32_t *first, uint32_t *last) {
    const char *at = *list;
    if (!at || !take_index(&at, first)) return false;
    *last = *first;
    if (*at == '-' && (at++, !take_index(&at, last) || *last < *first)) return false;
    *list = at + (*at == ',' && at[1]);
    return true;
}
