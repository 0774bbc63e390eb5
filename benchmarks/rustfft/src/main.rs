//! Convolves the left channel with the right, block by block.
//!
//! Samples are cut to four bits, so that each result rounds to the exact integer whatever the order
//! of the floating-point operations.

use etalon_driver::{checksum, measure, read_bytes};
use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;

/// Two powers of two, a product of small primes and a prime: each takes another algorithm.
const LENGTHS: [usize; 4] = [256, 4096, 1800, 1009];

fn main() {
    let audio = read_bytes();
    let channel = |high_byte: usize| {
        let sample = |frame: &[u8]| f32::from(frame[high_byte].cast_signed() >> 4).into();
        Vec::from_iter(audio.chunks_exact(4).map(sample))
    };
    let mut pairs = LENGTHS.map(|_| [channel(1), channel(3)]);

    measure(|| {
        let mut planner = FftPlanner::new();
        for (length, pair) in LENGTHS.into_iter().zip(&mut pairs) {
            convolve(&mut planner, length, pair);
        }
    });

    for (length, [result, _]) in LENGTHS.into_iter().zip(pairs) {
        let exact = |value: &Complex32| (value.re / length as f32).round() as i32;
        let sum = checksum(result.iter().map(exact).flat_map(i32::to_le_bytes));
        let blocks = result.len() / length;
        println!("{blocks} blocks of {length}, checksum {sum:016x}");
    }
}

/// Leaves `length` times the result in the first channel.
fn convolve(planner: &mut FftPlanner<f32>, length: usize, channels: &mut [Vec<Complex32>; 2]) {
    for channel in &mut *channels {
        channel.truncate(channel.len() / length * length);
        planner.plan_fft_forward(length).process(channel);
    }
    let [left, right] = channels;
    left.iter_mut().zip(right).for_each(|(a, b)| *a *= *b);
    planner.plan_fft_inverse(length).process(left);
}
