# The step `wasm-opt` of a variant. Etalon adds the module as input.wasm, and sets ARGUMENTS. It is
# a build of its own, since clang runs any wasm-opt that it finds when it links.
schema: 1
description: Binaryen optimises a module
license: Apache-2.0
layers:
  - name: binaryen
    debian: {suites: [trixie, trixie-backports], dependencies: false, packages: [binaryen]}
build:
  # Names stay, for profiles. DWARF goes first, since Binaryen skips the passes that would spoil it.
  - eval "wasm-opt --strip-dwarf --debuginfo $ARGUMENTS input.wasm -o $OUT/output.wasm"
