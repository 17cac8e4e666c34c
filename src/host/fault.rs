//! Panics on request, in debug builds only, so that tests can see what a bug would do.

#[derive(Clone, Copy)]
pub enum Point {
    /// After the start of an array.
    Reply,
    /// After a change, before it is replicated.
    Commit,
}

/// Panics the first time that it is reached, if `SLUICE_PANIC_AT` names `point`.
#[inline]
pub fn reach(point: Point) {
    if cfg!(debug_assertions) {
        static CHOSEN: std::sync::LazyLock<std::sync::Mutex<Option<String>>> =
            std::sync::LazyLock::new(|| std::env::var("SLUICE_PANIC_AT").ok().into());
        let name = match point {
            Point::Reply => "reply",
            Point::Commit => "commit",
        };
        let is_chosen = CHOSEN.lock().is_ok_and(|mut chosen| chosen.take_if(|chosen| chosen == name).is_some());
        assert!(!is_chosen, "a test asked for a panic at the {name}");
    }
}
