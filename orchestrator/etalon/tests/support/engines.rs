//! Repositories that hold small engines, for what is not about the runtime itself.

use std::fs;

use serde_json::Value;

use super::{Ran, Sandbox, repository, rows};

/// An engine on our ABI crate. It runs nothing, and gives `SIZE` as its code size.
const ENGINE: &str = r#"
use etalon_engine_abi::{Binary, Engine, Guest, Result, Timer};
etalon_engine_abi::export_engine!(Tiny);
struct Tiny(Timer);
impl Engine for Tiny {
    const NAME: &'static str = "tiny";
    type Module = ();
    type Instance = ();
    fn new(_: &[&str], execution: Timer) -> Result<Self> { Ok(Self(execution)) }
    fn compile(&self, _: Binary<'_>, timer: Timer) -> Result<()> { timer.time(|| Ok(())) }
    fn instantiate(&self, _: &(), _: Guest<'_>, timer: Timer) -> Result<()> { timer.time(|| Ok(())) }
    fn execute(&self, (): ()) -> Result<i32> { self.0.time(|| Ok(0)) }
    fn code_size(&self, _: &()) -> Option<usize> { Some(SIZE) }
}
"#;

pub(crate) fn manifest(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2024\"\n{more}\n")
}

impl Sandbox {
    /// Commits everything in the repository, which is made if need be, and gives the commit.
    pub(crate) fn commit(&self, folder: &str) -> String {
        self.shell(&format!(
            "cd {folder}; [ -e .git ] || git init -q -b main; git add -A; git commit -qm change --allow-empty; git rev-parse HEAD"
        ))
    }

    /// Writes an `etalon.yaml` that gives this engine its repository.
    pub(crate) fn set_repository(&self, engine: &str, address: &str) {
        self.write(
            "etalon.yaml",
            format!("repositories:\n  {engine}: {address}\n"),
        );
    }

    fn copy_abi(&self, to: &str) {
        let abi = repository().join("engines/abi");
        self.shell(&format!(
            "mkdir -p {to}; cp -R '{}/src' {to}",
            abi.display()
        ));
        self.write(
            format!("{to}/Cargo.toml"),
            manifest("etalon-engine-abi", ""),
        );
    }

    /// A cdylib package whose code size is the expression `size`.
    pub(crate) fn engine_package(&self, folder: &str, name: &str, size: &str, more: &str) {
        let more = format!(
            "[lib]\ncrate-type = [\"cdylib\"]\n[dependencies]\netalon-engine-abi = {{ path = \"../abi\" }}\n{more}"
        );
        self.write(format!("{folder}/Cargo.toml"), manifest(name, &more));
        self.write(format!("{folder}/src/lib.rs"), ENGINE.replace("SIZE", size));
        self.write("ok.wasm", b"\0asm\x01\0\0\0");
    }

    /// `repo/`: a Cargo workspace whose `tiny-bench-api` has the code size in `core/src/lib.rs`,
    /// 100 more with the feature `big`, and 1000 more without its default features.
    pub(crate) fn rust_repository(&self) -> String {
        self.write(
            "repo/Cargo.toml",
            "[workspace]\nresolver = \"3\"\nmembers = [\"api\"]\n",
        );
        self.write("repo/.gitignore", "target\n");
        self.copy_abi("repo/abi");
        self.write("repo/core/Cargo.toml", manifest("runtime", ""));
        self.engine_package(
            "repo/api",
            "tiny-bench-api",
            r#"runtime::SIZE + 100 * usize::from(cfg!(feature = "big")) + 1000 * usize::from(!cfg!(feature = "usual"))"#,
            "runtime = { path = \"../core\" }\n[features]\ndefault = [\"usual\"]\nusual = []\nbig = []",
        );
        self.set_size(1);
        self.shell("cd repo; cargo generate-lockfile -q");
        self.commit("repo")
    }

    pub(crate) fn set_size(&self, size: usize) {
        self.write(
            "repo/core/src/lib.rs",
            format!("pub const SIZE: usize = {size};\n"),
        );
    }

    /// `repo/` with an engine in C, and the recipe `engines/plain` with the lines that build it.
    pub(crate) fn c_repository(&self) -> String {
        self.write("repo/engine.c", include_str!("../engine/scripted.c"));
        self.write("ok.wasm", b"\0asm\x01\0\0\0");
        self.write(
            "engines/plain/engine.yaml",
            "description: A test\nlicense: MIT\nbuild: [$CC $CFLAGS $LDFLAGS -shared engine.c -o $OUT/libengine.so]\n",
        );
        self.commit("repo")
    }

    /// Another commit of that engine, with other bytes.
    pub(crate) fn next_c_commit(&self) -> String {
        let source = fs::read_to_string(self.path("repo/engine.c")).unwrap();
        self.write(
            "repo/engine.c",
            format!("{source}int added_{0} = {0};\n", source.len()),
        );
        self.commit("repo")
    }

    /// The engine `toy`: an adapter over a small published crate, which stands for a runtime. Its
    /// code size is that of the crate's `Buffer`.
    pub(crate) fn toy_adapter(&self) {
        self.copy_abi("engines/abi");
        self.engine_package(
            "engines/toy",
            "adapter",
            "size_of::<itoa::Buffer>()",
            "itoa = \">=1.0.9, <2\"\n[workspace]",
        );
        self.shell(
            "cd engines/toy; cargo generate-lockfile -q; cargo update -q itoa --precise 1.0.11",
        );
        self.write(
            "engines/toy/engine.yaml",
            "description: A test\nlicense: MIT\ncrate: itoa\nrelease: 1.0.11\nshared: [../abi]\nbuild:\n\
             - cargo build --release --locked --target-dir /build/target\n- cp /build/target/release/libadapter.so $OUT\n",
        );
    }

    /// The report of one round on these engines.
    pub(crate) fn measure(&self, engines: &str) -> Value {
        let words =
            format!("run ok.wasm --processes 1 --stop-after compilation --format json {engines}");
        self.run(&words).exits(0).json()
    }
}

/// Of each engine of a report, in order.
pub(crate) fn code_sizes(report: &Value) -> Vec<u64> {
    let summaries = rows(&report["summaries"], &[("event", "code-bytes")]);
    summaries
        .iter()
        .map(|row| row["median"].as_f64().unwrap() as u64)
        .collect()
}

impl Ran {
    /// The first target's row of a command with `--format json`.
    pub(crate) fn target(&self) -> Value {
        self.json()["targets"][0].clone()
    }
}
