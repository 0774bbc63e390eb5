// What a workload generator is made from. Generators run natively in the build.
//
// To give the same bytes everywhere they use integers only, and draw at most one
// random number per expression, since C leaves the order of operands open.
#ifndef ETALON_GENERATOR_H
#define ETALON_GENERATOR_H

#include <stdint.h>

// Each benchmark defines this, to write `size` units of its own choice to stdout.
void generate(uint32_t size);

// The next number of a fixed sequence, from 0 to `limit` - 1.
uint32_t random_below(uint32_t limit);

// As `random_below`, with small numbers far more likely, as ranks are in real data.
uint32_t random_rank(uint32_t limit);

#define PICK(array) ((array)[random_below(sizeof(array) / sizeof((array)[0]))])

// A pronounceable lower-case word. A few words are common and most are rare.
const char *random_word(void);

// Prints `least` to `most` words, with spaces between them.
void print_words(uint32_t least, uint32_t most);

// Prints some words, with a capital letter and a full stop.
void print_sentence(void);

#endif
