/* OTF2's tools want the ids of each kind to count from 0, and those of a trace from OTF 1 do not. */
#include "formats/otf2/write.h"

static bool is_renumbered(tmill__meaning space) {
    return space < (tmill__meaning)TMILL_MAPPED_SPACES && space != TMILL_IS_STRING && space != TMILL_IS_LOCATION;
}

bool tmill__otf2_choose_ids(tmill__otf2_writing *writing) {
    const tmill__defs *defs = &writing->run->selection->trace->defs;
    uint64_t counts[TMILL_MAPPED_SPACES] = {0};
    size_t next = 0;
    bool ok = true;
    writing->from_otf1 = tmill__defs_next(defs, TMILL_DEF_OTF1_DEFINITION, &next) != NULL;
    for (size_t i = 0; ok && writing->from_otf1 && i < defs->list.count; i++) {
        tmill__meaning space = tmill__record_space(&tmill__definitions[defs->list.at[i].kind]);
        const uint64_t *self = tmill__defs_at(defs, i);
        if (!is_renumbered(space) || tmill__defs_place(defs, space, *self) != i) continue;
        uint64_t id = counts[space]++;
        ok = tmill__mapping_add(&writing->ids, space, *self, id);
        /* A reference that was undefined stays so. */
        if (ok && tmill__defs_place(defs, space, id) == TMILL_ABSENT)
            ok = tmill__mapping_add(&writing->ids, space, id, TMILL_NONE32 - 1 - id);
    }
    return ok;
}

void tmill__otf2_renumber(const tmill__otf2_writing *writing, unsigned kind, uint64_t *words) {
    bool of_regions = kind == TMILL_DEF_GROUP && ((tmill__def_group *)words)->group_type == TMILL_GROUP_TYPE_REGIONS;
    for (tmill__fields at = tmill__fields_of(&tmill__definitions[kind], words); tmill__next_field(&at);) {
        tmill__meaning space = of_regions && at.field->item ? TMILL_IS_REGION : tmill__field_space(&at);
        if (space == TMILL_IS_METRIC_MEMBER) space = TMILL_IS_METRIC; /* a counter is both, under one id */
        if (is_renumbered(space)) words[at.word] = tmill__mapping_id(&writing->ids, space, words[at.word]);
    }
}
