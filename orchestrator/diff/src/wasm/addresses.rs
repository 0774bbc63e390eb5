//! Which numbers in A and B are addresses of the same thing.

use super::module::{Function, Module, Segment};
use crate::pairing::Pairing;
use crate::region::{ChangedStrings, Region, shift};

/// Zero-filled data is aligned on its own, so it moves by about as much as the data before it.
const ZEROED_ALIGNMENT: i128 = 64;

pub(super) struct Addresses<'a> {
    pub(super) a: &'a Module<'a>,
    pub(super) b: &'a Module<'a>,
    pub(super) functions: &'a Pairing<'a, Function<'a>>,
    pub(super) segments: Pairing<'a, Segment<'a>>,
    /// These are sorted by address in A. There are none if the data is the same, as nothing moved.
    regions: Vec<(Region<'a>, Region<'a>)>,
    changed_strings: ChangedStrings,
    /// Where the segments end and zero-filled data begins.
    ends: Option<(u64, u64)>,
    reordered: bool,
}

impl<'a> Addresses<'a> {
    pub(super) fn new(
        a: &'a Module<'a>,
        b: &'a Module<'a>,
        functions: &'a Pairing<'a, Function<'a>>,
    ) -> Self {
        let same_data = a.section("data") == b.section("data");
        let segments = Pairing::new(&a.segments, &b.segments)
            .by(|segment| same_data.then_some(segment.index))
            .by(|segment| segment.name)
            .by(|segment| Some(segment.bytes))
            .by_position(|x, y| x.name.is_none() || y.name.is_none());
        let mut regions: Vec<_> = segments
            .pairs()
            .filter_map(|(x, y)| region(x).zip(region(y)))
            .collect();
        regions.sort_by_key(|(x, _)| x.address);
        let end = |module: &Module| {
            module
                .segments
                .iter()
                .filter_map(region)
                .map(|region| region.end())
                .max()
        };
        if same_data {
            regions.clear();
        }
        let changed_strings = ChangedStrings::new(regions.iter().copied());
        let reordered = functions
            .first_swap(|function| function.body.is_some())
            .is_some();
        Self {
            a,
            b,
            functions,
            segments,
            regions,
            changed_strings,
            ends: end(a).zip(end(b)),
            reordered,
        }
    }

    pub(super) fn same_function(&self, in_a: u32, in_b: u32) -> bool {
        match self.a.functions.get(in_a as usize) {
            Some(_) => self.functions.index_in_b(in_a as usize) == Some(in_b as usize),
            None => in_a == in_b,
        }
    }

    /// Whether `x` in A and `y` in B are the same number, or point to the same thing.
    pub(super) fn agree(&self, x: u64, y: u64) -> bool {
        x == y || self.same_slot(x, y) || self.same_data(x, y) || self.same_zeroed_data(x, y)
    }

    fn same_slot(&self, x: u64, y: u64) -> bool {
        let (Some(&in_a), Some(&in_b)) = (self.a.table.get(&x), self.b.table.get(&y)) else {
            return false;
        };
        let stayed = self
            .b
            .table
            .get(&x)
            .is_some_and(|&still| self.same_function(in_a, still));
        !stayed && self.same_function(in_a, in_b)
    }

    fn same_data(&self, x: u64, y: u64) -> bool {
        let after = self
            .regions
            .partition_point(|(region, _)| region.address <= x);
        self.regions[..after]
            .last()
            .is_some_and(|(a, b)| a.moved(x, b, y))
            || self.changed_strings.start_at(x, y)
    }

    fn same_zeroed_data(&self, x: u64, y: u64) -> bool {
        let Some((a_end, b_end)) = self.ends else {
            return false;
        };
        let growth = shift(a_end, b_end);
        let pushed = shift(x, y).signum() == growth.signum()
            && (shift(x, y) - growth).abs() < ZEROED_ALIGNMENT;
        // Linking in another order shuffles variables that no segment describes.
        let shuffled = self.reordered && !self.regions.is_empty();
        (a_end..self.a.memory_size).contains(&x)
            && (b_end..self.b.memory_size).contains(&y)
            && (pushed || shuffled)
    }
}

fn region<'a>(segment: &Segment<'a>) -> Option<Region<'a>> {
    Some(Region {
        address: segment.address?,
        size: segment.bytes.len() as u64,
        bytes: segment.bytes,
    })
}
