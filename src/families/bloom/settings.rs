//! The settings that give new filters their defaults.

use super::core::{Kind, Spec};
use crate::command::params::{CAPACITY, ERROR_RATE};
use crate::command::{choose, number};
use crate::host::{Outcome, Param, Setting};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub const EXPANSION: Param = Param::integer(c"expansion").after(c"EXPANSION").optional();
const CLASSIC: Param = Param::word(c"CLASSIC");
pub const LAYOUT: Param = Param::one_of(c"layout", &[Param::word(c"BLOCKED"), CLASSIC]).after(c"LAYOUT").optional();

pub fn defaults() -> MutexGuard<'static, Spec> {
    static DEFAULTS: Mutex<Spec> =
        Mutex::new(Spec { kind: Kind::Blocked, error: 0.01, capacity: 100, expansion: 2, non_scaling: false });
    DEFAULTS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn layout(param: &Param, word: &[u8]) -> Outcome<Kind> {
    Ok(if *choose(param, word)? == CLASSIC { Kind::Classic } else { Kind::Blocked })
}

pub const ALL: &[Setting] = &[
    Setting {
        name: "bf-error-rate",
        alias: Some("ERROR_RATE"),
        get: || format!("{:?}", defaults().error),
        set: |word| number::error_rate(&ERROR_RATE, word).map(|error| defaults().error = error),
    },
    Setting {
        name: "bf-initial-size",
        alias: Some("INITIAL_SIZE"),
        get: || defaults().capacity.to_string(),
        set: |word| number::capacity(&CAPACITY, word).map(|capacity| defaults().capacity = capacity),
    },
    Setting {
        name: "bf-expansion-factor",
        alias: None,
        get: || defaults().expansion.to_string(),
        set: |word| number::expansion(&EXPANSION, word).map(|expansion| defaults().expansion = expansion),
    },
    Setting {
        name: "bf-layout",
        alias: None,
        get: || if defaults().kind == Kind::Classic { "classic" } else { "blocked" }.into(),
        set: |word| layout(&LAYOUT, word).map(|kind| defaults().kind = kind),
    },
];
