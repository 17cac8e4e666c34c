//! Daily and monthly unique visitors, how many come back the next day, and what four ways of counting them cost.

use redis::{Connection, RedisResult, cmd};
use std::collections::{HashMap, HashSet};

const DAYS: u32 = 31;
const VISITS_A_DAY: usize = 20_000;
/// Ids are sparse, as they are once accounts have come and gone.
const HIGHEST_ID: u32 = 50_000_000;

/// Day 32 of January is the first of February. The hash tag is the site, not the month, so that on a Cluster
/// any of its days can be counted or compared together.
fn day_key(day: u32) -> String {
    format!("visitors:{{shop}}:2027-{:02}-{:02}", 1 + (day - 1) / DAYS, 1 + (day - 1) % DAYS)
}

fn record(redis: &mut Connection, day: u32, visitors: &[u32]) -> RedisResult<()> {
    cmd("PF.INSERT").arg(day_key(day)).arg("EX").arg(62 * 86_400).arg("ITEMS").arg(visitors).exec(redis)
}

fn count(redis: &mut Connection, days: impl Iterator<Item = u32>) -> RedisResult<usize> {
    cmd("PF.COUNT").arg(days.map(day_key).collect::<Vec<_>>()).query(redis)
}

/// How many of a day's visitors came again on the next, and the standard error of that.
fn returning(redis: &mut Connection, day: u32) -> RedisResult<(usize, usize)> {
    let overlap: HashMap<String, usize> = cmd("PF.OVERLAP").arg((day_key(day), day_key(day + 1))).query(redis)?;
    Ok((overlap["both"], overlap["standard_error"]))
}

fn main() -> RedisResult<()> {
    let url = std::env::var("REDIS_URL").unwrap_or("redis://127.0.0.1".into());
    let redis = &mut redis::Client::open(url)?.get_connection()?;

    let mut random = fastrand::Rng::with_seed(1);
    let users: Vec<u32> = (0..200_000).map(|_| random.u32(..HIGHEST_ID)).collect();
    let mut days = Vec::new();
    for day in 1..=DAYS + 1 {
        let visitors: Vec<u32> = (0..VISITS_A_DAY).map(|_| users[random.usize(..users.len())]).collect();
        record(redis, day, &visitors)?;
        days.push(HashSet::<u32>::from_iter(visitors));
    }
    let month: HashSet<u32> = days[..DAYS as usize].iter().flatten().copied().collect();
    println!("January 31: {} visitors; January: {}", count(redis, DAYS..=DAYS)?, count(redis, 1..=DAYS)?);

    let ((both, error), truth) = (returning(redis, DAYS)?, days[30].intersection(&days[31]).count());
    println!("back on February 1: {both} ± {} (exactly {truth})\n", 2 * error);
    assert!(both.abs_diff(truth) <= 3 * error);

    let mut exact = redis::pipe();
    for id in &month {
        exact.sadd("visitors:{shop}:set", id).hset("visitors:{shop}:hash", id, 1).setbit(
            "visitors:{shop}:bitmap",
            *id as usize,
            true,
        );
    }
    exact
        .cmd("PF.MERGE")
        .arg("visitors:{shop}:2027-01")
        .arg((1..=DAYS).map(day_key).collect::<Vec<_>>())
        .exec(redis)?;

    println!("{:<10}{:>10}{:>12}", "the month", "count", "bytes");
    for (name, counter, key) in [
        ("set", "SCARD", "visitors:{shop}:set"),
        ("hash", "HLEN", "visitors:{shop}:hash"),
        ("bitmap", "BITCOUNT", "visitors:{shop}:bitmap"),
        ("PF.*", "PF.COUNT", "visitors:{shop}:2027-01"),
    ] {
        let (count, bytes): (usize, u64) =
            redis::pipe().cmd(counter).arg(key).cmd("MEMORY").arg("USAGE").arg(key).query(redis)?;
        println!("{name:<10}{count:>10}{bytes:>12}");
        assert!(count.abs_diff(month.len()) < month.len() / 40, "three standard errors are 2.5%");
    }
    Ok(())
}
