/* The row is painted once more, from the index without the exclusions. A pixel keeps the kind that it has there if its
 * function there is an excluded one. */
#include "view/routes/excluded.h"

static uint8_t category_of(const tmill__view_paths *paths, uint32_t node) {
    return paths->functions.at[paths->tree.nodes.at[node].function].category;
}

/* TMILL_CATEGORIES if the pixel keeps its colour. */
static uint8_t kind_at(const tmill__pixel_row *painted, const tmill__pixel_row *whole, uint32_t x) {
    const tmill__viewer *viewer = painted->answer->viewer;
    const tmill__view_paths *all = &viewer->unexcluded->index.paths;
    const uint32_t shown = painted->pixels[x], node = whole->pixels[x];
    if (!shown || !node || !viewer->is_excluded[all->tree.nodes.at[node].function]) return TMILL_CATEGORIES;
    const uint8_t category = category_of(all, node);
    return category == category_of(&viewer->index.paths, shown) ? TMILL_CATEGORIES : category;
}

/* In an expanded row, the caller's own time is in its innermost lane. */
static uint32_t lane_at(const tmill__pixel_row *painted, uint32_t x) {
    const uint32_t depth = painted->answer->index->paths.tree.nodes.at[painted->pixels[x]].depth;
    return painted->expanded ? TMILL_MIN(depth, TMILL_MAX_STACK_LEVELS) - 1 : 0;
}

static void write_kind(const tmill__pixel_row *painted, const tmill__pixel_row *whole, uint8_t category) {
    tmill__json *json = &painted->answer->json;
    bool any = false;
    for (uint32_t x = 0, end = 1, width = painted->answer->width; x < width; x = end++) {
        if (kind_at(painted, whole, x) != category) continue;
        while (end < width && kind_at(painted, whole, end) == category && lane_at(painted, end) == lane_at(painted, x))
            end++;
        if (!any) tmill__json_open(json, tmill__category_keys[category], '[');
        any = true;
        const uint32_t run[] = {x, end - x, lane_at(painted, x)};
        for (size_t i = 0; i < TMILL_COUNT(run); i++) tmill__json_unsigned(json, NULL, run[i]);
    }
    if (any) tmill__json_close(json, ']');
}

tmill_status tmill__write_excluded(const tmill__pixel_row *painted, uint32_t row) {
    tmill__answer answer = *painted->answer;
    const size_t location = answer.index->rows.at[row].location->index;
    answer.viewer = answer.viewer->unexcluded;
    answer.index = &answer.viewer->index;
    answer.expanded = calloc(answer.index->rows.count + 1, sizeof *answer.expanded);
    tmill__pixel_row whole = {.answer = &answer,
                              .edges = painted->edges,
                              .shown = painted->answer->viewer->every_node,
                              .pixels = calloc(answer.width, sizeof *whole.pixels),
                              .busy = calloc(answer.width, sizeof *whole.busy)};
    const tmill_status status = answer.expanded && whole.pixels && whole.busy
                                    ? tmill__paint_row(&whole, answer.index->row_of[location])
                                    : tmill__no_memory(answer.err);
    tmill__json_open(&painted->answer->json, "excluded", '{');
    for (uint8_t category = 0; status == TMILL_OK && category < TMILL_CATEGORIES; category++)
        write_kind(painted, &whole, category);
    tmill__json_close(&painted->answer->json, '}');
    free(answer.expanded);
    free(whole.pixels);
    free(whole.busy);
    free(whole.outliers.at);
    return status;
}
