//! `BF.*`

mod commands;
mod dumps;
mod huge;
mod merge;
mod windows;

use super::{Family, Kind, Write, found};

const BLOCKED: Kind = Kind {
    type_name: "sluice-bf",
    label: "filter",
    small: "BF.INSERT %k CAPACITY 2 ITEMS a b c",
    create: "",
    add: "BF.ADD %k %i",
    held: |client, key, written| found(client, &format!("BF.MEXISTS {key}"), written),
};

pub const FAMILY: Family = Family {
    prefix: "BF.",
    category: "bloom",
    kinds: &[
        BLOCKED,
        Kind {
            small: "BF.INSERT %k CAPACITY 1025 ERROR 0.25 ITEMS a b c",
            add: "BF.INSERT %k CAPACITY 1025 EX 99999 ITEMS %i",
            ..BLOCKED
        },
        Kind {
            small: "BF.INSERT %k CAPACITY 2 WINDOW 99999 ITEMS a b c",
            add: "BF.INSERT %k WINDOW 99999 EX 99999 ITEMS %i",
            ..BLOCKED
        },
        Kind {
            type_name: "MBbloom--",
            label: "classic_filter",
            small: "BF.INSERT %k CAPACITY 2 LAYOUT CLASSIC ITEMS a b c",
            add: "BF.INSERT %k LAYOUT CLASSIC ITEMS %i",
            ..BLOCKED
        },
    ],
    calls: &[(
        &["sluice-bf", "MBbloom--"],
        &[
            "BF.RESERVE k 0.1 1",
            "BF.ADD k a",
            "BF.MADD k a b c d e f",
            "BF.INSERT k ITEMS a",
            "BF.BULKADD k LINES a",
            "BF.EXISTS k a",
            "BF.MEXISTS k a z",
            "BF.QUERY k a",
            "BF.BULKEXISTS k LINES a",
            "BF.BULKQUERY k LINES a",
            "BF.CARD k",
            "BF.INFO k",
            "BF.STATS k",
            "BF.DEBUG k",
            "BF.MERGE k own",
            "BF.MERGE new k",
            "BF.SCANDUMP k 0",
            "BF.SCANDUMP k 1",
            "BF.LOADCHUNK k 1 x",
            "BF.LOADCHUNK k 2 x",
        ],
    )],
    writes: &[
        Write::new("BF.ADD k a", "bf.add"),
        Write::new("BF.INSERT k WINDOW 1000000 ITEMS a b", "bf.add"),
        Write::new("BF.BULKADD k LINES a", "bf.add"),
        Write::new("BF.MERGE k other", "bf.merge").after("BF.ADD other a"),
    ],
    workload: &[
        "BF.RESERVE @f 0.01|0.2|1e-6 1|20|500|30000 |NONSCALING|EXPANSION+4|WINDOW+999999|LAYOUT+CLASSIC|EX+100000",
        "BF.ADD @f %i",
        "BF.MADD @f %I",
        "BF.INSERT @f CAPACITY 1|20|500|30000 ERROR 0.01|0.2|1e-6 |NONSCALING|EXPANSION+4 |WINDOW+999999|LAYOUT+CLASSIC |EX+100000 ITEMS %I",
        "BF.INSERT @f NOCREATE ITEMS %I",
        "BF.BULKADD @f CAPACITY 1|20|500|30000 |NONSCALING |WINDOW+999999|LAYOUT+CLASSIC |EX+100000 %b",
        "BF.INSERT @m CAPACITY 3000 ITEMS %I",
        "BF.MERGE @m @m @m",
        "BF.MERGE @f @f",
        "BF.EXISTS @f %i",
        "BF.MEXISTS @f %I",
        "BF.QUERY @f %I",
        "BF.BULKEXISTS|BF.BULKQUERY @f %b",
        "BF.CARD @f",
        "BF.INFO @f",
        "BF.STATS @f",
        "BF.DEBUG @f",
        "BF.SCANDUMP @f 0|1|3",
    ],
};
