// Writes a Markdown document of `size` sections.
#include <stdio.h>

#include "generator.h"

// Prints a few words, then a few more inside some inline markup.
static void print_phrase(void) {
    static const char *const markup[][2] = {
        {"", ""},           {"", ","},           {"*", "*"},
        {"**", "**"},       {"_**", "**_"},      {"`", "`"},
        {"~~", "~~"},       {"[", "](a.html)"},  {"![", "](b.png \"B\")"},
        {"\"", "\" &amp;"}, {"<kbd>", "</kbd>"}, {"\\*", " < 3"},
    };
    const char *const *marks = PICK(markup);
    print_words(1, 6);
    printf(" %s", marks[0]);
    print_words(1, 3);
    fputs(marks[1], stdout);
}

static void print_paragraph(void) {
    for (uint32_t left = 1 + random_below(4); left > 0; left--) {
        print_phrase();
        putchar(' ');
        print_sentence();
        putchar('\n');
    }
}

static void print_list(void) {
    static const char *const bullets[] = {"- ", "* ", "1. ", "- [ ] ", "- [x] "};
    const char *bullet = PICK(bullets);
    uint32_t depth = 0;
    for (uint32_t left = 2 + random_below(6); left > 0; left--) {
        printf("%*s%s", (int)(3 * depth), "", bullet);
        print_phrase();
        putchar('\n');
        depth = random_below(depth + 2);
    }
}

static void print_quote(void) {
    for (uint32_t left = 1 + random_below(3); left > 0; left--) {
        fputs(random_below(4) == 0 ? "> > " : "> ", stdout);
        print_phrase();
        putchar('\n');
    }
}

static void print_code(void) {
    puts("```rust");
    for (uint32_t left = 2 + random_below(5); left > 0; left--) {
        printf("let %s = ", random_word());
        printf("%s::<u8>(&x);\n", random_word());
    }
    puts("```");
}

static void print_table(void) {
    puts("| Name | Count | Notes |\n| :-- | --: | --- |");
    for (uint32_t left = 2 + random_below(4); left > 0; left--) {
        printf("| `%s` ", random_word());
        printf("| %u | ", random_rank(100000));
        print_phrase();
        puts(" |");
    }
}

void generate(uint32_t size) {
    static void (*const blocks[])(void) = {print_paragraph, print_paragraph, print_list,
                                           print_quote,     print_code,      print_table};
    for (uint32_t section = 0; section < size; section++) {
        printf("%.*s ", (int)(1 + random_below(4)), "####");
        print_words(1, 5);
        printf("\n\nSee [there][section-%u].[^%u]\n\n", random_below(size), section);
        for (uint32_t left = 2 + random_below(4); left > 0; left--) {
            PICK(blocks)();
            putchar('\n');
        }
        printf("[section-%u]: #%s\n\n[^%u]: ", section, random_word(), section);
        print_sentence();
        puts("\n");
    }
}
