//! A real runtime as a repository. Needs only `std`, since the speed benchmark uses it too.

use std::path::Path;

const SCRIPT: &str = r#"
lock=$ETALON/engines/$ENGINE/Cargo.lock
mkdir -p repo/crates
for crate in $(awk -F '"' '/^name = "'"$CRATES"'"/ { name = $2; getline; print name "@" $2 }' "$lock"); do
    (cd / && cargo info --quiet "$crate" >/dev/null)
    folder=repo/crates/${crate%@*}
    mkdir "$folder"
    set -- "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"${crate%@*}-${crate#*@}.crate"
    tar -xzf "$1" --strip-components=1 -C "$folder"
    rm -f "$folder/Cargo.lock"
    # Its tests' dependencies are no part of the runtime.
    sed -i '/^\[dev-dependencies/,/^$/d' "$folder/Cargo.toml"
    echo "${crate%@*} = { path = \"crates/${crate%@*}\" }" >>patches
done
cd repo
printf '[workspace]\nresolver = "3"\nmembers = ["crates/*"]\n[patch.crates-io]\n' | cat - ../patches >Cargo.toml
echo target >.gitignore
cp "$lock" .
"#;

/// Adds the workspace's own library: our adapter's code, with Cargo's default release profile.
const LIBRARY: &str = r#"
mkdir crates/abi crates/api
cp -R "$ETALON/engines/abi/src" crates/abi
cp -R "$ETALON/engines/wasmi/src" crates/api
sed '/^\[dev-dependencies/,$d' "$ETALON/engines/abi/Cargo.toml" >crates/abi/Cargo.toml
sed '/^\[profile/,$d; s/etalon-engine-wasmi/wasmi-bench-api/' "$ETALON/engines/wasmi/Cargo.toml" >crates/api/Cargo.toml
"#;

/// Adds `crates/bench-api`: our adapter's code, less what Wasmtime's own library lacks. It has no
/// `--profile`, no code size and no pooling flags. Nothing is optimised, so that it builds sooner.
const BENCH_API: &str = r#"
mkdir crates/abi crates/bench-api
cp -R "$ETALON/engines/abi/src" crates/abi
cp -R "$ETALON/engines/wasmtime/src" "$ETALON/engines/wasmtime/build.rs" crates/bench-api
sed '/^\[dev-dependencies/,$d' "$ETALON/engines/abi/Cargo.toml" >crates/abi/Cargo.toml
sed '/^\[profile/,$d; s/etalon-engine-wasmtime/wasmtime-bench-api/; /"pooling-allocator"/d' \
    "$ETALON/engines/wasmtime/Cargo.toml" >crates/bench-api/Cargo.toml
sed -i 's/wasm_bench_code_size/unknown_to_etalon/' crates/abi/src/*.rs crates/abi/src/ffi/*.rs
sed -i 's/#\[arg(long)\]/#[arg(skip)]/' crates/bench-api/src/flags.rs
printf '[profile.release]\nopt-level = 0\n' >>Cargo.toml
"#;

/// Shell lines that make `repo/`, a Cargo workspace of Wasmtime's published crates and a `bench-api`.
pub(crate) fn wasmtime_repository(etalon: &Path) -> String {
    format!(
        "ETALON='{}' ENGINE=wasmtime CRATES='wasmtime(-cli-flags|-wasi)?'\n{SCRIPT}{BENCH_API}cargo update --quiet --workspace",
        etalon.display()
    )
}

/// Shell lines that make `repo/`, a Cargo workspace of Wasmi's published crates. With
/// `own_library` it also has a `wasmi-bench-api`.
pub(crate) fn wasmi_repository(etalon: &Path, own_library: bool) -> String {
    let library = if own_library { LIBRARY } else { "" };
    format!(
        "ETALON='{}' ENGINE=wasmi CRATES='wasmi.*'\n{SCRIPT}{library}cargo update --quiet --workspace",
        etalon.display()
    )
}

/// A shell line, for `repo/`, that changes a message in the runtime's main crate.
pub(crate) const EDIT_RUNTIME: &str =
    "sed -i 's/cannot find definition/found no definition/' crates/wasmi/src/linker.rs";
