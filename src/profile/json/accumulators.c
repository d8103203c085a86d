#include "profile/json/accumulators.h"

#include "base/text.h"

uint64_t *tmill__accumulator_row(tmill__named_sums *accumulators, const char *name) {
    tmill__buffer *clean = &accumulators->scratch;
    clean->count = 0;
    tmill__add_utf8(clean, name);
    uint32_t number = tmill__pool_add(&accumulators->names, clean->at, clean->count);
    if (number == accumulators->rows.count && !TMILL_PUSH(accumulators->rows, (tmill__sums){.name = number}))
        clean->failed = true;
    if (number == TMILL_ABSENT) clean->failed = true;
    return clean->failed ? accumulators->lost.values : accumulators->rows.at[number].values;
}

static int by_name(const void *a, const void *b, void *names) {
    return strcmp(tmill__pool_text(names, ((const tmill__sums *)a)->name),
                  tmill__pool_text(names, ((const tmill__sums *)b)->name));
}

void tmill__accumulators_sort(tmill__named_sums *accumulators) {
    if (accumulators->rows.count)
        qsort_r(accumulators->rows.at, accumulators->rows.count, sizeof *accumulators->rows.at, by_name,
                &accumulators->names);
}

void tmill__accumulators_end(tmill__named_sums *accumulators, tmill__json *json) {
    json->sink->text.failed |= accumulators->scratch.failed;
    tmill__pool_free(&accumulators->names);
    free(accumulators->rows.at);
    free(accumulators->scratch.at);
}

void tmill__add_sums(tmill__json *json, const char *key, const tmill__named_sums *accumulators, size_t first,
                     const char *const *names, bool zeros) {
    if (!accumulators->rows.count) return;
    tmill__json_open(json, key, '{');
    for (size_t i = 0; i < accumulators->rows.count; i++) {
        const uint64_t *values = accumulators->rows.at[i].values + first;
        tmill__json_open(json, tmill__pool_text(&accumulators->names, accumulators->rows.at[i].name), '{');
        for (size_t k = 0; names[k]; k++)
            if (zeros || values[k]) tmill__json_unsigned(json, names[k], values[k]);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, '}');
}
