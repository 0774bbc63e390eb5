// What Wasm3 interprets: it counts a text's words in a hash table, and sorts them by their counts.
#include <stdint.h>

enum { MOST_BYTES = 1 << 20, SLOTS = 1 << 14 };

typedef struct {
    uint32_t hash;
    uint32_t count;
} Word;

static char bytes[MOST_BYTES];
static Word words[SLOTS];

// Gives the place for the text, or null if it would not fit.
char *text(uint32_t length) {
    return length <= MOST_BYTES ? bytes : 0;
}

static void count(uint32_t hash) {
    uint32_t slot = hash % SLOTS;
    while (words[slot].count != 0 && words[slot].hash != hash) {
        slot = (slot + 1) % SLOTS;
    }
    words[slot] = (Word){hash, words[slot].count + 1};
}

static int is_before(Word a, Word b) {
    return a.count != b.count ? a.count > b.count : a.hash < b.hash;
}

// Shell's sort.
static void sort(uint32_t length) {
    for (uint32_t gap = length / 3; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11) {
        for (uint32_t i = gap; i < length; i++) {
            Word word = words[i];
            uint32_t place = i;
            for (; place >= gap && is_before(word, words[place - gap]); place -= gap) {
                words[place] = words[place - gap];
            }
            words[place] = word;
        }
    }
}

// Gives a checksum of the ranking.
uint32_t rank(uint32_t length) {
    uint32_t hash = 0;
    for (uint32_t i = 0; i < length; i++) {
        uint32_t letter = (uint32_t)bytes[i] | 0x20;
        if (letter >= 'a' && letter <= 'z') {
            hash = (hash ^ letter) * 0x01000193;
        } else if (hash != 0) {
            count(hash);
            hash = 0;
        }
    }
    uint32_t distinct = 0;
    for (uint32_t slot = 0; slot < SLOTS; slot++) {
        if (words[slot].count != 0) {
            words[distinct++] = words[slot];
        }
    }
    sort(distinct);
    uint32_t sum = 0;
    for (uint32_t i = 0; i < distinct; i++) {
        sum = sum * 31 + words[i].hash + words[i].count;
    }
    return sum;
}
