//! Seeded damage to a file, for testing that a parser answers every input.

use fastrand::Rng;

const SPLINTERS: [&[u8]; 20] = [
    b"\"",
    b"\n",
    b"\r",
    b",",
    b": ",
    b"[",
    b"{",
    b"}",
    b"#",
    b"/..",
    b"@",
    b"-1",
    b"\0",
    b"\xff",
    "é\u{feff}".as_bytes(),
    b"99999999999999999999",
    b"e308",
    b"null",
    b"\\u0000",
    b"0",
];

/// `count` copies of `sound`, each with up to three cuts, splices or changed bytes. `FUZZ_SEED` gives
/// other ones.
pub(crate) fn mutants(sound: &[u8], count: u64) -> impl Iterator<Item = Vec<u8>> {
    let first = std::env::var("FUZZ_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap() << 20);
    (first..first + count).map(move |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = sound.to_vec();
        for _ in 0..rng.usize(1..=3) {
            let from = rng.usize(..=bytes.len());
            let to = bytes.len().min(from + rng.usize(..40));
            let (range, new) = match rng.u8(..5) {
                0 => (from..bytes.len(), Vec::new()),
                1 => (from..to, Vec::new()),
                2 => (from..from, bytes[from..to].to_vec()),
                3 => (from..to.min(from + 1), vec![rng.u8(b' '..=b'~')]),
                _ => (from..from, SPLINTERS[rng.usize(..SPLINTERS.len())].to_vec()),
            };
            bytes.splice(range, new);
        }
        bytes
    })
}
