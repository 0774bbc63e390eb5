//! The ranking of more than two engines.

use crate::support::reporting::{as_json, four_engines, judged, report, two_engines};
use crate::support::rows;

#[test]
fn each_phase_is_ranked_over_the_common_benchmarks_and_equal_engines_share_a_rank() {
    let report = judged(&four_engines());
    for (phase, wanted) in [
        (
            "compilation",
            [
                ("interpreter", 1, 1.0),
                ("baseline", 2, 10.0),
                ("jit", 3, 100.0),
                ("twin", 3, 100.0),
            ],
        ),
        (
            "execution",
            [
                ("jit", 1, 1.0),
                ("twin", 1, 1.0),
                ("baseline", 3, 2.0),
                ("interpreter", 4, 20.0),
            ],
        ),
    ] {
        let ranking = rows(&report["rankings"], &[("phase", phase)])[0];
        assert_eq!(
            (&ranking["benchmarks"], &ranking["left_out"][0]),
            (&2.into(), &"c.wasm".into())
        );
        let engines = rows(&ranking["engines"], &[]);
        assert_eq!(engines.len(), wanted.len());
        for (index, (row, (engine, rank, ratio))) in engines.iter().zip(wanted).enumerate() {
            let number = |name: &str| row[name].as_f64().unwrap();
            assert_eq!(
                (&row["engine"], &row["rank"]),
                (&engine.into(), &rank.into())
            );
            assert!(
                (number("geomean") / (2e6 * ratio) - 1.0).abs() < 1e-3,
                "{row}"
            );
            assert!(
                index == 0 || (number("low") < ratio && ratio < number("high")),
                "{row}"
            );
            assert!(index == 0 || number("high") / number("low") < 1.05, "{row}");
        }
    }
    assert!(rows(&judged(&two_engines(1.5))["rankings"], &[]).is_empty());
}

#[test]
fn the_ranking_opens_the_text_and_the_markdown() {
    for (format, start) in [
        ("text", "Wall time: ranking"),
        ("markdown", "### Wall time: ranking"),
    ] {
        let ran = report(as_json(&four_engines()), &format!("--format {format}")).exits(0);
        assert!(ran.stdout.starts_with(start), "{}", ran.stdout);
        ran.says("20.0x").says("leaves out c.wasm");
    }
}
