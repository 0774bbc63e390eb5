// Moves bodies under each other's gravity, for as many steps as there are bodies: square roots and
// divisions.
#include <math.h>

#include "kernel.h"

enum { AXES = 3 };
static const double STEP = 1e-4;
// Keeps the force between close bodies finite.
static const double SOFTENING = 1e-3;

typedef struct {
    double position[AXES], velocity[AXES], mass;
} Body;

static void attract(Body *a, Body *b) {
    double gap[AXES];
    double square = SOFTENING;
    for (int axis = 0; axis < AXES; axis++) {
        gap[axis] = b->position[axis] - a->position[axis];
        square += gap[axis] * gap[axis];
    }
    double pull = STEP / (square * sqrt(square));
    for (int axis = 0; axis < AXES; axis++) {
        a->velocity[axis] += gap[axis] * pull * b->mass;
        b->velocity[axis] -= gap[axis] * pull * a->mass;
    }
}

int main(void) {
    size_t size = read_size("nbody");
    Body *bodies = (Body *)fractions(size * (sizeof(Body) / sizeof(double)));

    bench_start();
    for (size_t step = 0; step < size; step++) {
        for (size_t i = 0; i < size; i++) {
            for (size_t j = i + 1; j < size; j++) {
                attract(&bodies[i], &bodies[j]);
            }
            for (int axis = 0; axis < AXES; axis++) {
                bodies[i].position[axis] += STEP * bodies[i].velocity[axis];
            }
        }
    }
    bench_end();

    print_result(size, bodies, size * sizeof *bodies);
    free(bodies);
    return EXIT_SUCCESS;
}
