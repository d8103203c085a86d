/* Values as people type them, in flags, variables and files. Each parser is false if the text is not right. */
#ifndef TMILL_SETTINGS_VALUES_H
#define TMILL_SETTINGS_VALUES_H

#include <stdbool.h>
#include <stdint.h>

#define TMILL_DURATION_FORM "a time with a unit (ns, us, ms, s, min or h)"

bool tmill__parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *out);

/* Only 0 needs no unit. The program's locale makes no difference. */
bool tmill__parse_duration(const char *text, int64_t *ns);

/* `choices` is like "a|b|c", matched in any letter case and numbered from 0. */
bool tmill__parse_choice(const char *text, const char *choices, unsigned *out);

#endif
