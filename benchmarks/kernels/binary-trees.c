// Builds, walks and frees perfect trees of many depths: allocation, recursion and pointer chasing.
#include "kernel.h"

typedef struct Node {
    struct Node *left, *right;
    uint32_t label;
} Node;

static Node *grow(size_t depth, uint32_t label) {
    Node *node = malloc(sizeof *node);
    if (node == NULL) {
        fail("cannot allocate a node");
    }
    node->label = label;
    node->left = depth == 0 ? NULL : grow(depth - 1, 2 * label);
    node->right = depth == 0 ? NULL : grow(depth - 1, 2 * label + 1);
    return node;
}

static uint32_t walk(const Node *node) {
    return node == NULL ? 1 : 3 * walk(node->left) + node->label + 7 * walk(node->right);
}

static void fell(Node *node) {
    if (node != NULL) {
        fell(node->left);
        fell(node->right);
        free(node);
    }
}

int main(void) {
    size_t size = read_size("binary-trees");
    uint32_t sum = 0;

    bench_start();
    Node *lasting = grow(size, 1);
    for (size_t depth = 4; depth <= size; depth += 2) {
        for (uint32_t left = UINT32_C(8) << (size - depth); left > 0; left--) {
            Node *tree = grow(depth, left);
            sum = 31 * sum + walk(tree);
            fell(tree);
        }
    }
    sum += walk(lasting);
    fell(lasting);
    bench_end();

    print_result(size, &sum, sizeof sum);
    return EXIT_SUCCESS;
}
