#include "generator.h"

#include <stdio.h>
#include <stdlib.h>

enum { VOCABULARY_SIZE = 4096, WORD_CAPACITY = 24 };

static uint64_t random_state = 1;
static char vocabulary[VOCABULARY_SIZE][WORD_CAPACITY];

// SplitMix64, by Steele, Lea and Flood.
uint32_t random_below(uint32_t limit) {
    random_state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = random_state;
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (uint32_t)((mixed ^ (mixed >> 31)) % limit);
}

// Every power of two is an equally likely bound, which comes close to Zipf's law.
uint32_t random_rank(uint32_t limit) {
    uint32_t bits = 1;
    while (bits < 32 && (limit >> bits) > 1) {
        bits++;
    }
    uint32_t bound = limit >> random_below(bits);
    return random_below(bound);
}

static void invent_vocabulary(void) {
    static const char *const onsets[] = {"b", "c", "ch", "d",  "f", "g",  "h",  "l", "m",
                                         "n", "p", "r",  "sh", "s", "st", "th", "t", "w"};
    static const char *const vowels[] = {"a", "a", "e", "e", "e", "i", "o", "u", "ea", "ou"};
    static const char *const endings[] = {"", "", "", "d", "n", "r", "s", "t", "ng", "ly"};
    for (uint32_t rank = 0; rank < VOCABULARY_SIZE; rank++) {
        char *word = vocabulary[rank];
        // Common words are short.
        uint32_t syllables = 1 + random_below(rank < 64 ? 1 : 3);
        size_t length = 0;
        for (uint32_t i = 1; i <= syllables; i++) {
            const char *onset = PICK(onsets);
            const char *vowel = PICK(vowels);
            const char *ending = i == syllables ? PICK(endings) : "";
            length +=
                snprintf(word + length, WORD_CAPACITY - length, "%s%s%s", onset, vowel, ending);
        }
    }
}

const char *random_word(void) {
    return vocabulary[random_rank(VOCABULARY_SIZE)];
}

void print_words(uint32_t least, uint32_t most) {
    uint32_t count = least + random_below(most - least + 1);
    for (uint32_t i = 0; i < count; i++) {
        printf(i == 0 ? "%s" : " %s", random_word());
    }
}

void print_sentence(void) {
    const char *first = random_word();
    printf("%c%s ", first[0] - 'a' + 'A', first + 1);
    print_words(2, 9);
    if (random_below(3) == 0) {
        printf(", ");
        print_words(3, 9);
    }
    putchar('.');
}

int main(int argc, char **argv) {
    char *rest = NULL;
    unsigned long size = argc == 2 ? strtoul(argv[1], &rest, 10) : 0;
    if (size == 0 || size > UINT32_MAX || *rest != '\0') {
        fputs("usage: generate SIZE, where SIZE is a positive number\n", stderr);
        return EXIT_FAILURE;
    }
    invent_vocabulary();
    generate((uint32_t)size);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("cannot write the workload");
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
