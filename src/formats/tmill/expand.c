/* A sequence is spelled out once, and copied from there after that. */
#include "formats/tmill/grammar.h"

typedef struct {
    const tmill__item *next, *end;
} open_sequence;

enum { SHORT = 8 }; /* tokens that are copied at a fixed size */

static inline uint32_t *repeat(uint32_t *out, const uint32_t *from, size_t size, uint32_t count) {
    for (; count; count--, out += size)
        if (size <= SHORT)
            memmove(out, from, SHORT * sizeof *out);
        else
            memcpy(out, from, size * sizeof *out);
    return out;
}

bool tmill__expand_grammar(tmill__block *block) {
    const tmill__segment *last = &block->segments.at[block->segments.count - 1];
    const size_t events = (size_t)last->first_event + last->events, shapes = block->shapes.count;
    const uint32_t **spelled = calloc(block->sequences.count + 1, sizeof *spelled);
    open_sequence *stack = calloc(block->sequences.count + 1, sizeof *stack);
    block->tokens.count = 0;
    bool ok = spelled && stack && TMILL_RESERVE(block->tokens, events + SHORT);
    uint32_t *out = block->tokens.at;
    for (size_t i = 0; ok && i < block->segments.count; i++) {
        const tmill__item *root = block->items.at + block->segments.at[i].first_item;
        open_sequence *top = stack;
        for (*top = (open_sequence){root, root + block->segments.at[i].length}; top > stack || top->next < top->end;) {
            bool resumes = top->next == top->end; /* the item above has had its first occurrence */
            const tmill__item *item = (top -= resumes)->next;
            size_t number = item->symbol - shapes;
            if (item->symbol < shapes) {
                for (uint32_t left = item->count; left; left--) *out++ = item->symbol;
            } else if (spelled[number]) {
                out = repeat(out, spelled[number], block->sequences.at[number].events, item->count - resumes);
            } else {
                const tmill__item *first = block->items.at + block->sequences.at[number].first_item;
                spelled[number] = out;
                *++top = (open_sequence){first, first + block->sequences.at[number].length};
                continue;
            }
            top->next++;
        }
    }
    block->tokens.count = ok ? events : 0;
    free(spelled);
    free(stack);
    return ok;
}
