use super::{profile, wait_until};
use redis::{Cmd, Connection, ConnectionLike, FromRedisValue, RedisResult, ToRedisArgs, Value};
use std::collections::HashMap;
use std::time::Duration;

/// A command from words with spaces between them.
pub fn command(words: &str) -> Cmd {
    let mut command = Cmd::new();
    let mut words = words.split_whitespace();
    command.arg(words.next().map(profile::renamed)).arg(words.collect::<Vec<_>>());
    command
}

/// A reply on one line: nested values flattened, with spaces between them.
pub fn render(value: &Value) -> String {
    let all = |values: Vec<&Value>| values.into_iter().map(render).collect::<Vec<_>>().join(" ");
    match value {
        Value::Nil => "nil".into(),
        Value::Okay => "OK".into(),
        Value::Int(number) => number.to_string(),
        Value::Double(number) => number.to_string(),
        Value::Boolean(value) => value.to_string(),
        Value::SimpleString(text) | Value::VerbatimString { text, .. } => text.clone(),
        Value::BulkString(bytes) => bytes.escape_ascii().to_string(),
        Value::Array(values) | Value::Set(values) | Value::Push { data: values, .. } => all(values.iter().collect()),
        Value::Map(pairs) => all(pairs.iter().flat_map(|(key, value)| [key, value]).collect()),
        Value::ServerError(error) => format!("{} {}", error.code(), error.details().unwrap_or_default()),
        other => panic!("unexpected reply {other:?}"),
    }
}

pub struct Client(pub Connection);

impl Client {
    pub fn try_connect(url: &str, protocol: u8) -> Option<Self> {
        let url = format!("{url}/?protocol=resp{protocol}");
        let connection = redis::Client::open(url).unwrap().get_connection().ok()?;
        connection.set_read_timeout(Some(Duration::from_secs(300))).unwrap();
        Some(Self(connection))
    }

    /// An error reply is a value; only a broken connection fails.
    pub fn try_call(&mut self, command: &Cmd) -> RedisResult<Value> {
        self.0.req_command(command)
    }

    #[track_caller]
    pub fn call(&mut self, command: &Cmd) -> Value {
        self.try_call(command).expect("the server lives")
    }

    #[track_caller]
    pub fn run(&mut self, words: &str) -> String {
        render(&self.call(&command(words)))
    }

    /// `words`, then arguments that may hold any bytes.
    #[track_caller]
    pub fn run_with(&mut self, words: &str, more: impl ToRedisArgs) -> String {
        render(&self.call(command(words).arg(more)))
    }

    #[track_caller]
    pub fn get<T: FromRedisValue>(&mut self, words: &str) -> T {
        self.get_with(words, None::<u8>)
    }

    #[track_caller]
    pub fn get_with<T: FromRedisValue>(&mut self, words: &str, more: impl ToRedisArgs) -> T {
        command(words).arg(more).query(&mut self.0).expect(words)
    }

    /// Runs commands that must succeed, one to a line.
    #[track_caller]
    pub fn setup(&mut self, lines: &str) {
        for line in lines.lines().filter(|line| !line.trim().is_empty()) {
            self.get::<Value>(line);
        }
    }

    #[track_caller]
    pub fn check(&mut self, words: &str, expected: &str) {
        assert_eq!(self.run(words), expected, "{words}");
    }

    /// Checks that the reply is an error with `part` in it, and that no data changed.
    #[track_caller]
    pub fn refuses(&mut self, words: &str, part: &str) {
        self.refuses_with(words, None::<u8>, part);
    }

    #[track_caller]
    pub fn refuses_with(&mut self, words: &str, more: impl ToRedisArgs, part: &str) {
        let before = self.digest();
        let reply = self.call(command(words).arg(more));
        assert!(matches!(reply, Value::ServerError(_)) && render(&reply).contains(part), "{words}: {}", render(&reply));
        assert_eq!(self.digest(), before, "{words} changed the data");
    }

    /// One number of a reply that is a map.
    #[track_caller]
    pub fn field(&mut self, words: &str, name: &str) -> u64 {
        redis::from_redis_value(self.get::<HashMap<String, Value>>(words).remove(name).expect(name)).unwrap()
    }

    pub fn digest(&mut self) -> String {
        self.get("DEBUG DIGEST")
    }

    /// A field of `INFO`; empty if there is none.
    pub fn info_text(&mut self, field: &str) -> String {
        let info: String = redis::from_redis_value(self.call(&command("INFO everything"))).unwrap_or_default();
        info.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap_or_default().into()
    }

    pub fn info(&mut self, field: &str) -> i64 {
        self.info_text(field).parse().expect(field)
    }

    /// How many of `items` the filter holds.
    #[track_caller]
    pub fn hits(&mut self, key: &str, items: &[String]) -> usize {
        self.get_with::<Vec<bool>>(&format!("BF.MEXISTS {key}"), items).into_iter().filter(|&found| found).count()
    }

    /// A filter's dump, with each chunk's iterator. `family` is `BF` or `CF`.
    pub fn scan_dump(&mut self, family: &str, key: &str) -> Vec<(u64, Vec<u8>)> {
        let mut iterator = 0;
        let next = || {
            let chunk: (u64, Option<Vec<u8>>) = self.get(&format!("{family}.SCANDUMP {key} {iterator}"));
            iterator = chunk.0;
            Some((iterator, chunk.1.filter(|_| iterator != 0)?))
        };
        std::iter::from_fn(next).collect()
    }

    #[track_caller]
    pub fn load_chunks(&mut self, family: &str, key: &str, chunks: &[(u64, Vec<u8>)]) {
        for (iterator, data) in chunks {
            assert_eq!(self.run_with(&format!("{family}.LOADCHUNK {key} {iterator}"), data), "OK");
        }
    }

    pub fn rewrite_aof(&mut self) {
        wait_until("no rewrite is running", || self.info("aof_rewrite_in_progress") == 0);
        self.setup("BGREWRITEAOF");
        wait_until("the rewrite is done", || {
            self.info("aof_rewrite_scheduled") == 0 && self.info("aof_rewrite_in_progress") == 0
        });
        assert_eq!(self.info_text("aof_last_bgrewrite_status"), "ok");
    }
}
