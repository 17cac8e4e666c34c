//! The settings that every server of a test run starts from. `SLUICE_PROFILE=production` picks
//! those of a hardened, busy server in place of the defaults.

use std::sync::LazyLock;

const USER: &str = "app";
const PASSWORD: &str = "secret";
const RENAMED: [&str; 6] = ["DEL", "FLUSHALL", "FLUSHDB", "KEYS", "CONFIG", "DEBUG"];

pub fn is_production() -> bool {
    static CHOSEN: LazyLock<bool> = LazyLock::new(|| match std::env::var("SLUICE_PROFILE").as_deref() {
        Ok("production") => true,
        Ok("" | "default") | Err(_) => false,
        Ok(other) => panic!("SLUICE_PROFILE is default or production, not {other}"),
    });
    *CHOSEN
}

/// The lines that turn the default user off, and let clients and replicas in as another.
pub fn without_default_user() -> String {
    format!("user default off\nuser {USER} on >{PASSWORD} ~* &* +@all\nmasteruser {USER}\nmasterauth {PASSWORD}")
}

/// The name that the profile gives a command.
pub fn renamed(name: &str) -> String {
    if is_production() && RENAMED.contains(&name) { format!("{name}-RENAMED") } else { name.into() }
}

pub fn config() -> String {
    if !is_production() {
        return String::new();
    }
    let renames = RENAMED.map(|name| format!("rename-command {name} {}", renamed(name))).join("\n");
    // Without the lazyfree settings the server itself would log DEL, which it could not replay.
    format!(
        "io-threads 2\nio-threads-do-reads yes\nappendonly yes\nmaxmemory 8gb\nmaxmemory-policy volatile-lru\n\
         lazyfree-lazy-expire yes\nlazyfree-lazy-eviction yes\n{renames}\n{}",
        without_default_user()
    )
}

pub fn url(port: u16, needs_login: bool) -> String {
    let login = if needs_login { format!("{USER}:{PASSWORD}@") } else { String::new() };
    format!("redis://{login}127.0.0.1:{port}")
}

/// The words that let `MIGRATE` in.
pub fn migrate_login() -> String {
    if is_production() { format!("AUTH2 {USER} {PASSWORD}") } else { String::new() }
}
