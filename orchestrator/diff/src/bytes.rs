//! Comparing and searching raw bytes.

use std::collections::HashSet;

pub(crate) const SHORTEST_STRING: usize = 4;
/// Bounds memory on a section that is nothing but short strings.
pub(crate) const MOST_STRINGS: usize = 1 << 20;

pub(crate) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    // Whole blocks go through `memcmp`.
    const BLOCK: usize = 256;
    let blocks = a.chunks_exact(BLOCK).zip(b.chunks_exact(BLOCK));
    let start = blocks.take_while(|(a, b)| a == b).count() * BLOCK;
    start
        + a[start..]
            .iter()
            .zip(&b[start..])
            .take_while(|(a, b)| a == b)
            .count()
}

/// The offset of the first difference that `explain` does not account for. Given an offset that
/// differs, `explain` answers with the offset after the address that it is part of.
pub(crate) fn first_unexplained(
    a: &[u8],
    b: &[u8],
    explain: impl Fn(usize) -> Option<usize>,
) -> Option<usize> {
    let length = a.len().min(b.len());
    let mut offset = 0;
    loop {
        offset += common_prefix(&a[offset..], &b[offset..]);
        if offset == length {
            return (a.len() != b.len()).then_some(offset);
        }
        match explain(offset) {
            Some(next) => offset = next.min(length),
            None => return Some(offset),
        }
    }
}

/// The `N` bytes at `offset`.
pub(crate) fn word<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

pub(crate) fn strings(bytes: &[u8]) -> Vec<&[u8]> {
    let runs = bytes.split(|byte| !matches!(byte, b' '..=b'~'));
    runs.filter(|run| run.len() >= SHORTEST_STRING)
        .take(MOST_STRINGS)
        .collect()
}

/// Drops from each list what the other has too.
pub(crate) fn unshared<'a>(
    mut a: Vec<&'a [u8]>,
    mut b: Vec<&'a [u8]>,
) -> (Vec<&'a [u8]>, Vec<&'a [u8]>) {
    let [in_a, in_b] = [&a, &b].map(|side| side.iter().copied().collect::<HashSet<_>>());
    a.retain(|string| !in_b.contains(string));
    b.retain(|string| !in_a.contains(string));
    (a, b)
}
