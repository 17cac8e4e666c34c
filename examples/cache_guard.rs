//! Keeps look-ups of ids that do not exist away from a database.

use redis::{RedisResult, cmd};
use rusqlite::OptionalExtension;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const GUARD: &str = "{products}:guard";
const PRODUCTS: u32 = 50_000;

struct Catalogue {
    redis: redis::Connection,
    database: rusqlite::Connection,
    queries: u32,
}

impl Catalogue {
    /// Builds under another name, since a half-filled guard would turn real ids away. With several
    /// writers, have them add to both names while it runs.
    fn rebuild_guard(&mut self) -> Result<()> {
        let building = format!("{GUARD}:building");
        redis::pipe()
            .del(&building)
            .cmd("BF.RESERVE")
            .arg(&building)
            .arg(0.001)
            .arg(2 * PRODUCTS)
            .exec(&mut self.redis)?;
        let mut select = self.database.prepare("SELECT id FROM products")?;
        let ids = select.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<u32>>>()?;
        for ids in ids.chunks(10_000) {
            cmd("BF.INSERT").arg(&building).arg("NOCREATE").arg("ITEMS").arg(ids).exec(&mut self.redis)?;
        }
        Ok(cmd("RENAME").arg(&building).arg(GUARD).exec(&mut self.redis)?)
    }

    /// The guard learns of an id before the database does. `NOCREATE` keeps an add from replacing an
    /// evicted guard with one that knows only this id.
    fn create(&mut self, id: u32, name: &str) -> Result<()> {
        unless_missing(cmd("BF.INSERT").arg(GUARD).arg("NOCREATE").arg("ITEMS").arg(id).exec(&mut self.redis))?;
        self.database.execute("INSERT INTO products VALUES (?, ?)", (id, name))?;
        Ok(())
    }

    /// `BF.QUERY` fails if the guard is gone, where `BF.EXISTS` would say that no product exists.
    fn find(&mut self, id: u32) -> Result<Option<String>> {
        if unless_missing(cmd("BF.QUERY").arg(GUARD).arg(id).query(&mut self.redis))? == Some([false]) {
            return Ok(None);
        }
        self.queries += 1;
        Ok(self.database.query_row("SELECT name FROM products WHERE id = ?", [id], |row| row.get(0)).optional()?)
    }
}

fn unless_missing<T>(reply: RedisResult<T>) -> RedisResult<Option<T>> {
    reply.map(Some).or_else(|error| if error.detail() == Some("not found") { Ok(None) } else { Err(error) })
}

fn main() -> Result<()> {
    let url = std::env::var("REDIS_URL").unwrap_or("redis://127.0.0.1".into());
    let database = rusqlite::Connection::open_in_memory()?;
    database.execute_batch(&format!(
        "CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT);
         WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < {PRODUCTS})
         INSERT INTO products SELECT id * 10, 'product ' || id FROM ids;"
    ))?;
    let mut catalogue = Catalogue { redis: redis::Client::open(url)?.get_connection()?, database, queries: 0 };
    catalogue.rebuild_guard()?;

    let requests = 20_000;
    for id in 1..=requests {
        assert_eq!(catalogue.find(id)?.is_some(), id % 10 == 0);
    }
    let queries = catalogue.queries;
    println!("{requests} requests, nine in ten for unknown ids: {queries} queries, {} saved", requests - queries);
    assert!(queries < requests / 10 + 40);

    catalogue.create(7, "new")?;
    assert!(catalogue.find(7)?.is_some());
    cmd("DEL").arg(GUARD).exec(&mut catalogue.redis)?;
    catalogue.create(8, "newer")?;
    assert!(catalogue.find(8)?.is_some() && catalogue.find(10)?.is_some());
    println!("with the guard evicted, every product is still found");
    Ok(())
}
