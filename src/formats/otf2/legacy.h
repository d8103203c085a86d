/* Definitions as older OTF2 versions wrote them: without their last fields, and with older enumerations. */
#ifndef TMILL_FORMATS_OTF2_LEGACY_H
#define TMILL_FORMATS_OTF2_LEGACY_H

#include <stdint.h>

/* The first field of a definition that may be absent; TMILL_MAX_FIELDS if none may. */
unsigned tmill__otf2_first_optional(unsigned kind);

/* Fills in the fields after the `present` ones, as libotf2 does. Early 1.1 wrote a region's canonical name and no
 * more; libotf2 then takes the role from the bytes of the next record, while we take it from the old type. */
void tmill__otf2_complete(unsigned kind, void *record, unsigned present);

/* Sets the fields that only older readers want from the present ones, as libotf2 does when it writes. */
void tmill__otf2_derive_legacy(unsigned kind, void *record);

#endif
