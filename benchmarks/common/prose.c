// Writes `size` paragraphs of prose.
#include <stdio.h>

#include "generator.h"

void generate(uint32_t size) {
    for (uint32_t paragraph = 0; paragraph < size; paragraph++) {
        if (paragraph % 40 == 0) {
            printf("Chapter %u\n\n", paragraph / 40 + 1);
        }
        for (uint32_t left = 2 + random_below(8); left > 0; left--) {
            print_sentence();
            fputs(left > 1 ? " " : "\n\n", stdout);
        }
    }
}
