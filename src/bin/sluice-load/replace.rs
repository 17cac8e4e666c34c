//! `--replace`: building a new key aside, and renaming it into place once it is known to be whole.

use crate::add::is_missing;
use crate::counts::Counts;
use crate::creation::Creation;
use crate::failure::{Failure, stop_if_signalled};
use crate::filler::Filler;
use crate::options::Options;
use crate::report::{self, NO_ITEMS};
use crate::shared::input::{Input, Summary};
use crate::shared::server::{Fault, RETRY_DELAY, Server};
use crate::shared::{Error, Result};
use crate::staging::Staging;
use std::time::Instant;

struct Replacement<'a> {
    options: &'a Options,
    server: Server,
    staging: Staging,
    creation: Creation,
    /// The old key's, if there was one, when it was last seen: the server may evict it to make room for the new one.
    old_counts: Option<Counts>,
}

/// The staging key is made before any input is needed, so that the input's producer can wait for it.
pub fn run(options: &Options, creation: Creation, input: &mut Input) -> Result<String, Failure> {
    let mut replacement =
        Replacement::begin(options, creation).map_err(|cause| Failure::untouched(&options.key, cause))?;
    let (summary, mut filler) = replacement.build(input).map_err(|cause| replacement.abandon(cause))?;
    replacement.swap(&mut filler, &summary)?;
    Ok(report::of_load(options, &summary, &filler))
}

/// Refuses a list so much shorter than the old one that a part of it is probably missing.
fn check_shrink(old_items: u64, new_items: u64, summary: &Summary) -> Result {
    // Many whole files lack a last line end too, so that alone is no fault.
    let (least_share, sign) = if summary.may_be_cut_off {
        (0.95, ", and a file is empty or has no line end after its last line")
    } else {
        (0.5, "")
    };
    if (new_items as f64) < least_share * old_items as f64 {
        let shrink = format!("{new_items} items would replace {old_items}{sign}");
        return Err(format!("{shrink}; check that the input is whole, or give --allow-shrink").into());
    }
    Ok(())
}

impl<'a> Replacement<'a> {
    fn begin(options: &'a Options, mut creation: Creation) -> Result<Self> {
        let mut server = Server::connect(&options.server)?;
        let mut old_counts = None;
        if !is_missing(&mut server, options)? {
            creation.inherit(&mut server, &options.key)?;
            old_counts = Counts::read(&mut server, options.family, &options.key)?;
        }
        let staging = Staging::claim(&mut server, &options.key, &creation)?;
        Ok(Self { options, server, staging, creation, old_counts })
    }

    fn build(&mut self, input: &mut Input) -> Result<(Summary, Filler)> {
        let mut filler = Filler::new(&mut self.server, self.options.family, &self.staging.name)?;
        while filler.add_next(&mut self.server, input)? {
            self.staging.renew_if_due(&mut self.server)?;
        }
        let summary = input.finish()?;
        if summary.items == 0 {
            return Err(NO_ITEMS.into());
        }
        Ok((summary, filler))
    }

    /// Checks and renames, again and again while a Cluster redirects the rename or puts it off.
    fn swap(&mut self, filler: &mut Filler, summary: &Summary) -> Result<(), Failure> {
        let key = &self.options.key;
        let start = Instant::now();
        loop {
            self.check_before_swap(filler, summary).map_err(|cause| self.abandon(cause))?;
            let seconds_to_live = self.creation.seconds_to_live();
            if seconds_to_live == Some(0) {
                return Err(self.abandon("the old key's time to live ran out during the load; give --ex".into()));
            }
            match self.staging.rename(&mut self.server, key, seconds_to_live) {
                Ok(_) => return self.server.confirm_primary().map_err(|cause| self.in_doubt(cause)),
                Err(fault @ Fault::NoReply(_)) => return self.settle_lost_reply(fault, filler),
                Err(fault) if fault.is_passing() && start.elapsed() < self.server.timeout() => {
                    std::thread::sleep(RETRY_DELAY);
                }
                Err(fault) if fault.is_missing_key() => return Err(self.abandon(filler.loss())),
                Err(fault) => return Err(self.abandon(fault.into())),
            }
        }
    }

    fn check_before_swap(&mut self, filler: &mut Filler, summary: &Summary) -> Result {
        let Options { family, key, allow_shrink, .. } = self.options;
        self.server.confirm_primary()?;
        let old_counts = Counts::read(&mut self.server, *family, key).map_err(|fault| fault.about(key))?;
        self.old_counts = old_counts.or(self.old_counts);
        // This is the last call before the rename, so that both go to the same node.
        filler.verify(&mut self.server, &self.staging.name)?;

        if !allow_shrink {
            check_shrink(self.old_counts.unwrap_or_default().held, filler.counts().held, summary)?;
        }
        stop_if_signalled()
    }

    /// Finds out whether a rename ran. Deleting the staging key both tells, and keeps the rename from running later.
    fn settle_lost_reply(&mut self, fault: Fault, filler: &mut Filler) -> Result<(), Failure> {
        let key = &self.options.key;
        let old_counts = self.old_counts.unwrap_or_default();
        match self.staging.discard(&mut self.server) {
            Ok(true) => Err(self.not_replaced(fault.into())),
            Ok(false) if filler.verify(&mut self.server, key).is_ok() && filler.counts() != old_counts => Ok(()),
            _ => Err(self.in_doubt(fault.into())),
        }
    }

    fn in_doubt(&self, cause: Error) -> Failure {
        let key = &self.options.key;
        let key_state = format!("{key:?} is either as it was or wholly replaced; load it again to be sure");
        Failure { cause, key_state }
    }

    fn abandon(&mut self, cause: Error) -> Failure {
        if self.staging.discard(&mut self.server).is_ok() {
            return self.not_replaced(cause);
        }
        let mut failure = Failure::untouched(&self.options.key, cause);
        failure.key_state += &format!("; {:?} could not be deleted, and will expire", self.staging.name);
        failure
    }

    /// Looks for the old key before it says that the key is as it was.
    fn not_replaced(&mut self, cause: Error) -> Failure {
        let Options { family, key, .. } = self.options;
        let is_gone = self.old_counts.is_some() && matches!(Counts::read(&mut self.server, *family, key), Ok(None));
        if !is_gone {
            return Failure::untouched(key, cause);
        }
        let causes = "it was evicted to make room, or expired or was deleted";
        Failure { cause, key_state: format!("{key:?} was not replaced, but it is gone: {causes}") }
    }
}
