# The one image that builds every benchmark and engine. After an edit, run
# `etalon image lock`, then `etalon build --all --update-checksums`.
schema: 1

layers:
  - name: toolchain
    debian:
      suites: [trixie, trixie-backports]
      packages:
        # A shell and the tools that build lines expect.
        - base-files
        - coreutils
        - dash
        - diffutils
        - findutils
        - grep
        - gzip
        - hostname
        - make
        - mawk
        - patch
        - sed
        - tar
        # The WASI SDK.
        - clang-22
        - libc++-22-dev-wasm32
        - libc++abi-22-dev-wasm32
        - libclang-rt-22-dev-wasm32
        - lld-22
        - wasi-libc/trixie-backports
        # Rust.
        - cargo/trixie-backports
        - libstd-rust-dev/trixie-backports
        - libstd-rust-dev-wasm32/trixie-backports
        - rustc/trixie-backports
        # For `etalon verify --vary`: another clock and another locale.
        - libc-bin
        - libfaketime
        - locales
    exclude:
      - usr/lib/rustlib/wasm32-unknown-unknown
      - usr/share/doc
      - usr/share/info
      - usr/share/man
    # No maintainer script runs, so these stand in for Debian's alternatives.
    links:
      usr/bin/awk: mawk
      usr/bin/cc: clang-22
      usr/bin/clang: clang-22
      usr/bin/clang++: clang++-22
      usr/bin/ld.lld: ld.lld-22
      usr/bin/wasm-ld: wasm-ld-22
      usr/bin/wasm32-wasip1-clang: clang-22
      usr/bin/wasm32-wasip1-clang++: clang++-22

  # Engines link against this older glibc, so that they load on older hosts.
  - name: sysroot
    into: opt/sysroot
    debian:
      suites: [bookworm]
      dependencies: false
      packages: [libc6, libc6-dev, libgcc-12-dev, libgcc-s1, linux-libc-dev]
    exclude:
      - usr/share

# What build lines see. `{src}` stands for the folder they run in, which the
# flags keep out of the output.
environment:
  benchmarks:
    CC: wasm32-wasip1-clang
    CXX: wasm32-wasip1-clang++
    CFLAGS: -O2 -I/build/include -ffile-prefix-map={src}=.
    CXXFLAGS: -O2 -fno-exceptions -I/build/include -ffile-prefix-map={src}=.
    CARGO_BUILD_TARGET: wasm32-wasip1
    RUSTFLAGS: -C linker=wasm-ld --remap-path-prefix={src}=.
    EXE: .wasm
    SIMD_CFLAGS: -msimd128
    SIMD_RUSTFLAGS: -C target-feature=+simd128
  # The same recipes, for `-e native`. Programs are static, so that the host's
  # libraries play no part, and take Wasm's signed `char` and unfused arithmetic.
  # Etalon compiles /tmp/markers.o first, and sets CARGO_BUILD_TARGET.
  native:
    CC: clang
    CXX: clang++
    CFLAGS: >-
      -O2 -I/build/include -ffile-prefix-map={src}=. -fsigned-char -ffp-contract=off
      -Qunused-arguments -static-pie -fuse-ld=lld -Wl,/tmp/markers.o -lm
    CXXFLAGS: >-
      -O2 -fno-exceptions -I/build/include -ffile-prefix-map={src}=. -fsigned-char -ffp-contract=off
      -Qunused-arguments -static-pie -fuse-ld=lld -Wl,/tmp/markers.o
    RUSTFLAGS: >-
      -C linker=clang -C link-arg=-fuse-ld=lld -C link-arg=/tmp/markers.o
      -C target-feature=+crt-static --remap-path-prefix={src}=.
    EXE: ""
    SIMD_CFLAGS: ""
    SIMD_RUSTFLAGS: ""
  engines:
    CC: clang
    CXX: clang++
    CFLAGS: -O2 -fPIC --sysroot=/opt/sysroot -ffile-prefix-map={src}=.
    CXXFLAGS: -O2 -fPIC --sysroot=/opt/sysroot -ffile-prefix-map={src}=.
    LDFLAGS: -fuse-ld=lld
    RUSTFLAGS: >-
      -C linker=clang -C link-arg=--sysroot=/opt/sysroot -C link-arg=-fuse-ld=lld
      --remap-path-prefix={src}=.
