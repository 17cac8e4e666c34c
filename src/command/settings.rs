//! Load arguments, and the settings that give new filters their defaults.

use super::args::position_in;
use super::number;
use crate::families::bloom::core::{Kind, Spec};
use crate::host::{Arg, Error, Outcome, Setting, quoted};
use crate::simd;
use std::sync::{Mutex, MutexGuard, PoisonError};

static DEFAULTS: Mutex<Spec> =
    Mutex::new(Spec { kind: Kind::Blocked, error: 0.01, capacity: 100, expansion: 2, non_scaling: false });

pub fn defaults() -> MutexGuard<'static, Spec> {
    DEFAULTS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn layout(word: &[u8]) -> Outcome<Kind> {
    Ok([Kind::Blocked, Kind::Classic][position_in(&["BLOCKED", "CLASSIC"], "layout", word)?])
}

pub static SETTINGS: [Setting; 4] = [
    Setting {
        name: "bf-error-rate",
        get: || format!("{:?}", defaults().error),
        set: |word| number::error_rate(word).map(|error| defaults().error = error),
    },
    Setting {
        name: "bf-initial-size",
        get: || defaults().capacity.to_string(),
        set: |word| number::capacity(word).map(|capacity| defaults().capacity = capacity),
    },
    Setting {
        name: "bf-expansion-factor",
        get: || defaults().expansion.to_string(),
        set: |word| number::expansion(word).map(|expansion| defaults().expansion = expansion),
    },
    Setting {
        name: "bf-layout",
        get: || if defaults().kind == Kind::Classic { "classic" } else { "blocked" }.into(),
        set: |word| layout(word).map(|kind| defaults().kind = kind),
    },
];

/// RedisBloom's older names for the first two settings.
const ALIASES: [&str; 2] = ["ERROR_RATE", "INITIAL_SIZE"];

/// What the load arguments decide besides the settings.
pub struct LoadOptions {
    pub bloom: bool,
}

pub fn apply_load_arguments(args: &[Arg]) -> Outcome<LoadOptions> {
    let names: Vec<_> = SETTINGS.iter().map(|setting| setting.name).chain(ALIASES).chain(["bloom", "simd"]).collect();
    let mut options = LoadOptions { bloom: true };
    for pair in args.chunks(2) {
        let name = pair[0].bytes();
        let position = position_in(&names, "load argument", name)?;
        let value = pair
            .get(1)
            .ok_or_else(|| Error::new(format_args!("load argument {} needs a value", quoted(name))))?
            .bytes();
        let applied = match names[position] {
            "bloom" => position_in(&["yes", "no"], "value", value).map(|choice| options.bloom = choice == 0),
            "simd" => {
                let (names, levels): (Vec<_>, Vec<_>) = simd::available().into_iter().unzip();
                position_in(&names, "level", value).map(|choice| simd::choose(levels[choice]))
            }
            _ => (SETTINGS[position % SETTINGS.len()].set)(value),
        };
        applied.map_err(|error| Error::new(format_args!("load argument {}: {}", quoted(name), error.message())))?;
    }
    Ok(options)
}
