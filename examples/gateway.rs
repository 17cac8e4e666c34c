//! API limits for each user and each tenant, by GCRA and by sliding window.

use redis::{Connection, RedisResult, cmd};

/// What an HTTP handler needs of a limiter's reply.
struct Decision {
    limited: bool,
    limit: i64,
    remaining: i64,
    retry_after: i64,
    reset_after: i64,
}

impl Decision {
    fn new(reply: &[i64]) -> Self {
        Self {
            limited: reply[0] == 1,
            limit: reply[1],
            remaining: reply[2],
            retry_after: reply[3],
            reset_after: reply[4],
        }
    }

    fn response(&self) -> String {
        let Self { limited, limit, remaining, retry_after, reset_after } = self;
        let status = match (limited, retry_after) {
            (false, _) => "200".into(),
            (true, -1) => "413".into(),
            (true, _) => format!("429 Retry-After: {retry_after}"),
        };
        format!(
            "{status:<20} RateLimit-Limit: {limit}  RateLimit-Remaining: {remaining}  RateLimit-Reset: {reset_after}"
        )
    }
}

/// Bursts of 3 and 10 a minute for a user; bursts of 5 and 30 a minute for the tenant. A request
/// that one limit refuses costs the other nothing. The hash tag puts both keys in one Cluster slot.
fn admit(redis: &mut Connection, tenant: &str, user: &str) -> RedisResult<Decision> {
    let keys = [format!("limit:{{{tenant}}}:{user}"), format!("limit:{{{tenant}}}")];
    let reply: Vec<i64> =
        cmd("CL.MTHROTTLE").arg(2).arg(&keys).arg(&[2, 10, 60, 1]).arg(&[4, 30, 60, 1]).query(redis)?;
    Ok(Decision::new(&reply))
}

/// A contract's "at most 2 exports in any hour" must hold for every hour, which GCRA does not promise.
fn admit_export(redis: &mut Connection, tenant: &str) -> RedisResult<Decision> {
    let reply: Vec<i64> = cmd("CL.WINDOW").arg(format!("exports:{{{tenant}}}")).arg(&[2, 3600]).query(redis)?;
    Ok(Decision::new(&reply))
}

fn main() -> RedisResult<()> {
    let url = std::env::var("REDIS_URL").unwrap_or("redis://127.0.0.1".into());
    let redis = &mut redis::Client::open(url)?.get_connection()?;

    let mut limited = Vec::new();
    for user in ["user-1", "user-1", "user-1", "user-1", "user-2", "user-2", "user-2"] {
        let decision = admit(redis, "tenant-1", user)?;
        println!("{user}  {}", decision.response());
        limited.push(decision.limited);
    }
    assert_eq!(limited, [false, false, false, true, false, false, true], "the user's limit, then the tenant's");

    for attempt in 1..=3 {
        let decision = admit_export(redis, "tenant-1")?;
        println!("export  {}", decision.response());
        assert_eq!(decision.limited, attempt == 3);
    }
    Ok(())
}
