//! What tests that build need.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Once;

use serde_json::json;

use super::{Ran, Sandbox, in_repository};

impl Sandbox {
    /// Docker gets the image once, through the user's own cache of downloads.
    pub(crate) fn with_image() -> Self {
        static IMAGE: Once = Once::new();
        IMAGE.call_once(|| drop(in_repository("image build").exits(0)));
        Self::new()
    }

    /// `more` is YAML for the recipe's other keys.
    pub(crate) fn recipe(&self, name: &str, build: &[&str], more: &str) {
        let text = format!(
            "description: A test\nlicense: MIT\nbuild: {}\n{more}\n",
            json!(build)
        );
        self.write(format!("benchmarks/{name}/benchmark.yaml"), text);
    }

    /// A benchmark in C that prints `greeting`.
    pub(crate) fn hello(&self, name: &str, greeting: &str) {
        self.recipe(name, &["$CC $CFLAGS main.c -o $OUT/benchmark.wasm"], "");
        let source = format!(
            "#include <stdio.h>\n#include \"bench.h\"\n\
             int main(void) {{ bench_start(); puts(\"{greeting}\"); bench_end(); }}\n"
        );
        self.write(format!("benchmarks/{name}/main.c"), source);
    }

    /// Locks an image of one layer, `root.tar`, that holds this text. A real toolchain takes a
    /// minute to assemble; this one only has to pass the smoke test.
    pub(crate) fn stub_image(&self, text: &str) {
        self.write("sh.c", "int main(void) { return 0; }");
        let hash = self.shell(&format!(
            "mkdir -p root/bin; cc -static sh.c -o root/bin/sh; echo {text} >root/text; tar -cf root.tar root; sha256sum root.tar | cut -c-64"
        ));
        let layer = format!(
            "{{name: only, archive: {{url: 'file://{}', sha256: {hash}}}}}",
            self.path("root.tar").display()
        );
        self.write(
            "images/image.yaml",
            format!("layers: [{layer}]\nenvironment: {{benchmarks: {{}}, engines: {{}}}}"),
        );
        self.run("image lock").exits(0);
    }

    /// The ids of this sandbox's containers, running or not.
    pub(crate) fn containers(&self) -> Vec<String> {
        let all = self.shell(r#"docker ps --all --format '{{.ID}} {{.Label "etalon.lease"}}'"#);
        let containers = all.lines().filter_map(|line| line.split_once(' '));
        containers
            .filter(|(_, lease)| Path::new(lease).starts_with(self.cache()))
            .map(|(id, _)| id.to_owned())
            .collect()
    }

    /// The entries of one folder of the cache.
    pub(crate) fn cached(&self, name: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.cache().join("v1").join(name))
            .into_iter()
            .flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// The cached builds.
    pub(crate) fn artifacts(&self) -> Vec<PathBuf> {
        self.cached("artifacts")
            .into_iter()
            .filter(|entry| entry.is_dir())
            .collect()
    }

    /// Whether a build has reached a line of its recipe that holds this text.
    pub(crate) fn has_logged(&self, text: &str) -> bool {
        self.cached("logs")
            .iter()
            .any(|log| fs::read_to_string(log).is_ok_and(|log| log.contains(text)))
    }
}

impl Ran {
    /// A file of the first target of `build --format json`.
    pub(crate) fn output(&self, name: &str) -> PathBuf {
        Path::new(self.json()["targets"][0]["folder"].as_str().unwrap()).join(name)
    }

    pub(crate) fn output_text(&self, name: &str) -> String {
        fs::read_to_string(self.output(name)).unwrap()
    }
}
