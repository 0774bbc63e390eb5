//! `report` on a thousand benchmarks: two engines, three phases, two events and 7 iterations a process.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::support::{Usage, etalon, report};

/// Twelve processes give 1,008,000 rows.
fn write(path: &Path, processes: u32) {
    let mut out = BufWriter::new(File::create(path).unwrap());
    let mut rng = fastrand::Rng::with_seed(1);
    let is_json = path.extension().unwrap() == "json";
    let mut before = if is_json {
        "["
    } else {
        "arch,engine,engine_flags,wasm,process,iteration,phase,event,count\n"
    };
    for process in 0..2000 * processes {
        let engine = format!("engines/{}/libengine.so", process % 2);
        let wasm = format!("benchmarks/{}/benchmark.wasm", process / 2 % 1000);
        for row in 0..42 {
            let iteration = row / 6;
            let phase = ["Compilation", "Instantiation", "Execution"][row / 2 % 3];
            let event = ["cycles", "nanoseconds"][row % 2];
            let count = rng.u64(10_000_000..11_000_000);
            if is_json {
write!(
                    out,
                    r#"{before}{{"arch":"x86_64","engine":"{engine}","engine_flags":null,"wasm":"{wasm}","process":{process},"iteration":{iteration},"phase":"{phase}","event":"{event}","count":{count}}}"#
                )
} else {
write!(out, "{before}x86_64,{engine},,{wasm},{process},{iteration},{phase},{event},{count}")
}
            .unwrap();
            before = if is_json { "," } else { "\n" };
        }
    }
    writeln!(out, "{}", if is_json { "]" } else { "" }).unwrap();
}

pub(crate) fn measure() {
    let folder = tempfile::tempdir().unwrap();
    for format in ["csv", "json"] {
        let path = folder.path().join("rows").with_extension(format);
        let [small, large] = [12, 120].map(|processes| {
            write(&path, processes);
            File::open(&path).unwrap().sync_all().unwrap();
            let mut tries = [(); 3].map(|()| Usage::of(etalon("report").arg(&path)));
            tries.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
            (tries[1].seconds, tries[1].megabytes)
        });
        report(
            &format!("`report` on a million rows of {format}"),
            small.0,
            "s",
            Some(2.0),
        );
        report("  peak memory", small.1, "MB", Some(150.0));
        report(
            "  ten times the rows, over that time",
            large.0 / small.0,
            "x",
            Some(12.0),
        );
    }
}
