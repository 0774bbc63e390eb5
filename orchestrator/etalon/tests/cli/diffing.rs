//! `etalon diff`.
