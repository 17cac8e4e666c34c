//! Commands that show one sketch.

use super::super::core::{Encoding, Operand, Precision, Sketch, builtin};
use super::super::types::Distinct;
use super::operand::{Contents, operand};
use crate::command::Args;
use crate::command::params::KEY;
use crate::command::sketches::{Held, Stats};
use crate::host::{Call, Command, CommandResult, Error, handler};
use std::ffi::CStr;
use std::slice;

pub const EXPORT: Command = Command::read(c"pf.export", &[KEY], handler(export))
    .changes_with_time()
    .docs(c"Returns a HyperLogLog as the server's own string.", c"O(registers)");

fn export(Call { context, mut keys, argv }: Call) -> CommandResult {
    let [name] = Args::new(argv).exactly()?;
    let key = keys.read(name);
    let contents = Contents::of(context, slice::from_ref(&key))?;
    match contents.lowest_precision() {
        Some(precision) if precision < Precision::BUILTIN => {
            return Err(Error::new(format_args!(
                "the built-in format needs precision 14, and this sketch's {} cannot be raised; count it with PF.COUNT",
                precision.bits()
            )));
        }
        Some(_) => context.reply_bytes(&builtin::encode(&contents.into_union(Precision::BUILTIN))),
        None => context.reply_null(),
    }
    Ok(())
}

pub const INFO: Command = Command::read(c"pf.info", &[KEY], handler(info))
    .fast()
    .changes_with_time()
    .docs(c"Returns a HyperLogLog's precision, standard error, encoding, size and window.", c"O(1)");

fn info(Call { context, mut keys, argv }: Call) -> CommandResult {
    let [name] = Args::new(argv).exactly()?;
    let key = keys.read(name);
    let (stats, encoding) = match operand(&key)? {
        Some(Operand::Native(sketch)) => (Stats::<Distinct>::of_plain(sketch), encoding_of([sketch].into_iter())),
        Some(Operand::Builtin(string)) => {
            let stats =
                Stats { shape: Precision::BUILTIN, bytes: key.string_len().unwrap_or(0), window: None, renewal: None };
            (stats, if string.is_dense() { c"builtin-dense" } else { c"builtin-sparse" })
        }
        None => {
            let held = Held::<Distinct>::in_window(context, &key)?;
            let (held, stats) = held.zip(Stats::of_window(&key)?).ok_or_else(Error::not_found)?;
            (stats, encoding_of(held.sketches()))
        }
    };
    stats.reply(context, 3, || {
        context.reply_field(c"precision").reply_count(stats.shape.bits().into());
        context.reply_field(c"standard_error").reply_double(stats.shape.standard_error());
        context.reply_field(c"encoding").reply_word(encoding);
    });
    Ok(())
}

fn encoding_of<'a>(mut sketches: impl Iterator<Item = &'a Sketch>) -> &'static CStr {
    if sketches.any(|sketch| sketch.encoding() == Encoding::Dense) { c"dense" } else { c"sparse" }
}
