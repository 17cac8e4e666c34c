//! `CF.*`, against RedisBloom.

use super::{Group, MILLION, batches, creating, loading_a_chunk, many_keys, spread};
use crate::case::{Case, case};
use crate::rig::Rig;

/// Short of the capacity by what the rounds will add.
const LARGE: u64 = 28 * MILLION;

fn delete_one(what: &str, key: &str, filled: u64) -> Case {
    case(&format!("CF.DEL; {what}"), &format!("CF.DEL {key} %i"), 1)
        .against("CF.DEL f %i", 1)
        .present(filled)
        .round_of(20_000)
}

fn large(what: &str, key: &str) -> Vec<Case> {
    let rows = batches("CF", what, key, LARGE).into_iter();
    rows.chain([delete_one(what, key, LARGE)]).collect()
}

pub fn groups() -> Vec<Group> {
    let fill_large: fn(&mut Rig) = |rig| rig.fill_filters("CF", "f", "CAPACITY 30000000", LARGE);
    let single = |name: &str| case(&format!("{name}; 30 million"), &format!("{name} f %i"), 1);
    let bulk = |name: &str| {
        case(&format!("{name} LINES; 30 million"), &format!("{name} f LINES %l"), 20_000)
            .against("CF.MEXISTS f %i", 100)
    };
    let mut on_large = large("30 million", "f");
    on_large[0].is_headline = true;
    on_large.extend([
        bulk("CF.BULKEXISTS"),
        bulk("CF.BULKQUERY"),
        bulk("CF.BULKADD").against("CF.INSERT f ITEMS %i", 100).round_of(40_000),
        bulk("CF.BULKDEL").against("CF.DEL f %i", 1).present(LARGE).round_of(40_000),
        case("CF.QUERY × 100; 30 million", "CF.QUERY f %i", 100).against("CF.MEXISTS f %i", 100),
        case("CF.INSERTNX × 100; 30 million", "CF.INSERTNX f ITEMS %i", 100).round_of(40_000),
        case("CF.MDEL × 100; 30 million", "CF.MDEL f %i", 100)
            .against("CF.DEL f %i", 1)
            .present(LARGE)
            .round_of(40_000),
        single("CF.ADD").round_of(20_000),
        single("CF.ADDNX").round_of(20_000),
        single("CF.EXISTS").present(LARGE),
        single("CF.COUNT").present(LARGE),
    ]);

    let [hits, misses, adds] = batches("CF", "one million", "f", MILLION);
    let classic = batches("CF", "classic layout, one million", "f:classic", MILLION);
    let [classic_hits, classic_misses, classic_adds] = classic;
    let nearly_full: fn(&mut Rig) = |rig| rig.fill_filters("CF", "f", "CAPACITY 1000000", 800_000);
    let describe = |name: &str| case(name, &format!("{name} f"), 1).round_of(5000);
    let on_million = vec![
        hits.clone().crowd(),
        hits,
        misses,
        classic_hits,
        classic_misses,
        describe("CF.INFO"),
        describe("CF.DEBUG"),
        describe("CF.STATS").alone(),
        case("CF.SCANDUMP; a chunk", "CF.SCANDUMP f 1", 1).of_long_replies(),
        // Ours is one chunk. The peer's has two tables, each of a mebibyte.
        case("CF.SCANDUMP; all of a filter of one million", "CF.SCANDUMP f 1", 1)
            .against("CF.SCANDUMP f 1\nCF.SCANDUMP f 1048577", 1)
            .of_long_replies(),
        loading_a_chunk("CF").before_each_round(|rig| rig.begin_load("CF")),
        case("CF.COMPACT; classic layout", "CF.COMPACT f:classic", 1).against("CF.COMPACT f", 1).round_of(2),
        delete_one("one million", "f", MILLION)
            .before_each_round(|rig| rig.fill_filters("CF", "f", "CAPACITY 1000000", MILLION)),
        adds.before_each_round(nearly_full),
        classic_adds.before_each_round(nearly_full),
    ];
    let on_many = vec![
        spread("CF.EXISTS"),
        spread("CF.ADD"),
        creating("CF.ADD creating a filter", "CF.ADD new%k %i"),
        creating("CF.RESERVE", "CF.RESERVE reserved%k 1000"),
    ];
    vec![
        (fill_large, on_large),
        (fill_large, large("classic layout, 30 million", "f:classic")),
        (|rig| rig.fill_filters("CF", "f", "CAPACITY 1000000", MILLION), on_million),
        (|rig| many_keys(rig, "CF.ADD k%k a"), on_many),
    ]
}
