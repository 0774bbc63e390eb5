// Writes `size` JSON records, which mix repeated keys, prose and incompressible ids.
#include <stdio.h>

#include "generator.h"

void generate(uint32_t size) {
    static const char *const kinds[] = {"comment", "comment", "edit", "review", "report"};
    uint32_t time = 1700000000;
    for (uint32_t id = 0; id < size; id++) {
        time += random_rank(600);
        printf("{\"id\":%u,\"time\":%u,\"kind\":\"%s\"", id, time, PICK(kinds));
        printf(",\"session\":\"%08x\"", random_below(UINT32_MAX));
        printf(",\"author\":{\"name\":\"%s\"", random_word());
        printf(",\"score\":%u},\"tags\":[", random_rank(10000));
        for (uint32_t left = random_below(5); left > 0; left--) {
            printf("\"%s\"%s", random_word(), left > 1 ? "," : "");
        }
        printf("],\"text\":\"");
        print_sentence();
        puts("\"}");
    }
}
