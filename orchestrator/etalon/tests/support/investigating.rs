//! Engines whose work is known, and their histories.

use serde_json::Value;

use super::measuring::scripted;
use super::{Sandbox, rows};

/// C for the scripted engine, whose phases then run each named function for so many million steps.
pub(crate) fn work(functions: &[(&str, u32)]) -> String {
    let definitions = functions.iter().map(|(name, millions)| {
        format!(
            "__attribute__((noinline)) void {name}(void) {{\n\
               unsigned long x = 1;\n\
               for (long i = 0; i < {millions}000000; i++) {{ x = x * x + 1; __asm__ volatile(\"\" : \"+r\"(x)); }}\n\
             }}\n"
        )
    });
    let calls: String = functions
        .iter()
        .map(|(name, _)| format!("{name}(); "))
        .collect();
    definitions.into_iter().collect::<String>() + &format!("void work(void) {{ {calls}}}\n")
}

impl Sandbox {
    /// With the recipe `plain`, which builds every C file of `repo/`.
    pub(crate) fn with_c_engine() -> Self {
        let sandbox = Self::with_image();
        sandbox.write("repo/engine.c", include_str!("../engine/scripted.c"));
        sandbox.write("ok.wasm", b"\0asm\x01\0\0\0");
        sandbox.write("ok.stdout.expected", "ok\n");
        sandbox.write(
            "engines/plain/engine.yaml",
            "description: A test\nlicense: MIT\nbuild: ['$CC $CFLAGS $LDFLAGS -shared *.c -o $OUT/libengine.so']\n",
        );
        sandbox.write(
            "repo/size.c",
            "#include \"a.h\"\n#include \"b.h\"\n\
             int wasm_bench_code_size(void *state, unsigned long *size) { *size = 1000 + A + B; return 0; }\n",
        );
        sandbox.shell(
            "cd repo; git init -q -b main; echo '#define A 0' >a.h; echo '#define B 0' >b.h",
        );
        sandbox
    }

    /// Commits a library with other bytes than any before, after setting `A` or `B`, as in `A=100`.
    /// The engine's code size is 1000 more than their sum.
    pub(crate) fn change(&self, setting: &str, message: &str) -> String {
        if let Some((name, value)) = setting.split_once('=') {
            self.write(
                format!("repo/{}.h", name.to_lowercase()),
                format!("#define {name} {value}\n"),
            );
        }
        let count = self.shell("cd repo; git rev-list --all --count");
        self.write(
            format!("repo/added{count}.c"),
            format!("int added{count} = 1;\n"),
        );
        self.write("message", message);
        self.shell("cd repo; git add -A; git commit -qF ../message; git rev-parse HEAD")
    }
}

pub(crate) fn share(profile: &Value, name: &str) -> f64 {
    let found = rows(&profile["functions"], &[("name", name)]);
    found
        .first()
        .map_or(0.0, |function| 100.0 * function["share"].as_f64().unwrap())
}

/// `a.so` and `b.so`. In the second `planted` doubles, and `shrunk` takes less time but a larger share.
pub(crate) fn two_engines() -> Sandbox {
    let sandbox = scripted();
    for (name, [big, shrunk, planted]) in [("a", [24, 12, 4]), ("b", [2, 8, 8])] {
        sandbox.write(
            "work.c",
            work(&[("big", big), ("shrunk", shrunk), ("planted", planted)]),
        );
        sandbox.shell(&format!(
            "cc -O1 -shared -fPIC -pthread scripted.c work.c -o {name}.so"
        ));
    }
    sandbox
}

pub(crate) const RUN: &str =
    "run ok.wasm --processes 2 --iterations-per-process 1 --phase execution --save run";

/// With a run file, and a repository of one commit in `a/`.
pub(crate) fn measured() -> Sandbox {
    let sandbox = scripted();
    sandbox.run(&format!("{RUN} -e fake.so")).exits(0);
    sandbox.shell("git init -q -b main a; git -C a commit -q --allow-empty -m First");
    sandbox
}

pub(crate) fn note(sandbox: &Sandbox, repository: &str, commit: &str) -> Vec<Vec<String>> {
    let text = sandbox.shell(&format!(
        "git -C {repository} notes --ref perf show {commit}"
    ));
    let lines = text.lines().filter(|line| !line.is_empty());
    lines
        .map(|line| line.split('\t').map(String::from).collect())
        .collect()
}
