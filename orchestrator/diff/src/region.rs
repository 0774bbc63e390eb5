//! Tells an address that moved with its target from a number that changed.
//!
//! Linked files keep no relocations, so this is inference. It decides which changes are listed
//! first, and never whether measurements are comparable.

use std::collections::HashSet;

use crate::bytes::{strings, unshared};

/// Padding lets a neighbour move by up to this much more or less than what pushed it.
const ALIGNMENT: i128 = 16;

/// Bytes that are loaded at an address.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub(crate) address: u64,
    pub(crate) size: u64,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Region<'a> {
    pub(crate) fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }

    pub(crate) fn contains(&self, address: u64) -> bool {
        (self.address..self.end()).contains(&address)
    }

    /// Up to `length` bytes from `address` on.
    pub(crate) fn at(&self, address: u64, length: usize) -> &'a [u8] {
        let start = usize::try_from(address.wrapping_sub(self.address)).ok();
        let rest = start
            .and_then(|start| self.bytes.get(start..))
            .unwrap_or_default();
        &rest[..length.min(rest.len())]
    }

    /// `part` must be a slice of `bytes`.
    fn address_of(&self, part: &[u8]) -> u64 {
        let offset = part.as_ptr().addr() - self.bytes.as_ptr().addr();
        self.address.wrapping_add(offset as u64)
    }

    /// The start of the text at `address`, if there is any.
    fn text_at(&self, address: u64) -> Option<&'a [u8]> {
        let text = self.at(address, 8).split(|&byte| byte == 0).next()?;
        let readable = text
            .iter()
            .all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
        (readable && !text.is_empty()).then_some(text)
    }

    /// Whether `x` here and `y` in the other file's version of this region name the same thing.
    pub(crate) fn moved(&self, x: u64, other: &Self, y: u64) -> bool {
        if !self.contains(x) || !other.contains(y) {
            return false;
        }
        let here = self.at(x, 8);
        let there = other.at(y, 8);
        let same_bytes = here == there && here.iter().any(|&byte| byte != 0);
        let same_text = self
            .text_at(x)
            .is_some_and(|text| Some(text) == other.text_at(y));
        let at_start = shift(self.address, other.address);
        let at_end = shift(self.end(), other.end());
        let pushed = if at_start == at_end {
            shift(x, y) == at_start
        } else {
            let least = at_start.min(at_end);
            let most = at_start.max(at_end);
            (least - ALIGNMENT..=most + ALIGNMENT).contains(&shift(x, y))
        };
        same_bytes || same_text || pushed
    }
}

/// Where the strings start that only A has, and those that only B has.
pub(crate) struct ChangedStrings([HashSet<u64>; 2]);

impl ChangedStrings {
    pub(crate) fn new<'a>(regions: impl Iterator<Item = (Region<'a>, Region<'a>)>) -> Self {
        let mut starts = [HashSet::new(), HashSet::new()];
        for (x, y) in regions.filter(|(x, y)| x.bytes != y.bytes) {
            let (in_a, in_b) = unshared(strings(x.bytes), strings(y.bytes));
            starts[0].extend(in_a.iter().map(|string| x.address_of(string)));
            starts[1].extend(in_b.iter().map(|string| y.address_of(string)));
        }
        Self(starts)
    }

    pub(crate) fn start_at(&self, in_a: u64, in_b: u64) -> bool {
        self.0[0].contains(&in_a) && self.0[1].contains(&in_b)
    }
}

pub(crate) fn shift(from: u64, to: u64) -> i128 {
    i128::from(to) - i128::from(from)
}
