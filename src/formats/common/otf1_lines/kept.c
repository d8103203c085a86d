#include "formats/common/otf1_lines/kept.h"

bool tmill__otf1_parse_kept(const tmill__defs *defs, uint64_t field, otf1_record *record) {
    otf1_why why;
    return tmill__otf1_parse(tmill__defs_text(defs, field), record, why);
}

bool tmill__otf1_parse_event(const tmill__ev_otf1_record *line, tmill__buffer *text, otf1_record *record) {
    otf1_why why;
    text->count = 0;
    for (uint64_t i = 0; i < line->count; i++) tmill__buffer_byte(text, (unsigned)line->items[i]);
    return tmill__otf1_parse(tmill__buffer_string(text), record, why);
}

bool tmill__otf1_find_origin(otf1_origin *origin, const tmill__defs *defs) {
    const tmill__def_otf1_definition *line = NULL;
    const tmill__def_attribute *attribute = NULL;
    otf1_record record;
    *origin = (otf1_origin){0};
    memset(origin->extras, 0xff, sizeof origin->extras);
    for (size_t next = 0; (line = tmill__defs_next(defs, TMILL_DEF_OTF1_DEFINITION, &next));) {
        origin->native = true;
        if (!tmill__otf1_parse_kept(defs, line->text, &record)) continue;
        if (!tmill__otf1_learn(&origin->codes, &record)) return false;
        if (record.kind == OTF1_DEF_GROUP && !tmill__map_put(&origin->groups, record.value[0], 0)) return false;
    }
    for (size_t next = 0; origin->native && (attribute = tmill__defs_next(defs, TMILL_DEF_ATTRIBUTE, &next));) {
        const char *name = tmill__defs_string(defs, attribute->name);
        for (unsigned i = 0; name && i < OTF1_EXTRAS; i++)
            if (!strcmp(name, tmill__otf1_extra_names[i])) origin->extras[i] = attribute->self;
    }
    return true;
}

void tmill__otf1_free_origin(otf1_origin *origin) {
    tmill__otf1_free_codes(&origin->codes);
    tmill__map_free(&origin->groups);
}
