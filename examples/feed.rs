//! A news feed that does not repeat itself within a window.

use redis::{Connection, RedisResult, cmd};
use std::time::Duration;

/// A week would be usual. This is short so that the example can wait for it.
const WINDOW_SECONDS: u64 = 2;
const PAGE: usize = 4;

/// The first stories that the reader has not seen lately. They are then marked as seen.
fn next_page(redis: &mut Connection, reader: &str, ranked: &[u32]) -> RedisResult<Vec<u32>> {
    let key = format!("seen:{reader}");
    let seen: Vec<bool> = cmd("BF.MEXISTS").arg(&key).arg(ranked).query(redis)?;
    let page: Vec<u32> =
        ranked.iter().zip(seen).filter(|(_, seen)| !seen).map(|(&story, _)| story).take(PAGE).collect();
    if !page.is_empty() {
        // The filter forgets stories; the time to live drops the filter of a reader who has left.
        let mut writes = redis::pipe();
        writes
            .cmd("BF.INSERT")
            .arg(&key)
            .arg(("CAPACITY", 500, "ERROR", 0.001, "WINDOW", WINDOW_SECONDS, "ITEMS"))
            .arg(&page);
        writes.expire(&key, 2 * WINDOW_SECONDS as i64).exec(redis)?;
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
    Ok(())
}
