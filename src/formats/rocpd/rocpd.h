/* Reading rocpd, the SQLite database of AMD's rocprofv3. */
#ifndef TMILL_FORMATS_ROCPD_ROCPD_H
#define TMILL_FORMATS_ROCPD_ROCPD_H

#include "engine/trace.h"

extern const tmill__format tmill__rocpd;

#endif
