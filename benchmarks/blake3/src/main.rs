//! Hashes the workload many times in pieces of several sizes, each time under the last hash as key.

use blake3::{Hash, Hasher};
use etalon_driver::{measure, read_bytes};

const PIECE_SIZES: [usize; 4] = [4 << 10, 16 << 10, 64 << 10, 1 << 20];
const PASSES: usize = 8;

fn main() {
    let input = read_bytes();

    let hash = measure(|| {
        let sizes = PIECE_SIZES.into_iter().cycle();
        let sizes = sizes.take(PASSES * PIECE_SIZES.len());
        sizes.fold(blake3::hash(&input), |key, size| rehash(&input, key, size))
    });

    println!("{} bytes, hash {hash}", input.len());
}

fn rehash(input: &[u8], key: Hash, piece_size: usize) -> Hash {
    let mut hasher = Hasher::new_keyed(key.as_bytes());
    for piece in input.chunks(piece_size) {
        hasher.update(piece);
    }
    let mut extended = [0; 4096];
    hasher.finalize_xof().fill(&mut extended);
    blake3::hash(&extended)
}
