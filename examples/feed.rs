//! A news feed that does not repeat itself within a window.

use redis::{Connection, RedisResult, ToRedisArgs, cmd};
use std::time::Duration;

/// A week would be usual. This is short so that the example can wait for it.
const WINDOW_SECONDS: u64 = 2;
const PAGE: usize = 4;

/// The filter forgets stories. Its time to live, which each add renews, drops the filter of a reader who has left.
fn mark_seen(redis: &mut Connection, key: &str, stories: &[impl ToRedisArgs]) -> RedisResult<()> {
    cmd("BF.INSERT")
        .arg((key, "CAPACITY", 500, "WINDOW", WINDOW_SECONDS, "EX", 2 * WINDOW_SECONDS, "ITEMS"))
        .arg(stories)
        .exec(redis)
}

/// A set holds the stories themselves, and forgets none.
fn compare_with_a_set(redis: &mut Connection) -> RedisResult<()> {
    let number: fn() -> String = || fastrand::u32(..100_000_000).to_string();
    let uuid: fn() -> String =
        || [8, 4, 4, 4, 12].map(|digits| format!("{:0digits$x}", fastrand::u64(..1 << (4 * digits)))).join("-");
    println!("\n{:<16}{:>10}{:>10}", "bytes a reader", "filter", "set");
    for (kind, story) in [("numbers", number), ("UUIDs", uuid)] {
        for count in [22, 500] {
            let stories: Vec<String> = (0..count).map(|_| story()).collect();
            redis::pipe().del(&["seen:filter", "seen:set"]).sadd("seen:set", &stories).exec(redis)?;
            mark_seen(redis, "seen:filter", &stories)?;
            let mut bytes = |key| cmd("MEMORY").arg(("USAGE", key, "SAMPLES", 0)).query::<u64>(redis);
            println!("{:<16}{:>10}{:>10}", format!("{count} {kind}"), bytes("seen:filter")?, bytes("seen:set")?);
        }
    }
    Ok(())
}

/// The first stories that the reader has not seen lately. They are then marked as seen.
fn next_page(redis: &mut Connection, reader: &str, ranked: &[u32]) -> RedisResult<Vec<u32>> {
    let key = format!("seen:{reader}");
    let seen: Vec<bool> = cmd("BF.MEXISTS").arg(&key).arg(ranked).query(redis)?;
    let page: Vec<u32> =
        ranked.iter().zip(seen).filter(|(_, seen)| !seen).map(|(&story, _)| story).take(PAGE).collect();
    if !page.is_empty() {
        mark_seen(redis, &key, &page)?;
    }
    Ok(page)
}

fn main() -> RedisResult<()> {
    let url = std::env::var("REDIS_URL").unwrap_or("redis://127.0.0.1".into());
    let redis = &mut redis::Client::open(url)?.get_connection()?;
    let ranked: Vec<u32> = (101..=110).collect();

    let mut shown = Vec::new();
    for refresh in 1..=4 {
        let page = next_page(redis, "reader-1", &ranked)?;
        println!("refresh {refresh}: {page:?}");
        shown.extend(page);
    }
    assert_eq!(shown, ranked);

    std::thread::sleep(Duration::from_millis(WINDOW_SECONDS * 1500));
    let page = next_page(redis, "reader-1", &ranked)?;
    println!("after the window: {page:?}");
    assert_eq!(page, ranked[..PAGE]);
    compare_with_a_set(redis)
}
