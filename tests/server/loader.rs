//! `sluice-load`, as a user runs it.

use crate::families::found;
use crate::start;
use crate::support::cluster::start_cluster;
use crate::support::{Server, Setup, items};
use std::process::Command;

/// Runs it on a file with `contents`. Returns what it printed, on success or on failure.
fn load(server: &Server, words: &str, contents: impl AsRef<[u8]>) -> Result<String, String> {
    let path = server.setup.path("input");
    std::fs::write(&path, contents).unwrap();
    let mut program = Command::new(env!("CARGO_BIN_EXE_sluice-load"));
    program.args(words.split(' ')).args(["--url", &server.url()]).stdin(std::fs::File::open(&path).unwrap());
    let output = program.current_dir(server.setup.path("")).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn it_fills_each_kind_of_key_from_a_file_or_standard_input() {
    let (server, mut client) = start();
    let all = items("n", 0..200_000);
    let report = load(&server, "bf f input --capacity 2e5 --error 1e-9 --ex 1000", all.join("\n") + "\nn-7").unwrap();
    assert_eq!(
        report,
        "read 200001 items, the first \"n-0\", and skipped 0 empty cells\nadded 200000 to \"f\"; the other 1 seemed to be there\n"
    );
    assert!(client.get::<i64>("TTL f") > 0);
    assert!(load(&server, "cf c -", all.join("\n")).unwrap().ends_with("added 200000 to \"c\"\n"));
    assert_eq!(["BF.MEXISTS f", "CF.MEXISTS c"].map(|words| found(&mut client, words, &all)), [200_000; 2]);
    load(&server, "bf feed input --window 3600 --ex 10 --replace", "a").unwrap();
    assert!(client.get::<i64>("TTL feed") > 3000);
    let report = load(&server, "pf h input --precision 16", all.join("\n")).unwrap();
    assert!(report.ends_with(&format!("about {} distinct items\n", client.run("PF.COUNT h"))));
    assert_eq!(client.field("PF.INFO h", "precision"), 16);
}

#[test]
fn a_file_gives_the_same_items_however_it_was_saved() {
    let (server, mut client) = start();
    client.setup("CF.INSERT expected ITEMS +1555 007 zoë");
    let utf_16: Vec<u8> =
        "\u{feff}name\tphone\r\na\t+1555\r\nb\t007\r\nc\tzoë\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [(&str, &[u8]); 12] = [
        ("", "\u{feff}+1555\n\u{feff}007\nzoë".as_bytes()),
        (" --column phone", "\u{feff}phone,n\n+1555,a\n\u{feff}phone,n\n007,b\nzoë,c".as_bytes()),
        (" --column phone", "Phone,\nname,phone\na,+1555\nb,007\nc,zoë".as_bytes()),
        ("", "+1555\n007\nzoë".as_bytes()),
        ("", "\u{feff}+1555 \r\n\r\n 007\r\nzoë\r\n\r\n".as_bytes()),
        (" --column phone", "name,phone\n\"Lee, A\",+1555\n\"two\nlines\",007\nnone,\n,\nc,\"zoë\"\n".as_bytes()),
        (
            " --column phone",
            "sep=;\nBlocked numbers\n\nPrice; Phone \n1,5;+1555\n2,5;007\nPrice; Phone \n3,5;zoë\n".as_bytes(),
        ),
        (" --column phone", "phone\r+1555\r007\rzoë\r".as_bytes()),
        (" --column phone", &utf_16),
        (" --column 1", "+1555;a\n007;b\nzoë;c\n".as_bytes()),
        (" --column 2 --header", "name,phone\na,+1555\nb,007\nc,zoë,\n".as_bytes()),
        (" --column 2 --delimiter :", "a:+1555\nb:007\nc:zoë\n".as_bytes()),
    ];
    for (options, contents) in forms {
        load(&server, &format!("cf k input --replace{options}"), contents).unwrap();
        assert_eq!(
            client.run("DEBUG DIGEST-VALUE k"),
            client.run("DEBUG DIGEST-VALUE expected"),
            "{}",
            contents.escape_ascii()
        );
    }
    load(&server, "cf exact input --whole-lines", b"a, b \n\xff\xfe,\n").unwrap();
    assert_eq!(client.run_with("CF.MEXISTS exact", [&b"a, b "[..], b"\xff\xfe,"].as_slice()), "1 1");
}

#[test]
fn a_load_that_fails_names_the_cause_and_replaces_nothing() {
    let (server, mut client) = start();
    client.setup("BF.ADD k old");
    let (before, late_fault) = (client.digest(), items("n", 0..50_000).join("\n") + "\nbad\rline");
    let cases: [(&str, &[u8], &str); 17] = [
        ("input --column phone", b"phone,note\n1,\"5 inch\n2,b\n3,c\n", "line 2: a quote opens here"),
        ("input --column phone", b"phone;n\n1,55501E+10;a\n", "a spreadsheet has rounded"),
        ("input", b"name,phone\na,1\n", "looks like a table"),
        ("input", b"\"1\"\n\"2\"\n", "looks like a table"),
        ("input", b"a\rb\r", "line 1: \"a\\rb\" has a line break"),
        ("input", b"a\nzo\xeb\n", "line 2: \"zo\u{fffd}\" is not UTF-8"),
        ("input", late_fault.as_bytes(), "line 50001"),
        ("input", b"\n\n", "no items"),
        ("input --column mobile", b"name,phone\na,1\n", "no such column; it starts with \"name,phone\""),
        ("input --column a", b"a,A\n1,2\n", "two columns are named"),
        ("input --column 1", b"1,5;a\n2,5;b\n", "give --delimiter"),
        (
            "input --column phone",
            b"name,phone\na,1\nLee, A,2\n",
            "line 3: the row that starts with \"Lee\" has 3 cells, not 2",
        ),
        ("input --column phone", b"phone\n1.55501E+10\n", "a spreadsheet has rounded"),
        ("input --column phone", b"phone\n\"1\n2\n3\n", "line 2"),
        ("input --error 7", b"a", "error rate must be"),
        ("input --precision 12", b"a", "--precision does not apply"),
        ("missing", b"a", "cannot open \"missing\""),
    ];
    for (words, contents, cause) in cases {
        let message = load(&server, &format!("bf k {words} --replace"), contents).unwrap_err();
        assert!(message.contains(cause), "{message}");
        assert_eq!(client.digest(), before, "{message}");
    }
    assert!(
        load(&server, "bf k input", &late_fault).unwrap_err().contains("50000 items had been sent, and stay in \"k\"")
    );
    assert!(load(&server, "pf k input", "a").unwrap_err().contains("WRONGTYPE"));
    assert!(load(&Setup::without_modules().start(), "bf k input", "a").unwrap_err().contains("has loaded sluice"));
}

#[test]
fn it_replaces_a_key_on_any_node_of_a_cluster() {
    let nodes = start_cluster();
    for key in ["b", "list:{b}"] {
        nodes[0].client().setup(&format!("BF.INSERT {key} EX 1000 ITEMS old"));
        load(&nodes[1], &format!("bf {key} input --replace"), "new").unwrap();
        nodes[0].client().check(&format!("BF.MEXISTS {key} old new"), "0 1");
        nodes[0].client().check(&format!("TTL {key}"), "-1");
    }
    nodes[0].client().check("DBSIZE", "2");
}
