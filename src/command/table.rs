//! Every command, declared once: for dispatch, `COMMAND DOCS`, Cluster and ACLs.

use crate::families::{
    bitmap::commands as bitmap, bloom::commands as filter, hll::commands as sketch, limiter::commands as limiter,
};
use crate::host::{Access, Command, Keys, Param, Speed, handler};
use crate::types::{LOAD_CHUNK, SYNC_LIMIT, SYNC_SKETCH};

const KEY: Param = Param::key(c"key", 0);
const DESTINATION: Param = Param::key(c"dest", 0);
const SOURCES: Param = Param::key(c"source", 1).many();
const ITEM: Param = Param::string(c"item");
const ITEMS: Param = ITEM.after(c"ITEMS").many();
const DATA: Param = Param::string(c"data");
const RECORD: Param = Param::string(c"record");
const FRAMING: Param = Param::one_of(c"framing", &[Param::integer(c"bytes").after(c"WIDTH"), Param::word(c"LINES")]);
const EX: Param = Param::integer(c"seconds").after(c"EX").optional();

const ERROR: Param = Param::double(c"error");
const CAPACITY: Param = Param::integer(c"capacity");
const ERROR_OPTION: Param = ERROR.after(c"ERROR").optional();
const CAPACITY_OPTION: Param = CAPACITY.after(c"CAPACITY").optional();
const EXPANSION: Param = Param::integer(c"expansion").after(c"EXPANSION").optional();
const NONSCALING: Param = Param::word(c"NONSCALING").optional();
const NOCREATE: Param = Param::word(c"NOCREATE").optional();
const WINDOW: Param = Param::integer(c"window").after(c"WINDOW").optional();
const LAYOUT: Param =
    Param::one_of(c"layout", &[Param::word(c"BLOCKED"), Param::word(c"CLASSIC")]).after(c"LAYOUT").optional();
const ITERATOR: Param = Param::integer(c"iterator");
const INFO_FIELD: Param = Param::one_of(
    c"field",
    &[
        Param::word(c"CAPACITY"),
        Param::word(c"SIZE"),
        Param::word(c"FILTERS"),
        Param::word(c"ITEMS"),
        Param::word(c"EXPANSION"),
    ],
)
.optional();

const MAX_BURST: Param = Param::integer(c"max_burst");
const COUNT: Param = Param::integer(c"count");
const PERIOD: Param = Param::double(c"period");
const QUANTITY: Param = Param::integer(c"quantity");
const LIMITS: Param = Param::block(c"limit", &[MAX_BURST, COUNT, PERIOD, QUANTITY]).many();
const REPLYMS: Param = Param::word(c"REPLYMS").optional();

const PRECISION: Param = Param::integer(c"precision").after(c"PRECISION").optional();

pub const FILTERS: &[Command] = &[
    Command {
        name: c"bf.reserve",
        handler: handler(filter::reserve),
        access: Access::Insert,
        speed: Speed::Slow,
        keys: Keys::First,
        params: &[KEY, ERROR, CAPACITY, EXPANSION, NONSCALING, WINDOW, EX, LAYOUT],
        summary: c"Creates an empty Bloom filter.",
        complexity: c"O(1)",
    },
    Command {
        name: c"bf.add",
        handler: handler(filter::add),
        access: Access::Insert,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, ITEM],
        summary: c"Adds an item to a Bloom filter, creating it if need be.",
        complexity: c"O(layers)",
    },
    Command {
        name: c"bf.madd",
        handler: handler(filter::multi_add),
        access: Access::Insert,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, ITEM.many()],
        summary: c"Adds items to a Bloom filter, creating it if need be.",
        complexity: c"O(layers) for each item",
    },
    Command {
        name: c"bf.insert",
        handler: handler(filter::insert),
        access: Access::Insert,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, CAPACITY_OPTION, ERROR_OPTION, EXPANSION, NOCREATE, NONSCALING, WINDOW, EX, LAYOUT, ITEMS],
        summary: c"Adds items to a Bloom filter, with options for creating it.",
        complexity: c"O(layers) for each item",
    },
    Command {
        name: c"bf.bulkadd",
        handler: handler(filter::bulk_add),
        access: Access::Insert,
        speed: Speed::Slow,
        keys: Keys::First,
        params: &[
            KEY,
            CAPACITY_OPTION,
            ERROR_OPTION,
            EXPANSION,
            NOCREATE,
            NONSCALING,
            WINDOW,
            EX,
            LAYOUT,
            FRAMING,
            DATA,
        ],
        summary: c"Adds lines or fixed-width items to a Bloom filter.",
        complexity: c"O(layers) for each item",
    },
    Command {
        name: c"bf.exists",
        handler: handler(filter::exists),
        access: Access::Read,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, ITEM],
        summary: c"Tells whether a Bloom filter may hold an item.",
        complexity: c"O(layers)",
    },
    Command {
        name: c"bf.mexists",
        handler: handler(filter::multi_exists),
        access: Access::Read,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, ITEM.many()],
        summary: c"Tells which items a Bloom filter may hold.",
        complexity: c"O(layers) for each item",
    },
    Command {
        name: c"bf.query",
        handler: handler(filter::query),
        access: Access::Read,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, ITEM.many()],
        summary: c"Tells which items a Bloom filter may hold, and fails if it is missing.",
        complexity: c"O(layers) for each item",
    },
    Command {
        name: c"bf.bulkexists",
        handler: handler(filter::bulk_exists),
        access: Access::Read,
        speed: Speed::Slow,
        keys: Keys::First,
        params: &[KEY, FRAMING, DATA],
        summary: c"Returns a bitmap of the lines or fixed-width items that a Bloom filter may hold.",
        complexity: c"O(layers) for each item",
    },
    Command {
        name: c"bf.card",
        handler: handler(filter::card),
        access: Access::Read,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY],
        summary: c"Returns the number of items added to a Bloom filter.",
        complexity: c"O(layers)",
    },
    Command {
        name: c"bf.info",
        handler: handler(filter::info),
        access: Access::Read,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, INFO_FIELD],
        summary: c"Returns a Bloom filter's capacity, size and counts.",
        complexity: c"O(layers)",
    },
    Command {
        name: c"bf.stats",
        handler: handler(filter::stats),
        access: Access::Read,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY],
        summary: c"Returns a Bloom filter's layout, error rates, size and window.",
        complexity: c"O(layers)",
    },
    Command {
        name: c"bf.debug",
        handler: handler(filter::debug),
        access: Access::Read,
        speed: Speed::Slow,
        keys: Keys::First,
        params: &[KEY],
        summary: c"Describes each layer of a Bloom filter.",
        complexity: c"O(layers)",
    },
    Command {
        name: c"bf.merge",
        handler: handler(filter::merge),
        access: Access::Insert,
        speed: Speed::Slow,
        keys: Keys::DestinationAndSources,
        params: &[DESTINATION, SOURCES],
        summary: c"Makes a Bloom filter the union of itself and others.",
        complexity: c"O(bytes of all the filters)",
    },
    Command {
        name: c"bf.scandump",
        handler: handler(filter::scan_dump),
        access: Access::Read,
        speed: Speed::Slow,
        keys: Keys::First,
        params: &[KEY, ITERATOR],
        summary: c"Returns the next chunk of a Bloom filter's dump.",
        complexity: c"O(bytes of the chunk)",
    },
    Command {
        name: LOAD_CHUNK,
        handler: handler(filter::load_chunk),
        access: Access::Replace,
        speed: Speed::Slow,
        keys: Keys::First,
        params: &[KEY, ITERATOR, DATA],
        summary: c"Loads one chunk of a Bloom filter's dump.",
        complexity: c"O(bytes of the chunk)",
    },
    Command {
        name: filter::SYNC,
        handler: handler(filter::sync),
        access: Access::Replace,
        speed: Speed::Slow,
        keys: Keys::AfterFirst,
        params: &[RECORD, KEY],
        summary: c"Internal: applies a replicated change to a Bloom filter.",
        complexity: c"O(layers)",
    },
];

pub const LIMITERS: &[Command] = &[
    Command {
        name: c"cl.throttle",
        handler: handler(limiter::throttle),
        access: Access::Update,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, MAX_BURST, COUNT, PERIOD, QUANTITY.optional(), REPLYMS],
        summary: c"Charges a request against a rate limit (GCRA).",
        complexity: c"O(1)",
    },
    Command {
        name: c"cl.peek",
        handler: handler(limiter::peek),
        access: Access::Read,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, MAX_BURST, COUNT, PERIOD, QUANTITY.optional(), REPLYMS],
        summary: c"Returns what CL.THROTTLE would, and charges nothing.",
        complexity: c"O(1)",
    },
    Command {
        name: c"cl.mthrottle",
        handler: handler(limiter::multi_throttle),
        access: Access::Update,
        speed: Speed::Fast,
        keys: Keys::Counted,
        params: &[Param::integer(c"numkeys"), KEY.many(), LIMITS, REPLYMS],
        summary: c"Charges a request against several rate limits, all or none.",
        complexity: c"O(1) for each key",
    },
    Command {
        name: c"cl.refund",
        handler: handler(limiter::refund),
        access: Access::Update,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, QUANTITY],
        summary: c"Gives requests back to a rate limit.",
        complexity: c"O(1)",
    },
    Command {
        name: c"cl.window",
        handler: handler(limiter::window),
        access: Access::Update,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, Param::integer(c"limit"), PERIOD, QUANTITY.optional(), REPLYMS],
        summary: c"Charges a request against an exact sliding window.",
        complexity: c"Amortised O(1); O(log n) for a weighted refusal",
    },
    Command {
        name: SYNC_LIMIT,
        handler: handler(limiter::sync),
        access: Access::Replace,
        speed: Speed::Slow,
        keys: Keys::AfterFirst,
        params: &[RECORD, KEY.many()],
        summary: c"Internal: applies a replicated change to rate limits.",
        complexity: c"O(bytes of the record)",
    },
];

pub const SKETCHES: &[Command] = &[
    Command {
        name: c"pf.add",
        handler: handler(sketch::add),
        access: Access::Insert,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, ITEM.many().optional()],
        summary: c"Adds items to a HyperLogLog, creating it if need be.",
        complexity: c"O(1) for each item",
    },
    Command {
        name: c"pf.insert",
        handler: handler(sketch::insert),
        access: Access::Insert,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, PRECISION, EX, ITEMS.optional()],
        summary: c"Adds items to a HyperLogLog, with options for creating it.",
        complexity: c"O(1) for each item",
    },
    Command {
        name: c"pf.bulkadd",
        handler: handler(sketch::bulk_add),
        access: Access::Insert,
        speed: Speed::Slow,
        keys: Keys::First,
        params: &[KEY, PRECISION, EX, FRAMING, DATA],
        summary: c"Adds lines or fixed-width items to a HyperLogLog.",
        complexity: c"O(1) for each item",
    },
    Command {
        name: c"pf.count",
        handler: handler(sketch::count),
        access: Access::Read,
        speed: Speed::Slow,
        keys: Keys::All,
        params: &[KEY.many()],
        summary: c"Estimates the distinct items in one or more HyperLogLogs.",
        complexity: c"O(1) for one key; O(registers) for each of several",
    },
    Command {
        name: c"pf.merge",
        handler: handler(sketch::merge),
        access: Access::Insert,
        speed: Speed::Slow,
        keys: Keys::DestinationAndSources,
        params: &[DESTINATION, SOURCES.optional()],
        summary: c"Makes a HyperLogLog the union of itself and others.",
        complexity: c"O(registers) for each key",
    },
    Command {
        name: c"pf.export",
        handler: handler(sketch::export),
        access: Access::Read,
        speed: Speed::Slow,
        keys: Keys::First,
        params: &[KEY],
        summary: c"Returns a HyperLogLog as the server's own string.",
        complexity: c"O(registers)",
    },
    Command {
        name: c"pf.info",
        handler: handler(sketch::info),
        access: Access::Read,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY],
        summary: c"Returns a HyperLogLog's precision, standard error, encoding and size.",
        complexity: c"O(1)",
    },
    Command {
        name: SYNC_SKETCH,
        handler: handler(sketch::sync),
        access: Access::Replace,
        speed: Speed::Slow,
        keys: Keys::AfterFirst,
        params: &[RECORD, KEY],
        summary: c"Internal: restores a HyperLogLog from a rewritten AOF.",
        complexity: c"O(registers)",
    },
];

pub const BITMAPS: &[Command] = &[
    Command {
        name: c"bm.add",
        handler: handler(bitmap::add),
        access: Access::Insert,
        speed: Speed::Slow,
        keys: Keys::First,
        params: &[KEY, ERROR, CAPACITY, ITEM.many()],
        summary: c"Adds items to a Bloom filter in an ordinary bitmap.",
        complexity: c"O(hashes) for each item",
    },
    Command {
        name: c"bm.exists",
        handler: handler(bitmap::exists),
        access: Access::Read,
        speed: Speed::Fast,
        keys: Keys::First,
        params: &[KEY, ERROR, CAPACITY, ITEM.many()],
        summary: c"Tells which items a Bloom filter in an ordinary bitmap may hold.",
        complexity: c"O(hashes) for each item",
    },
];
