/* Prints the items that the structure API gives: walk TRACE SALVAGE DEPTH EVENTS. It enters items to that depth, and if
 * EVENTS is 1 it adds the last event of each that it does not enter. The exit status is the library's. */
#include <tracemill/structure.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_item(const tmill_item *item) {
    static const char *const types[] = {"event", "sequence", "loop"};
    printf("%" PRIu64 "\t%" PRIu64 "\t%s\t%" PRIu64 "\t%" PRIu64 "\t%s\t%s\t", item->location->id, item->depth,
           types[item->type], item->iterations, item->events, item->kind ? item->kind : "",
           item->region ? item->region : "");
    printf("%" PRIu64 "\t%" PRIu64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t", item->sequence, item->count,
           item->total, item->min, item->max);
}

static tmill_status print_last_event(tmill_structure *structure, const tmill_item *item, tmill_error *err) {
    const tmill_event *event = NULL;
    if (tmill_structure_event(structure, item->events, &event, NULL) != TMILL_ERR_ARGUMENT) abort();
    tmill_status status = tmill_structure_event(structure, item->events - 1, &event, err);
    if (status) return status;
    printf("%" PRId64 " %s", event->time, event->kind);
    const tmill_value *value = NULL;
    for (size_t i = 0; (value = tmill_event_value(event, i)); i++)
        printf(" %s%" PRIu64, value->is_attribute ? "@" : "", value->number.as_unsigned);
    return TMILL_OK;
}

int main(int argc, char **argv) {
    tmill_reader *reader = NULL;
    tmill_structure *structure = NULL;
    const tmill_item *item = NULL;
    tmill_error err;
    if (argc != 5) return 100;
    uint64_t depth = strtoull(argv[3], NULL, 10);
    tmill_status status =
        tmill_reader_open(argv[1], (const char *[]){*argv[2] == '1' ? "salvage" : NULL, NULL}, &reader, &err);
    if (!status) status = tmill_structure_open(reader, TMILL_ALL_LOCATIONS, &structure, &err);
    while (!status && !(status = tmill_structure_next(structure, &item, &err)) && item) {
        print_item(item);
        if (item->depth < depth) tmill_structure_enter(structure);
        if (*argv[4] == '1' && (item->depth == depth || item->type == TMILL_ITEM_EVENT))
            status = print_last_event(structure, item, &err);
        putchar('\n');
    }
    if (status) fprintf(stderr, "%s: %s\n", err.file, err.message);
    tmill_structure_close(structure);
    tmill_reader_close(reader);
    return (int)status;
}
