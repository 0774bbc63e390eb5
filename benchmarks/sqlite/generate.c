// Writes SQL that fills the tables of schema.sql with `size` orders.
#include <stdio.h>

#include "generator.h"

enum { ROWS_PER_STATEMENT = 20 };

static void begin_row(const char *table, uint32_t id) {
    if (id % ROWS_PER_STATEMENT == 0) {
        printf(";\nINSERT INTO %s VALUES\n(%u", table, id);
    } else {
        printf(",\n(%u", id);
    }
}

static void print_text(uint32_t least_words, uint32_t most_words) {
    printf(", '");
    print_words(least_words, most_words);
    putchar('\'');
}

void generate(uint32_t size) {
    uint32_t customers = size / 8 + 1;
    uint32_t products = size / 16 + 1;
    printf("BEGIN");
    for (uint32_t id = 0; id < customers; id++) {
        begin_row("customers", id);
        print_text(2, 3);
        print_text(1, 1);
        if (id % 10 == 0) {
            printf(", NULL)");
        } else {
            printf(", %u)", random_below(id));
        }
    }
    for (uint32_t id = 0; id < products; id++) {
        begin_row("products", id);
        print_text(2, 5);
        printf(", %u)", 99 + random_rank(50000));
    }
    for (uint32_t id = 0; id < size; id++) {
        begin_row("orders", id);
        printf(", %u", random_below(customers));
        printf(", %u", random_rank(products));
        printf(", %u", 1 + random_rank(20));
        printf(", %u", random_below(365));
        print_text(3, 12);
        putchar(')');
    }
    puts(";\nCOMMIT;");
}
