//! Reading a command's arguments in order. Redis 6.2 does not check arity, so this does.

use super::number;
use crate::bulk::{self, Bulk, Framing};
use crate::host::{Arg, Error, Outcome, quoted};

#[derive(Clone)]
pub struct Args<'a> {
    name: &'a Arg,
    rest: &'a [Arg],
    /// A bit for each position in the list of options, once that option has been given.
    seen: u32,
}

impl<'a> Args<'a> {
    #[inline(always)]
    pub fn new(argv: &'a [Arg]) -> Self {
        Self { name: &argv[0], rest: &argv[1..], seen: 0 }
    }

    #[cold]
    pub fn wrong_number(&self) -> Error {
        Error::new(format_args!(
            "wrong number of arguments for {} command",
            quoted(&self.name.bytes().to_ascii_lowercase())
        ))
    }

    #[inline(always)]
    pub fn next(&mut self) -> Outcome<&'a Arg> {
        self.rest.split_off_first().ok_or_else(|| self.wrong_number())
    }

    #[inline(always)]
    pub fn word(&mut self) -> Outcome<&'a [u8]> {
        self.next().map(Arg::bytes)
    }

    pub fn take(&mut self, count: usize) -> Outcome<&'a [Arg]> {
        self.rest.split_off(..count).ok_or_else(|| self.wrong_number())
    }

    /// All that is left, which must be exactly `N` arguments.
    #[inline(always)]
    pub fn exactly<const N: usize>(self) -> Outcome<&'a [Arg; N]> {
        self.rest.try_into().map_err(|_| self.wrong_number())
    }

    /// All that is left, perhaps nothing.
    #[inline(always)]
    pub fn rest(&self) -> &'a [Arg] {
        self.rest
    }

    /// All that is left, which must be something.
    #[inline(always)]
    pub fn one_or_more(self) -> Outcome<&'a [Arg]> {
        if self.rest.is_empty() { Err(self.wrong_number()) } else { Ok(self.rest) }
    }

    /// The next word as one of `options`, each of which may be given once; `None` at the end.
    #[inline(always)]
    pub fn option(&mut self, options: &[&'static str]) -> Outcome<Option<&'static str>> {
        self.rest.split_off_first().map(|word| self.new_option(options, word.bytes())).transpose()
    }

    fn new_option(&mut self, options: &[&'static str], word: &[u8]) -> Outcome<&'static str> {
        let position = position_in(options, "option", word)?;
        if self.seen & 1 << position != 0 {
            return Err(Error::new(format_args!("option {} is given twice; give it once", quoted(word))));
        }
        self.seen |= 1 << position;
        Ok(options[position])
    }

    /// The value after `option`.
    pub fn value(&mut self, option: &str) -> Outcome<&'a [u8]> {
        self.word().map_err(|_| Error::new(format_args!("{option} needs a value")))
    }

    /// The data that ends a bulk command, after the option that said how it is framed.
    pub fn bulk(mut self, framing: Option<&str>) -> Outcome<Bulk<'a>> {
        let framing = match framing {
            Some("WIDTH") => {
                let width = number::integer("WIDTH", self.value("WIDTH")?, 1..=bulk::MAX_BYTES as u64)? as usize;
                Framing::Width(width.try_into().expect("the width is at least 1"))
            }
            Some(_) => Framing::Lines,
            None => return Err(Error::new("bulk data must follow WIDTH n or LINES")),
        };
        let hint = "; put the options first, then WIDTH n or LINES, then the data as one argument";
        let [data] = self.exactly().map_err(|error| error.followed_by(hint))?;
        Ok(Bulk::new(data.bytes(), framing)?)
    }
}

/// Which of `keywords` the word is, whole and in any letter case.
#[inline]
pub fn position_in(keywords: &[&str], what: &str, word: &[u8]) -> Outcome<usize> {
    let unknown = || Error::new(format_args!("unknown {what} {}; expected {}", quoted(word), keywords.join(" or ")));
    keywords.iter().position(|keyword| keyword.as_bytes().eq_ignore_ascii_case(word)).ok_or_else(unknown)
}

/// Arguments as the items of a batch, each with its place.
#[inline(always)]
pub fn placed(items: &[Arg]) -> impl Iterator<Item = (usize, &[u8])> + Clone {
    items.iter().map(Arg::bytes).enumerate()
}
