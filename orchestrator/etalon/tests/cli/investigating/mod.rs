//! `record`, `notes`, `gate`, `bisect` and `profile`.

use crate::support::Sandbox;

mod bisecting;
mod gating;
mod profiling;
mod recording;

/// C for the scripted engine, whose phases then run each named function for so many million steps.
fn work(functions: &[(&str, u32)]) -> String {
    let definitions = functions.iter().map(|(name, millions)| {
        format!(
            "__attribute__((noinline)) void {name}(void) {{\n\
               unsigned long x = 1;\n\
               for (long i = 0; i < {millions}000000; i++) {{ x = x * x + 1; __asm__ volatile(\"\" : \"+r\"(x)); }}\n\
             }}\n"
        )
    });
    let calls = String::from_iter(functions.iter().map(|(name, _)| format!("{name}(); ")));
    String::from_iter(definitions) + &format!("void work(void) {{ {calls}}}\n")
}

impl Sandbox {
    /// With the recipe `plain`, which builds every C file of `repo/`.
    fn with_c_engine() -> Self {
        let sandbox = Self::with_image();
        sandbox.write("repo/engine.c", include_str!("../../engine/scripted.c"));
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
    fn change(&self, setting: &str, message: &str) -> String {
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
