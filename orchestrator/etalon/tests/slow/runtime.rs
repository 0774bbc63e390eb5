//! A real runtime as a repository. Needs only `std`, since the speed benchmark uses it too.

use std::path::Path;

const SCRIPT: &str = r#"
lock=$ETALON/engines/wasmi/Cargo.lock
mkdir -p repo/crates
for crate in $(awk -F '"' '/^name = "wasmi/ { name = $2; getline; print name "@" $2 }' "$lock"); do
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

/// Shell lines that make `repo/`, a Cargo workspace of Wasmi's published crates. With
/// `own_library` it also has a `wasmi-bench-api`.
pub(crate) fn wasmi_repository(etalon: &Path, own_library: bool) -> String {
    let library = if own_library { LIBRARY } else { "" };
    format!(
        "ETALON='{}'\n{SCRIPT}{library}cargo update --quiet --workspace",
        etalon.display()
    )
}

/// A shell line, for `repo/`, that changes a message in the runtime's main crate.
pub(crate) const EDIT_RUNTIME: &str =
    "sed -i 's/cannot find definition/found no definition/' crates/wasmi/src/linker.rs";
