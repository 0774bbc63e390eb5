#include "../javascript/shell.h"

// V8 would otherwise compile each function at its first call, and again once it is hot.
const Tier TIERS[2] = {
    {"--tier=optimizing",
     "TurboFan alone, compiled eagerly",
     {"--no-liftoff", "--no-wasm-lazy-compilation", "--experimental-wasm-exnref"}},
    {"--tier=baseline",
     "Liftoff alone, compiled eagerly",
     {"--liftoff-only", "--no-flush-liftoff-code", "--no-wasm-lazy-compilation",
      "--experimental-wasm-exnref"}},
};
