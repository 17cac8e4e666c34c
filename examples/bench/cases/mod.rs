//! The rows of the speed table, each group with the data that it runs on.

use crate::case::{Case, Keys, case};
use crate::rig::Rig;

type Group = (fn(&mut Rig), Vec<Case>);

/// Short of the capacity by what the rounds will add.
const HUGE: u64 = 90_000_000;
const MILLION: u64 = 1_000_000;

pub fn all() -> Vec<Group> {
    [huge_filters(), smaller_filters(), limiters(), sketches(), bitmaps()].concat()
}

/// Look-ups of present items, of absent ones, and adds of new ones, a hundred to a call.
fn batches(what: &str, key: &str, filled: u64) -> [Case; 3] {
    let peer_key = key.trim_end_matches(":classic");
    let batch = |name: &str, kind| {
        case(&format!("{name} × 100{kind}; {what}"), &format!("{name} {key} %i"), 100)
            .against(&format!("{name} {peer_key} %i"), 100)
    };
    [batch("BF.MEXISTS", ", hits").present(filled), batch("BF.MEXISTS", ", misses"), batch("BF.MADD", "")]
}

fn huge_filters() -> Vec<Group> {
    let [hits, misses, adds] = batches("100 million at 1%", "f", HUGE).map(|case| case.goal(3.5));
    let single = |name: &str| case(&format!("{name}; 100 million"), &format!("{name} f %i"), 1).goal(1.1);
    let bulk = |name: &str, framing: &str, peer: &str| {
        let kind = framing.split(' ').next().unwrap();
        case(&format!("{name} {kind}; 100 million"), &format!("{name} f {framing}"), 20_000)
            .against(peer, 100)
            .goal(12.0)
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
        bulk("BF.BULKADD", "WIDTH 16 %w", "BF.MADD f %i").headline(),
        bulk("BF.BULKADD", "LINES %l", "BF.MADD f %i"),
    ];
    at_1.extend(batches("classic layout, 100 million", "f:classic", HUGE).map(|case| case.goal(1.6)));
    at_1.extend([
        whole("RDB save, an item; 100 million", "SAVE")
            .before_each_round(|rig| rig.ours.client().setup("DEL f:classic")),
        whole("RDB load, an item; 100 million", "DEBUG RELOAD NOSAVE").before_each_round(save_once),
        adds.aof().round_of(100_000),
    ]);
    vec![
        (|rig| rig.fill_filters("f", "CAPACITY 100000000 ERROR 0.01", HUGE), at_1),
        (
            |rig| rig.fill_filters("f", "CAPACITY 100000000 ERROR 0.0001", HUGE),
            batches("100 million at 0.01%", "f", HUGE).map(|case| case.goal(3.0)).into(),
        ),
    ]
}

fn save_once(rig: &mut Rig) {
    for mut client in [rig.ours.client(), rig.peer.client()] {
        client.setup("DEL f:classic");
        if client.info("rdb_changes_since_last_save") > 0 {
            client.setup("SAVE");
        }
    }
}

fn smaller_filters() -> Vec<Group> {
    let reserved: fn(&mut Rig) = |rig| rig.fill_filters("f", "CAPACITY 1000000", MILLION);
    let grown: fn(&mut Rig) = |rig| rig.fill_filters("f", "", MILLION);
    let [hits, misses, adds] = batches("one million at 1%", "f", MILLION);
    let nearly_full = adds.before_each_round(|rig| rig.fill_filters("f", "CAPACITY 1000000", 800_000));
    let [grown_hits, grown_misses, grown_adds] = batches("default filter grown to a million", "f", MILLION);
    let chunk = case("BF.LOADCHUNK, 16 bytes", "BF.LOADCHUNK copy 320001 %w", 20_000).before_each_round(|rig| {
        rig.on_both("DEL copy");
        let header = &rig.ours.client().scan_dump("BF", "f:classic")[..1];
        let servers = [&rig.ours].into_iter().chain(rig.peer_knows("BF.").then_some(&rig.peer));
        servers.for_each(|server| server.client().load_chunks("BF", "copy", header));
    });
    let dump = case("BF.SCANDUMP; a layer of 1.3 MB", "BF.SCANDUMP f 1", 1).round_of(1);
    let describe = |name: &str| case(&format!("{name}; 14 layers"), &format!("{name} f"), 1).round_of(5000);
    let spread = |name: &str| {
        case(&format!("{name}; a million small keys"), &format!("{name} k%k %i"), 1).keys(Keys::Among(MILLION))
    };
    let reserve_feed: fn(&mut Rig) = |rig| {
        rig.on_both("DEL feed\nBF.RESERVE feed 0.01 4000000");
        rig.ours.client().setup("DEL feed\nBF.RESERVE feed 0.01 4000000 WINDOW 1");
    };
    let merge_inputs: fn(&mut Rig) = |rig| {
        rig.fill_filters("a", "CAPACITY 10000000", MILLION);
        rig.fill_filters("b", "CAPACITY 10000000", 2 * MILLION);
        let bytes: u64 = rig.ours.client().get::<[u64; 1]>("BF.INFO a SIZE")[0];
        rig.peer.client().setup(&format!("SETRANGE x {bytes} x\nSETRANGE y {bytes} y"));
    };
    vec![
        (reserved, vec![hits.goal(1.5), misses.goal(1.5), dump, chunk, nearly_full.goal(2.0)]),
        (
            grown,
            vec![
                grown_hits,
                grown_misses.goal(2.5),
                case("BF.EXISTS, misses; default filter grown to a million", "BF.EXISTS f %i", 1),
                case("BF.ADD, duplicates; default filter grown to a million", "BF.ADD f %i", 1).present(MILLION),
                describe("BF.CARD"),
                describe("BF.INFO"),
                describe("BF.DEBUG"),
                describe("BF.STATS").alone(),
                case("BF.SCANDUMP; header and first layer", "BF.SCANDUMP f 0\nBF.SCANDUMP f 1", 1).round_of(5000),
                grown_adds.before_each_round(grown).goal(2.5).headline(),
            ],
        ),
        (
            |rig| many_keys(rig, "BF.ADD k%k a"),
            vec![
                spread("BF.EXISTS"),
                spread("BF.ADD"),
                case("BF.ADD creating a filter", "BF.ADD new%k %i", 1).keys(Keys::Every(1)),
                case("BF.RESERVE", "BF.RESERVE reserved%k 0.001 1000", 1).keys(Keys::Every(1)).round_of(10_000),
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

/// Runs `words` for each of a million keys, on both servers.
fn many_keys(rig: &mut Rig, words: &str) {
    let script = |words: &str| {
        format!("for key = 0, 999999 do redis.call('{}') end", words.replace(' ', "','").replace("%k", "'..key..'"))
    };
    rig.ours.client().get_with::<()>("EVAL", (script(words), 0));
    if rig.peer_knows(words) {
        rig.peer.client().get_with::<()>("EVAL", (script(&crate::rig::for_peer(words)), 0));
    }
}

fn limiters() -> Vec<Group> {
    let allowed = case("CL.THROTTLE, allowed", "CL.THROTTLE hot 100000000 1000 1", 1).goal(2.3);
    let three = "CL.THROTTLE a 100000000 1000 1\nCL.THROTTLE b 100000000 1000 1\nCL.THROTTLE c 100000000 1000 1";
    let recipe = "MULTI\nZADD z %n %i\nZREMRANGEBYSCORE z 0 %m\nZCARD z\nEXPIRE z 60\nEXEC";
    let on_one_key = vec![
        allowed.clone().headline(),
        case("CL.THROTTLE, refused", "CL.THROTTLE spent 0 1 3600", 1).goal(1.8),
        allowed.clone().aof(),
        allowed.unpipelined(),
        case("CL.PEEK, against a quantity of 0", "CL.PEEK hot 100000000 1000 1", 1)
            .against("CL.THROTTLE hot 100000000 1000 1 0", 1),
        case("CL.THROTTLE then CL.REFUND", "CL.THROTTLE hot 100000000 1000 1 2\nCL.REFUND hot 1", 1).alone(),
        case(
            "CL.MTHROTTLE of three, against three calls",
            &format!("CL.MTHROTTLE 3 a b c{}", " 100000000 1000 1 1".repeat(3)),
            1,
        )
        .against(three, 1)
        .goal(3.0)
        .headline(),
        case("CL.WINDOW, against a sorted set", "CL.WINDOW w 100000000 1", 1).against(recipe, 1).goal(3.0).headline(),
    ];
    let spread = case("CL.THROTTLE; a million keys", "CL.THROTTLE k%k 100 1 3600", 1).keys(Keys::Among(MILLION));
    vec![(|_| (), on_one_key), (|rig| many_keys(rig, "CL.THROTTLE k%k 100 1 3600"), vec![spread])]
}

fn sketches() -> Vec<Group> {
    let keys = |prefix: &str, count| (0..count).map(|key| format!(" {prefix}{key}")).collect::<String>();
    let union = |name: &str, words: String| case(name, &words, 1).round_of(1000);
    let dense = case("PF.ADD × 100; dense", "PF.ADD dense0 %i", 100).goal(1.0);
    let bulk = |name, words| case(name, words, 20_000).against("PFADD dense0 %i", 100).goal(6.0);
    let filled: fn(&mut Rig) = |rig| {
        rig.fill_sketches("dense", 30, 500_000);
        rig.fill_sketches("sparse", 30, 1000);
    };
    let on_filled = vec![
        case("PF.ADD × 100; up to 1,000 items", "PF.ADD batch%k %i", 100).keys(Keys::Every(10)).goal(4.0).headline(),
        case("PF.ADD; up to 1,000 items", "PF.ADD single%k %i", 1).keys(Keys::Every(1000)).goal(2.0),
        dense.clone().headline(),
        dense.long_items(),
        case("PF.ADD; dense", "PF.ADD dense0 %i", 1).goal(0.85),
        case("PF.INSERT × 100; dense", "PF.INSERT dense0 EX 3600 ITEMS %i", 100).against("PFADD dense0 %i", 100),
        bulk("PF.BULKADD WIDTH", "PF.BULKADD dense0 WIDTH 16 %w"),
        bulk("PF.BULKADD LINES", "PF.BULKADD dense0 LINES %l"),
        case("PF.ADD then PF.COUNT; 0 to 50,000", "PF.ADD both%k %i\nPF.COUNT both%k", 1)
            .keys(Keys::Every(50_000))
            .goal(3.0),
        case("PF.COUNT of one key", "PF.COUNT dense1", 1),
        union("PF.COUNT of 2 dense keys", format!("PF.COUNT{}", keys("dense", 2))).goal(2.5),
        union("PF.COUNT of 30 dense keys", format!("PF.COUNT{}", keys("dense", 30))).goal(2.5).headline(),
        union("PF.COUNT of 30 dense keys", format!("PF.COUNT{}", keys("dense", 30))).unpipelined(),
        union("PF.MERGE of 30 dense keys", format!("PF.MERGE union{}", keys("dense", 30))).goal(2.5),
        union("PF.COUNT of 30 sparse keys of 1,000", format!("PF.COUNT{}", keys("sparse", 30))).goal(4.0),
        union("PF.EXPORT; dense", "PF.EXPORT dense1".into()).alone(),
        case("PF.INFO", "PF.INFO dense1", 1).alone(),
    ];
    let strings: fn(&mut Rig) = |rig| {
        rig.fill_sketches("dense", 2, 500_000);
        for key in ["dense0", "dense1"] {
            rig.ours.client().get_with::<()>(&format!("SET {key}"), rig.peer.client().get_with::<Vec<u8>>("GET", key));
        }
    };
    let on_strings = vec![
        case("PF.ADD; a built-in dense string", "PF.ADD dense0 %i", 1),
        union("PF.COUNT of 2 built-in dense strings", "PF.COUNT dense0 dense1".into()),
    ];
    let spread = case("PF.ADD; a million small keys", "PF.ADD k%k %i", 1).keys(Keys::Among(MILLION));
    let whole = |name, words| case(name, words, MILLION).round_of(MILLION);
    let on_many = vec![
        spread.clone(),
        whole("RDB save, a key; a million small sketches", "SAVE"),
        whole("RDB load, a key; a million small sketches", "DEBUG RELOAD NOSAVE").before_each_round(save_once),
        spread.aof(),
    ];
    vec![(filled, on_filled), (strings, on_strings), (|rig| many_keys(rig, "PF.ADD k%k a b c"), on_many)]
}

/// Seven bits an item, in a bitmap of about a hundred million.
fn bitmaps() -> Vec<Group> {
    let row = |name: &str, items, bit: &str| {
        let label = if items == 1 { String::new() } else { format!(" × {items}") };
        let peer = bit.split(' ').next().unwrap();
        case(&format!("{name}{label}, against {peer}s"), &format!("{name} b 0.01 10000000 %i"), items)
            .against(&format!("{bit}\n").repeat(7), 1)
            .round_of(20_000)
    };
    let filled: fn(&mut Rig) = |rig| {
        rig.ours.client().setup("BM.ADD b 0.01 10000000 a");
        rig.peer.client().setup("SETBIT b 100000000 1");
    };
    let (get, set) = ("GETBIT b %o", "SETBIT b %o 1");
    vec![(
        filled,
        vec![
            row("BM.ADD", 1, set),
            row("BM.ADD", 100, set).goal(1.0),
            row("BM.EXISTS", 1, get),
            row("BM.EXISTS", 100, get).goal(5.0),
        ],
    )]
}
