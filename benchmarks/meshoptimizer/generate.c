// Writes a terrain of `size` by `size` squares, as loose triangles in shuffled order.
// A corner is three little-endian 16-bit coordinates.
#include <stdio.h>
#include <stdlib.h>

#include "generator.h"

enum { MAX_SIZE = 512, SPACING = 64, NOISE_SIDE = 64, WIDEST_HILL = 32 };

static uint32_t noise[NOISE_SIDE][NOISE_SIDE];
static uint32_t triangles[2 * MAX_SIZE * MAX_SIZE];

static uint32_t noise_at(uint32_t x, uint32_t y) {
    return noise[y % NOISE_SIDE][x % NOISE_SIDE];
}

// Value noise: layers of interpolated random heights, each half as wide and high.
static uint32_t height(uint32_t x, uint32_t y) {
    uint32_t sum = 0;
    for (uint32_t width = WIDEST_HILL; width > 0; width /= 2) {
        uint32_t column = x / width;
        uint32_t row = y / width;
        uint32_t dx = x % width;
        uint32_t dy = y % width;
        uint32_t near = noise_at(column, row) * (width - dx) + noise_at(column + 1, row) * dx;
        uint32_t far =
            noise_at(column, row + 1) * (width - dx) + noise_at(column + 1, row + 1) * dx;
        sum += (near * (width - dy) + far * dy) / width;
    }
    return sum;
}

static void write_corner(uint32_t x, uint32_t y) {
    const uint32_t coordinates[] = {x * SPACING, y * SPACING, height(x, y)};
    for (int axis = 0; axis < 3; axis++) {
        putchar((int)(coordinates[axis] & 0xff));
        putchar((int)(coordinates[axis] >> 8));
    }
}

void generate(uint32_t size) {
    if (size > MAX_SIZE) {
        fprintf(stderr, "a terrain has at most %d squares a side; lower the size\n", MAX_SIZE);
        exit(EXIT_FAILURE);
    }
    for (uint32_t i = 0; i < NOISE_SIDE * NOISE_SIDE; i++) {
        noise[i / NOISE_SIDE][i % NOISE_SIDE] = random_below(SPACING);
    }
    uint32_t count = 2 * size * size;
    // The inside-out form of the Fisher-Yates shuffle.
    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = random_below(i + 1);
        triangles[i] = triangles[other];
        triangles[other] = i;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t upper = triangles[i] % 2;
        uint32_t x = triangles[i] / 2 % size;
        uint32_t y = triangles[i] / 2 / size;
        write_corner(x, y);
        write_corner(x + 1, y + upper);
        write_corner(x + 1 - upper, y + 1);
    }
}
