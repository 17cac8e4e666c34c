//! A site's dashboard: its visitors, its top pages and the 99th percentile of its latency.

use redis::{Connection, RedisResult, cmd};
use std::collections::HashSet;

const DAY_SECONDS: u32 = 86_400;

struct Hit {
    visitor: u32,
    page: String,
    latency_ms: f64,
}

fn start_day(redis: &mut Connection) -> RedisResult<()> {
    cmd("TOPK.RESERVE").arg(("pages:today", 5, "EX", 2 * DAY_SECONDS)).exec(redis)?;
    cmd("TDIGEST.CREATE").arg(("latency:today", "EX", 2 * DAY_SECONDS)).exec(redis)
}

/// A web server would buffer its hits, and send them every second or so.
fn record(redis: &mut Connection, hits: &[Hit]) -> RedisResult<()> {
    let mut calls = redis::pipe();
    calls
        .cmd("PF.INSERT")
        .arg(("visitors:today", "EX", 2 * DAY_SECONDS, "ITEMS"))
        .arg(hits.iter().map(|hit| hit.visitor).collect::<Vec<_>>());
    calls.cmd("TOPK.ADD").arg("pages:today").arg(hits.iter().map(|hit| &hit.page).collect::<Vec<_>>());
    calls.cmd("TDIGEST.ADD").arg("latency:today").arg(hits.iter().map(|hit| hit.latency_ms).collect::<Vec<_>>());
    calls.exec(redis)
}

/// Page n gets about 1/n of the first one's hits, and a few requests are slow.
fn made_up_hit(random: &mut fastrand::Rng) -> Hit {
    Hit {
        visitor: random.u32(..80_000),
        page: format!("/article/{}", 10_000f64.powf(random.f64()) as u32),
        latency_ms: 20.0 / (1.0 - random.f64()).sqrt(),
    }
}

fn main() -> RedisResult<()> {
    let url = std::env::var("REDIS_URL").unwrap_or("redis://127.0.0.1".into());
    let redis = &mut redis::Client::open(url)?.get_connection()?;
    let mut random = fastrand::Rng::with_seed(1);
    let hits: Vec<Hit> = (0..300_000).map(|_| made_up_hit(&mut random)).collect();
    start_day(redis)?;
    hits.chunks(500).try_for_each(|hits| record(redis, hits))?;

    let visitors: usize = cmd("PF.COUNT").arg("visitors:today").query(redis)?;
    let true_visitors = hits.iter().map(|hit| hit.visitor).collect::<HashSet<_>>().len();
    println!("visitors: {visitors} (exactly {true_visitors})");
    assert!(visitors.abs_diff(true_visitors) < true_visitors / 40);

    let pages: Vec<(String, usize)> = cmd("TOPK.LIST").arg(("pages:today", "WITHCOUNT")).query(redis)?;
    for (rank, (page, count)) in (1..).zip(pages) {
        println!("{page}: {count} hits (exactly {})", hits.iter().filter(|hit| hit.page == page).count());
        assert_eq!(page, format!("/article/{rank}"));
    }

    let [slow]: [f64; 1] = cmd("TDIGEST.QUANTILE").arg(("latency:today", 0.99)).query(redis)?;
    let share = hits.iter().filter(|hit| hit.latency_ms <= slow).count() as f64 / hits.len() as f64;
    println!("99th percentile: {slow:.0} ms ({:.2}% of the hits were that fast)", 100.0 * share);
    assert!((share - 0.99).abs() < 0.001);
    Ok(())
}
