//! The gate on a long history.

use std::fmt::Write;

use crate::support::{Usage, etalon, median_seconds, report, shell};

const COMMITS: usize = 10_000;

/// Each commit has what `etalon record` writes for the default suite: six benchmarks, each with a
/// digest and four metrics.
pub(crate) fn long_history() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let commit = |reference: &str, time: usize, message: &str| {
        format!(
            "commit {reference}\nmark :{time}\ncommitter A <a@example.org> {time} +0000\ndata <<.\n{message}\n.\n"
        )
    };
    let mut stream = String::new();
    for number in 1..=COMMITS {
        let declaration = if number % 100 == 0 {
            "Metric Increase: b0, b[12]"
        } else {
            ""
        };
        stream += &commit(
            "refs/heads/main",
            number,
            &format!("Change {number}\n\nA line on why.\n{declaration}"),
        );
    }
    stream += &commit("refs/notes/perf", COMMITS + 1, "Record");
    for number in 1..=COMMITS {
        writeln!(stream, "N inline :{number}\ndata <<.").unwrap();
        for benchmark in 0..6 {
            let start = format!("ci\tb{benchmark}\tdefault");
            writeln!(
                stream,
                "{start}\tbenchmark/digest\t1\n{start}\tcompilation/code-bytes\t1000"
            )
            .unwrap();
            for phase in ["compilation", "instantiation", "execution"] {
                writeln!(
                    stream,
                    "{start}\t{phase}/nanoseconds\t{}",
                    random.u32(10_000_000..10_100_000)
                )
                .unwrap();
            }
        }
        stream += ".\n";
    }
    std::fs::write(folder.path().join("stream"), stream).unwrap();
    shell(
        folder.path(),
        "git init -q -b main; git fast-import --quiet <stream",
    );
    for words in ["gate", "notes show", "notes show b0 execution"] {
        let mut command = etalon(&format!("{words} --depth {COMMITS}"));
        let seconds = median_seconds(|| Usage::of(command.current_dir(&folder)).seconds);
        report(
            &format!("`{words}` on {COMMITS} commits"),
            seconds,
            "s",
            Some(2.0),
        );
    }
}
