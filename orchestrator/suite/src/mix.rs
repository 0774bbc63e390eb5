//! Instructions, counted by what they cost an engine.

pub(crate) const CLASSES: [&str; 14] = [
    "loop", "branch", "switch", "call", "select", "variable", "load", "store", "i32", "i64",
    "float", "bulk", "simd", "other",
];

/// A count for each of [`CLASSES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mix(pub(crate) [u64; CLASSES.len()]);

impl Mix {
    /// Adds the instruction whose encoding starts `bytes`.
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        let class = match bytes {
            // These cost nothing: `nop`, `block`, `else`, `end` and `drop`.
            [0x01 | 0x02 | 0x05 | 0x0b | 0x1a, ..] => return,
            [0x03, ..] => "loop",
            [0x04 | 0x0c | 0x0d, ..] => "branch",
            [0x0e, ..] => "switch",
            [0x10..=0x15, ..] => "call",
            [0x1b | 0x1c, ..] => "select",
            [0x20..=0x24 | 0x41..=0x44, ..] => "variable",
            [0x28..=0x35, ..] => "load",
            [0x36..=0x3e, ..] => "store",
            [0x45..=0x4f | 0x67..=0x78 | 0xa7 | 0xc0 | 0xc1, ..] => "i32",
            [0x50..=0x5a | 0x79..=0x8a | 0xac | 0xad | 0xc2..=0xc4, ..] => "i64",
            [0x5b..=0x66 | 0x8b..=0xbf, ..] | [0xfc, 0..=7, ..] => "float",
            [0xfc, 8..=17, ..] => "bulk",
            [0xfd, ..] => "simd",
            _ => "other",
        };
        if let Some(index) = CLASSES.iter().position(|name| *name == class) {
            self.0[index] += 1;
        }
    }

    pub(crate) fn total(&self) -> f64 {
        self.0.iter().map(|&count| count as f64).sum()
    }

    /// Each class, with its share of all instructions.
    pub(crate) fn shares(self) -> impl Iterator<Item = (&'static str, f64)> {
        let total = self.total().max(1.0);
        CLASSES
            .into_iter()
            .zip(self.0.map(|count| count as f64 / total))
    }
}
