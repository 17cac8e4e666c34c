//! Times, with their unit in the type. Each is a span, or a moment as the span since 1970.

use serde::{Deserialize, Serialize};
use std::ops::{Add, Sub};

macro_rules! unit {
    ($name:ident, $each_second:expr) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl $name {
            pub const ZERO: Self = Self(0);

            pub const fn from_seconds(seconds: u64) -> Self {
                Self(seconds * $each_second)
            }
        }

        impl Add for $name {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        /// Stops at zero, so the time until a moment that has passed is 0.
        impl Sub for $name {
            type Output = Self;

            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }
    };
}

unit!(Nanos, 1_000_000_000);
unit!(Millis, 1000);

/// The longest period, window or time to live: a hundred years.
pub const MAX_SECONDS: u64 = 3_155_760_000;

impl Nanos {
    pub const MILLISECOND: Self = Self(1_000_000);

    pub const fn floor(self) -> Millis {
        Millis(self.0 / Self::MILLISECOND.0)
    }

    pub const fn ceil(self) -> Millis {
        Millis(self.0.div_ceil(Self::MILLISECOND.0))
    }
}

impl Millis {
    /// No key expires later, which keeps the server's unchecked sums in range.
    pub const LATEST: Self = Self(1 << 62);

    pub const fn ceil_seconds(self) -> u64 {
        self.0.div_ceil(1000)
    }
}
