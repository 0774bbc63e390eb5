//! Decides which item of A corresponds to which of B.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

pub(crate) struct Pairing<'a, T> {
    a: &'a [T],
    b: &'a [T],
    in_b: Vec<Option<usize>>,
    in_a: Vec<Option<usize>>,
}

impl<'a, T> Pairing<'a, T> {
    pub(crate) fn new(a: &'a [T], b: &'a [T]) -> Self {
        Self {
            a,
            b,
            in_b: vec![None; a.len()],
            in_a: vec![None; b.len()],
        }
    }

    /// Pairs the unpaired items that have equal keys, in order where a key repeats.
    pub(crate) fn by<K: Hash + Eq>(mut self, key: impl Fn(&'a T) -> Option<K>) -> Self {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (j, item) in self.b.iter().enumerate() {
            if self.in_a[j].is_none()
                && let Some(key) = key(item)
            {
                waiting.entry(key).or_default().push_back(j);
            }
        }
        for (i, item) in self.a.iter().enumerate() {
            if self.in_b[i].is_none()
                && let Some(j) = key(item).and_then(|key| waiting.get_mut(&key)?.pop_front())
            {
                self.join(i, j);
            }
        }
        self
    }

    /// Pairs the unpaired items that come first, or right after two paired ones.
    pub(crate) fn by_position(mut self, allowed: impl Fn(&T, &T) -> bool) -> Self {
        let mut next = 0;
        for i in 0..self.a.len() {
            if self.in_b[i].is_none()
                && self.in_a.get(next) == Some(&None)
                && allowed(&self.a[i], &self.b[next])
            {
                self.join(i, next);
            }
            next = self.in_b[i].map_or(next, |j| j + 1);
        }
        self
    }

    fn join(&mut self, i: usize, j: usize) {
        self.in_b[i] = Some(j);
        self.in_a[j] = Some(i);
    }

    pub(crate) fn index_in_a(&self, index_in_b: usize) -> Option<usize> {
        *self.in_a.get(index_in_b)?
    }

    pub(crate) fn index_in_b(&self, index_in_a: usize) -> Option<usize> {
        *self.in_b.get(index_in_a)?
    }

    /// Gives the pairs in A's order.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&'a T, &'a T)> {
        self.a
            .iter()
            .zip(&self.in_b)
            .filter_map(|(a, j)| Some((a, &self.b[(*j)?])))
    }

    pub(crate) fn only_in_a(&self) -> impl Iterator<Item = &'a T> {
        self.a
            .iter()
            .zip(&self.in_b)
            .filter_map(|(a, j)| j.is_none().then_some(a))
    }

    pub(crate) fn only_in_b(&self) -> impl Iterator<Item = &'a T> {
        self.b
            .iter()
            .zip(&self.in_a)
            .filter_map(|(b, i)| i.is_none().then_some(b))
    }

    /// The first two relevant items of A that B has the other way round.
    pub(crate) fn first_swap(&self, relevant: impl Fn(&T) -> bool) -> Option<(&'a T, &'a T)> {
        let placed = || {
            self.a
                .iter()
                .zip(&self.in_b)
                .filter(|(a, j)| j.is_some() && relevant(a))
        };
        let (first, second) = placed().zip(placed().skip(1)).find(|(x, y)| x.1 > y.1)?;
        Some((first.0, second.0))
    }
}
