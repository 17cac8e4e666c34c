//! Seeded streams of the commands that RedisBloom has. Each family has twenty keys, from `k0` up.

use crate::support::command;
use fastrand::Rng;
use redis::Cmd;

/// The families whose stored bytes are RedisBloom's after any stream have the keys below this.
pub const EXACT_KEYS: u8 = 60;

fn bloom_command(random: &mut Rng) -> Cmd {
    let key = format!("k{}", random.u8(..20));
    let (error, capacity) =
        (random.choice(["0.01", "0.5", "1e-07", "1.0E-4"]).unwrap(), random.choice([1, 10, 100, 3000]).unwrap());
    let option = random.choice(["", "", "NONSCALING", "EXPANSION 0", "EXPANSION 1", "EXPANSION 3"]).unwrap();
    let (words, most) = match random.u8(..100) {
        0..2 => (format!("DEL {key}"), 0),
        2..10 => (format!("BF.RESERVE {key} {error} {capacity} {option}"), 0),
        10..22 => (format!("BF.INSERT {key} {option} ERROR {error} CAPACITY {capacity} ITEMS"), 20),
        22..26 => (format!("BF.INSERT {key} NOCREATE ITEMS"), 20),
        26..36 => (format!("BF.ADD {key}"), 1),
        36..50 => (format!("BF.MADD {key}"), 20),
        50..60 => (format!("BF.EXISTS {key}"), 1),
        60..80 => (format!("BF.MEXISTS {key}"), 60),
        80..84 => (format!("BF.CARD {key}"), 0),
        84..88 => (format!("BF.DEBUG {key}"), 0),
        88..92 => {
            (format!("BF.INFO {key} {}", random.choice(["CAPACITY", "FILTERS", "ITEMS", "EXPANSION"]).unwrap()), 0)
        }
        92..96 => (format!("BF.SCANDUMP {key} {}", random.choice([0, 1, 9, 145, 5000]).unwrap()), 0),
        _ => (format!("DUMP {key}"), 0),
    };
    with_items(&words, most, 5000, random)
}

/// `words`, then up to `most` items, of some lengths and `kinds` contents.
fn with_items(words: &str, most: usize, kinds: u16, random: &mut Rng) -> Cmd {
    let item = |random: &mut Rng| random.u16(..kinds).to_le_bytes().repeat(random.usize(..9));
    let items: Vec<Vec<u8>> = (0..random.usize(most.min(1)..=most)).map(|_| item(random)).collect();
    command(words).arg(items).clone()
}

fn cuckoo_command(random: &mut Rng) -> Cmd {
    let (key, capacity) = (format!("k{}", random.u8(20..40)), random.choice([10, 64, 100, 3000]).unwrap());
    let tuning = ["", "", "BUCKETSIZE 1", "BUCKETSIZE 5 MAXITERATIONS 3", "EXPANSION 0", "EXPANSION 0 BUCKETSIZE 3"];
    let (tuning, add) = (random.choice(tuning).unwrap(), random.choice(["ADD", "ADDNX"]).unwrap());
    let insert = random.choice(["INSERT", "INSERTNX"]).unwrap();
    let (words, most) = match random.u16(..1000) {
        0..2 => (format!("DEL {key}"), 0),
        2..200 => (format!("CF.RESERVE {key} {capacity} {tuning}"), 0),
        200..205 => (format!("CF.RESERVE {key} 3000 EXPANSION 2 BUCKETSIZE 20"), 0),
        205..210 => (format!("CF.{insert} {key} CAPACITY {capacity} ITEMS"), 20),
        210..240 => (format!("CF.{insert} {key} NOCREATE ITEMS"), 20),
        240..280 => (format!("CF.{add} {key}"), 1),
        280..700 => (format!("CF.DEL {key}"), 1),
        700..800 => (format!("CF.{} {key}", random.choice(["EXISTS", "COUNT"]).unwrap()), 1),
        800..880 => (format!("CF.MEXISTS {key}"), 60),
        880..900 => (format!("CF.COMPACT {key}"), 0),
        900..940 => (format!("CF.DEBUG {key}"), 0),
        _ => (format!("DUMP {key}"), 0),
    };
    with_items(&words, most, 60, random)
}

fn countmin_command(random: &mut Rng) -> Cmd {
    let key = |random: &mut Rng| format!("k{}", random.u8(40..60));
    let (own, weight) = (key(random), random.i8(-1..3));
    let increments = (0..random.u8(1..20))
        .map(|_| format!("{} {} ", "x".repeat(random.usize(1..30)), random.u8(..)))
        .collect::<String>();
    let (words, most) = match random.u8(..100) {
        0..3 => (format!("DEL {own}"), 0),
        3..8 => {
            (format!("CMS.INITBYDIM {own} {}", random.choice(["1 1", "20 3", "20 3", "20 3", "777 19"]).unwrap()), 0)
        }
        8..11 => (
            format!(
                "CMS.INITBYPROB {own} {} {}",
                random.choice([0.1, 0.003]).unwrap(),
                random.choice([0.5, 0.125, 0.01, 0.9]).unwrap()
            ),
            0,
        ),
        11..50 => (format!("CMS.INCRBY {own} {increments}"), 0),
        50..55 => (format!("CMS.MERGE {own} 1 {}", key(random)), 0),
        55..60 => (format!("CMS.MERGE {own} 2 {} {} WEIGHTS 1 {weight}", key(random), key(random)), 0),
        60..80 => (format!("CMS.QUERY {own} {increments}"), 20),
        _ => (format!("DUMP {own}"), 0),
    };
    with_items(&words, most, 5000, random)
}

pub fn exact_command(random: &mut Rng) -> Cmd {
    random.choice([bloom_command, cuckoo_command, countmin_command]).unwrap()(random)
}

/// Its digests stay so small that every value is its own centroid.
pub fn digest_command(random: &mut Rng) -> Cmd {
    let key = |random: &mut Rng| format!("k{}", random.u8(60..80));
    let numbers = |random: &mut Rng, scale: f64| {
        (0..random.u8(1..5)).map(|_| format!("{} ", f64::from(random.u8(..=32)) * scale)).collect::<String>()
    };
    let (own, question) = (key(random), random.choice(["CDF", "RANK", "REVRANK", "BYRANK", "BYREVRANK"]).unwrap());
    command(&match random.u8(..100) {
        0..3 => format!("DEL {own}"),
        3..8 => format!("TDIGEST.RESET {own}"),
        8..14 => format!("TDIGEST.CREATE {own} COMPRESSION {}", random.u16(20_000..30_000)),
        14..35 => format!("TDIGEST.ADD {own} {}", numbers(random, 1.0)),
        35..37 => format!(
            "TDIGEST.MERGE {own} 2 {} {} {}",
            key(random),
            key(random),
            random.choice(["", "OVERRIDE", "COMPRESSION 25000"]).unwrap()
        ),
        37..50 => format!("TDIGEST.QUANTILE {own} {}", numbers(random, 1.0 / 32.0)),
        50..55 => format!("TDIGEST.TRIMMED_MEAN {own} 0.{} 0.{}", random.u8(..5), random.u8(5..10)),
        55..60 => format!("TDIGEST.{} {own}", random.choice(["MIN", "MAX"]).unwrap()),
        _ => format!("TDIGEST.{question} {own} {}", numbers(random, 1.0)),
    })
}
