//! The `BF.*` commands.

mod add;
mod creation;
mod describe;
mod key;
mod look_up;
mod transfer;

use super::settings::{EXPANSION, LAYOUT};
use crate::command::params::*;
use crate::host::{Command, Param, handler};
use creation::{CAPACITY_OPTION, ERROR_OPTION, NOCREATE, NONSCALING, WINDOW};

const ITERATOR: Param = Param::integer(c"iterator");
const RESERVE: &[Param] = &[KEY, ERROR_RATE, CAPACITY, EXPANSION, NONSCALING, WINDOW, EX, LAYOUT];
const INSERT: &[Param] = &[KEY, CAPACITY_OPTION, ERROR_OPTION, EXPANSION, NOCREATE, NONSCALING, WINDOW, EX, LAYOUT, ITEMS];
const BULK_ADD: &[Param] = &[KEY, CAPACITY_OPTION, ERROR_OPTION, EXPANSION, NOCREATE, NONSCALING, WINDOW, EX, LAYOUT, FRAMING, DATA];

pub const ALL: &[Command] = &[
    Command::insert(c"bf.reserve", RESERVE, handler(add::reserve)).docs(c"Creates an empty Bloom filter.", c"O(1)"),
    Command::insert(c"bf.add", &[KEY, ITEM], handler(add::add)).fast().docs(c"Adds an item to a Bloom filter.", c"O(layers)"),
    Command::insert(c"bf.madd", &[KEY, ITEM.many()], handler(add::multi_add)).fast().docs(c"Adds items to a Bloom filter.", c"O(layers) for each item"),
    Command::insert(c"bf.insert", INSERT, handler(add::insert)).fast().docs(c"Adds items, with options for creating the filter.", c"O(layers) for each item"),
    Command::insert(c"bf.bulkadd", BULK_ADD, handler(add::bulk_add)).docs(c"Adds lines or fixed-width items.", c"O(layers) for each item"),
    Command::read(c"bf.exists", &[KEY, ITEM], handler(look_up::exists)).fast().changes_with_time().docs(c"Tells whether a filter may hold an item.", c"O(layers)"),
    Command::read(c"bf.mexists", &[KEY, ITEM.many()], handler(look_up::multi_exists)).fast().changes_with_time().docs(c"Tells which items a filter may hold.", c"O(layers) for each item"),
    Command::read(c"bf.query", &[KEY, ITEM.many()], handler(look_up::query)).fast().changes_with_time().docs(c"Tells which items a filter may hold, and fails if it is missing.", c"O(layers) for each item"),
    Command::read(c"bf.bulkexists", &[KEY, FRAMING, DATA], handler(look_up::bulk_exists)).changes_with_time().docs(c"Returns a bitmap of the items that a filter may hold.", c"O(layers) for each item"),
    Command::read(c"bf.card", &[KEY], handler(describe::card)).fast().changes_with_time().docs(c"Returns the number of items added.", c"O(layers)"),
    Command::read(c"bf.info", &[KEY, describe::FIELD], handler(describe::info)).fast().changes_with_time().docs(c"Returns a filter's capacity, size and counts.", c"O(layers)"),
    Command::read(c"bf.stats", &[KEY], handler(describe::stats)).fast().changes_with_time().docs(c"Returns a filter's layout, error rates, size and window.", c"O(layers)"),
    Command::read(c"bf.debug", &[KEY], handler(describe::debug)).changes_with_time().docs(c"Describes each layer of a filter.", c"O(layers)"),
    Command::insert(c"bf.merge", &[DESTINATION, SOURCES], handler(transfer::merge)).docs(c"Makes a filter the union of itself and others.", c"O(bytes of all the filters)"),
    Command::read(c"bf.scandump", &[KEY, ITERATOR], handler(transfer::scan_dump)).docs(c"Returns the next chunk of a filter's dump.", c"O(bytes of the chunk)"),
    Command::replace(super::types::LOAD_CHUNK, &[KEY, ITERATOR, DATA], handler(transfer::load_chunk)).docs(c"Loads one chunk of a filter's dump.", c"O(bytes of the chunk)"),
    Command::internal(transfer::SYNC, &[RECORD, KEY], handler(transfer::sync)).docs(c"Internal: applies a replicated change to a filter.", c"O(layers)"),
];
