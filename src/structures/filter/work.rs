//! The limits on a filter's size, and on what one call may cost.

use super::chunks::MAX_FILTER_BYTES;
use super::membership::Membership;
use crate::base::memory::{Demand, MemoryLimit, MemoryRule, OutOfMemory};
use crate::structures::batch::Refusal;

/// Refuses a call that would hold the server for too long, before it starts.
#[inline]
pub fn check_work(filter: &impl Membership, items: &(impl Iterator + Clone), adding: bool) -> Result<(), Refusal> {
    /// So few items are quick on any filter, and summing its layers would slow a single add.
    const ALWAYS_ALLOWED: usize = 128;
    let check = |items: usize| match filter.most_items(items as u64, adding) {
        most if most < items as u64 && items > ALWAYS_ALLOWED => {
            Err(Refusal::TooMuchWork(most.max(ALWAYS_ALLOWED as u64)))
        }
        _ => Ok(()),
    };
    // Lines may be empty, so they are counted only where the most that there could be are too many.
    match items.size_hint().1 {
        Some(most) if most <= ALWAYS_ALLOWED || check(most).is_ok() => Ok(()),
        _ => check(items.clone().count()),
    }
}

/// Applies `rule`, then the limit of the dump format.
pub fn check_memory(demand: Demand, rule: MemoryRule) -> Result<(), OutOfMemory> {
    rule(demand)?;
    if demand.total > MAX_FILTER_BYTES {
        return Err(OutOfMemory::TooLarge { needed: demand.total, limit: MemoryLimit::Format(MAX_FILTER_BYTES) });
    }
    Ok(())
}
