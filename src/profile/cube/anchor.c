/* anchor.xml, with its metrics and call tree. */
#include "profile/cube/cube.h"

#include "engine/coverage.h"
#include "model/names.h"

static void add_metrics(tmill__cube_xml *self) {
    const tmill__cube *cube = self->cube;
    tmill__buffer_text(self->out, "<metrics>\n");
    for (size_t id = 0; id < cube->metrics.count; id++) {
        const tmill__cube_metric *metric = &cube->metrics.at[id];
        tmill__xml_number(self, "<metric id=\"", id, "\" type=\"EXCLUSIVE\">\n");
        tmill__xml_element(self, "disp_name", tmill__pool_text(&cube->texts, metric->name));
        tmill__xml_element(self, "uniq_name", tmill__pool_text(&cube->unique_names, metric->unique));
        tmill__xml_element(self, "dtype", metric->type);
        tmill__xml_element(self, "uom", metric->unit);
        tmill__xml_element(self, "url", "");
        tmill__xml_element(self, "descr", metric->description);
        if (metric->is_child) tmill__buffer_text(self->out, "</metric>\n");
        if (id + 1 == cube->metrics.count || !metric[1].is_child) tmill__buffer_text(self->out, "</metric>\n");
    }
    tmill__buffer_text(self->out, "</metrics>\n");
}

/* `region` is NULL for one that is made up. */
static void add_region(tmill__cube_xml *self, size_t id, const char *name, const tmill__def_region *region) {
    const tmill__defs *defs = &self->trace->defs;
    const char *mangled = region ? tmill__defs_string(defs, region->canonical_name) : NULL;
    tmill__spare spare;
    tmill__xml_number(self, "<region id=\"", id, "\" mod=\"");
    tmill__xml_text(self, region ? tmill__defs_string(defs, region->source_file) : "");
    tmill__buffer_format(self->out, "\" begin=\"%d\" end=\"%d\">\n", region ? (int)region->begin_line_number : -1,
                         region ? (int)region->end_line_number : -1);
    tmill__xml_element(self, "name", name);
    tmill__xml_element(self, "mangled_name", mangled && *mangled ? mangled : name);
    tmill__xml_element(self, "paradigm", tmill__enum_name(TMILL_IS_PARADIGM, region ? region->paradigm : 0, spare));
    tmill__xml_element(self, "role", tmill__enum_name(TMILL_IS_ROLE, region ? region->region_role : 0, spare));
    tmill__xml_element(self, "url", "");
    tmill__xml_element(self, "descr", region ? tmill__defs_string(defs, region->description) : "");
    tmill__buffer_text(self->out, "</region>\n");
}

static void add_program(tmill__cube_xml *self) {
    const tmill__profile *profile = self->cube->view->profile;
    const tmill__defs *defs = &self->trace->defs;
    const tmill__def_region *region = NULL;
    tmill__id_map ids = {0};
    tmill__spare spare;
    uint32_t count = 0, first = !self->cube->has_root;
    tmill__buffer_text(self->out, "<program>\n");
    if (self->cube->has_root) add_region(self, count++, "(all)", NULL);
    for (size_t next = 0; (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
        if (tmill__profile_region(profile, (uint32_t)region->self) != region->self) continue;
        self->out->failed |= !tmill__id_map_put(&ids, region->self, count);
        const char *demangled = tmill__demangled_name(&self->cube->view->names, (uint32_t)region->self);
        add_region(self, count++, demangled ? demangled : tmill__name(defs, TMILL_IS_REGION, region->self, spare),
                   region);
    }
    for (size_t node = 1; node < profile->tree.nodes.count; node++) {
        uint32_t undefined = profile->tree.nodes.at[node].region;
        if (tmill__id_map_get(&ids, undefined) != TMILL_ABSENT) continue;
        self->out->failed |= !tmill__id_map_put(&ids, undefined, count);
        add_region(self, count++, tmill__trace_name(self->trace, TMILL_IS_REGION, undefined, spare), NULL);
    }
    for (size_t node = first; node < profile->tree.nodes.count; node++) {
        tmill__xml_number(self, "<cnode id=\"", node - first, "\" calleeId=\"");
        tmill__xml_number(self, "", node ? tmill__id_map_get(&ids, profile->tree.nodes.at[node].region) : 0, "\">\n");
        uint32_t next_depth = node + 1 < profile->tree.nodes.count ? profile->tree.nodes.at[node + 1].depth : first;
        for (uint32_t open = profile->tree.nodes.at[node].depth + 1; open > next_depth; open--)
            tmill__buffer_text(self->out, "</cnode>\n");
    }
    tmill__buffer_text(self->out, "</program>\n");
    tmill__id_map_free(&ids);
}

/* Cube refuses a newer version than its own, so 4.7 is declared only where its accelerator types are needed. */
static const char *format_version(const tmill__cube *cube) {
    const tmill__locations *chosen = &cube->view->selection->locations;
    for (size_t i = 0; i < chosen->count; i++) {
        const tmill__def_location *location = chosen->at[i]->def;
        const tmill__def_location_group *group =
            tmill__defs_find(&cube->view->profile->trace->defs, TMILL_DEF_LOCATION_GROUP, location->location_group);
        if (location->location_type == TMILL_LOCATION_TYPE_ACCELERATOR_STREAM ||
            (group && group->location_group_type == TMILL_LOCATION_GROUP_TYPE_ACCELERATOR))
            return "4.7";
    }
    return "4.4";
}

static void add_coverage(tmill__cube_xml *self) {
    tmill__buffer lines = {0};
    tmill__describe_coverage(self->cube->view->selection, true, &lines);
    if (lines.count) {
        tmill__buffer_text(self->out, "<attr key=\"" TMILL_COVERAGE_KEY "\" value=\"");
        tmill__buffer_byte(&lines, '\0');
        for (char *rest = lines.failed ? NULL : lines.at; rest;) { /* an attribute holds no line ends */
            tmill__xml_text(self, strsep(&rest, "\n"));
            if (rest) tmill__buffer_text(self->out, " | ");
        }
        tmill__buffer_text(self->out, "\"/>\n");
    }
    self->out->failed |= lines.failed;
    free(lines.at);
}

void tmill__cube_anchor(tmill__cube *cube, tmill__buffer *out) {
    tmill__cube_xml self = {cube, cube->view->profile->trace, out, {0}};
    tmill__buffer_format(out,
                         "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\n<cube version=\"%s\">\n"
                         "<attr key=\"Creator\" value=\"Tracemill " TMILL_VERSION "\"/>\n",
                         format_version(cube));
    add_coverage(&self);
    tmill__buffer_text(out, "<doc>\n<mirrors>\n</mirrors>\n</doc>\n");
    add_metrics(&self);
    add_program(&self);
    tmill__cube_system(&self);
    tmill__buffer_text(out, "</cube>\n");
    out->failed |= self.clean.failed;
    free(self.clean.at);
}
