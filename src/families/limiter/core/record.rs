//! Limiter changes as they are replicated: results, which do not depend on when they are applied.

use super::gcra::Gcra;
use super::window::{Requests, Step};
use crate::codec::{self, DecodeError};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

#[derive(Serialize, Deserialize)]
pub enum Record<'a> {
    /// The new state of each key.
    Gcra(Cow<'a, [Gcra]>),
    /// One call on a sliding window.
    Step(Step),
    /// Part of a sliding window, from an AOF rewrite.
    Requests(Requests),
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub fn of(states: &'a [Gcra]) -> Self {
        Self::Gcra(states.into())
    }

    #[inline(always)]
    pub fn encode<T>(&self, borrower: impl FnOnce(&[u8]) -> T) -> T {
        codec::lend_encoded(self, borrower)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let record = codec::decode(bytes)?;
        match &record {
            Self::Gcra(states) => states.iter().try_for_each(Gcra::validate)?,
            Self::Step(step) => step.validate()?,
            // These can only be checked against the window that they extend.
            Self::Requests(_) => {}
        }
        Ok(record)
    }
}
