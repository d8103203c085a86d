/* Reads the eight lists of definitions that end the main file and each archive's file. */
#include "formats/pallas/archive.h"

bool tmill__pallas_keep(tmill__pallas_tables *tables, uint32_t scope, unsigned kind, const void *record) {
    tmill__defs_add(&tables->defs, kind, record);
    return !tables->defs.failed && TMILL_PUSH(tables->scopes, scope);
}

static uint64_t word(tmill__pallas_input *in) { return tmill__pallas_number(in, 4); }

static uint64_t text(tmill__defs *defs, tmill__pallas_input *in, size_t length_size) {
    size_t size = (size_t)tmill__pallas_count(in, length_size, 1, "bytes of text");
    if (size > TMILL_LONGEST_TEXT + 1) tmill__defs_refuse(defs, TMILL_TEXT_TOO_LONG); /* its end is counted */
    const char *bytes = tmill__pallas_got(in, !defs->failed) ? (const char *)tmill__pallas_bytes(in, size) : NULL;
    return bytes ? tmill__defs_add_text(defs, bytes, strnlen(bytes, size)) : 0;
}

static void read_group(tmill__defs *defs, tmill__pallas_input *in, tmill__words *record) {
    uint64_t self = word(in), name = word(in), type = word(in), paradigm = word(in);
    uint64_t count = tmill__pallas_count(in, 4, 4, "members");
    if (count > TMILL_LONGEST_LIST) tmill__defs_refuse(defs, TMILL_LIST_TOO_LONG);
    if (!tmill__pallas_got(in, !defs->failed && TMILL_RESERVE(*record, TMILL_MAX_FIELDS + count))) return;
    tmill__def_group *group = (tmill__def_group *)record->at;
    *group = (tmill__def_group){.self = self, .name = name, .count = count};
    group->group_type = type <= UINT8_MAX ? type : TMILL_GROUP_TYPE_UNKNOWN;
    group->paradigm = paradigm <= UINT8_MAX ? paradigm : TMILL_PARADIGM_UNKNOWN;
    for (uint64_t i = 0; i < count; i++) group->items[i] = word(in);
}

/* `record` has room for any record that has no list. */
static void read_record(tmill__defs *defs, unsigned kind, tmill__pallas_input *in, tmill__words *record) {
    void *out = record->at;
    if (kind == TMILL_DEF_GROUP) {
        read_group(defs, in, record);
        return;
    }
    if (kind == TMILL_DEF_STRING || kind == TMILL_DEF_ARCHIVE_PROPERTY) {
        record->at[0] = kind == TMILL_DEF_STRING ? word(in) : text(defs, in, 8);
        record->at[1] = text(defs, in, kind == TMILL_DEF_STRING ? 4 : 8);
        return;
    }
    uint64_t self = word(in), name = word(in), third = kind == TMILL_DEF_REGION ? 0 : word(in);
    switch (kind) {
    case TMILL_DEF_REGION:
        *(tmill__def_region *)out = (tmill__def_region){.self = self,
                                                        .name = name,
                                                        .canonical_name = name,
                                                        .description = TMILL_NONE32,
                                                        .source_file = TMILL_NONE32};
        break;
    case TMILL_DEF_ATTRIBUTE: /* padding follows the type */
        *(tmill__def_attribute *)out = (tmill__def_attribute){self, name, word(in) & UINT8_MAX, third};
        break;
    case TMILL_DEF_COMM: *(tmill__def_comm *)out = (tmill__def_comm){self, name, third, word(in), 0}; break;
    case TMILL_DEF_LOCATION_GROUP:
        *(tmill__def_location_group *)out = (tmill__def_location_group){self, name, .creating_location_group = third};
        break;
    default: *(tmill__def_location *)out = (tmill__def_location){self, name, .location_group = third};
    }
}

void tmill__pallas_read_tables(tmill__pallas_tables *tables, uint32_t scope, tmill__pallas_input *in) {
    static const struct {
        uint8_t kind, least_size;
        const char *items;
    } lists[] = {
        {TMILL_DEF_STRING, 8, "strings"},        {TMILL_DEF_REGION, 8, "regions"},
        {TMILL_DEF_ATTRIBUTE, 16, "attributes"}, {TMILL_DEF_GROUP, 20, "groups"},
        {TMILL_DEF_COMM, 16, "communicators"},   {TMILL_DEF_LOCATION_GROUP, 12, "location groups"},
        {TMILL_DEF_LOCATION, 12, "locations"},   {TMILL_DEF_ARCHIVE_PROPERTY, 16, "metadata entries"},
    };
    tmill__words record = {0};
    bool ready = tmill__pallas_got(in, TMILL_RESERVE(record, TMILL_MAX_FIELDS));
    for (size_t i = 0; ready && i < TMILL_COUNT(lists); i++) {
        uint64_t left = tmill__pallas_count(in, 8, lists[i].least_size, lists[i].items);
        for (; left && in->status == TMILL_OK; left--) {
            read_record(&tables->defs, lists[i].kind, in, &record);
            if (in->status == TMILL_OK)
                tmill__pallas_got(in, tmill__pallas_keep(tables, scope, lists[i].kind, record.at));
        }
    }
    tmill__pallas_expect_end(in);
    free(record.at);
}
