//! Sign-in streaks and who is online, on the server's own bitmaps, and an allow-list on `BM.*`.

use redis::{Connection, RedisResult, TypedCommands, cmd};

/// Days are stored backwards from the end of the year, so that a streak is a run of ones that starts
/// at today's bit, and `BITPOS` finds its end.
fn sign_in(redis: &mut Connection, user: u32, day_of_year: usize) -> RedisResult<bool> {
    redis.setbit(format!("sign-ins:2027:{user}"), 366 - day_of_year, true)
}

fn streak(redis: &mut Connection, user: u32, today: usize) -> RedisResult<usize> {
    let (key, first) = (format!("sign-ins:2027:{user}"), 366 - today);
    // Before Redis 7, BITPOS starts only at whole bytes.
    for offset in first..first.next_multiple_of(8) {
        if !redis.getbit(&key, offset)? {
            return Ok(offset - first);
        }
    }
    let end: usize = cmd("BITPOS").arg((&key, 0, first.div_ceil(8))).query(redis)?;
    Ok(end.saturating_sub(first))
}

fn minute_key(minute: u32) -> String {
    format!("{{online}}:{minute}")
}

fn heartbeat(redis: &mut Connection, user: usize, minute: u32) -> RedisResult<()> {
    redis::pipe().setbit(minute_key(minute), user, true).expire(minute_key(minute), 600).exec(redis)
}

/// How many users were seen in the last five minutes.
fn online(redis: &mut Connection, now: u32) -> RedisResult<usize> {
    redis.bit_or("{online}:recent", (now - 4..=now).map(minute_key).collect::<Vec<_>>())?;
    redis.bitcount("{online}:recent")
}

/// The error rate and capacity are given in each call, since the bitmap has no room for them.
fn allow_list(redis: &mut Connection, name: &str, addresses: &[&str]) -> RedisResult<Vec<bool>> {
    cmd(name).arg(("beta-testers", 0.0001, 10_000)).arg(addresses).query(redis)
}

fn main() -> RedisResult<()> {
    let url = std::env::var("REDIS_URL").unwrap_or("redis://127.0.0.1".into());
    let redis = &mut redis::Client::open(url)?.get_connection()?;

    for day in (1..=3).chain(5..=21) {
        sign_in(redis, 42, day)?;
    }
    let (days, run) = (redis.bitcount("sign-ins:2027:42")?, streak(redis, 42, 21)?);
    println!("user 42 signed in on {days} days, the last {run} in a row");
    assert_eq!((days, run, streak(redis, 42, 22)?), (20, 17, 0));

    for (user, minute) in [(1, 100), (2, 103), (3, 106), (2, 107), (900_000, 107)] {
        heartbeat(redis, user, minute)?;
    }
    let users = online(redis, 107)?;
    println!("{users} users are online");
    assert_eq!(users, 3);

    allow_list(redis, "BM.ADD", &["a@example.com", "b@example.com"])?;
    let allowed = allow_list(redis, "BM.EXISTS", &["b@example.com", "c@example.com"])?;
    println!("b and c on the allow-list: {allowed:?}; it is a plain string of {} bytes", redis.strlen("beta-testers")?);
    assert_eq!(allowed, [true, false]);
    Ok(())
}
