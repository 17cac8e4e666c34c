//! What a limiter tells its caller.

use std::cmp::Reverse;

/// How long until a request would be admitted, shortest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    Allowed,
    /// Rounded up, so that a caller who waits this long is admitted.
    Milliseconds(u64),
    /// The quantity is larger than the limit.
    Never,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    pub wait: Wait,
    pub limit: u64,
    pub remaining: u64,
    /// Until the allowance is full again, rounded up.
    pub reset_ms: u64,
}

impl Verdict {
    pub fn is_allowed(&self) -> bool {
        self.wait == Wait::Allowed
    }

    /// The verdict that speaks for several limits, with its position: the longest wait if any
    /// refuses, or else the fewest remaining. The first wins a tie.
    pub fn deciding(verdicts: impl Iterator<Item = Self>) -> Option<(usize, Self)> {
        let fewest_if_allowed = |verdict: &Self| verdict.is_allowed().then_some(verdict.remaining);
        verdicts.enumerate().min_by_key(|(_, verdict)| (Reverse(verdict.wait), fewest_if_allowed(verdict)))
    }
}
