/* A kernel's name can run to thousands of characters, and many differ only deep inside their template arguments. A long
 * one first loses its return type, namespaces and parameters. If it is still too long, it keeps its start and the place
 * where it parts from the name that is most like it, which is one of its two neighbours in sorted order. */
#include "profile/kernel_names.h"

#include "base/demangle.h"
#include "base/text.h"
#include "model/devices.h"
#include "model/names.h"

#include <ctype.h>

enum { WIDTH = 60, HEAD = 30, TAIL = 27, CONTEXT = 14 };

typedef struct {
    uint32_t region, whole, compact; /* The last two are texts. */
} long_name;

static bool is_word(char c) { return isalnum((unsigned char)c) || c == '_'; }

static void add_compact(tmill__buffer *out, const char *name) {
    static const char anonymous[] = "(anonymous namespace)::";
    if (!strncmp(name, "void ", 5)) name += 5;
    const char *end = name + strlen(name), *open = end;
    for (int depth = 0; open > name && end[-1] == ')';) {
        open--;
        depth += (*open == ')') - (*open == '(');
        if (!depth) break;
    }
    if (open > name && open[-1] != ' ') end = open;
    for (const char *at = name; at < end;) {
        size_t size = 0;
        while (at + size < end && is_word(at[size])) size++;
        if (!strncmp(at, anonymous, sizeof anonymous - 1)) {
            at += sizeof anonymous - 1;
        } else if (size && !strncmp(at + size, "::", 2)) {
            at += size + 2;
        } else {
            tmill__buffer_add(out, at, size += !size);
            at += size;
        }
    }
}

static int by_text(const void *left, const void *right, void *texts) {
    const long_name *a = left, *b = right;
    const int order = strcmp(tmill__pool_text(texts, a->compact), tmill__pool_text(texts, b->compact));
    return order ? order : strcmp(tmill__pool_text(texts, a->whole), tmill__pool_text(texts, b->whole));
}

static size_t common_start(const tmill__pool *texts, uint32_t first, uint32_t second) {
    const char *a = tmill__pool_text(texts, first), *b = tmill__pool_text(texts, second);
    size_t size = 0;
    while (a[size] && a[size] == b[size]) size++;
    return size;
}

static void add_part(tmill__buffer *out, const char *text, size_t most) {
    const size_t size = tmill__utf8_prefix(text, most);
    tmill__buffer_add(out, text, size);
    if (text[size]) tmill__buffer_text(out, "...");
}

/* `before` and `after` are the nearest other names, or NULL. */
static void add_shortened(tmill__buffer *out, const tmill__pool *texts, const long_name *own, const long_name *before,
                          const long_name *after) {
    const bool has_twin = (before && before->compact == own->compact) || (after && after->compact == own->compact);
    const char *compact = tmill__pool_text(texts, own->compact);
    const char *text = has_twin ? tmill__pool_text(texts, own->whole) : compact;
    const long_name *const others[] = {before, after};
    size_t parting = 0;
    for (size_t i = 0; i < TMILL_COUNT(others); i++)
        if (others[i] && (!has_twin || others[i]->compact == own->compact))
            parting = TMILL_MAX(parting, has_twin ? common_start(texts, own->whole, others[i]->whole)
                                                  : common_start(texts, own->compact, others[i]->compact));
    if (!has_twin && (strlen(text) <= WIDTH || parting + CONTEXT / 2 < WIDTH)) {
        add_part(out, text, WIDTH);
        return;
    }
    size_t from = parting;
    while (from && (!tmill__starts_character(text[from]) || (parting - from < CONTEXT && is_word(text[from - 1]))))
        from--;
    tmill__buffer_add(out, compact, tmill__utf8_prefix(compact, HEAD));
    tmill__buffer_text(out, "...");
    add_part(out, text + from, TAIL);
}

static bool keep(tmill__kernel_names *names, tmill__buffer *text, uint32_t *number) {
    *number = tmill__pool_add_text(&names->texts, tmill__buffer_string(text));
    text->count = 0;
    return *number != TMILL_ABSENT && !text->failed;
}

bool tmill__find_kernel_names(tmill__kernel_names *names, const tmill__defs *defs) {
    TMILL_ARRAY(long_name) all = {0};
    tmill__buffer text = {0};
    const tmill__def_region *region = NULL;
    bool ok = true;
    for (size_t next = 0; ok && (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
        const char *stored = tmill__stored_name(defs, TMILL_IS_REGION, region->self);
        if (!stored || !tmill__is_gpu_region(defs, region->self)) continue;
        char *plain = tmill__demangle(stored);
        const char *name = plain ? plain : stored;
        long_name own = {(uint32_t)region->self, tmill__pool_add_text(&names->texts, name), 0};
        ok = own.whole != TMILL_ABSENT && (!plain || tmill__id_map_put(&names->whole, own.region, own.whole));
        if (ok && strlen(name) > WIDTH) {
            add_compact(&text, name);
            ok = keep(names, &text, &own.compact) && TMILL_PUSH(all, own);
        }
        free(plain);
    }
    if (ok && all.count) qsort_r(all.at, all.count, sizeof *all.at, by_text, &names->texts);
    for (size_t first = 0, end = 0; ok && first < all.count; first = end) {
        uint32_t number = 0;
        while (end < all.count && all.at[end].whole == all.at[first].whole) end++;
        add_shortened(&text, &names->texts, &all.at[first], first ? &all.at[first - 1] : NULL,
                      end < all.count ? &all.at[end] : NULL);
        ok = keep(names, &text, &number);
        for (size_t i = first; ok && i < end; i++) ok = tmill__id_map_put(&names->shortened, all.at[i].region, number);
    }
    free(all.at);
    free(text.at);
    return ok;
}

void tmill__kernel_names_free(tmill__kernel_names *names) {
    tmill__pool_free(&names->texts);
    tmill__id_map_free(&names->whole);
    tmill__id_map_free(&names->shortened);
}

const char *tmill__demangled_name(const tmill__kernel_names *names, uint32_t region) {
    const uint32_t text = tmill__id_map_get(&names->whole, region);
    return text != TMILL_ABSENT ? tmill__pool_text(&names->texts, text) : NULL;
}

const char *tmill__whole_name(const tmill__kernel_names *names, tmill__trace *trace, uint32_t region, char *spare) {
    const char *demangled = tmill__demangled_name(names, region);
    return demangled ? demangled : tmill__trace_name(trace, TMILL_IS_REGION, region, spare);
}

const char *tmill__screen_name(const tmill__kernel_names *names, tmill__trace *trace, uint32_t region, char *spare) {
    const uint32_t text = tmill__id_map_get(&names->shortened, region);
    return text != TMILL_ABSENT ? tmill__pool_text(&names->texts, text)
                                : tmill__whole_name(names, trace, region, spare);
}
