/* The routes findings and critical: what the analysis says. Until it is done they list nothing. */
#include "view/routes/answer.h"

#include "analysis/wording.h"

#include <math.h>

static void write_causes(tmill__answer *self, const char *key, const tmill__insights *insights,
                         const tmill__shown_causes *causes) {
    tmill__json_open(&self->json, key, '[');
    for (size_t i = 0; i < causes->count; i++) {
        const tmill__shown_cause *cause = &causes->at[i];
        tmill__json_open(&self->json, NULL, '{');
        tmill__write_text(self, "text", tmill__pool_text(&insights->texts, cause->text));
        tmill__write_row(self, "row", cause->row);
        tmill__write_function(self, "function", cause->function);
        tmill__json_unsigned(&self->json, "time", cause->time);
        tmill__json_short_real(&self->json, "share", cause->share);
        tmill__json_close(&self->json, '}');
    }
    tmill__json_close(&self->json, ']');
}

static void write_finding(tmill__answer *self, const tmill__insights *insights, const tmill__shown_finding *shown) {
    const tmill__finding *finding = &shown->finding;
    tmill__shown_wait worst = shown->worst;
    uint64_t time = 0, count = 0;
    for (size_t i = 0; i < shown->waits.count; i++) {
        const int64_t inside = tmill__overlap(shown->waits.at[i].span, self->window);
        if (inside > tmill__overlap(worst.span, self->window)) worst = shown->waits.at[i];
        time = tmill__add_ticks(time, (uint64_t)inside);
        count += inside > 0;
    }
    tmill__json_open(&self->json, NULL, '{');
    tmill__write_text(self, "text", tmill__pool_text(&insights->texts, shown->text));
    if (shown->advice != TMILL_ABSENT)
        tmill__write_text(self, "advice", tmill__pool_text(&insights->texts, shown->advice));
    tmill__write_text(self, "state", tmill__state_names[finding->state]);
    tmill__write_function(self, "function", shown->function);
    tmill__json_short_real(&self->json, "share", finding->share);
    tmill__json_unsigned(&self->json, "time", finding->time);
    tmill__json_unsigned(&self->json, "count", finding->count);
    write_causes(self, "causes", insights, &shown->causes);
    if (shown->waits.count) { /* The analysis gives only the sums of some states, such as idle devices. */
        tmill__json_open(&self->json, "window", '{');
        tmill__json_unsigned(&self->json, "time", time);
        tmill__json_unsigned(&self->json, "count", count);
        tmill__json_close(&self->json, '}');
    }
    tmill__json_open(&self->json, "worst", '{');
    tmill__write_row(self, "row", worst.row);
    tmill__write_time(self, "start", worst.span.from);
    tmill__write_time(self, "end", worst.span.until);
    tmill__json_close(&self->json, '}');
    tmill__write_row(self, "late_row", worst.late_row);
    tmill__json_close(&self->json, '}');
}

static void write_efficiency(tmill__answer *self, const tmill__insights *insights) {
#define AS_NAME(PART, key, name) name,
    static const char *const loss_names[] = {TMILL_LOSSES(AS_NAME)};
    tmill__json_open(&self->json, "efficiency", '{');
    tmill__json_short_real(&self->json, "parallel", insights->efficiency.parallel);
    tmill__json_short_real(&self->json, "load_balance", insights->efficiency.load_balance);
    tmill__json_short_real(&self->json, "communication", insights->efficiency.communication);
    tmill__json_short_real(&self->json, "devices", insights->devices.count ? insights->device_efficiency : (double)NAN);
    tmill__json_close(&self->json, '}');
    tmill__json_open(&self->json, "measured", '{');
    tmill__write_text(self, "name", insights->measured_name);
    tmill__write_time(self, "from", insights->measured.from);
    tmill__write_time(self, "until", insights->measured.until);
    tmill__json_close(&self->json, '}');
    tmill__json_open(&self->json, "lost", '{');
    for (size_t i = 0; i < TMILL_LOSS_KINDS; i++) tmill__json_short_real(&self->json, loss_names[i], insights->lost[i]);
    tmill__json_close(&self->json, '}');
}

static void write_devices(tmill__answer *self, const tmill__insights *insights) {
    tmill__json_open(&self->json, "devices", '[');
    for (size_t i = 0; i < insights->devices.count; i++) {
        const tmill__shown_device *device = &insights->devices.at[i];
        tmill__json_open(&self->json, NULL, '{');
        tmill__write_text(self, "text", tmill__pool_text(&insights->texts, device->text));
        tmill__write_row(self, "row", device->row);
        tmill__json_short_real(&self->json, "kernels", device->kernels);
        tmill__json_short_real(&self->json, "communication", device->communication);
        tmill__json_short_real(&self->json, "copies", device->copies);
        tmill__json_short_real(&self->json, "idle", device->idle);
        tmill__json_close(&self->json, '}');
    }
    tmill__json_close(&self->json, ']');
}

tmill_status tmill__answer_findings(tmill__answer *self) {
    const tmill__insights *insights = tmill__open_insights(self, self->viewer->findings_state);
    tmill__write_text(self, "verdict", insights->verdict.count ? insights->verdict.at : NULL);
    tmill__write_texts(self, "notes", &insights->notes);
    tmill__write_texts(self, "proportions", &insights->proportions);
    tmill__write_text(self, "none", insights->why_none);
    write_efficiency(self, insights);
    write_devices(self, insights);
    write_causes(self, "root_causes", insights, &insights->root_causes);
    tmill__json_open(&self->json, "findings", '[');
    for (size_t i = 0; i < insights->findings.count; i++) write_finding(self, insights, &insights->findings.at[i]);
    tmill__json_close(&self->json, ']');
    tmill__json_close(&self->json, '}');
    return TMILL_OK;
}

/* Returns the first stretch of the critical path that ends after a time. */
static size_t stretch_after(const tmill__insights *insights, int64_t time) {
    size_t low = 0, high = insights->critical_path.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (insights->critical_path.at[middle].span.until <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Lists each stretch that is under way in the middle of a pixel, so a row gets pixels in proportion to its time. */
tmill_status tmill__answer_critical(tmill__answer *self) {
    const tmill__insights *insights = tmill__open_insights(self, self->viewer->findings_state);
    size_t written = SIZE_MAX;
    tmill__json_open(&self->json, "stretches", '[');
    for (uint32_t x = 0; x < self->width; x++) {
        const int64_t middle = tmill__pixel_start(self, x) + tmill__pixel_length(self) / 2;
        const size_t at = stretch_after(insights, middle);
        if (at == insights->critical_path.count) break;
        const tmill__row_stretch *stretch = &insights->critical_path.at[at];
        if (at == written || stretch->span.from > middle) continue;
        tmill__write_row(self, NULL, stretch->row);
        tmill__write_time(self, NULL, stretch->span.from);
        tmill__write_time(self, NULL, stretch->span.until);
        written = at;
    }
    tmill__json_close(&self->json, ']');
    tmill__json_close(&self->json, '}');
    return TMILL_OK;
}
