//! Numbers as people read them, to three digits.

use etalon_model::Event;

pub fn readable(value: f64, event: &Event) -> String {
    match event.name() {
        name if name.ends_with("nanoseconds") => {
            scaled(value, 1000.0, &[" ns", " µs", " ms", " s"])
        }
        name if name.ends_with("bytes") => readable_bytes(value as u64),
        _ => scaled(value, 1000.0, &["", " k", " M", " G", " T"]),
    }
}

pub fn readable_bytes(bytes: u64) -> String {
    scaled(
        bytes as f64,
        1024.0,
        &[" B", " KiB", " MiB", " GiB", " TiB"],
    )
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    match unit {
        0 if value.fract() == 0.0 => format!("{value}{}", units[0]),
        _ => format!("{}{}", digits(value), units[unit]),
    }
}

pub(crate) fn digits(value: f64) -> String {
    match value {
        f64::MIN_POSITIVE..0.0995 => format!("{value:.2e}"),
        ..9.995 => format!("{value:.2}"),
        9.995..99.95 => format!("{value:.1}"),
        ..1e6 => format!("{value:.0}"),
        _ => format!("{value:.0e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_three_digits_across_a_change_of_unit() {
        let time = |value| readable(value, &Event::NANOSECONDS);
        assert_eq!(
            [time(40.0), time(999.7), time(12_345_678.0), time(9.999e9)],
            ["40 ns", "1.00 µs", "12.3 ms", "10.0 s"]
        );
        assert_eq!(
            readable(3.0 * 1024.0 * 1024.0, &Event::CODE_BYTES),
            "3.00 MiB"
        );
        assert_eq!(readable(0.0, &Event::PAGE_FAULTS), "0");
    }
}
