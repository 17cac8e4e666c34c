//! `CMS.*`, `TOPK.*` and `TDIGEST.*`, against RedisBloom.

use super::{Group, MILLION, creating, key_list};
use crate::case::{case, latency};
use crate::rig::Rig;

pub fn countmin() -> Vec<Group> {
    let create: fn(&mut Rig) = |rig| {
        rig.on_both("CMS.INITBYDIM small 2000 7\nCMS.INITBYDIM large 2000000 10");
        (0..11).for_each(|key| rig.on_both(&format!("CMS.INITBYDIM part{key} 20000 7\nCMS.INCRBY part{key} a 1")));
        // This leaves no page untouched.
        rig.on_both("CMS.MERGE large 1 large");
    };
    let add = |what: &str, key| {
        case(&format!("CMS.INCRBY × 100; {what}"), &format!("CMS.INCRBY {key} %p"), 100).present(MILLION)
    };
    let query = |what: &str, key| {
        case(&format!("CMS.QUERY × 100; {what}"), &format!("CMS.QUERY {key} %i"), 100).present(MILLION)
    };
    let as_batches = |name: &str, words, items| {
        case(&format!("{name}; 2,000 × 7"), words, items).against("CMS.INCRBY small %p", 100).present(MILLION)
    };
    let rows = vec![
        add("2,000 × 7", "small"),
        add("2,000 × 7", "small").crowd(),
        as_batches("CMS.INSERT × 100", "CMS.INSERT small ITEMS %i", 100),
        as_batches("CMS.BULKADD", "CMS.BULKADD small WIDTH 16 %w", 20_000),
        query("2,000 × 7", "small"),
        query("2,000 × 7", "small").long_items(),
        add("2 million × 10", "large").headline(),
        query("2 million × 10", "large"),
        case("CMS.INCRBY; 2,000 × 7", "CMS.INCRBY small %p", 1),
        case("CMS.QUERY; 2,000 × 7", "CMS.QUERY small %i", 1),
        case("CMS.MERGE of 10; 20,000 × 7", &format!("CMS.MERGE part10 10{}", key_list("part", 10)), 1).round_of(10),
        case("CMS.STATS", "CMS.STATS small", 1).alone(),
        creating("CMS.INSERT that creates", "CMS.INSERT made%k ITEMS %i")
            .round_of(1000)
            .against("CMS.INITBYDIM made%k 2000 7\nCMS.INCRBY made%k %p", 1),
        case("CMS.INFO", "CMS.INFO small", 1),
        creating("CMS.INITBYDIM", "CMS.INITBYDIM new%k 100 4"),
        creating("CMS.INITBYPROB", "CMS.INITBYPROB likely%k 0.02 0.1"),
    ];
    vec![(create, rows)]
}

pub fn top_k() -> Vec<Group> {
    let create: fn(&mut Rig) = |rig| {
        for k in [10, 100, 200, 1000] {
            rig.on_both(&format!("TOPK.RESERVE top{k} {k} {} 5 0.9", 8 * k));
        }
    };
    let add = |k| case(&format!("TOPK.ADD × 100; k = {k}"), &format!("TOPK.ADD top{k} %i"), 100).popular();
    let on_1000 = |name: &str, words, items| case(&format!("{name}; k = 1000"), words, items).popular();
    let bulk = |k| {
        case(&format!("TOPK.BULKADD; k = {k}"), &format!("TOPK.BULKADD top{k} WIDTH 16 %w"), 20_000)
            .against(&format!("TOPK.ADD top{k} %i"), 100)
            .popular()
    };
    let rows = vec![
        add(10),
        add(100).headline(),
        add(100).crowd(),
        add(200),
        add(1000),
        bulk(10),
        bulk(100),
        bulk(1000),
        case("TOPK.INSERT × 100; k = 100", "TOPK.INSERT top100 ITEMS %i", 100)
            .against("TOPK.ADD top100 %i", 100)
            .popular(),
        case("TOPK.MLIST of 3; k = 10, 100 and 200", "TOPK.MLIST 3 top10 top100 top200 WITHCOUNT", 1)
            .round_of(200)
            .alone(),
        on_1000("TOPK.QUERY × 100", "TOPK.QUERY top1000 %i", 100),
        on_1000("TOPK.COUNT × 100", "TOPK.COUNT top1000 %i", 100),
        on_1000("TOPK.ADD", "TOPK.ADD top1000 %i", 1),
        on_1000("TOPK.INCRBY × 100", "TOPK.INCRBY top1000 %p", 100),
        on_1000("TOPK.LIST", "TOPK.LIST top1000 WITHCOUNT", 1).round_of(50),
        case("TOPK.INCRBY by 100,000", "TOPK.INCRBY top10 %i 100000", 1).round_of(20),
        case("TOPK.STATS", "TOPK.STATS top10", 1).alone(),
        case("TOPK.INFO", "TOPK.INFO top10", 1),
        creating("TOPK.RESERVE", "TOPK.RESERVE new%k 10 80 4 0.9"),
    ];
    vec![(create, rows)]
}

pub fn digests() -> Vec<Group> {
    let create: fn(&mut Rig) = |rig| {
        rig.on_both("TDIGEST.CREATE d\nTDIGEST.CREATE fine COMPRESSION 1000\nTDIGEST.CREATE tied COMPRESSION 1000");
        for key in 0..10 {
            let values: Vec<_> = (key * 20_000..(key + 1) * 20_000).map(latency).collect();
            rig.on_both(&format!("TDIGEST.CREATE part{key}\nTDIGEST.ADD part{key} {}", values.join(" ")));
        }
    };
    let ask = |name: &str, arguments| {
        case(&format!("TDIGEST.{name}"), format!("TDIGEST.{name} d {arguments}").trim_end(), 1).round_of(20_000)
    };
    let adds = case("TDIGEST.ADD × 100", "TDIGEST.ADD d %v", 100);
    let mut rows = vec![
        adds.clone().headline(),
        adds.crowd(),
        case("TDIGEST.ADD", "TDIGEST.ADD d %v", 1),
        case("TDIGEST.ADD then TDIGEST.QUANTILE", "TDIGEST.ADD d %v\nTDIGEST.QUANTILE d 0.99", 1).round_of(20_000),
        case("TDIGEST.ADD × 100; compression 1000", "TDIGEST.ADD fine %v", 100),
        case("TDIGEST.ADD; compression 1000", "TDIGEST.ADD fine %v", 1),
        case(
            "TDIGEST.ADD × 100; compression 1000, one value",
            &format!("TDIGEST.ADD tied{}", " 42.125".repeat(100)),
            100,
        )
        .round_of(50_000),
        case("TDIGEST.MERGE of 10", &format!("TDIGEST.MERGE union 10{} OVERRIDE", key_list("part", 10)), 1)
            .round_of(200),
        case("TDIGEST.MQUANTILE of 10", &format!("TDIGEST.MQUANTILE 10{} 0.99", key_list("part", 10)), 1)
            .against(
                &format!("TDIGEST.MERGE union 10{} OVERRIDE\nTDIGEST.QUANTILE union 0.99", key_list("part", 10)),
                1,
            )
            .round_of(200),
        case("TDIGEST.INSERT × 100", "TDIGEST.INSERT d ITEMS %v", 100).against("TDIGEST.ADD d %v", 100),
        case("TDIGEST.INSERT of a value 100 times", "TDIGEST.INSERT d WEIGHTED %v 100", 1)
            .against(&format!("TDIGEST.ADD d{}", " %v".repeat(100)), 1)
            .round_of(2000),
        case("TDIGEST.STATS", "TDIGEST.STATS d", 1).alone(),
        creating("TDIGEST.CREATE then TDIGEST.RESET", "TDIGEST.CREATE new%k\nTDIGEST.RESET new%k"),
    ];
    let questions = [
        ("QUANTILE", "0.5 0.9 0.99"),
        ("CDF", "%v"),
        ("RANK", "%v"),
        ("REVRANK", "%v"),
        ("BYRANK", "5000"),
        ("BYREVRANK", "5000"),
        ("TRIMMED_MEAN", "0.1 0.9"),
        ("MIN", ""),
        ("MAX", ""),
        ("INFO", ""),
    ];
    rows.extend(questions.map(|(name, arguments)| ask(name, arguments)));
    vec![(create, rows)]
}
