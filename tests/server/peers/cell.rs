//! Against redis-cell.

use super::with_peer;
use crate::support::{Server, Setup, command, render};
use fastrand::Rng;

#[test]
#[ignore = "needs the peers"]
fn a_seeded_run_agrees_with_redis_cell_and_takes_over_its_keys() {
    let (ours, theirs) = (Server::start(), with_peer(Setup::without_modules(), "REDIS_CELL_SO").start());
    let mut random = Rng::with_seed(12);
    let mut compare = |a: &Server, b: &Server| {
        let (mut a, mut b) = (a.client(), b.client());
        for _ in 0..10_000 {
            // Each key keeps one quota, slow enough that no request comes back during the run.
            let key = random.u32(..1500);
            let words =
                format!("CL.THROTTLE k{key} {} {} {} {}", key % 31, 1 + key % 7, 3600 * (1 + key % 5), random.u8(..8));
            let (found, expected): ([i64; 5], [i64; 5]) = (a.get(&words), b.get(&words));
            let agree = found[..3] == expected[..3] && (3..5).all(|time| found[time].abs_diff(expected[time]) <= 1);
            assert!(agree, "{words}: {found:?} {expected:?}");
        }
    };
    compare(&ours, &theirs);
    let switched = theirs.save_and_stop().unload_modules().sluice("").start();
    assert_eq!(render(&switched.client().call(&command("TYPE k30"))), "string");
    compare(&switched, &ours);
}
