//! `BM.*`

use super::{Family, Kind, Write, found};
use crate::start;
use crate::support::{Setup, items};
use redis::Value;

pub const FAMILY: Family = Family {
    prefix: "BM.",
    category: "bitmap",
    kinds: &[Kind {
        type_name: "string",
        label: "",
        small: "BM.ADD %k 0.1 1 a",
        create: "",
        add: "BM.ADD %k 0.01 100000 %i",
        held: |client, key, written| found(client, &format!("BM.EXISTS {key} 0.01 100000"), written),
    }],
    calls: &[(&["string"], &["BM.ADD k 0.1 1 a", "BM.EXISTS k 0.1 1 a"])],
    writes: &[Write::new("BM.ADD k 0.25 1 a", "setbit")],
    workload: &["BM.ADD @z 0.01 5000 %i %i", "BM.EXISTS @z 0.01 5000 %I"],
};

#[test]
fn the_servers_bit_commands_work_on_it() {
    let (_server, mut client) = start();
    client.check("BM.EXISTS a 0.01 1000 x", "0");
    client.check("BM.ADD a 0.01 1000 x x", "1 0");
    client.check("STRLEN a", "1287");
    client.check("BITCOUNT a", "7");
    client.setup("BM.ADD b 0.01 1000 y\nBITOP OR both a b");
    client.check("BM.EXISTS both 0.01 1000 x y z", "1 1 0");
}

#[test]
fn keeps_its_promise() {
    let (_server, mut client) = start();
    let present = items("in", 0..20_000);
    client.get_with::<Value>("BM.ADD k 0.01 20000", &present);
    let mut hits = |items| client.get_with::<Vec<usize>>("BM.EXISTS k 0.01 20000", items).iter().sum::<usize>();
    assert_eq!(hits(present), 20_000);
    assert!(hits(items("out", 0..100_000)) < 1130, "1% and four standard deviations");
}

#[test]
fn other_parameters_and_sizes_past_the_limits_are_refused() {
    let (_server, mut client) = start();
    client.setup("BM.ADD k 0.01 1000000 a\nSET text hello");
    for name in ["BM.ADD", "BM.EXISTS"] {
        client.refuses(&format!("{name} k 0.0001 500000 a"), "pass the ones that created it");
        client.refuses(&format!("{name} text 0.01 100 a"), "the string has 5 bytes");
        client.refuses(&format!("{name} huge 0.01 1e9 a"), "a bitmap holds at most");
        client.refuses_with(&format!("{name} many 1e-15 100"), items("n", 0..20_001), "split the input");
    }
    client.setup("CONFIG SET proto-max-bulk-len 1mb");
    client.refuses("BM.ADD large 0.01 1e7 a", "proto-max-bulk-len");
    client.setup("CONFIG SET proto-max-bulk-len 512mb\nCONFIG SET maxmemory 20mb");
    client.refuses("BM.ADD large 0.01 1e8 a", "OOM");
}

#[test]
fn a_replica_and_an_aof_need_no_module() {
    let primary = Setup::new().config("appendonly yes").start();
    let replica = primary.replica(Setup::without_modules());
    let mut client = primary.client();
    client.get_with::<Value>("BM.ADD k 0.001 500", items("n", 0..500));
    primary.sync(&replica);
    let digest = client.digest();
    assert_eq!(replica.client().digest(), digest);
    assert_eq!(primary.stop().unload_modules().start().client().digest(), digest);
}
