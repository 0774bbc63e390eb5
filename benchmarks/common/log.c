// Writes `size` lines of a web server's log.
#include <stdio.h>

#include "generator.h"

static void print_request(void) {
    static const char *const methods[] = {"GET", "GET", "GET", "POST", "PUT", "HEAD"};
    static const int statuses[] = {200, 200, 200, 200, 200, 204, 301, 304, 404, 503};
    printf("\"%s ", PICK(methods));
    for (uint32_t left = 1 + random_below(4); left > 0; left--) {
        printf("/%s", random_word());
    }
    if (random_below(3) == 0) {
        printf("?page=%u", random_rank(500));
    }
    printf("\" %d", PICK(statuses));
}

static void print_message(void) {
    static const char *const notes[] = {"connection reset", "Timed Out", "REFUSED", "denied",
                                        "Überlastet",       "σφάλμα",    "ошибка",  "cached"};
    print_words(2, 8);
    if (random_below(4) == 0) {
        printf(": %s", PICK(notes));
    }
    if (random_below(5) == 0) {
        printf(" for %s", random_word());
        printf("@%s.example", random_word());
    }
}

void generate(uint32_t size) {
    static const char *const levels[] = {"INFO", "INFO", "INFO", "INFO", "DEBUG", "WARN", "ERROR"};
    uint32_t time = 0;
    for (uint32_t line = 0; line < size; line++) {
        time += random_rank(30);
        printf("%02u:%02u:%02u %s 10", time / 3600 % 24, time / 60 % 60, time % 60, PICK(levels));
        for (int part = 0; part < 3; part++) {
            printf(".%u", random_rank(256));
        }
        putchar(' ');
        print_request();
        printf(" %ums ", random_rank(5000));
        print_message();
        putchar('\n');
    }
}
