//! Commands that create or change a digest.

use super::super::core::centroid::Weighted;
use super::super::core::{DEFAULT_COMPRESSION, Digest, DigestRefusal, MAX_COMPRESSION, MAX_TOTAL};
use super::super::types::{DigestType, Quantiles};
use super::VALUE;
use crate::command::params::{DESTINATION, EX, KEY, NOCREATE, SOURCES};
use crate::command::sketches::{
    self, AddCall, Creation, Held, Items, SLICES, SketchFamily, WINDOW, WindowFamily, WindowType, check_destination,
};
use crate::command::{Args, KeyList, Options, number};
use crate::host::{Arg, Call, Command, CommandResult, Context, Effect, Error, Param, ReplicatedCommand, handler};
use smallvec::SmallVec;
use std::ffi::CStr;

impl From<DigestRefusal> for Error {
    fn from(refusal: DigestRefusal) -> Self {
        match refusal {
            DigestRefusal::Memory(cause) => cause.into(),
            refusal => Self::new(refusal),
        }
    }
}

const COMPRESSION: Param = Param::integer(c"compression").after(c"COMPRESSION").optional();

fn compression(options: &Options) -> CommandResult<Option<u32>> {
    options.value(&COMPRESSION, |param, word| {
        number::integer(param, word, 1..=MAX_COMPRESSION.into()).map(|value| value as u32)
    })
}

fn creation(options: &Options) -> CommandResult<Creation<Quantiles>> {
    Creation::new(compression(options)?.unwrap_or(DEFAULT_COMPRESSION), options)
}

pub const CREATE: Command =
    Command::insert(c"tdigest.create", &[KEY, COMPRESSION, WINDOW, SLICES, EX], handler(create))
        .fast()
        .docs(c"Creates an empty t-digest.", c"O(1)");

fn create(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    creation(&Options::read(&mut args, CREATE.params)?)?.reserve(call, name, CREATE.name, Effect::Verbatim)
}

pub const RESET: Command =
    Command::update(c"tdigest.reset", &[KEY], handler(reset)).fast().docs(c"Empties a t-digest.", c"O(1)");

fn reset(Call { context, mut keys, argv }: Call) -> CommandResult {
    let [name] = Args::new(argv).exactly()?;
    keys.write(name, RESET.name, |key| {
        if let Some(mut ring) = key.get_mut::<WindowType<Quantiles>>() {
            return Ok(Effect::verbatim_if(ring.reset()));
        }
        let mut digest = key.value_mut::<DigestType>()?.ok_or_else(Quantiles::missing)?;
        let empty = Digest::new(digest.compression);
        let before = std::mem::replace(&mut *digest, empty.clone());
        Ok(Effect::verbatim_if(before != empty))
    })?;
    context.reply_ok();
    Ok(())
}

const ADD_COST: &CStr = c"O(n log n + compression) for n values";
const COUNT: Param = Param::integer(c"count");

/// A call's values, read. It has either single ones or weighted ones.
#[derive(Default)]
struct Batch {
    singles: SmallVec<[f64; 128]>,
    weighted: Vec<Weighted>,
}

impl Batch {
    /// It fills the batch in place, since returning one copies its whole buffer.
    #[inline(always)]
    fn read(&mut self, items: Items) -> CommandResult {
        let value = |word: &Arg| number::real(&VALUE, word.bytes(), "a finite number", f64::is_finite);
        if let Items::Weighted(pairs) = items {
            for [mean, count] in pairs {
                let mean = value(mean)?;
                let count = number::integer(&COUNT, count.bytes(), 0..=MAX_TOTAL as u64 - 1)?;
                self.weighted.extend((count > 0).then_some(Weighted { mean, weight: count as f64 }));
            }
        } else {
            self.singles.reserve(items.words().len());
            for word in items.words() {
                self.singles.push(value(word)?);
            }
        }
        Ok(())
    }

    /// Returns whether there was anything to add.
    #[inline(always)]
    fn add_to(&self, context: Context, digest: &mut Digest) -> CommandResult<bool> {
        if !self.singles.is_empty() {
            digest.add(&self.singles, &context.memory_rule())?;
        } else if !self.weighted.is_empty() {
            digest.add_weighted(&self.weighted, &context.memory_rule())?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn add_to_slice(&self, context: Context, slice: &mut Digest) -> CommandResult<bool> {
        let count = self.weighted.iter().fold(self.singles.len() as f64, |count, value| count + value.weight);
        slice.check_as_slice(count)?;
        self.add_to(context, slice)
    }
}

#[inline(always)]
fn add_values<'a>(call: Call<'a>, add: AddCall<'a, Quantiles>) -> CommandResult {
    let context = call.context;
    let mut batch = Batch::default();
    batch.read(add.items)?;
    let to_plain = |digest: &mut Digest| {
        let changed = batch.add_to(context, digest)?;
        Ok(match add.items {
            Items::Single(values) if add.creation.is_some() => {
                Effect::Command(ReplicatedCommand::new(c"TDIGEST.ADD").arg(add.name).args(values))
            }
            _ => Effect::verbatim_if(changed),
        })
    };
    add.run(call, to_plain, |slice, _| batch.add_to_slice(context, slice))?;
    context.reply_ok();
    Ok(())
}

pub const ADD: Command = Command::insert(c"tdigest.add", &[KEY, VALUE.many()], handler(add))
    .fast()
    .docs(c"Adds values to a t-digest.", ADD_COST);

fn add(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    add_values(call, AddCall { name, creation: None, items: Items::Single(args.one_or_more()?) })
}

const VALUES: Param = Param::one_of(
    c"values",
    &[VALUE.after(c"ITEMS").many(), sketches::weighted(&[Param::block(c"counts", &[VALUE, COUNT]).many()])],
);
pub const INSERT: Command =
    Command::insert(c"tdigest.insert", &[KEY, COMPRESSION, WINDOW, SLICES, EX, NOCREATE, VALUES], handler(insert))
        .fast()
        .docs(c"Adds values to a t-digest, perhaps with counts, creating it if need be.", ADD_COST);

fn insert(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let options = Options::read(&mut args, INSERT.params)?;
    let creation = Some(creation(&options)?);
    add_values(call, AddCall { name, creation, items: Items::listed(&options, args)? })
}

pub const SYNC: Command = Command::internal(Quantiles::SYNC, sketches::SYNC_PARAMS, handler(sync))
    .docs(c"Internal: adds to a slice of a t-digest with a window.", ADD_COST);

fn sync(call: Call) -> CommandResult {
    let context = call.context;
    sketches::sync::<Quantiles>(call, |slice, items| {
        let mut batch = Batch::default();
        batch.read(items)?;
        batch.add_to_slice(context, slice).map(drop)
    })
}

const OVERRIDE: Param = Param::word(c"OVERRIDE").optional();
pub const MERGE: Command = Command::replace(
    c"tdigest.merge",
    &[DESTINATION, Param::key_count(), SOURCES, COMPRESSION, OVERRIDE],
    handler(merge),
)
.docs(c"Adds the values of t-digests to another.", c"O(n log n) for n centroids");

fn merge(Call { context, mut keys, argv }: Call) -> CommandResult {
    let mut args = Args::new(argv);
    let name = args.next()?;
    let KeyList::Names(names) = args.counted_keys(context)? else { return Ok(()) };
    let options = Options::read(&mut args, MERGE.params)?;
    let given = compression(&options)?;
    keys.write_from(name, names, MERGE.name, |key, sources| {
        check_destination::<Quantiles>(key)?;
        let kept = key.value::<DigestType>()?.filter(|_| !options.has(&OVERRIDE));
        let mut named = Vec::with_capacity(names.len());
        for index in sources.as_named() {
            let source = index.map_or(&**key, |index| &sources.distinct()[index]);
            named.push(Held::<Quantiles>::existing(context, source)?);
        }
        let parts: Vec<_> = kept.into_iter().chain(named.iter().flat_map(Held::sketches)).collect();
        let finest = || named.iter().map(|held| held.shape).fold(1, u32::max);
        let compression = given.or(kept.map(|kept| kept.compression)).unwrap_or_else(finest);
        let union = Digest::union_of(&parts, compression, &context.memory_rule())?;
        let depends_on_clock = named.iter().any(|held| held.has_window);
        drop(named);
        if key.get::<DigestType>() == Some(&union) {
            return Ok(Effect::Unchanged);
        }
        key.keeping_expiry(|key| key.put::<DigestType>(union));
        // A RedisBloom replica would drop the time to live as it merged.
        Ok(if depends_on_clock || key.expiry().is_some() { Effect::WholeValue } else { Effect::Verbatim })
    })?;
    context.reply_ok();
    Ok(())
}
