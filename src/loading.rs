//! The load arguments, and what they make of the list of families.

use crate::command::{SYNC_VALUE, unknown};
use crate::host::{Arg, Error, Family, Identity, Outcome, Plan, Replaces, Setting, quoted};
use crate::simd;

/// What tools look for in `MODULE LIST` before they offer RedisBloom's commands.
const AS_REDISBLOOM: Identity = Identity { name: c"bf", version: 81_200 };

#[derive(Clone, Copy)]
enum Argument {
    Setting(&'static Setting),
    Bloom,
    Name,
    Simd,
}

fn known_arguments(families: &[&'static Family]) -> Vec<(&'static str, Argument)> {
    let mut known = vec![("bloom", Argument::Bloom), ("name", Argument::Name), ("simd", Argument::Simd)];
    for setting in families.iter().flat_map(|family| family.settings) {
        known.push((setting.name, Argument::Setting(setting)));
        known.extend(setting.alias.map(|alias| (alias, Argument::Setting(setting))));
    }
    known
}

/// The value of the choice that `word` names.
fn choose<T: Copy>(choices: &[(&str, T)], what: &str, word: &[u8]) -> Outcome<T> {
    let found = choices.iter().find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(word));
    found.map(|&(_, value)| value).ok_or_else(|| unknown(what, word, choices.iter().map(|&(name, _)| name)))
}

pub fn plan(families: &[&'static Family], args: &[Arg]) -> Outcome<Plan> {
    let known = known_arguments(families);
    let (mut identity, mut has_bloom) = (Identity::own(), true);
    for pair in args.chunks(2) {
        let name = pair[0].bytes();
        let argument = choose(&known, "load argument", name)?;
        let Some(value) = pair.get(1).map(Arg::bytes) else {
            return Err(Error::new(format_args!("load argument {} needs a value", quoted(name))));
        };
        let applied = match argument {
            Argument::Setting(setting) => (setting.set)(value),
            Argument::Bloom => choose(&[("yes", true), ("no", false)], "value", value).map(|yes| has_bloom = yes),
            Argument::Name => {
                choose(&[("sluice", Identity::own()), ("bf", AS_REDISBLOOM)], "name", value).map(|name| identity = name)
            }
            Argument::Simd => choose(&simd::available(), "level", value).map(simd::choose),
        };
        applied.map_err(|error| Error::new(format_args!("load argument {}: {}", quoted(name), error.message())))?;
    }
    if !has_bloom && identity.name == AS_REDISBLOOM.name {
        return Err(Error::new(
            "'name bf' says that RedisBloom's commands are there, and 'bloom no' leaves them out; give one",
        ));
    }
    Ok(Plan {
        identity,
        families: families
            .iter()
            .copied()
            .filter(|family| has_bloom || family.replaces != Replaces::RedisBloom)
            .collect(),
        commands: &[SYNC_VALUE],
        facts: vec![("version", env!("CARGO_PKG_VERSION")), ("simd", simd::level_name())],
    })
}
