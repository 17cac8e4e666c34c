//! `CF.*`

mod commands;
mod faults;
mod huge;

use super::{Family, Kind, Write, found};

const COUNTING: Kind = Kind {
    type_name: "sluice-cf",
    label: "cuckoo",
    small: "CF.INSERT %k ITEMS a b c a",
    create: "",
    add: "CF.INSERT %k EX 99999 ITEMS %i",
    held: |client, key, written| found(client, &format!("CF.MEXISTS {key}"), written),
};

pub const FAMILY: Family = Family {
    prefix: "CF.",
    category: "cuckoo",
    kinds: &[
        COUNTING,
        Kind { small: "CF.INSERT %k ITEMS a a a a a a a a a a a b", add: "CF.ADD %k %i", ..COUNTING },
        Kind {
            type_name: "MBbloomCF",
            label: "classic_cuckoo",
            small: "CF.INSERT %k CAPACITY 4 LAYOUT CLASSIC ITEMS a b c d e f",
            add: "CF.INSERT %k CAPACITY 100000 LAYOUT CLASSIC ITEMS %i",
            ..COUNTING
        },
    ],
    calls: &[(
        &["sluice-cf", "MBbloomCF"],
        &[
            "CF.RESERVE k 10",
            "CF.ADD k a",
            "CF.ADDNX k a",
            "CF.INSERT k ITEMS a b c d e f",
            "CF.INSERTNX k ITEMS a z",
            "CF.BULKADD k LINES a",
            "CF.EXISTS k a",
            "CF.MEXISTS k a z",
            "CF.QUERY k a",
            "CF.COUNT k a",
            "CF.BULKEXISTS k LINES a",
            "CF.BULKQUERY k LINES a",
            "CF.DEL k a",
            "CF.MDEL k a b c",
            "CF.BULKDEL k LINES a",
            "CF.COMPACT k",
            "CF.INFO k",
            "CF.STATS k",
            "CF.DEBUG k",
            "CF.SCANDUMP k 0",
            "CF.SCANDUMP k 1",
            "CF.LOADCHUNK k 1 x",
            "CF.LOADCHUNK k 2 x",
        ],
    )],
    writes: &[
        Write::new("CF.ADDNX k a", "cf.add"),
        Write::new("CF.INSERTNX k LAYOUT CLASSIC ITEMS a b", "cf.add"),
        Write::new("CF.DEL k a", "cf.del").after("CF.ADD k a"),
        Write::new("CF.MDEL k a b", "cf.del").after("CF.INSERT k LAYOUT CLASSIC ITEMS a b"),
        Write::new("CF.BULKDEL k LINES a", "cf.del").after("CF.ADD k a"),
        Write::new("CF.COMPACT k", "cf.compact").after("CF.ADD k a\nCF.DEL k a"),
    ],
    workload: &[
        "CF.RESERVE @k 20|500|30000 |BUCKETSIZE+3 |MAXITERATIONS+5 |EXPANSION+0|EXPANSION+2 |ERROR+1e-6|LAYOUT+CLASSIC |EX+100000",
        "CF.ADD|CF.ADDNX @k %i|same",
        "CF.INSERT|CF.INSERTNX @k |CAPACITY+500|NOCREATE |ERROR+0.2|LAYOUT+CLASSIC |EX+100000 ITEMS %I |same+same+same",
        "CF.BULKADD @k |CAPACITY+2000 |LAYOUT+CLASSIC |EX+100000 %b",
        "CF.DEL @k %i|same",
        "CF.MDEL @k same %I",
        "CF.BULKDEL @k %b",
        "CF.EXISTS|CF.COUNT @k %i|same",
        "CF.MEXISTS|CF.QUERY @k %I",
        "CF.BULKEXISTS|CF.BULKQUERY @k %b",
        "CF.COMPACT|CF.INFO|CF.STATS|CF.DEBUG @k",
        "CF.SCANDUMP @k 0|1|3",
    ],
};
