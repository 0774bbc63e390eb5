// Flips the front of every permutation until 0 comes first: short loops that predict badly.
#include "kernel.h"

enum { LARGEST = 16 };

typedef struct {
    uint32_t items[LARGEST];
} Order;

typedef struct {
    uint32_t most, total;
} Flips;

static void swap(Order *order, size_t a, size_t b) {
    uint32_t kept = order->items[a];
    order->items[a] = order->items[b];
    order->items[b] = kept;
}

static void flip(Order order, Flips *flips) {
    uint32_t count = 0;
    for (; order.items[0] != 0; count++) {
        for (size_t low = 0, high = order.items[0]; low < high; low++, high--) {
            swap(&order, low, high);
        }
    }
    flips->most = count > flips->most ? count : flips->most;
    flips->total += count;
}

// Heap's algorithm, over the first `length` items.
static void permute(Order *order, size_t length, Flips *flips) {
    if (length == 1) {
        flip(*order, flips);
        return;
    }
    for (size_t i = 0; i + 1 < length; i++) {
        permute(order, length - 1, flips);
        swap(order, length % 2 == 0 ? i : 0, length - 1);
    }
    permute(order, length - 1, flips);
}

int main(void) {
    size_t size = read_size("fannkuch");
    if (size > LARGEST) {
        fail("fannkuch takes a size of at most %d", LARGEST);
    }
    Order order;
    Flips flips = {0, 0};
    for (uint32_t i = 0; i < LARGEST; i++) {
        order.items[i] = i;
    }

    bench_start();
    permute(&order, size, &flips);
    bench_end();

    printf("size %zu, at most %" PRIu32 " flips, %" PRIu32 " in all\n", size, flips.most,
           flips.total);
    return EXIT_SUCCESS;
}
