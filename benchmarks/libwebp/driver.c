// Encodes the workload's picture both ways, and decodes each result.
#include <bench.h>
#include <src/webp/decode.h>
#include <src/webp/encode.h>

#include "driver.h"

enum { CHANNELS = 3 };

typedef struct {
    const char *name;
    int is_lossless;
    float quality;
    int method;
    WebPMemoryWriter packed;
    char *restored;
} RoundTrip;

static void run(RoundTrip *trip, Input pixels, int side) {
    WebPConfig config;
    WebPPicture picture;
    if (!WebPConfigInit(&config) || !WebPPictureInit(&picture)) {
        fail("libwebp's headers and source differ");
    }
    config.lossless = picture.use_argb = trip->is_lossless;
    config.quality = trip->quality;
    config.method = trip->method;
    picture.width = picture.height = side;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &trip->packed;
    if (!WebPPictureImportRGB(&picture, (uint8_t *)pixels.bytes, side * CHANNELS) ||
        !WebPEncode(&config, &picture)) {
        fail("libwebp cannot encode the workload: error %d", picture.error_code);
    }
    WebPPictureFree(&picture);
    if (!WebPDecodeRGBInto(trip->packed.mem, trip->packed.size, (uint8_t *)trip->restored,
                           pixels.size, side * CHANNELS)) {
        fail("libwebp cannot decode its %s picture", trip->name);
    }
}

int main(void) {
    Input input = read_workload();
    int side = (int)strtol(input.bytes + strlen("P6"), NULL, 10);
    size_t size = (size_t)side * (size_t)side * CHANNELS;
    if (side <= 0 || size >= input.size) {
        fail("the workload is no square PPM picture; build the benchmark again");
    }
    Input pixels = {input.bytes + input.size - size, size};
    RoundTrip trips[] = {{"lossy", 0, 80, 5, {0}, allocate(size)},
                         {"lossless", 1, 30, 2, {0}, allocate(size)}};

    bench_start();
    run(&trips[0], pixels, side);
    run(&trips[1], pixels, side);
    bench_end();

    check_restored(pixels, trips[1].restored, size);
    for (int i = 0; i < 2; i++) {
        printf("%s: pixels %016" PRIx64 ", ", trips[i].name,
               checksum(CHECKSUM_START, trips[i].restored, size));
        print_packed(pixels, (char *)trips[i].packed.mem, trips[i].packed.size);
        WebPMemoryWriterClear(&trips[i].packed);
        free(trips[i].restored);
    }
    free(input.bytes);
    return EXIT_SUCCESS;
}
