//! Numbers as people read them, to three digits.

use etalon_model::Event;

/// A multiple of an event's own unit.
#[derive(Clone, Copy)]
pub struct Unit {
    pub size: f64,
    /// It has a space before it, unless it is empty.
    pub suffix: &'static str,
}

impl Unit {
    /// The one in which this value has no more than three digits before its point.
    pub fn fitting(value: f64, event: &Event) -> Self {
        let (step, suffixes): (f64, &[&str]) = match event.name() {
            name if name.ends_with("nanoseconds") => (1000.0, &[" ns", " µs", " ms", " s"]),
            _ if event.is_size() => (1024.0, &[" B", " KiB", " MiB", " GiB", " TiB"]),
            _ => (1000.0, &["", " k", " M", " G", " T"]),
        };
        let mut size = 1.0;
        let mut index = 0;
        while value / size >= 999.5 && index + 1 < suffixes.len() {
            size *= step;
            index += 1;
        }
        let suffix = suffixes[index];
        Self { size, suffix }
    }
}

pub fn readable(value: f64, event: &Event) -> String {
    let value = if event.is_size() {
        value.trunc()
    } else {
        value
    };
    let Unit { size, suffix } = Unit::fitting(value, event);
    if size == 1.0 && value.fract() == 0.0 {
        format!("{value}{suffix}")
    } else {
        format!("{}{suffix}", digits(value / size))
    }
}

pub fn readable_bytes(bytes: u64) -> String {
    readable(bytes as f64, &Event::CODE_BYTES)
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
