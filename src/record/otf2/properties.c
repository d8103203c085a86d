/* What an archive says about itself: texts, properties and numbers. */
#include "record/otf2/archive.h"

#include "formats/otf2/otf2.h"

#include <strings.h>

static otf2_code set_text(otf2_archive *archive, unsigned which, const char *text) {
    if (!archive || !text) return OTF2_REFUSE(INVALID_ARGUMENT);
    char *copy = strdup(text);
    if (!copy) return OTF2_REFUSE(MEM_ALLOC_FAILED);
    tmill__otf2_lock();
    free(archive->texts[which]);
    archive->texts[which] = copy;
    tmill__otf2_unlock();
    return OTF2_SUCCESS;
}

static otf2_code get_text(otf2_archive *archive, unsigned which, char **out) {
    if (!archive || !out) return OTF2_REFUSE(INVALID_ARGUMENT);
    tmill__otf2_lock();
    *out = strdup(archive->texts[which] ? archive->texts[which] : "");
    tmill__otf2_unlock();
    return *out ? OTF2_SUCCESS : OTF2_REFUSE(MEM_ALLOC_FAILED);
}

/* clang-format off */
#define TEXT(Name, which) \
    OTF2_API otf2_code OTF2_Archive_Set##Name(otf2_archive *archive, const char *text) { \
        return set_text(archive, which, text); \
    } \
    OTF2_API otf2_code OTF2_Archive_Get##Name(otf2_archive *archive, char **out) { \
        return get_text(archive, which, out); \
    }
#define GETTER(Name, type, value) \
    OTF2_API otf2_code OTF2_Archive_##Name(otf2_archive *archive, type out[]) { return OTF2_GIVE(archive, out, value); }

TEXT(MachineName, OTF2_MACHINE)
TEXT(Creator, OTF2_CREATOR)
TEXT(Description, OTF2_DESCRIPTION)
GETTER(IsPrimary, bool, !archive->rank)
GETTER(IsMaster, bool, !archive->rank)
GETTER(GetTraceId, uint64_t, archive->trace_id)
GETTER(GetNumberOfLocations, uint64_t, archive->locations)
GETTER(GetNumberOfGlobalDefinitions, uint64_t, archive->definitions)
GETTER(GetFileSubstrate, uint8_t, archive->substrate)
GETTER(GetCompression, uint8_t, archive->compression)
GETTER(GetNumberOfThumbnails, uint32_t, archive->thumbnails)
GETTER(GetNumberOfSnapshots, uint32_t, archive->snapshots)
/* clang-format on */

OTF2_API otf2_code OTF2_Archive_GetVersion(otf2_archive *archive, uint8_t *major, uint8_t *minor, uint8_t *bugfix) {
    if (!archive || !major || !minor || !bugfix) return OTF2_REFUSE(INVALID_ARGUMENT);
    *major = 3;
    *minor = 0;
    *bugfix = 2;
    return OTF2_SUCCESS;
}

OTF2_API otf2_code OTF2_Archive_GetChunkSize(otf2_archive *archive, uint64_t *events, uint64_t *definitions) {
    if (!archive || !events || !definitions) return OTF2_REFUSE(INVALID_ARGUMENT);
    *events = archive->event_chunk;
    *definitions = archive->definition_chunk;
    return OTF2_SUCCESS;
}

static otf2_property *find(const otf2_archive *archive, const char *name) {
    for (size_t i = 0; i < archive->properties.count; i++)
        if (!strcasecmp(archive->properties.at[i].name, name)) return &archive->properties.at[i];
    return NULL;
}

/* An empty value removes the property. */
static otf2_code set_property(otf2_archive *archive, const char *name, const char *value, bool overwrite) {
    otf2_property *old = find(archive, name);
    if (!*value && !old) return archive->properties.count ? OTF2_ERROR_PROPERTY_NOT_FOUND : OTF2_SUCCESS;
    if (*value && old && !overwrite) return OTF2_ERROR_PROPERTY_EXISTS;
    otf2_property fresh = {strdup(name), strdup(value)}, unused = fresh;
    bool ok = fresh.name && fresh.value;
    for (char *letter = fresh.name; ok && *letter; letter++)
        if (*letter >= 'a' && *letter <= 'z') *letter = (char)(*letter - 'a' + 'A');
    if (ok && old) {
        unused = *old;
        *old = fresh;
    } else if (ok) {
        ok = TMILL_PUSH(archive->properties, fresh);
        if (ok) return OTF2_SUCCESS;
    }
    free(unused.name);
    free(unused.value);
    if (ok && !*value) {
        free(old->name);
        free(old->value);
        memmove(old, old + 1, (size_t)(archive->properties.at + --archive->properties.count - old) * sizeof *old);
    }
    return ok ? OTF2_SUCCESS : OTF2_ERROR_MEM_FAULT;
}

OTF2_API otf2_code OTF2_Archive_SetProperty(otf2_archive *archive, const char *name, const char *value,
                                            bool overwrite) {
    if (!archive || !name || !value) return OTF2_REFUSE(INVALID_ARGUMENT);
    if (!tmill__otf2_is_property_name(name)) return OTF2_REFUSE(PROPERTY_NAME_INVALID);
    tmill__otf2_lock();
    otf2_code code = set_property(archive, name, value, overwrite);
    tmill__otf2_unlock();
    return code;
}

OTF2_API otf2_code OTF2_Archive_SetBoolProperty(otf2_archive *archive, const char *name, bool value, bool overwrite) {
    return OTF2_Archive_SetProperty(archive, name, value ? "true" : "false", overwrite);
}

OTF2_API otf2_code OTF2_Archive_GetProperty(otf2_archive *archive, const char *name, char **out) {
    if (!archive || !name || !out) return OTF2_REFUSE(INVALID_ARGUMENT);
    tmill__otf2_lock();
    const otf2_property *property = find(archive, name);
    if (property) *out = strdup(property->value);
    tmill__otf2_unlock();
    if (!property) return OTF2_ERROR_PROPERTY_NOT_FOUND;
    return *out ? OTF2_SUCCESS : OTF2_REFUSE(MEM_ALLOC_FAILED);
}

/* The pointers and the names are one allocation, which the caller frees. */
OTF2_API otf2_code OTF2_Archive_GetPropertyNames(otf2_archive *archive, uint32_t *count, char ***out) {
    if (!archive || !count || !out) return OTF2_REFUSE(INVALID_ARGUMENT);
    tmill__otf2_lock();
    size_t total = archive->properties.count, size = total * sizeof(char *);
    for (size_t i = 0; i < total; i++) size += strlen(archive->properties.at[i].name) + 1;
    char **names = total ? malloc(size) : NULL, *next = names ? (char *)(names + total) : NULL;
    for (size_t i = 0; names && i < total; i++) {
        names[i] = next;
        next = stpcpy(next, archive->properties.at[i].name) + 1;
    }
    tmill__otf2_unlock();
    *count = (uint32_t)total;
    *out = names;
    return names || !total ? OTF2_SUCCESS : OTF2_REFUSE(MEM_ALLOC_FAILED);
}

void tmill__otf2_define_archive(otf2_archive *archive, tmill__recorder *recorder) {
    tmill__otf2_lock();
    tmill__recorder_define(recorder, TMILL_DEF_ARCHIVE, &(tmill__def_archive){.trace_id = archive->trace_id},
                           (const char *const *)archive->texts);
    for (size_t i = 0; i < archive->properties.count; i++) {
        const char *texts[] = {archive->properties.at[i].name, archive->properties.at[i].value};
        tmill__recorder_define(recorder, TMILL_DEF_ARCHIVE_PROPERTY, &(tmill__def_archive_property){0}, texts);
    }
    tmill__otf2_unlock();
}

void tmill__otf2_free_properties(otf2_archive *archive) {
    for (unsigned i = 0; i < OTF2_TEXTS; i++) free(archive->texts[i]);
    for (size_t i = 0; i < archive->properties.count; i++) {
        free(archive->properties.at[i].name);
        free(archive->properties.at[i].value);
    }
    free(archive->properties.at);
}
