/* OTF2_AttributeValue_*: enumerations and sets of flags as typed values. */
#include "record/otf2/abi.h"

/* clang-format off */
#define ENUMERATION(Name, bits) \
    OTF2_API otf2_code OTF2_AttributeValue_Set##Name(uint##bits##_t given, uint8_t *type, otf2_value *value) { \
        if (!type || !value) return OTF2_REFUSE(INVALID_ARGUMENT); \
        *type = TMILL_VALUE_TYPE_UINT##bits; \
        value->u##bits = given; \
        return OTF2_SUCCESS; \
    } \
    OTF2_API otf2_code OTF2_AttributeValue_Get##Name(uint8_t type, otf2_value value, uint##bits##_t *out) { \
        if (!out) return OTF2_REFUSE(INVALID_ARGUMENT); \
        if (type != TMILL_VALUE_TYPE_UINT##bits) return OTF2_REFUSE(INVALID_ATTRIBUTE_TYPE); \
        *out = value.u##bits; \
        return OTF2_SUCCESS; \
    }
#define NARROW(Name) ENUMERATION(Name, 8)
#define WIDE(Name) ENUMERATION(Name, 32)

NARROW(Boolean) NARROW(FileType) NARROW(FileSubstrate) NARROW(MappingType) NARROW(Type) NARROW(Paradigm)
NARROW(ParadigmClass) NARROW(ParadigmProperty) NARROW(ThumbnailType) NARROW(SystemTreeDomain)
NARROW(LocationGroupType) NARROW(LocationType) NARROW(RegionRole) NARROW(GroupType) NARROW(Base)
NARROW(MetricOccurrence) NARROW(MetricType) NARROW(MetricValueProperty) NARROW(MetricTiming) NARROW(MetricMode)
NARROW(MetricScope) NARROW(RecorderKind) NARROW(ParameterType) NARROW(CartPeriodicity)
NARROW(InterruptGeneratorMode) NARROW(MeasurementMode) NARROW(CollectiveOp) NARROW(RmaSyncType) NARROW(LockType)
NARROW(RmaAtomicType) NARROW(IoParadigmClass) NARROW(IoParadigmProperty) NARROW(IoAccessMode) NARROW(IoSeekOption)
NARROW(IoOperationMode)
WIDE(RegionFlag) WIDE(GroupFlag) WIDE(RmaSyncLevel) WIDE(IoParadigmFlag) WIDE(IoHandleFlag) WIDE(IoCreationFlag)
WIDE(IoStatusFlag) WIDE(IoOperationFlag) WIDE(CommFlag) WIDE(RmaWinFlag) WIDE(CollectiveRoot)
