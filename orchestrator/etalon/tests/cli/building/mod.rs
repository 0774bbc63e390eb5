//! `build` and `image`.

mod failures;
