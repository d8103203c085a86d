/* OTF2_AttributeList_*: the attributes of the next event. */
#include "record/otf2/abi.h"

static tmill__attribute *find(const otf2_attributes *list, uint32_t id) {
    for (size_t i = 0; list && i < list->count; i++)
        if (list->at[i].attribute == id) return &list->at[i];
    return NULL;
}

static void take_out(otf2_attributes *list, tmill__attribute *item) {
    list->count--;
    memmove(item, item + 1, (size_t)(list->at + list->count - item) * sizeof *item);
}

OTF2_API otf2_attributes *OTF2_AttributeList_New(void) { return calloc(1, sizeof(otf2_attributes)); }

OTF2_API otf2_code OTF2_AttributeList_Delete(otf2_attributes *list) {
    if (!list) return OTF2_REFUSE(INVALID_ARGUMENT);
    free(list->at);
    free(list);
    return OTF2_SUCCESS;
}

OTF2_API otf2_code OTF2_AttributeList_AddAttribute(otf2_attributes *list, uint32_t id, uint8_t type, otf2_value value) {
    if (!list || find(list, id)) return OTF2_REFUSE(INVALID_ARGUMENT);
    tmill__attribute item = {id, type, otf2_value_bits(type, value)};
    return TMILL_PUSH(*list, item) ? OTF2_SUCCESS : OTF2_REFUSE(MEM_FAULT);
}

OTF2_API otf2_code OTF2_AttributeList_RemoveAttribute(otf2_attributes *list, uint32_t id) {
    tmill__attribute *item = find(list, id);
    if (!item) return OTF2_REFUSE(INVALID_ARGUMENT);
    take_out(list, item);
    return OTF2_SUCCESS;
}

OTF2_API otf2_code OTF2_AttributeList_RemoveAllAttributes(otf2_attributes *list) {
    if (list) list->count = 0;
    return OTF2_ACCEPT(list);
}

OTF2_API bool OTF2_AttributeList_TestAttributeByID(const otf2_attributes *list, uint32_t id) { return find(list, id); }

OTF2_API uint32_t OTF2_AttributeList_GetNumberOfElements(const otf2_attributes *list) {
    return list ? (uint32_t)list->count : 0;
}

OTF2_API otf2_code OTF2_AttributeList_GetAttributeByID(const otf2_attributes *list, uint32_t id, uint8_t *type,
                                                       otf2_value *value) {
    const tmill__attribute *item = find(list, id);
    if (!item || !type || !value) return OTF2_REFUSE(INVALID_ARGUMENT);
    *type = (uint8_t)item->type;
    *value = otf2_value_of(item->type, item->value);
    return OTF2_SUCCESS;
}

OTF2_API otf2_code OTF2_AttributeList_GetAttributeByIndex(const otf2_attributes *list, uint32_t index, uint32_t *id,
                                                          uint8_t *type, otf2_value *value) {
    if (!list || !id) return OTF2_REFUSE(INVALID_ARGUMENT);
    if (index >= list->count) return OTF2_REFUSE(INDEX_OUT_OF_BOUNDS);
    *id = (uint32_t)list->at[index].attribute;
    return OTF2_AttributeList_GetAttributeByID(list, *id, type, value);
}

OTF2_API otf2_code OTF2_AttributeList_PopAttribute(otf2_attributes *list, uint32_t *id, uint8_t *type,
                                                   otf2_value *value) {
    if (!list || !list->count) return OTF2_REFUSE(INVALID_ARGUMENT);
    otf2_code code = OTF2_AttributeList_GetAttributeByIndex(list, 0, id, type, value);
    if (code == OTF2_SUCCESS) take_out(list, list->at);
    return code;
}

static otf2_code get_typed(const otf2_attributes *list, uint32_t id, uint8_t type, void *out, size_t size) {
    const tmill__attribute *item = find(list, id);
    if (!item || !out) return OTF2_REFUSE(INVALID_ARGUMENT);
    if (item->type != type) return OTF2_REFUSE(INVALID_DATA);
    otf2_value value = otf2_value_of(type, item->value);
    memcpy(out, &value, size);
    return OTF2_SUCCESS;
}

/* clang-format off */
#define TYPED(Name, TYPE, type) \
    OTF2_API otf2_code OTF2_AttributeList_Add##Name(otf2_attributes *list, uint32_t id, type given) { \
        otf2_value value = {.u64 = 0}; \
        memcpy(&value, &given, sizeof given); \
        return OTF2_AttributeList_AddAttribute(list, id, TMILL_VALUE_TYPE_##TYPE, value); \
    } \
    OTF2_API otf2_code OTF2_AttributeList_Get##Name(const otf2_attributes *list, uint32_t id, type out[]) { \
        return get_typed(list, id, TMILL_VALUE_TYPE_##TYPE, out, sizeof *out); \
    }
#define REFERENCE(Name, TYPE) TYPED(Name##Ref, TYPE, uint32_t)

TYPED(Uint8, UINT8, uint8_t) TYPED(Uint16, UINT16, uint16_t) TYPED(Uint32, UINT32, uint32_t)
TYPED(Uint64, UINT64, uint64_t) TYPED(Int8, INT8, int8_t) TYPED(Int16, INT16, int16_t) TYPED(Int32, INT32, int32_t)
TYPED(Int64, INT64, int64_t) TYPED(Float, FLOAT, float) TYPED(Double, DOUBLE, double)
TYPED(LocationRef, LOCATION, uint64_t)
REFERENCE(String, STRING) REFERENCE(Attribute, ATTRIBUTE) REFERENCE(Region, REGION) REFERENCE(Group, GROUP)
REFERENCE(Metric, METRIC) REFERENCE(Comm, COMM) REFERENCE(Parameter, PARAMETER) REFERENCE(RmaWin, RMA_WIN)
REFERENCE(SourceCodeLocation, SOURCE_CODE_LOCATION) REFERENCE(CallingContext, CALLING_CONTEXT)
REFERENCE(InterruptGenerator, INTERRUPT_GENERATOR) REFERENCE(IoFile, IO_FILE) REFERENCE(IoHandle, IO_HANDLE)
REFERENCE(LocationGroup, LOCATION_GROUP)
