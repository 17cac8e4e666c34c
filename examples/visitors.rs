//! Daily and monthly unique visitors, and what four ways of counting them cost.

use redis::{Connection, RedisResult, cmd};
use std::collections::HashSet;

const DAYS: u32 = 30;
const VISITS_A_DAY: usize = 20_000;
/// Ids are sparse, as they are once accounts have come and gone.
const HIGHEST_ID: u32 = 50_000_000;

/// The hash tag keeps a month's days in one Cluster slot, so that they can be counted together.
fn day_key(day: u32) -> String {
    format!("visitors:{{2027-01}}:{day}")
}

fn record(redis: &mut Connection, day: u32, visitors: &[u32]) -> RedisResult<()> {
    cmd("PF.INSERT").arg(day_key(day)).arg("EX").arg(62 * 86_400).arg("ITEMS").arg(visitors).exec(redis)
}

fn count(redis: &mut Connection, days: impl Iterator<Item = u32>) -> RedisResult<usize> {
    cmd("PF.COUNT").arg(days.map(day_key).collect::<Vec<_>>()).query(redis)
}

fn main() -> RedisResult<()> {
    let url = std::env::var("REDIS_URL").unwrap_or("redis://127.0.0.1".into());
    let redis = &mut redis::Client::open(url)?.get_connection()?;

    let mut random = fastrand::Rng::with_seed(1);
    let users: Vec<u32> = (0..200_000).map(|_| random.u32(..HIGHEST_ID)).collect();
    let mut month = HashSet::new();
    for day in 1..=DAYS {
        let visitors: Vec<u32> = (0..VISITS_A_DAY).map(|_| users[random.usize(..users.len())]).collect();
        record(redis, day, &visitors)?;
        month.extend(visitors);
    }
    println!("first day: {} visitors; month: {}\n", count(redis, 1..=1)?, count(redis, 1..=DAYS)?);

    let mut exact = redis::pipe();
    for id in &month {
        exact.sadd("visitors:set", id).hset("visitors:hash", id, 1).setbit("visitors:bitmap", *id as usize, true);
    }
    exact.cmd("PF.MERGE").arg("visitors:{2027-01}").arg((1..=DAYS).map(day_key).collect::<Vec<_>>()).exec(redis)?;

    println!("{:<10}{:>10}{:>12}", "the month", "count", "bytes");
    for (name, counter, key) in [
        ("set", "SCARD", "visitors:set"),
        ("hash", "HLEN", "visitors:hash"),
        ("bitmap", "BITCOUNT", "visitors:bitmap"),
        ("PF.*", "PF.COUNT", "visitors:{2027-01}"),
    ] {
        let (count, bytes): (usize, u64) =
            redis::pipe().cmd(counter).arg(key).cmd("MEMORY").arg("USAGE").arg(key).query(redis)?;
        println!("{name:<10}{count:>10}{bytes:>12}");
        assert!(count.abs_diff(month.len()) < month.len() / 40, "three standard errors are 2.5%");
    }
    Ok(())
}
