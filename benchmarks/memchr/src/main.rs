//! Searches a log for a phrase from each of some of its lines, and for a few rare bytes.

use etalon_driver::{measure, read_bytes};
use memchr::{memchr_iter, memchr3_iter, memmem, memrchr2_iter};

const NEEDLE_COUNT: usize = 160;

fn main() {
    let log = read_bytes();

    let (count, sum) = measure(|| {
        let ends = Vec::from_iter(memchr_iter(b'\n', &log));
        let chosen = ends.iter().step_by(ends.len() / NEEDLE_COUNT + 1);
        let needles = chosen
            .enumerate()
            .map(|(index, &end)| &log[end - 12 - index % 24..end]);
        let phrases = needles.flat_map(|needle| memmem::find_iter(&log, needle));
        let places = phrases
            .chain(memmem::rfind_iter(&log, "connection reset"))
            .chain(memchr3_iter(b'@', b'?', b'W', &log))
            .chain(memrchr2_iter(b'R', b'H', &log));
        places.fold((0_u32, 0_u64), |(count, sum), place| {
            (count + 1, sum.wrapping_mul(31).wrapping_add(place as u64))
        })
    });

    println!("{count} matches, checksum {sum:016x}");
}
