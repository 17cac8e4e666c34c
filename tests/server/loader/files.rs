//! Files as people save them.

use super::program::{check, gzip, lines, load};
use crate::start;

fn utf_16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_file_gives_the_same_items_however_it_was_saved() {
    let (server, mut client) = start();
    client.setup("CF.INSERT expected CAPACITY 100 ITEMS +1555 007 zoë");
    let comments = "# a note, or two\n".repeat(60);
    let texts = [
        ("", "+1555\n007\nzoë"),
        ("", "\u{feff}+1555\n\u{feff}007\nzoë"),
        ("", "\u{feff}+1555 \r\n\r\n 007\r\nzoë\r\n\r\n"),
        ("--whole-lines", "\u{feff}+1555\r\n007\r\nzoë"),
        ("--comment #", "# adverts\n+1555\n007 # new\r\nzoë#"),
        ("--comment=-- --column phone", "phone -- of today\r+1555\r007--\rzoë"),
        ("--comment # --column 2", &format!("{comments}a;+1555\nb;007\nc;zoë")),
        (r"--match ^\S+\s(\S+)$", "0.0.0.0 +1555\n\n0.0.0.0 007\n0.0.0.0 zoë"),
        (r#"--column 1 --match ^="(.*)"$"#, "=\"+1555\",a\n=\"007\",b\n=\"zoë\",c"),
        ("--column phone", "\u{feff}phone,n\n+1555,a\n\u{feff}phone,n\n007,b\nzoë,c"),
        ("--column id", "\u{feff}\"id\",\"n\"\n+1555,a\n\u{feff}\"id\",\"n\"\n007,b\nzoë,c"),
        ("--column id", "\u{feff}\"id\"\n+1555\n\u{feff}\"id\"\n007\nzoë"),
        ("--column phone", "Phone,\nname,phone\na,+1555\nb,007\nc,zoë"),
        ("--column phone", "Exported,2024-01-31\nname,phone\na,+1555\nb,007\nc,zoë"),
        ("--column phone", "By,Al\nOn,Monday\n\nname,phone\na,+1555\nb,007\nc,zoë"),
        ("--column phone", "Blocked\nof today\nphone\n+1555\n007\nzoë"),
        ("--column phone", &format!("{comments}name;phone\na;+1555\nb;007\nc;zoë")),
        ("--column phone --skip-lines 2", "By,Al\nOn,Monday\nname,phone\na,+1555\nb,007\nc,zoë"),
        ("--column phone", "name,phone\n\"Lee, A\",+1555\n\"two\n\"\"lines\"\"\",007\nnone,\n,\n5\" c,\"zoë\" \n"),
        ("--column phone", "sep=;\nBlocked numbers\n\nPrice; Phone \n1,5;+1555\n2,5;007\nPrice; Phone \n3,5;zoë\n"),
        ("--column phone", "phone\r+1555\r007\rzoë\r"),
        ("--column 1", "+1555;a\n007;b\nzoë;c\n"),
        ("--column 2 --header", "name,phone\na,+1555\nb,007\nc,zoë,\n"),
        ("--column 2 --header", "sep=;\nname;phone\na;+1555\nb;007\nc;zoë"),
        ("--column 2 --header", "\"sep=;\"\r\nname;phone\r\na;+1555\r\nb;007\r\nc;zoë"),
        ("--column 2 --delimiter :", "a:+1555\nb:007\nc:zoë\n"),
    ];
    let encoded = [
        ("--column phone", utf_16("\u{feff}name\tphone\r\na\t+1555\r\nb\t007\r\nc\tzoë\r\n")),
        ("--encoding utf-16le --whole-lines", utf_16("+1555\r\n007\r\nzoë")),
        ("--encoding latin1 --column numéro", b"num\xe9ro\n+1555\n007\nzo\xeb".into()),
        ("--encoding latin1", "\u{feff}+1555\n007\nzoë".into()),
        ("--encoding gbk --column 电话", b"\xb5\xe7\xbb\xb0\n+1555\n007\nzo\x81\x30\x8a\x35".into()),
    ];
    let forms = texts.iter().map(|(options, text)| (*options, text.as_bytes().to_vec())).chain(encoded);
    for (options, contents) in forms {
        let form = format!("{options} {}", contents.escape_ascii());
        assert_eq!(
            check(&server, &format!("cf expected input {options}"), &contents).succeeds(),
            "+1555\n007\nzoë\n",
            "{form}"
        );
        load(&server, &format!("cf k input --replace --capacity 100 {options}"), &contents).succeeds();
        assert_eq!(client.run("DEBUG DIGEST-VALUE k"), client.run("DEBUG DIGEST-VALUE expected"), "{form}");
    }
}

#[test]
fn items_that_look_like_something_else_can_be_loaded() {
    let (server, mut client) = start();
    type Bytes = &'static [u8];
    let cases: [(&str, Bytes, &[Bytes]); 7] = [
        ("--column word", b"word\n123456\nword\nqwerty", &[b"123456", b"word", b"qwerty"]),
        ("--whole-lines", b"a, b \n\xff\xfe,\n", &[b"a, b ", b"\xff\xfe,"]),
        ("--whole-lines", b"\xff\xfeab\ncd", &[b"\xff\xfeab", b"cd"]),
        ("--as-written", b" 12E+3\n# a", &[b"12E+3", b"# a"]),
        ("--as-written --column code", b"code,n\n12E+3,a", &[b"12E+3"]),
        (
            "",
            b"#tag\n12e3\n1.0\n10.0.0.0\nFlat #3\n'tis",
            &[b"#tag", b"12e3", b"1.0", b"10.0.0.0", b"Flat #3", b"'tis"],
        ),
        ("--column n", b"id,n\n1,\"say \"\"a\"\" twice\"\n2,5\" nail", &[b"say \"a\" twice", b"5\" nail"]),
    ];
    for (options, contents, items) in cases {
        load(&server, &format!("cf k input --replace --allow-shrink --error 1e-9 {options}"), contents).succeeds();
        assert_eq!(client.get_with::<Vec<bool>>("CF.MEXISTS k", items), vec![true; items.len()], "{options}");
        assert_eq!(client.field("CF.STATS k", "items"), items.len() as u64, "{options}");
    }
}

#[test]
fn the_report_tells_of_each_guess() {
    let (server, _) = start();
    let report = load(&server, "cf k input --column id", "Title\nid,n\n1,\"a\nb\"\nid,n\n,c\n2,d").succeeds();
    let expected = "read 2 items, the first \"1\", and skipped 1 empty cells\nrows skipped above the headings: 1\n\
        rows skipped as repeats of the headings: 1\nrows with a quoted cell of several lines: 1\nadded 2 to \"k\"\n";
    assert_eq!(report, expected);
}

#[test]
fn a_file_that_would_be_misread_is_refused_with_the_cause() {
    let (server, mut client) = start();
    client.setup("BF.ADD k old");
    let before = client.digest();
    let texts = [
        ("--column phone", "phone,note\n1,\"5 inch\n2,b\n3,c\n", "line 2: a quote opens here"),
        ("--column id", "id,note\r\n\r\n1,\"big\r\n2,fine\r\n3,\"small\r\n4,fine", "line 3: a quote opens here"),
        ("--column id", "n,id\n\"1\",\"20\"\n\"2\",\"2", "line 3: a quote opens here"),
        ("--column id", "id,n\n1,\"x\"\n2,\"cut", "line 3: a quote opens here"),
        ("--column id", "id\n\"1\"2\n", "line 2: a quote opens here"),
        ("--column phone", "phone\n\"1\n2\n3\n", "line 2"),
        ("--column id", &format!("id,n\n1,\"{}", "a,b\n".repeat(5 << 20)), "line 2: the row is over 16 MiB"),
        ("--column phone", "phone;n\n1,55501E+10;a\n", "a spreadsheet has rounded"),
        ("--column phone", "phone\n1.55501E+10\n", "a spreadsheet has rounded"),
        ("", "2.02555e+09", "give --as-written"),
        ("", "2.0255501E9", "as a float"),
        ("", "1\n2025550101.0", "line 2: \"2025550101.0\" is a whole number that was written as a float"),
        ("", "=\"02025550102\"", "is wrapped in quotes"),
        ("", "'+12025550102", "is wrapped in quotes"),
        ("--column 2", "\"x\", \"2025550101\"", "is wrapped in quotes"),
        ("", "\u{202d}2025550101\u{202c}", "invisible mark"),
        ("", "2025550101\u{200b}", "invisible mark"),
        ("", "# adverts\na.example", "line 1: \"# adverts\" looks like a comment, or has one; give --comment"),
        ("", "a.example\nb.example # new", "line 2"),
        (r"--match ^\S+\s(\S+)$", "# adverts\n0.0.0.0 a.example", "give --comment"),
        (r"--match ^\d+$", "1\n\n2x", "line 3: \"2x\" does not match"),
        ("", "<!DOCTYPE html>\n<title>502</title>", "web page"),
        ("", "name,phone\na,1\n", "looks like a table"),
        ("", &("% a note\n".repeat(60) + "name,phone\na,1\nb,2"), "looks like a table"),
        ("--comment #", &("# a note\n".repeat(60) + "name,phone\na,1"), "looks like a table"),
        ("", "\"1\"\n\"2\"\n", "looks like a table"),
        ("", "a\rb\r", "line 1: \"a\\rb\" has a line break"),
        ("", &(lines(0..50_000) + "bad\rline"), "line 50001"),
        ("", &"a".repeat(3 << 20), "over 1 MiB"),
        ("--column mobile", "name,phone\na,1\n", "no such column; it starts with \"name,phone\""),
        ("--column email", "id,user\n1,al\n2,email\n3,bo", "no such column"),
        ("--column email", "id,user\n1,email\n3,bo", "no such column"),
        ("--column a", "a,A\n1,2\n", "two columns are named"),
        ("--column a", "a,b\n1,2\nb,a\n3,4", "line 3: the headings come again in another order"),
        ("--column 1", "1,5;a\n2,5;b\n", "give --delimiter"),
        ("--column 2 --header", "Blocked,\nname,phone\na,1", "looks like a title"),
        (
            "--column phone",
            "name,phone\na,1\nLee, A,2\n",
            "line 3: the row that starts with \"Lee\" has 3 cells, not 2",
        ),
        ("missing", "a", "cannot open \"missing\""),
    ];
    let binary = [
        ("", b"a\nzo\xeb\n".to_vec(), "line 2: \"zo\u{fffd}\" is not UTF-8 text; name the file's --encoding"),
        ("--column numéro", b"num\xe9ro,n\n1,a".into(), "--encoding"),
        ("--encoding gbk", b"a\nb\xff".into(), "line 2: \"b\u{fffd}\" has a character that could not be decoded"),
        ("", gzip("a\nb"), "packed with gzip"),
        ("--whole-lines", gzip("a\nb"), "packed with gzip"),
    ];
    let cases = texts.iter().map(|(options, text, cause)| (*options, text.as_bytes().to_vec(), *cause)).chain(binary);
    for (options, contents, cause) in cases {
        load(&server, &format!("bf k input {options} --replace"), &contents)
            .fails_with(cause)
            .fails_with("\"k\" is as it was");
        assert_eq!(client.digest(), before, "{cause}");
        assert_eq!(check(&server, &format!("bf k input {options}"), &contents).fails_with(cause).status, Some(2));
    }
}

#[test]
fn several_files_are_read_in_turn_and_archives_must_be_whole() {
    let (server, mut client) = start();
    let write = |name, contents: &[u8]| std::fs::write(server.setup.path(name), contents).unwrap();
    write("one.csv.gz", &[gzip("id,n\na,1\n"), gzip("b,2")].concat());
    write("empty.csv", b"");
    load(&server, "cf k one.csv.gz empty.csv - --column id", "n;id\n3;c").succeeds();
    client.check("CF.MEXISTS k a b c id", "1 1 1 0");

    let before = client.digest();
    let whole = gzip(&lines(0..50_000));
    let mut damaged = whole.clone();
    damaged[whole.len() - 6] ^= 1;
    for archive in [&whole[..whole.len() * 9 / 10], &whole[..whole.len() - 1], &damaged, b"", b"a\nb\n"] {
        write("list.gz", archive);
        load(&server, "cf k input list.gz --replace", "a").fails_with("\"list.gz\"").fails_with("damaged or cut off");
        assert_eq!(client.digest(), before);
    }
}

#[test]
fn headings_are_told_from_titles_and_from_data() {
    let (server, mut client) = start();
    client.setup("BF.RESERVE empty 0.01 100");
    let cases = [
        ("--column phone", "Account,4471\nDate,2024-01-31\nname,phone\na,2025550101", "2025550101\n"),
        ("--column email", "By,Al\nOn,Monday\nname,email\na,a@b.example", "a@b.example\n"),
    ];
    for (options, contents, items) in cases {
        assert_eq!(check(&server, &format!("bf empty - --invert {options}"), contents).succeeds(), items);
    }
    for data in ["name,user\nal,x\nbo,email\ncy,z", "name,to\nal,a@b.c\nbo,email\ncy,d@e.f", "a,b\nc,d\ne,email"] {
        check(&server, "bf empty - --column email", data).fails_with("no such column");
    }
}

#[test]
fn a_column_beside_an_unnamed_index_may_hold_its_own_heading() {
    let (server, mut client) = start();
    client.setup("BF.RESERVE empty 0.01 100");
    let as_pandas_writes = ",word\n0,word\n1,qwerty";
    assert_eq!(check(&server, "bf empty - --invert --column word", as_pandas_writes).succeeds(), "word\nqwerty\n");
}

#[test]
fn a_few_lines_with_commas_do_not_make_a_long_list_a_table() {
    let (server, _) = start();
    let report = load(&server, "cf k input", lines(0..1000) + "a?x=1,2\na?x=1,3\na?x=1,4\n").succeeds();
    assert!(report.starts_with("read 1003 items"), "{report}");
}

#[test]
fn whole_lines_are_not_changed_by_decoding() {
    let (server, _) = start();
    load(&server, "bf k input --whole-lines --encoding gbk", b"a\nb\xff").fails_with("could not be decoded");
}

#[test]
fn a_joiner_is_refused_except_where_it_joins() {
    let (server, _) = start();
    for item in ["2025550101\u{200d}", "\u{200c}2025550101", "202\u{200c}5550101", "\u{61c}2025550101"] {
        load(&server, "bf k input", item).fails_with("invisible mark");
    }
    load(&server, "bf k input", "می\u{200c}خواهم\n👨\u{200d}👩").succeeds();
}

#[test]
fn other_packed_formats_are_named() {
    let (server, _) = start();
    let starts: [(&[u8], _); 3] = [
        (b"BZh91AY&SY\xd0", "bzcat"),
        (b"7z\xbc\xaf\x27\x1c\0", "7z"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "save it as CSV"),
    ];
    for (contents, advice) in starts {
        load(&server, "bf k input --whole-lines", contents).fails_with(advice);
    }
}
