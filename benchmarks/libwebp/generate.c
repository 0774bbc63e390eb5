// Writes a square picture of `size` pixels a side, as a PPM file: shaded discs on a gradient, with
// a camera's noise.
#include <stdio.h>

#include "generator.h"

enum { DISC_COUNT = 60, CHANNELS = 3 };

typedef struct {
    int32_t x, y, radius;
    int32_t colour[CHANNELS];
} Disc;

static Disc random_disc(uint32_t size) {
    Disc disc;
    disc.x = (int32_t)random_below(size);
    disc.y = (int32_t)random_below(size);
    disc.radius = 3 + (int32_t)random_rank(size / 3 + 1);
    for (int channel = 0; channel < CHANNELS; channel++) {
        disc.colour[channel] = 60 + (int32_t)random_below(180);
    }
    return disc;
}

void generate(uint32_t size) {
    Disc discs[DISC_COUNT];
    for (int i = 0; i < DISC_COUNT; i++) {
        discs[i] = random_disc(size);
    }
    printf("P6 %u %u 255\n", size, size);
    int32_t side = (int32_t)size;
    for (int32_t sample = 0; sample < side * side * CHANNELS; sample++) {
        int32_t channel = sample % CHANNELS;
        int32_t x = sample / CHANNELS % side;
        int32_t y = sample / CHANNELS / side;
        int32_t value = 40 + (channel * x + (CHANNELS - channel) * y) * 60 / side;
        for (const Disc *disc = discs; disc < discs + DISC_COUNT; disc++) {
            int32_t square = (x - disc->x) * (x - disc->x) + (y - disc->y) * (y - disc->y);
            if (square < disc->radius * disc->radius) {
                value = disc->colour[channel] - 60 * square / (disc->radius * disc->radius);
            }
        }
        putchar(value + (int32_t)random_below(12));
    }
}
