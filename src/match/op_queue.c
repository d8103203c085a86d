#include "match/op_queue.h"

#include <assert.h>

enum { PAGE_SIZE = TMILL_PAGE_OPS * sizeof(tmill__matched_op), PAGES_FOR_EACH_LOCATION = 12 };
enum { EVICTIONS_FOR_A_PAGE = 256 };

bool tmill__op_queue_init(tmill__op_queue *queue, tmill__match_store *store, size_t locations) {
    const size_t pages = store->budget / 4 / PAGE_SIZE;
    *queue = (tmill__op_queue){.store = store,
                               .locations = calloc(locations + 1, sizeof *queue->locations),
                               .location_count = locations,
                               .most_pages = pages ? pages + PAGES_FOR_EACH_LOCATION * locations : 0};
    return queue->locations;
}

void tmill__op_queue_free(tmill__op_queue *queue) {
    for (size_t at = 0; queue->locations && at < queue->location_count; at++) {
        for (size_t i = 0; i < queue->locations[at].pages.count; i++) free(queue->locations[at].pages.at[i].ops);
        free(queue->locations[at].pages.at);
    }
    for (size_t i = 0; i < queue->spare_pages.count; i++) free(queue->spare_pages.at[i]);
    free(queue->spare_pages.at);
    free(queue->resident.at);
    free(queue->locations);
    *queue = (tmill__op_queue){0};
}

static void release(tmill__op_queue *queue, tmill__op_page *page) {
    if (page->ops && !TMILL_PUSH(queue->spare_pages, page->ops)) free(page->ops);
    page->ops = NULL;
}

tmill__matched_op *tmill__op_queue_fetch(tmill__op_queue *queue, tmill__op_ref ref) {
    tmill__location_queue *own = &queue->locations[tmill__op_location(ref)];
    const uint64_t number = tmill__op_index(ref) / TMILL_PAGE_OPS;
    const size_t place = number - own->first_page;
    assert(number >= own->freed_pages || !tmill__store_is_sound(queue->store));
    if (tmill__store_is_sound(queue->store) &&
        tmill__store_check(queue->store, TMILL_EXTEND(own->pages, place + 1) && TMILL_PUSH(queue->resident, ref))) {
        tmill__op_page *page = &own->pages.at[place];
        page->ops = queue->spare_pages.count ? queue->spare_pages.at[--queue->spare_pages.count] : calloc(1, PAGE_SIZE);
        if (tmill__store_check(queue->store, page->ops) &&
            (!page->stored_at || tmill__store_read(queue->store, page->stored_at - 1, page->ops, PAGE_SIZE)))
            return &page->ops[ref % TMILL_PAGE_OPS];
        release(queue, page);
    }
    queue->failed =
        (tmill__matched_op){.op = {.flags = TMILL_ENDS_CALL, .kind = TMILL_CANCELLATION}, .outcome = TMILL_IS_SETTLED};
    return &queue->failed;
}

/* NULL if it has been passed. */
static tmill__op_page *page_of(const tmill__op_queue *queue, tmill__op_ref ref) {
    const tmill__location_queue *own = &queue->locations[tmill__op_location(ref)];
    const uint64_t number = tmill__op_index(ref) / TMILL_PAGE_OPS;
    return number < own->freed_pages ? NULL : &own->pages.at[number - own->first_page];
}

/* If many pages are still in use, all of them go. Those that are needed again are few beside the budget. */
void tmill__op_queue_evict(tmill__op_queue *queue) {
    size_t kept = 0;
    for (size_t i = 0; i < queue->resident.count; i++)
        if (page_of(queue, queue->resident.at[i])) queue->resident.at[kept++] = queue->resident.at[i];
    queue->resident.count = kept;
    if (kept <= queue->most_pages / 4 * 3) return;
    for (size_t i = 0; i < kept; i++) {
        tmill__op_page *page = page_of(queue, queue->resident.at[i]);
        if (!page->ops) continue;
        if (!page->stored_at) page->stored_at = tmill__store_reserve(queue->store, PAGE_SIZE) + 1;
        tmill__store_write(queue->store, page->stored_at - 1, page->ops, PAGE_SIZE);
        release(queue, page);
    }
    queue->resident.count = 0;
    /* Without a budget each step would write and read the pages that it uses, so a long run earns a few of them. */
    if (++queue->evictions % EVICTIONS_FOR_A_PAGE == 0 &&
        queue->most_pages < PAGES_FOR_EACH_LOCATION * queue->location_count)
        queue->most_pages += queue->location_count;
}

void tmill__op_queue_pass(tmill__op_queue *queue, uint32_t location, uint64_t index) {
    tmill__location_queue *own = &queue->locations[location];
    const uint64_t end = TMILL_MIN(index / TMILL_PAGE_OPS, own->first_page + own->pages.count);
    for (; own->freed_pages < end; own->freed_pages++)
        release(queue, &own->pages.at[own->freed_pages - own->first_page]);
    const size_t freed = own->freed_pages - own->first_page;
    if (freed < 16 || freed < own->pages.count / 2) return;
    own->pages.count -= freed;
    own->first_page += freed;
    memmove(own->pages.at, own->pages.at + freed, own->pages.count * sizeof *own->pages.at);
}
