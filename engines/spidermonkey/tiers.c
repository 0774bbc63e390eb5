#include "../javascript/shell.h"

// With one compiler there is no tiering.
const Tier TIERS[2] = {
    {"--tier=optimizing", "Ion alone, compiled eagerly", {"--wasm-compiler=optimizing"}},
    {"--tier=baseline", "baseline compiler alone, compiled eagerly", {"--wasm-compiler=baseline"}},
};
