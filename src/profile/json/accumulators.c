#include "profile/json/accumulators.h"

#include "base/text.h"

uint64_t *tmill__tally_row(tmill__named_tallies *tallies, const char *name) {
    tmill__buffer *clean = &tallies->scratch;
    clean->count = 0;
    tmill__add_utf8(clean, name);
    uint32_t number = tmill__pool_add(&tallies->names, clean->at, clean->count);
    if (number == tallies->rows.count && !TMILL_PUSH(tallies->rows, (tmill__tally_values){.name = number}))
        clean->failed = true;
    if (number == TMILL_ABSENT) clean->failed = true;
    return clean->failed ? tallies->lost.values : tallies->rows.at[number].values;
}

static int by_name(const void *a, const void *b, void *names) {
    return strcmp(tmill__pool_text(names, ((const tmill__tally_values *)a)->name),
                  tmill__pool_text(names, ((const tmill__tally_values *)b)->name));
}

void tmill__tallies_sort(tmill__named_tallies *tallies) {
    if (tallies->rows.count)
        qsort_r(tallies->rows.at, tallies->rows.count, sizeof *tallies->rows.at, by_name, &tallies->names);
}

void tmill__tallies_end(tmill__named_tallies *tallies, tmill__json *json) {
    json->sink->text.failed |= tallies->scratch.failed;
    tmill__pool_free(&tallies->names);
    free(tallies->rows.at);
    free(tallies->scratch.at);
}

void tmill__add_tallies(tmill__json *json, const char *key, const tmill__named_tallies *tallies, size_t first,
                        const char *const *names, bool zeros) {
    if (!tallies->rows.count) return;
    tmill__json_open(json, key, '{');
    for (size_t i = 0; i < tallies->rows.count; i++) {
        const uint64_t *values = tallies->rows.at[i].values + first;
        tmill__json_open(json, tmill__pool_text(&tallies->names, tallies->rows.at[i].name), '{');
        for (size_t k = 0; names[k]; k++)
            if (zeros || values[k]) tmill__json_unsigned(json, names[k], values[k]);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, '}');
}
