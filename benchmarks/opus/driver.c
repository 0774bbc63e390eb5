// Passes the workload's audio through both of Opus's codecs: CELT for music and SILK for speech.
#include <bench.h>
#include <opus.h>

#include "driver.h"

enum { RATE = 48000, CHANNELS = 2, FRAME = RATE / 50, LARGEST_PACKET = 1275 };

typedef struct {
    const char *name;
    int application, signal, bitrate;
    char *restored;
    size_t packed_size;
} RoundTrip;

static int check(const char *action, int result) {
    if (result < 0) {
        fail("Opus cannot %s: %s", action, opus_strerror(result));
    }
    return result;
}

static void run(RoundTrip *trip, Input input) {
    int status = OPUS_OK;
    OpusEncoder *encoder = opus_encoder_create(RATE, CHANNELS, trip->application, &status);
    check("make an encoder", status);
    OpusDecoder *decoder = opus_decoder_create(RATE, CHANNELS, &status);
    check("make a decoder", status);
    check("set the bit rate", opus_encoder_ctl(encoder, OPUS_SET_BITRATE(trip->bitrate)));
    check("set the signal", opus_encoder_ctl(encoder, OPUS_SET_SIGNAL(trip->signal)));
    size_t step = sizeof(opus_int16) * FRAME * CHANNELS;
    for (size_t offset = 0; offset + step <= input.size; offset += step) {
        unsigned char packet[LARGEST_PACKET];
        int size = check("encode", opus_encode(encoder, (opus_int16 *)(input.bytes + offset), FRAME,
                                               packet, sizeof packet));
        check("decode", opus_decode(decoder, packet, size, (opus_int16 *)(trip->restored + offset),
                                    FRAME, 0));
        trip->packed_size += (size_t)size;
    }
    opus_decoder_destroy(decoder);
    opus_encoder_destroy(encoder);
}

int main(void) {
    Input input = read_workload();
    RoundTrip trips[] = {
        {"music", OPUS_APPLICATION_AUDIO, OPUS_SIGNAL_MUSIC, 96000, allocate(input.size), 0},
        {"speech", OPUS_APPLICATION_VOIP, OPUS_SIGNAL_VOICE, 16000, allocate(input.size), 0},
    };

    bench_start();
    run(&trips[0], input);
    run(&trips[1], input);
    bench_end();

    for (int i = 0; i < 2; i++) {
        printf("%s: %zu bytes to %zu, decoded checksum %016" PRIx64 "\n", trips[i].name, input.size,
               trips[i].packed_size, checksum(CHECKSUM_START, trips[i].restored, input.size));
        free(trips[i].restored);
    }
    free(input.bytes);
    return EXIT_SUCCESS;
}
