/* The order and the recursion marks of random call trees, against their definitions. */
#include "support/check.h"

#include "calltree/tree.h"

static void grow(tmill__call_tree *tree, unsigned calls) {
    CHECK(tmill__call_tree_init(tree));
    while (calls--) {
        const uint32_t parent = (uint32_t)(draw() % tree->nodes.count), function = (uint32_t)(draw() % 5) << 28;
        const uint32_t node = tmill__call_tree_child(tree, parent, function);
        CHECK(node > parent && tmill__call_tree_child(tree, parent, function) == node);
        CHECK(tree->nodes.at[node].parent == parent && tree->nodes.at[node].function == function);
    }
}

/* For a tree that is numbered in preorder. */
static void check_node(const tmill__call_tree *tree, uint32_t node) {
    const tmill__node *nodes = tree->nodes.at, *own = &nodes[node];
    bool recursive = false;
    for (uint32_t above = own->parent; above; above = nodes[above].parent)
        recursive |= nodes[above].function == own->function;
    CHECK(own->recursive == recursive && own->depth == nodes[own->parent].depth + 1);
    for (uint32_t other = 0; other < tree->nodes.count; other++) {
        CHECK((tmill__ancestor(tree, other, own->depth) == node) == (node <= other && other < own->end));
        if (other > node && nodes[other].parent == own->parent) CHECK(nodes[other].function > own->function);
    }
}

int main(void) {
    for (unsigned calls = 0; calls < 200; calls++) {
        tmill__call_tree tree;
        grow(&tree, calls);
        uint32_t *preorder = tmill__call_tree_order(&tree), *numbers = tmill__call_tree_renumber(&tree);
        CHECK(preorder && numbers && tree.nodes.at[0].end == tree.nodes.count);
        for (uint32_t place = 0; place < tree.nodes.count; place++) CHECK(numbers[preorder[place]] == place);
        for (uint32_t node = 1; node < tree.nodes.count; node++) check_node(&tree, node);
        free(preorder);
        free(numbers);
        tmill__call_tree_free(&tree);
    }
    return 0;
}
