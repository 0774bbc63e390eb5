#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include <bench.h>

int main() {
    // Input comes through I/O, so that the compiler cannot do the work ahead of time.
    const char *path =
        std::getenv("WASM_BENCH_USE_SMALL_WORKLOAD") ? "small.input" : "default.input";
    // The image's libc++ for Wasm has no file streams.
    std::FILE *file = std::fopen(path, "r");
    char line[32];
    if (file == nullptr || std::fgets(line, sizeof line, file) == nullptr) {
        std::perror(path);
        return EXIT_FAILURE;
    }
    std::fclose(file);
    const std::size_t count = std::strtoul(line, nullptr, 10);
    std::vector<std::uint32_t> numbers(count);
    std::generate(numbers.begin(), numbers.end(), std::mt19937());

    bench_start();
    std::stable_sort(numbers.begin(), numbers.end());
    bench_end();

    // The output depends on all the work, so that an engine's mistake shows.
    std::uint32_t checksum = 0;
    for (std::uint32_t number : numbers) {
        checksum = checksum * 31 + number;
    }
    std::printf("%zu numbers, checksum %x\n", count, checksum);
    return EXIT_SUCCESS;
}
