//! One logical filter and one visitor count, spread over a Redis Cluster.
//!
//! Each item belongs to exactly one part. A look-up asks that part alone, so the whole has the
//! error rate of a part, and the parts' distinct counts simply add up.

use redis::cluster::{ClusterClient, ClusterConnection};
use redis::{RedisResult, cmd};
use xxhash_rust::xxh3::xxh3_64;

/// Many more than there are shards, and fixed for good: resharding moves parts, never items.
const PARTS: usize = 64;
const CAPACITY: usize = 500_000;

/// Each part that has any of `items`, with them as lines.
fn by_part(items: &[String]) -> impl Iterator<Item = (usize, String)> {
    let mut parts = vec![String::new(); PARTS];
    for item in items {
        parts[(xxh3_64(item.as_bytes()) % PARTS as u64) as usize].extend([item, "\n"]);
    }
    parts.into_iter().enumerate().filter(|(_, lines)| !lines.is_empty())
}

fn add(cluster: &mut ClusterConnection, visitors: &[String]) -> RedisResult<()> {
    // A little over the mean, since the parts are not quite even.
    let capacity = CAPACITY / PARTS * 105 / 100;
    for (part, lines) in by_part(visitors) {
        cmd("BF.BULKADD").arg((format!("known:{part}"), "CAPACITY", capacity, "LINES", &lines)).exec(cluster)?;
        cmd("PF.BULKADD").arg((format!("visitors:{part}"), "LINES", &lines)).exec(cluster)?;
    }
    Ok(())
}

fn count_known(cluster: &mut ClusterConnection, visitors: &[String]) -> RedisResult<usize> {
    let mut known = 0;
    for (part, lines) in by_part(visitors) {
        let bitmap: Vec<u8> = cmd("BF.BULKEXISTS").arg((format!("known:{part}"), "LINES", lines)).query(cluster)?;
        known += bitmap.iter().map(|byte| byte.count_ones() as usize).sum::<usize>();
    }
    Ok(known)
}

fn count_distinct(cluster: &mut ClusterConnection) -> RedisResult<usize> {
    (0..PARTS).map(|part| cmd("PF.COUNT").arg(format!("visitors:{part}")).query::<usize>(cluster)).sum()
}

fn main() -> RedisResult<()> {
    let url = std::env::var("REDIS_URL").unwrap_or("redis://127.0.0.1:7000".into());
    let cluster = &mut ClusterClient::new([url])?.get_connection()?;
    let named = |prefix: &str| (0..CAPACITY).map(|number| format!("{prefix}-{number}")).collect::<Vec<_>>();

    add(cluster, &named("visitor"))?;
    let (known, strangers) = (count_known(cluster, &named("visitor"))?, count_known(cluster, &named("stranger"))?);
    let distinct = count_distinct(cluster)?;
    println!(
        "{CAPACITY} visitors in {PARTS} parts: {known} found, {distinct} counted, {strangers} of as many strangers let in"
    );
    assert!(known == CAPACITY && strangers < CAPACITY / 100 && distinct.abs_diff(CAPACITY) < CAPACITY / 200);
    Ok(())
}
