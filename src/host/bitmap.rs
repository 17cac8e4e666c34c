//! Setting bits in the server's own bitmaps, so that a replica or an AOF needs no module.

use super::arg::{Arg, OwnedArg};
use super::error::{Error, Outcome};
use super::keyspace::Keyspace;
use super::replication::Words;
use super::server;

/// An offset, and the value to give that bit.
pub type Bit = (u64, bool);

impl Keyspace<'_> {
    /// Runs `SETBIT` for each bit, and tells `report` each one's old value. All that were set are
    /// replicated as one `BITFIELD`.
    pub fn set_bits(&mut self, name: &Arg, bits: impl Iterator<Item = Bit>, mut report: impl FnMut(bool)) -> Outcome {
        let values = [b"0", b"1"].map(|value| OwnedArg::new(value));
        let mut done = Vec::with_capacity(bits.size_hint().0);
        let outcome = bits.into_iter().try_for_each(|(offset, value)| {
            let (offset, value) =
                (OwnedArg::new(itoa::Buffer::new().format(offset).as_bytes()), &values[usize::from(value)]);
            report(self.set_bit(name, &offset, value)?);
            done.push((offset, value));
            Ok(())
        });
        if !done.is_empty() {
            self.replicate_bits(name, &done);
        }
        outcome
    }

    fn set_bit(&mut self, name: &Arg, offset: &Arg, value: &Arg) -> Outcome<bool> {
        // SAFETY: the context is live, and with the keyspace borrowed no key is open.
        let reply = unsafe { server::call(self.0.raw(), c"SETBIT", &[name, offset, value]) }
            .map_err(|_| Error::new("the server would not run SETBIT; check that it is not renamed"))?;
        if let [b':', old, ..] = *reply.encoded() {
            return Ok(old == b'1');
        }
        let (offset, cause) = (offset.bytes().escape_ascii(), reply.bytes().escape_ascii());
        Err(Error::new(format_args!("SETBIT refused offset {offset} (see proto-max-bulk-len): {cause}")))
    }

    fn replicate_bits(&self, name: &Arg, bits: &[(OwnedArg, &OwnedArg)]) {
        let (set, one_bit) = (OwnedArg::new(b"SET"), OwnedArg::new(b"u1"));
        let fields = bits.iter().flat_map(|(offset, value)| [&*set, &*one_bit, &**offset, &***value]);
        // Where BITFIELD was renamed away, there is only the server's transaction.
        if !Words::new(c"BITFIELD").arg(name).then_list(4).args(fields).replicate(self.0) {
            for (offset, value) in bits {
                Words::new(c"SETBIT").arg(name).arg(offset).arg(value).replicate(self.0);
            }
        }
    }
}
