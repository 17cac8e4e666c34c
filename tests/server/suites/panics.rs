//! What a bug would do. A debug build of the library panics where `SLUICE_PANIC_AT` tells it to.

use super::replication::assert_follows;
use crate::families::kinds;
use crate::support::{Server, Setup, named_library, skip};

fn panicking_at(point: &str) -> Option<Server> {
    if named_library("SLUICE_SO").is_some() || !cfg!(debug_assertions) {
        skip("only a debug build of the library panics on request");
        return None;
    }
    Some(Setup::new().under(&["env", &format!("SLUICE_PANIC_AT={point}")]).tolerating("panicked").start())
}

#[test]
fn a_panic_in_a_reply_leaves_the_client_in_step() {
    let Some(server) = panicking_at("reply") else { return };
    let mut client = server.client();
    assert_eq!(client.run("BF.MEXISTS k a b c").matches("ERR internal error").count(), 3);
    client.check("ECHO next", "next");
    assert!(server.setup.log().contains("panicked"));
}

#[test]
fn a_panic_before_the_commit_leaves_the_replica_equal() {
    for kind in kinds().filter(|kind| kind.type_name != "string") {
        let Some(primary) = panicking_at("commit") else { return };
        let replica = primary.replica(Setup::new());
        let first_write = kind.small.lines().next().unwrap().replace("%k", "k");
        assert!(primary.client().run(&first_write).starts_with("ERR internal error"), "{first_write}");
        primary.client().check("TYPE k", kind.type_name);
        assert_follows(&primary, &replica);
    }
}
