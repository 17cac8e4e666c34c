//! An HTTP server with a gateway's limits as middleware. It checks itself with real requests, or with
//! `--serve` keeps running. A request names its user in the header `X-User`.

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use redis::aio::MultiplexedConnection as Redis;
use redis::{Cmd, cmd};
use std::time::{Duration, UNIX_EPOCH};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A limiter's reply.
struct Verdict {
    is_limited: bool,
    headers: HeaderMap,
}

impl Verdict {
    /// If the limiter cannot be asked, the request fails. A gateway might choose to let it through.
    async fn of(call: &Cmd, redis: &mut Redis) -> std::result::Result<Self, StatusCode> {
        let reply: Vec<i64> = call.query_async(redis).await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
        let names =
            ["ratelimit-limit", "ratelimit-remaining", "retry-after", "ratelimit-reset"].map(HeaderName::from_static);
        let headers = names
            .into_iter()
            .zip(&reply[1..])
            .filter(|&(_, &value)| value >= 0)
            .map(|(name, &value)| (name, value.into()));
        Ok(Self { is_limited: reply[0] == 1, headers: headers.collect() })
    }

    async fn apply(self, request: Request, next: Next) -> Response {
        if self.is_limited {
            return (StatusCode::TOO_MANY_REQUESTS, self.headers).into_response();
        }
        (self.headers, next.run(request).await).into_response()
    }
}

type Handled = std::result::Result<Response, StatusCode>;

/// The braces are a hash tag, which keeps a user's keys in one Cluster slot.
fn key(limit: &str, request: &Request) -> std::result::Result<String, StatusCode> {
    let user = request.headers().get("x-user").and_then(|user| user.to_str().ok()).ok_or(StatusCode::UNAUTHORIZED)?;
    Ok(format!("{limit}:{{{user}}}"))
}

/// Bursts of 3 at 2 a second, and 5 requests a day. A request that one limit refuses costs the other nothing.
async fn rate_and_quota(State(mut redis): State<Redis>, request: Request, next: Next) -> Handled {
    let midnight = (UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 86_400 + 1) * 86_400;
    let mut call = cmd("CL.MTHROTTLE");
    call.arg((2, key("rate", &request)?, key("daily", &request)?)).arg((2, 2, 1, 1)).arg(("QUOTA", 5, midnight, 1));
    Ok(Verdict::of(&call, &mut redis).await?.apply(request, next).await)
}

/// Three tries in any minute. A fourth locks the user out for a quarter of an hour.
async fn lockout(State(mut redis): State<Redis>, request: Request, next: Next) -> Handled {
    let verdict = Verdict::of(cmd("CL.WINDOW").arg((key("login", &request)?, 3, 60, "BLOCK", 900)), &mut redis).await?;
    Ok(verdict.apply(request, next).await)
}

/// Two at once. If this process dies or the client hangs up, the lease ends by itself after 30 seconds.
async fn concurrency(State(mut redis): State<Redis>, request: Request, next: Next) -> Handled {
    let (key, holder) = (key("exports", &request)?, fastrand::u64(..));
    let verdict = Verdict::of(cmd("CL.ACQUIRE").arg((&key, 2, 30, holder)), &mut redis).await?;
    let response = verdict.apply(request, next).await;
    _ = cmd("CL.RELEASE").arg((&key, holder)).exec_async(&mut redis).await;
    Ok(response)
}

fn routes(redis: Redis) -> axum::Router {
    let export = async || tokio::time::sleep(Duration::from_secs(1)).await;
    axum::Router::new()
        .route("/search", get("results").layer(from_fn_with_state(redis.clone(), rate_and_quota)))
        .route("/login", post("welcome").layer(from_fn_with_state(redis.clone(), lockout)))
        .route("/export", post(export).layer(from_fn_with_state(redis, concurrency)))
}

/// Returns the status, and the headers for the limit, what remains, and when to retry.
fn send(site: &str, method: &str, path: &str) -> (u16, [Option<u64>; 3]) {
    let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let request = Request::builder().method(method).uri(format!("{site}{path}")).header("x-user", "user-1").body("");
    let response = agent.run(request.expect("the request is well formed")).expect("the server answers");
    let headers = ["ratelimit-limit", "ratelimit-remaining", "retry-after"]
        .map(|name| response.headers().get(name)?.to_str().ok()?.parse().ok());
    println!("{method} {path}: {}; limit, remaining and retry after: {headers:?}", response.status());
    (response.status().as_u16(), headers)
}

fn check(site: &str) {
    let search = || send(site, "GET", "/search");
    assert_eq!([search().0, search().0, search().0], [200; 3]);
    assert_eq!(search(), (429, [Some(3), Some(0), Some(1)]), "the burst is spent");
    std::thread::sleep(Duration::from_millis(1500));
    assert_eq!([search().0, search().0], [200; 2]);
    assert!(matches!(search(), (429, [Some(5), Some(0), Some(1..=86_400)])), "the day's quota is spent");

    let log_in = || send(site, "POST", "/login");
    assert_eq!([log_in(), log_in(), log_in()], [2, 1, 0].map(|remaining| (200, [Some(3), Some(remaining), None])));
    assert_eq!(log_in(), (429, [Some(3), Some(0), Some(900)]));

    let export = || send(site, "POST", "/export").0;
    let mut statuses =
        std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(export)).map(|call| call.join().expect("it ran")));
    statuses.sort();
    assert_eq!((statuses, export()), ([200, 200, 429], 200), "two at once, and then there is room again");
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let url = std::env::var("REDIS_URL").unwrap_or("redis://127.0.0.1".into());
    let redis = redis::Client::open(url)?.get_multiplexed_async_connection().await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let site = format!("http://{}", listener.local_addr()?);
    println!("listening on {site}");
    let server = tokio::spawn(axum::serve(listener, routes(redis)).into_future());
    if std::env::args().any(|argument| argument == "--serve") {
        return Ok(server.await??);
    }
    Ok(tokio::task::spawn_blocking(move || check(&site)).await?)
}
