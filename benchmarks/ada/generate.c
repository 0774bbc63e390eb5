// Writes `size` URLs, one a line. Some are relative, some need normalising and a few are invalid.
#include <stdio.h>

#include "generator.h"

static void print_host(void) {
    static const char *const foreign[] = {"bücher", "straße", "παράδειγμα", "пример", "MiXeD"};
    uint32_t kind = random_below(20);
    if (kind == 0) {
        printf("[2001:db8:0:0:%x::1]", random_below(65536));
    } else if (kind == 1) {
        printf("192.0.2.%u", random_below(270));
    } else {
        printf("%s.", kind == 2 ? PICK(foreign) : "www");
        printf("%s.example", random_word());
    }
    if (random_below(8) == 0) {
        printf(":%u", 443 + random_rank(9000));
    }
}

void generate(uint32_t size) {
    static const char *const schemes[] = {"https", "https", "https", "http", "HTTP", "wss", "git"};
    static const char *const oddities[] = {"..", ".", "%7Euser", "two words", "café", "a|b"};
    for (uint32_t line = 0; line < size; line++) {
        if (random_below(4) != 0) {
            printf("%s://", PICK(schemes));
            print_host();
            putchar('/');
        }
        for (uint32_t left = random_below(5); left > 0; left--) {
            printf("%s/", random_below(7) == 0 ? PICK(oddities) : random_word());
        }
        printf("%s.html", random_word());
        for (uint32_t i = 0, count = random_rank(8); i < count; i++) {
            printf("%c%s=", i == 0 ? '?' : '&', random_word());
            print_words(1, 2);
        }
        if (random_below(6) == 0) {
            printf("#%s", random_word());
        }
        putchar('\n');
    }
}
