//! Callers that disagree on a key's limit, as in a rolling deploy.

use super::Limits;

fn admitted(limits: &mut Limits, calls: &[&str], times: usize) -> usize {
    let replies = calls.iter().cycle().take(times).map(|call| limits.client.get::<[i64; 5]>(call));
    replies.filter(|reply| reply[0] == 0).count()
}

#[test]
fn alternating_quotas_admit_no_more_than_the_largest() {
    let mut limits = Limits::start();
    assert_eq!(admitted(&mut limits, &["CL.THROTTLE g 99 100 360000", "CL.THROTTLE g 49 50 360000"], 10_000), 100);
    assert_eq!(admitted(&mut limits, &["CL.WINDOW w 100 360000", "CL.WINDOW w 50 180000"], 1000), 100);
}

#[test]
fn a_refusal_a_peek_or_a_look_forgives_nothing() {
    let mut limits = Limits::start();
    limits.client.setup("CL.THROTTLE g 99 100 360000 100\nCL.WINDOW w 100 3600 100");
    crate::sleep_ms(5);
    limits.client.setup(
        "CL.THROTTLE g 0 100 360000 0\nCL.THROTTLE g 0 100 360000\nCL.THROTTLE g 0 1000000 1 0\nCL.PEEK g 0 1000000 1
         CL.THROTTLE g 0 1000000 1 2\nCL.WINDOW w 1 0.001 0\nCL.WINDOW w 1 0.001 2",
    );
    crate::sleep_ms(5);
    limits.check("CL.THROTTLE g 99 100 360000", "1 100 0 3600 360000");
    limits.check("CL.WINDOW w 100 3600", "1 100 0 3600 3600");
}

#[test]
fn a_short_window_forgives_nothing_under_a_long_one() {
    let mut limits = Limits::start();
    limits.client.setup("CL.WINDOW w 100 3600 100");
    crate::sleep_ms(5);
    limits.check("CL.WINDOW w 1 0.001", "0 1 0 -1 1");
    limits.check("CL.WINDOW w 100 3600", "1 100 0 3600 3600");
}

#[test]
fn a_lowered_quota_waits_no_longer_than_the_old_one_takes_to_refill() {
    let mut limits = Limits::start();
    limits.client.setup("CL.THROTTLE k 99 100 360000 100");
    limits.check("CL.THROTTLE k 9 1 864000", "1 10 0 327600 360000");
}

#[test]
fn a_raised_quota_applies_at_once() {
    let mut limits = Limits::start();
    limits.client.setup("CL.THROTTLE larger 99 1 86400 100\nCL.THROTTLE faster 9 1 86400 10");
    limits.check("CL.THROTTLE larger 999 1 60", "0 1000 899 -1 6060");
    let [limited, _, _, retry_ms, _] = limits.client.get::<[u64; 5]>("CL.THROTTLE faster 9 20 1 REPLYMS");
    assert_eq!((limited, retry_ms), (1, 50));
    crate::sleep_ms(retry_ms);
    assert_eq!(limits.client.get::<[i64; 5]>("CL.THROTTLE faster 9 20 1")[0], 0);
}
