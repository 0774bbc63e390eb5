//! Cuts some audio into frames of several lengths, and multiplies each matrix of them by its transpose.
//!
//! Samples are cut to three bits, so that every sum is exact whether or not the engine fuses.

use etalon_driver::{checksum, measure, read_bytes};

/// A multiple of the kernel's width, a prime, and one that fills the caches.
const LENGTHS: [usize; 3] = [64, 251, 512];

fn main() {
    let audio = read_bytes();
    let frames = audio.chunks_exact(2);
    let samples: Vec<_> = frames
        .map(|bytes| f32::from(bytes[1].cast_signed() >> 5))
        .collect();

    let products = measure(|| LENGTHS.map(|length| covariance(&samples, length)));

    for (length, product) in LENGTHS.into_iter().zip(products) {
        let exact = product.iter().map(|&value| value as i32);
        let sum = checksum(exact.flat_map(i32::to_le_bytes));
        println!("frames of {length}, checksum {sum:016x}");
    }
}

fn covariance(samples: &[f32], length: usize) -> Vec<f32> {
    let mut product = vec![0.0; length * length];
    let frames = samples.len() / length;
    let stride = length.cast_signed();
    let matrix = samples.as_ptr();
    // SAFETY: `samples` holds `frames` rows of `length`, and `product` holds `length` rows of it.
    unsafe {
        matrixmultiply::sgemm(
            length,
            frames,
            length,
            1.0,
            matrix,
            1,
            stride,
            matrix,
            stride,
            1,
            0.0,
            product.as_mut_ptr(),
            stride,
            1,
        );
    }
    product
}
