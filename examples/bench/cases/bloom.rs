//! `BF.*`, against RedisBloom.

use super::{Group, MILLION, batches, creating, loading_a_chunk, many_keys, save_once, spread};
use crate::case::case;
use crate::rig::Rig;

/// Short of the capacity by what the rounds will add.
const HUGE: u64 = 90_000_000;

pub fn groups() -> Vec<Group> {
    [huge_filters(), smaller_filters()].concat()
}

fn huge_filters() -> Vec<Group> {
    let [hits, misses, adds] = batches("BF", "100 million at 1%", "f", HUGE);
    let single = |name: &str| case(&format!("{name}; 100 million"), &format!("{name} f %i"), 1);
    let bulk = |name: &str, framing: &str, peer: &str| {
        let kind = framing.split(' ').next().unwrap();
        case(&format!("{name} {kind}; 100 million"), &format!("{name} f {framing}"), 20_000).against(peer, 100)
    };
    let whole = |name, words| case(name, words, HUGE).against(&format!("BF.CARD f\n{words}"), HUGE).round_of(HUGE);
    let mut at_1 = vec![
        hits.clone().headline(),
        misses.clone(),
        adds.clone().headline(),
        hits.clone().resp3(),
        hits.unpipelined(),
        misses.long_items(),
        case("BF.QUERY × 100; 100 million", "BF.QUERY f %i", 100).against("BF.MEXISTS f %i", 100),
        case("BF.INSERT × 100; 100 million", "BF.INSERT f CAPACITY 100000000 ERROR 0.01 ITEMS %i", 100)
            .round_of(100_000),
        single("BF.EXISTS").present(HUGE).headline(),
        single("BF.EXISTS").present(HUGE).unpipelined(),
        single("BF.ADD"),
        bulk("BF.BULKEXISTS", "WIDTH 16 %w", "BF.MEXISTS f %i"),
        bulk("BF.BULKEXISTS", "LINES %l", "BF.MEXISTS f %i"),
        bulk("BF.BULKQUERY", "LINES %l", "BF.MEXISTS f %i"),
        bulk("BF.BULKADD", "WIDTH 16 %w", "BF.MADD f %i").headline(),
        bulk("BF.BULKADD", "LINES %l", "BF.MADD f %i"),
    ];
    at_1.extend(batches("BF", "classic layout, 100 million", "f:classic", HUGE));
    at_1.extend([
        whole("RDB save, an item; 100 million", "SAVE")
            .before_each_round(|rig| rig.ours.client().setup("DEL f:classic")),
        whole("RDB load, an item; 100 million", "DEBUG RELOAD NOSAVE").before_each_round(save_once),
        adds.aof().round_of(100_000),
    ]);
    vec![
        (|rig| rig.fill_filters("BF", "f", "CAPACITY 100000000 ERROR 0.01", HUGE), at_1),
        (
            |rig| rig.fill_filters("BF", "f", "CAPACITY 100000000 ERROR 0.0001", HUGE),
            batches("BF", "100 million at 0.01%", "f", HUGE).into(),
        ),
    ]
}

fn smaller_filters() -> Vec<Group> {
    let reserved: fn(&mut Rig) = |rig| rig.fill_filters("BF", "f", "CAPACITY 1000000", MILLION);
    let grown: fn(&mut Rig) = |rig| rig.fill_filters("BF", "f", "", MILLION);
    let [hits, misses, adds] = batches("BF", "one million at 1%", "f", MILLION);
    let nearly_full = adds.before_each_round(|rig| rig.fill_filters("BF", "f", "CAPACITY 1000000", 800_000));
    let [grown_hits, grown_misses, grown_adds] = batches("BF", "default filter grown to a million", "f", MILLION);
    let far_grown = batches("BF", "default filter grown to 30 million", "f", 30 * MILLION).into_iter();
    let chunk = loading_a_chunk("BF").before_each_round(|rig| rig.begin_load("BF"));
    let dump = case("BF.SCANDUMP; a layer of 1.3 MB", "BF.SCANDUMP f 1", 1).of_long_replies();
    let describe = |name: &str| case(&format!("{name}; grown to a million"), &format!("{name} f"), 1).round_of(5000);
    let reserve_feed: fn(&mut Rig) = |rig| {
        rig.on_both("DEL feed\nBF.RESERVE feed 0.01 4000000");
        rig.ours.client().setup("DEL feed\nBF.RESERVE feed 0.01 4000000 WINDOW 1");
    };
    let merge_inputs: fn(&mut Rig) = |rig| {
        rig.fill_filters("BF", "a", "CAPACITY 10000000", MILLION);
        rig.fill_filters("BF", "b", "CAPACITY 10000000", 2 * MILLION);
        let bytes: u64 = rig.ours.client().get::<[u64; 1]>("BF.INFO a SIZE")[0];
        rig.peer.client().setup(&format!("SETRANGE x {bytes} x\nSETRANGE y {bytes} y"));
    };
    vec![
        (reserved, vec![hits.clone().crowd(), hits, misses, dump, chunk, nearly_full]),
        (
            grown,
            vec![
                grown_hits,
                grown_misses,
                case("BF.EXISTS, misses; default filter grown to a million", "BF.EXISTS f %i", 1),
                case("BF.ADD, duplicates; default filter grown to a million", "BF.ADD f %i", 1).present(MILLION),
                describe("BF.CARD"),
                describe("BF.INFO"),
                describe("BF.DEBUG"),
                describe("BF.STATS").alone(),
                case("BF.SCANDUMP of a header", "BF.SCANDUMP f 0", 1).round_of(5000),
                grown_adds.before_each_round(grown).headline(),
            ],
        ),
        (|rig| rig.fill_filters("BF", "f", "", 30 * MILLION), far_grown.collect()),
        (
            |rig| many_keys(rig, "BF.ADD k%k a"),
            vec![
                spread("BF.EXISTS"),
                spread("BF.ADD"),
                creating("BF.ADD creating a filter", "BF.ADD new%k %i"),
                creating("BF.RESERVE", "BF.RESERVE reserved%k 0.001 1000"),
                creating("BF.RESERVE for 5,000", "BF.RESERVE layered%k 0.001 5000"),
            ],
        ),
        (
            reserve_feed,
            vec![
                case("BF.MADD × 100; WINDOW, against a plain filter", "BF.MADD feed %i", 100),
                case("BF.MEXISTS × 100; WINDOW, against a plain filter", "BF.MEXISTS feed %i", 100),
            ],
        ),
        (
            merge_inputs,
            vec![
                case("BF.MERGE of two 13 MB filters, against BITOP OR", "BF.MERGE union a b", 1)
                    .against("BITOP OR union x y", 1)
                    .round_of(1)
                    .before_each_round(|rig| rig.on_both("DEL union")),
            ],
        ),
    ]
}
