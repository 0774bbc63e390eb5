// Resolves each line of the workload against a base URL, and then moves it to another port.
#include <string>
#include <string_view>

#include <bench.h>

#include "driver.h"

extern "C" {
#include <ada_c.h>
}

namespace {

constexpr std::string_view BASE = "https://docs.example/guide/v2/index.html";
constexpr std::string_view PORT = "8443";

void append_line(std::string &text, ada_string line) {
    text.append(line.data, line.length).push_back('\n');
}

} // namespace

int main() {
    Input input = read_workload();
    std::string_view rest(input.bytes, input.size);
    std::string results(4 * input.size, ' ');
    results.clear();
    unsigned invalid = 0;

    bench_start();
    for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
        ada_url url = ada_parse_with_base(rest.data(), end, BASE.data(), BASE.size());
        if (ada_is_valid(url) && ada_set_port(url, PORT.data(), PORT.size())) {
            append_line(results, ada_get_hostname(url));
            append_line(results, ada_get_href(url));
        } else {
            invalid++;
        }
        ada_free(url);
    }
    bench_end();

    printf("%u invalid URLs; ", invalid);
    print_packed(input, results.data(), results.size());
    free(input.bytes);
    return EXIT_SUCCESS;
}
