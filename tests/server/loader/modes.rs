//! Adding, replacing, removing and checking, on a server that behaves.

use super::program::{Loading, STAGING, check, gzip, lines, load};
use crate::families::found;
use crate::start;
use crate::support::{Client, Setup, items, wait_until};

#[test]
fn it_fills_each_kind_of_key_from_a_file_or_standard_input() {
    let (server, mut client) = start();
    let all = items("n", 0..200_000);
    let report = load(&server, "bf f input --capacity 2e5 --error 1e-9 --ex 1000", all.join("\n") + "\nn-7").succeeds();
    assert_eq!(
        report,
        "read 200001 items, the first \"n-0\", and skipped 0 empty cells\nadded 200000 to \"f\"; the other 1 seemed to be there\n"
    );
    assert!(client.get::<i64>("TTL f") > 0);
    assert!(load(&server, "cf c -", all.join("\n")).succeeds().ends_with("added 200000 to \"c\"\n"));
    assert_eq!(["BF.MEXISTS f", "CF.MEXISTS c"].map(|words| found(&mut client, words, &all)), [200_000; 2]);
    load(&server, "bf feed input --window 3600 --ex 10 --replace", "a").succeeds();
    assert!(client.get::<i64>("TTL feed") > 3000);
    let report = load(&server, "pf h input --precision 16", all.join("\n")).succeeds();
    assert!(report.ends_with(&format!("about {} distinct items\n", client.run("PF.COUNT h"))));
    assert_eq!(client.field("PF.INFO h", "precision"), 16);
}

#[test]
fn a_load_that_cannot_start_changes_nothing() {
    let (server, mut client) = start();
    client.setup("BF.ADD k old\nHSET hash a b");
    let before = client.digest();
    let cases = [
        ("bf k input --replace --error 7", "a", "error rate must be"),
        ("bf k input --precision 12", "a", "--precision does not apply"),
        ("bf k input --replace", "\n\n", "no items"),
        ("bf new input", "\n\n", "no items"),
        ("pf k input", "a", "WRONGTYPE"),
        ("cf k input --replace", "a", "another type"),
        ("bf hash input --replace", "a", "another type"),
        ("pf hash input --replace", "a", "another type"),
        ("bf typo input --existing", "a", "there is no key \"typo\""),
        ("pf typo input --existing --replace", "a", "there is no key \"typo\""),
        ("cf typo input --remove", "a", "there is no key \"typo\""),
        ("bf k input --remove", "old", "only a cf key"),
        ("bf k input --cacert input", "a", "rediss://"),
    ];
    for (words, contents, cause) in cases {
        load(&server, words, contents).fails_with(cause);
        assert_eq!(client.digest(), before, "{words}");
    }
    load(&Setup::without_modules().start(), "bf k input", "a").fails_with("has loaded sluice");
}

#[test]
fn a_load_that_stops_says_how_many_items_stay() {
    let (server, mut client) = start();
    load(&server, "cf k input", lines(0..50_000) + "bad\rline")
        .fails_with("50000 items had been sent, and stay in \"k\"");
    assert_eq!(client.field("CF.STATS k", "items"), 50_000);
    client.setup("BF.RESERVE small 1e-9 1000 NONSCALING");
    load(&server, "bf small input", lines(0..5000)).fails_with("is full").fails_with("\n1000 items had been sent");
}

#[test]
fn a_much_shorter_list_replaces_a_key_only_on_request() {
    let (server, mut client) = start();
    for family in ["bf", "cf", "pf"] {
        client.setup("UNLINK k");
        load(&server, &format!("{family} k input"), lines(0..10_000)).succeeds();
        let before = client.digest();
        for short in ["The list has moved".into(), lines(0..4500)] {
            load(&server, &format!("{family} k input --replace"), short).fails_with("--allow-shrink");
            assert_eq!(client.digest(), before);
        }
        load(&server, &format!("{family} k input --replace"), lines(0..5500)).succeeds();
        load(&server, &format!("{family} k input --replace --allow-shrink"), "a").succeeds();
    }

    load(&server, "bf long input", lines(0..500_000)).succeeds();
    let loading = Loading::start(&server, "bf long - --replace").half_way(&mut client, "bf long:loading:{long}");
    // As if the old key had been evicted to make room.
    client.setup("UNLINK long");
    loading.end().fails_with("--allow-shrink");
}

#[test]
fn a_replacement_has_the_old_keys_options_unless_others_are_given() {
    let (server, mut client) = start();
    let creations = [
        ("bf", "BF.RESERVE % 0.0001 5000"),
        ("bf", "BF.RESERVE % 0.02 50 EXPANSION 4"),
        ("bf", "BF.RESERVE % 1e-9 3000 NONSCALING"),
        ("bf", "BF.RESERVE % 0.001 500 WINDOW 36000000"),
        ("bf", "BF.RESERVE % 0.001 50000 WINDOW 36000000"),
        ("bf", "BF.RESERVE % 0.001 5000 EXPANSION 3 LAYOUT CLASSIC"),
        ("bf", "BF.RESERVE % 0.001 5000 NONSCALING LAYOUT CLASSIC"),
        ("cf", "CF.RESERVE % 5000 ERROR 0.0001 EXPANSION 0"),
        ("cf", "CF.RESERVE % 4096 BUCKETSIZE 4 MAXITERATIONS 50 EXPANSION 2 LAYOUT CLASSIC"),
        ("pf", "PF.INSERT % PRECISION 16"),
        ("pf", "PF.INSERT % WINDOW 36000000.1 SLICES 5"),
    ];
    for (family, creation) in creations {
        client.setup("UNLINK k twin");
        for (key, item) in [("k", "old"), ("twin", "new")] {
            client.setup(&format!("{}\n{family}.ADD {key} {item}", creation.replace('%', key)));
        }
        load(&server, &format!("{family} k input --replace"), "new").succeeds();
        let descriptions: &[&str] = if family == "pf" { &["INFO"] } else { &["INFO", "STATS", "DEBUG"] };
        for name in descriptions {
            let [ours, expected] = ["k", "twin"].map(|key| client.run(&format!("{family}.{name} {key}")));
            assert_eq!(ours, expected, "{creation}");
        }
        client.check("TTL k", "-1");
    }

    client.setup("CF.RESERVE c 5000 ERROR 0.0001 EX 5000");
    for (options, stats) in [("--capacity 9000", "0.0001"), ("--layout classic", "classic"), ("--error 0.02", "0.02")] {
        load(&server, &format!("cf c input --replace {options}"), "new").succeeds();
        assert!(client.run("CF.STATS c").contains(stats), "{options}");
        assert!((4000..=5000).contains(&client.get::<i64>("TTL c")));
    }
}

#[test]
fn a_replacement_with_a_window_is_renewed_as_the_old_key_was() {
    let (server, mut client) = start();
    for family in ["bf", "pf"] {
        let seconds_left_after_an_add = |client: &mut Client| {
            client.setup(&format!("EXPIRE k 150\n{family}.ADD k later"));
            client.get::<i64>("TTL k")
        };
        client.setup(&format!("UNLINK k\n{family}.INSERT k WINDOW 100 EX 5000 ITEMS old\nEXPIRE k 1000"));
        load(&server, &format!("{family} k input --replace"), "new").succeeds();
        assert!(client.get::<i64>("TTL k") > 4000, "{family}");
        assert!(seconds_left_after_an_add(&mut client) > 4000, "{family}");

        client.setup(&format!("UNLINK k\n{family}.INSERT k WINDOW 100 ITEMS old\nEXPIRE k 1000"));
        load(&server, &format!("{family} k input --replace"), "new").succeeds();
        assert!((900..=1000).contains(&client.get::<i64>("TTL k")), "{family}");
        assert!(seconds_left_after_an_add(&mut client) <= 150, "{family}");
    }
}

#[test]
fn a_shorter_list_that_ends_in_the_middle_of_a_line_replaces_nothing() {
    let (server, mut client) = start();
    let whole = lines(0..10_000);
    let cut_off = &whole[..whole.find("n-9000").unwrap() + 3];
    for (options, heading) in [("", ""), ("--column id --comment #", "id\n")] {
        let replace = |text: &str| load(&server, &format!("cf k input --replace {options}"), [heading, text].concat());
        replace(&whole).succeeds();
        let before = client.digest();
        replace(cut_off).fails_with("no line end").fails_with("--allow-shrink");
        assert_eq!(client.digest(), before);
        replace(lines(0..9900).trim_end()).succeeds();
        replace(&lines(0..9000)).succeeds();
    }

    std::fs::write(server.setup.path("empty"), "").unwrap();
    load(&server, "cf k input empty --replace", lines(0..8000)).fails_with("is empty");
    std::fs::write(server.setup.path("whole.gz"), gzip(lines(0..8000).trim_end())).unwrap();
    load(&server, "cf k whole.gz --replace", "").succeeds();
}

#[test]
fn a_replacement_ends_when_the_old_key_would_have() {
    let (server, mut client) = start();
    client.setup("CF.RESERVE k 100 EX 100");
    let loading = Loading::start(&server, "cf k - --replace").half_way(&mut client, &format!("cf {STAGING}"));
    crate::sleep_ms(1500);
    loading.end().succeeds();
    assert!((1..=99_000).contains(&client.get::<i64>("PTTL k")));
}

#[test]
fn a_replacement_that_would_expire_at_once_is_an_error() {
    let (server, mut client) = start();
    client.setup("CF.RESERVE k 100 EX 3");
    let mut loading = Loading::start(&server, "cf k - --replace");
    wait_until("the old key has expired", || !client.get::<bool>("EXISTS k"));
    loading.feed("a\n");
    loading.end().fails_with("give --ex");
}

#[test]
fn writers_can_add_to_a_replacement_and_a_second_load_is_refused() {
    let (server, mut client) = start();
    let first =
        Loading::start(&server, "cf k - --replace --error 1e-9").half_way(&mut client, &format!("cf {STAGING}"));
    load(&server, "cf k input --replace", "other").fails_with("another load is building");
    client.setup(&format!("CF.INSERT {STAGING} NOCREATE ITEMS late\nCF.DEL {STAGING} n-0"));
    first.rest().succeeds();
    client.check("CF.MEXISTS k late n-0 n-1 other", "1 0 1 0");
    client.check("DBSIZE", "1");
}

#[test]
fn a_filter_may_forget_items_while_it_is_loaded() {
    let (server, mut client) = start();
    let mut loading = Loading::start(&server, "bf k - --window 1");
    loading.feed(&lines(0..50_000));
    wait_until("the key is there", || client.get("EXISTS k"));
    wait_until("all is forgotten", || client.run("BF.CARD k") == "0");
    loading.rest().succeeds();
}

#[test]
fn a_count_may_forget_items_while_it_is_loaded() {
    let (server, mut client) = start();
    client.setup("PF.INSERT k WINDOW 0.25");
    let mut loading = Loading::start(&server, "pf k -");
    let empty = client.digest();
    loading.feed(&lines(0..50_000));
    wait_until("items have come", || client.digest() != empty);
    wait_until("all is forgotten", || client.run("PF.COUNT k") == "0");
    loading.rest().succeeds();
}

#[test]
fn a_count_is_created_with_a_window_that_its_time_to_live_covers() {
    let (server, mut client) = start();
    load(&server, "pf k input --window 1000.001 --slices 5 --ex 1 --replace", "a").succeeds();
    assert_eq!(client.field("PF.INFO k", "slices"), 5);
    assert!((900..=1001).contains(&client.get::<i64>("TTL k")));
}

#[test]
fn a_removal_deletes_all_its_items_or_none() {
    let (server, mut client) = start();
    load(&server, "cf k input --error 1e-9", lines(0..100_000) + "n-99999").succeeds();
    let report = load(&server, "cf k - --remove", lines(0..60_000).replace('\n', " \r\n\r\n")).succeeds();
    assert!(report.ends_with("removed 60000 from \"k\"\n"), "{report}");
    assert_eq!(check(&server, "cf k input", lines(0..100_000)).succeeds(), lines(60_000..100_000));

    let before = client.digest();
    let partly_absent = lines(60_000..90_000) + "n-5\n";
    load(&server, "cf k input --remove", &partly_absent)
        .fails_with("1 of the 30001 items are absent, the first \"n-5\"");
    load(&server, "cf k input --remove", lines(60_000..90_000) + "bad\rline").fails_with("\"k\" is as it was");
    assert_eq!(client.digest(), before);

    let report = load(&server, "cf k input --remove --skip-absent", partly_absent + "n-60000\nn-99999").succeeds();
    for part in ["removed 30001 ", "\n1 were absent", "\n1 were gone by their turn", "\n1 are still found"] {
        assert!(report.contains(part), "{report}");
    }
    assert_eq!(check(&server, "cf k input", lines(0..100_000)).succeeds(), lines(90_000..100_000));
}

#[test]
fn a_check_prints_and_exits_as_grep_does() {
    let (server, mut client) = start();
    load(&server, "bf k input --error 1e-9", lines(70_000..130_000)).succeeds();
    assert_eq!(check(&server, "bf k -", lines(0..200_000)).succeeds(), lines(70_000..130_000));
    assert_eq!(
        check(&server, "bf k - --invert", lines(0..200_000)).succeeds(),
        lines(0..70_000) + &lines(130_000..200_000)
    );
    for (words, contents) in [("bf k -", "a"), ("bf k -", ""), ("bf k - --invert", "n-70000")] {
        let exit = check(&server, words, contents);
        assert_eq!((exit.status, &*exit.stdout), (Some(1), ""), "{words}");
    }
    client.setup("PF.ADD count a");
    for (words, cause) in
        [("bf typo - --invert", "no key \"typo\""), ("cf k -", "another type"), ("pf count -", "bf, cf")]
    {
        let exit = check(&server, words, "a").fails_with(cause);
        assert_eq!((exit.status, &*exit.stdout), (Some(2), ""), "{words}");
    }
}

#[test]
fn a_compaction_is_not_taken_for_a_loss() {
    let (server, mut client) = start();
    client.setup("CF.INSERT k ITEMS gone\nCF.DEL k gone");
    let loading = Loading::start(&server, "cf k -").half_way(&mut client, "cf k");
    client.setup("CF.COMPACT k");
    loading.rest().succeeds();
}
