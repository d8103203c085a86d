/* What OTF 1 says and the model does not: parents, and the ids and names of collectives. */
#include "formats/vtf3/conversion.h"

static void learn(tmill__vtf_catalog *catalog, const otf1_record *line) {
    tmill__vtf_otf1 *otf1 = &catalog->otf1;
    uint32_t id = (uint32_t)line->value[0];
    bool ok = tmill__otf1_learn(&otf1->codes, line);
    if (line->kind == OTF1_DEF_PROCESS) {
        ok &= TMILL_PUSH(otf1->processes, (tmill__vtf_process){id, (uint32_t)line->value[2]});
        if (line->value[1] && tmill__map_get(&otf1->names, id) == TMILL_ABSENT)
            ok &= tmill__map_put(&otf1->names, id, tmill__vtf_text(catalog, line->text[1], line->value[1]));
    } else if (line->kind == OTF1_DEF_GROUP) {
        ok &= tmill__map_put(&otf1->groups, id, 0);
    } else if (line->kind == OTF1_DEF_COLLECTIVE) {
        tmill__vtf_name_token(catalog, VTF_OPERATION_NAME, id, line->text[1], line->value[1]);
    }
    catalog->failed |= !ok;
}

void tmill__vtf_learn_otf1(tmill__vtf_catalog *catalog) {
    const tmill__defs *defs = &catalog->trace->defs;
    const tmill__def_otf1_definition *kept = NULL;
    const tmill__def_attribute *attribute = NULL;
    tmill__vtf_otf1 *otf1 = &catalog->otf1;
    otf1_record line;
    otf1_why why;
    for (size_t next = 0; (kept = tmill__defs_next(defs, TMILL_DEF_OTF1_DEFINITION, &next));) {
        otf1->is_source = true;
        if (tmill__otf1_parse(tmill__defs_text(defs, kept->text), &line, why)) learn(catalog, &line);
    }
    memset(otf1->extras, 0xff, sizeof otf1->extras);
    for (size_t next = 0; otf1->is_source && (attribute = tmill__defs_next(defs, TMILL_DEF_ATTRIBUTE, &next));) {
        const char *name = tmill__defs_string(defs, attribute->name);
        for (unsigned i = 0; name && i < OTF1_EXTRAS; i++)
            if (!strcmp(name, tmill__otf1_extra_names[i])) otf1->extras[i] = attribute->self;
    }
}
