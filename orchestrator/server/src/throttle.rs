//! Limits how fast passwords can be guessed.

use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(15 * 60);
const FOR_A_NAME: usize = 10;
/// Behind a proxy, everyone has one address.
const FOR_AN_ADDRESS: usize = 50;
const FOR_ALL: usize = 10_000;

/// The recent attempts that did not succeed, the oldest first.
#[derive(Default)]
pub(crate) struct Throttle(Mutex<Vec<Login>>);

struct Login {
    time: Instant,
    address: IpAddr,
    name: String,
}

impl Throttle {
    /// Counts an attempt before its outcome is known, so that many at once gain nothing. The error
    /// is how long to wait.
    pub(crate) fn attempt(
        &self,
        now: Instant,
        address: IpAddr,
        name: &str,
    ) -> Result<(), Duration> {
        let mut attempts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        attempts.retain(|login| now < login.time + WINDOW);
        let name = key(name);
        let for_name = attempts.iter().filter(|login| login.name == name);
        let for_address = attempts.iter().filter(|login| login.address == address);
        let oldest = [
            for_name.rev().nth(FOR_A_NAME - 1),
            for_address.rev().nth(FOR_AN_ADDRESS - 1),
            attempts.iter().nth_back(FOR_ALL - 1),
        ];
        if let Some(since) = oldest.into_iter().flatten().map(|login| login.time).max() {
            return Err(since + WINDOW - now);
        }
        attempts.push(Login {
            time: now,
            address,
            name,
        });
        Ok(())
    }

    pub(crate) fn forgive(&self, name: &str) {
        let mut attempts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        attempts.retain(|login| login.name != key(name));
    }
}

fn key(name: &str) -> String {
    name.chars()
        .take(100)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_and_an_address_each_run_out_until_the_window_has_passed() {
        let throttle = Throttle::default();
        let now = Instant::now();
        let from = |last| IpAddr::from([127, 0, 0, last]);
        let allowed = |tries: &dyn Fn(u8) -> Result<(), Duration>| {
            (0..99).filter(|&n| tries(n).is_ok()).count()
        };
        assert_eq!(
            allowed(&|n| throttle.attempt(now, from(n), "a")),
            FOR_A_NAME
        );
        assert_eq!(throttle.attempt(now, from(200), "A"), Err(WINDOW));
        assert_eq!(
            allowed(&|n| throttle.attempt(now, from(201), &n.to_string())),
            FOR_AN_ADDRESS
        );
        assert_eq!(throttle.attempt(now + WINDOW, from(201), "a"), Ok(()));
    }
}
