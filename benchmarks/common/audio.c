// Writes `size` notes of a tenth of a second, as 48 kHz stereo in 16 bits, low byte first.
#include <stdio.h>

#include "generator.h"

enum { RATE = 48000, NOTE_LENGTH = RATE / 10, HARMONICS = 6 };

// Two parabolas come close to a sine. A turn is 65536, and the result is within 16384.
static int32_t wave(uint32_t phase) {
    int32_t half = (int32_t)(phase % 32768);
    int32_t height = half * (32768 - half) / 16384;
    return phase % 65536 < 32768 ? height : -height;
}

static void put_sample(int32_t sample) {
    putchar((int)((uint32_t)sample & 0xff));
    putchar((int)(((uint32_t)sample >> 8) & 0xff));
}

void generate(uint32_t size) {
    static const uint32_t pitches[] = {147, 165, 196, 220, 247, 294, 330, 392, 440};
    uint32_t phase = 0;
    for (uint32_t note = 0; note < size; note++) {
        uint32_t step = PICK(pitches) * 65536 / RATE;
        int32_t left = 2 + (int32_t)random_below(5);
        uint32_t breath = 1 + random_rank(3000);
        for (int32_t time = 0; time < NOTE_LENGTH; time++) {
            int32_t sample = (int32_t)random_below(2 * breath) - (int32_t)breath;
            for (int32_t harmonic = 1; harmonic <= HARMONICS; harmonic++) {
                sample += wave(phase * (uint32_t)harmonic) / (2 * harmonic);
            }
            sample = sample * (2 * NOTE_LENGTH - time) / (2 * NOTE_LENGTH);
            put_sample(sample * left / 8);
            put_sample(sample * (8 - left) / 8);
            phase += step;
        }
    }
}
