//! The same calls get RedisBloom's answers, or better ones.

use super::streams::{digest_command, exact_command};
use super::{UNCOMPRESSED, redisbloom};
use crate::families::topk::quality;
use crate::support::{Server, Setup, Zipf, items, render};
use fastrand::Rng;
use redis::Value;

#[test]
#[ignore = "needs the peers"]
fn a_seeded_run_agrees_with_redisbloom() {
    for protocol in [2, 3] {
        let servers = [Setup::without_modules().sluice("bf-layout classic").start(), redisbloom().start()];
        let [mut ours, mut theirs] = servers.each_ref().map(|server| server.client_speaking(protocol));
        ours.setup(UNCOMPRESSED);
        theirs.setup(UNCOMPRESSED);
        let mut random = Rng::with_seed(protocol.into());
        for _ in 0..100_000 {
            let command = exact_command(&mut random);
            let (found, expected, text) =
                (ours.call(&command), theirs.call(&command), command.get_packed_command().escape_ascii().to_string());
            // A merge that is wrong in two ways may be refused for either.
            let are_refusals = matches!((&found, &expected), (Value::ServerError(_), Value::ServerError(_)));
            let is_refused_merge = are_refusals && text.contains("CMS.MERGE");
            // RedisBloom goes on with the dump of a key that has been replaced.
            let is_broken_dump = text.contains("SCANDUMP") && render(&found).contains("the key was replaced");
            assert!(found == expected || is_refused_merge || is_broken_dump, "{text}: {found:?} {expected:?}");
        }
    }
}

#[test]
#[ignore = "needs the peers"]
fn small_digests_agree_exactly() {
    let servers = [Server::start(), redisbloom().start()];
    let ([mut ours, mut theirs], mut random) = (servers.each_ref().map(Server::client), Rng::with_seed(1));
    let (mut compared, mut differences) = (0, Vec::new());
    for _ in 0..50_000 {
        let command = digest_command(&mut random);
        let text = String::from_utf8(command.get_packed_command()).unwrap();
        let [found, expected] = [&mut ours, &mut theirs].map(|client| render(&client.call(&command)));
        compared += usize::from(!expected.starts_with("ERR"));
        if found != expected {
            let count = ours.field(&format!("TDIGEST.INFO {}", text.lines().nth(4).unwrap()), "Observations");
            // RedisBloom is wrong for one value, and where a rank does not survive its division by the count.
            let is_rounded =
                (0..2 * count).map(|halves| halves as f64 / 2.0).any(|rank| rank / count as f64 * count as f64 != rank);
            differences
                .extend((count != 1 && !(is_rounded && text.contains("RANK"))).then_some((text, found, expected)));
        }
    }
    assert!(
        compared > 20_000 && differences.is_empty(),
        "{}: {:?}",
        differences.len(),
        &differences[..differences.len().min(12)]
    );
}

/// How far each answer's true rank is from the one asked for, as a share of the values.
fn rank_errors(sorted: &[f64], quantiles: &[f64], answers: &[f64]) -> Vec<f64> {
    let share = |is_before: &dyn Fn(&f64) -> bool| sorted.partition_point(is_before) as f64 / sorted.len() as f64;
    let error = |(&quantile, &answer): (&f64, &f64)| {
        (share(&|&value| value < answer) - quantile).max(quantile - share(&|&value| value <= answer)).max(0.0)
    };
    quantiles.iter().zip(answers).map(error).collect()
}

#[test]
#[ignore = "needs the peers"]
fn large_digests_have_no_larger_rank_error() {
    const VALUES: u32 = 100_000;
    type Stream = fn(&mut Rng, u32) -> f64;
    let streams: [(&str, Stream); 5] = [
        ("uniform", |random, _| random.f64()),
        ("log-normal", |random, _| {
            ((-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()).exp()
        }),
        ("sorted", |random, step| f64::from(step) + random.f64()),
        ("tied, of 300 values", |random, _| f64::from(random.u16(..300))),
        ("tied", |random, _| f64::from(random.u8(..20))),
    ];
    let quantiles: Vec<f64> = (1..1000).map(|step| f64::from(step) / 1000.0).collect();
    let servers = [Server::start(), redisbloom().start()];
    for (name, value) in streams {
        let [ours, theirs] = servers.each_ref().map(|server| {
            let (mut client, mut sums) = (server.client(), [0.0; 3]);
            for (seed, batch) in (0..12).zip([1, 10, 100, 1000].into_iter().cycle()) {
                let mut random = Rng::with_seed(seed);
                let mut values: Vec<f64> = (0..VALUES).map(|step| value(&mut random, step)).collect();
                client.setup("DEL k\nTDIGEST.CREATE k");
                let mut pipeline = redis::pipe();
                values.chunks(batch).for_each(|batch| _ = pipeline.cmd("TDIGEST.ADD").arg("k").arg(batch));
                pipeline.exec(&mut client.0).unwrap();
                values.sort_by(f64::total_cmp);
                let errors =
                    rank_errors(&values, &quantiles, &client.get_with::<Vec<f64>>("TDIGEST.QUANTILE k", &quantiles));
                let mean = |errors: &[f64]| errors.iter().sum::<f64>() / errors.len() as f64;
                let figures = [mean(&errors), errors.iter().copied().fold(0.0, f64::max), mean(&errors[989..])];
                sums = std::array::from_fn(|index| sums[index] + figures[index] / 12.0);
            }
            sums
        });
        println!("{name}: mean, largest and top-1% rank error {ours:.6?}, and RedisBloom's {theirs:.6?}");
        // An error of a value or two is the rounding of the rank.
        assert!(ours.iter().zip(theirs).all(|(ours, theirs)| *ours <= theirs.max(2.0 / f64::from(VALUES))), "{name}");
    }
}

#[test]
#[ignore = "needs the peers"]
fn a_top_k_of_the_same_shape_is_at_least_as_good() {
    let servers = [Server::start(), redisbloom().start()];
    for (k, shape) in
        [(10, "8 7 0.9"), (100, "8 7 0.9"), (100, "200 3 0.9"), (100, "2000 7 0.925"), (1000, "2000 5 0.9")]
    {
        let [ours, theirs] = servers.each_ref().map(|server| {
            let (mut client, mut sums) = (server.client(), (0, 0.0));
            for (seed, exponent) in (0..6).zip([0.8, 1.0, 1.2].into_iter().cycle()) {
                client.setup(&format!("DEL k\nTOPK.RESERVE k {k} {shape}"));
                let (right, error, _) =
                    quality(&mut client, "k", k, &Zipf::new(100_000, exponent, seed).items(300_000));
                sums = (sums.0 + right, sums.1 + error / 6.0);
            }
            (sums.0 as f64 / (6 * k) as f64, sums.1)
        });
        println!("k {k}, {shape}: recall and mean error of counts {ours:.4?}, and RedisBloom's {theirs:.4?}");
        // RedisBloom's draws differ from run to run, which decides a few of the last places.
        assert!(ours.0 >= theirs.0 - 0.02 && ours.1 <= theirs.1 * 1.03 + 0.005, "{k} {shape}");
    }
}

#[test]
#[ignore = "needs the peers"]
fn a_frozen_top_k_recovers_here_and_its_leaders_keep_their_counts_on_the_way_back() {
    let servers = [Server::start(), redisbloom().start()];
    let [mut ours, mut theirs] = servers.each_ref().map(Server::client);
    let increments: Vec<_> = items("u", 0..1000).into_iter().zip(1500..).collect();
    for shape in ["8 7 0.9", "160 4 0.9"] {
        theirs.setup(&format!("DEL k\nTOPK.RESERVE k 10 {shape}"));
        theirs.get_with::<Value>("TOPK.INCRBY k", &increments);
        ours.get_with::<()>("RESTORE k 0", (theirs.get::<Vec<u8>>("DUMP k"), "REPLACE"));
        ours.get_with::<Value>("TOPK.ADD k", vec!["late"; 10_000]);
        let leaders: Vec<(String, u64)> = ours.get("TOPK.LIST k WITHCOUNT");
        assert!(leaders[0].0 == "late" && leaders[0].1 > 7500, "{leaders:?}");

        theirs.get_with::<()>("RESTORE k 0", (ours.get::<Vec<u8>>("DUMP k"), "REPLACE"));
        for (item, count) in &leaders {
            theirs.setup(&format!("TOPK.INCRBY k {item} 7"));
            assert_eq!(theirs.field("TOPK.LIST k WITHCOUNT", item), count + 7, "{shape}");
        }
    }
}

#[test]
#[ignore = "needs the peers"]
fn a_redisbloom_replica_keeps_the_time_to_live_of_a_merged_digest() {
    let ours = Server::start();
    let theirs = ours.replica(redisbloom());
    ours.client().setup("TDIGEST.CREATE k EX 1000\nTDIGEST.ADD k 1 2\nTDIGEST.MERGE k 1 k");
    ours.sync(&theirs);
    assert_eq!(theirs.client().field("TDIGEST.INFO k", "Observations"), 4);
    assert!(theirs.client().get::<i64>("TTL k") > 0);
}
