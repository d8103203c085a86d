/* OTF2, the Open Trace Format 2, from version 1.0 to 3.2. */
#ifndef TMILL_FORMATS_OTF2_OTF2_H
#define TMILL_FORMATS_OTF2_OTF2_H

#include "engine/trace.h"

extern const tmill__format tmill__otf2;

/* Two or more words with "::" between them. libotf2 refuses a whole archive for any other name. */
bool tmill__otf2_is_property_name(const char *name);

#endif
