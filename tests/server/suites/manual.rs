//! The README and docs/ say what the server does.

use super::citizen::module_commands;
use crate::support::{Server, command};
use redis::Value;
use std::path::{Path, PathBuf};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths =
        docs.filter(|path| path.extension().is_some_and(|ending| ending == "md")).chain([root.join("README.md")]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// A reply as redis-cli shows it, with its white space collapsed.
fn shown(reply: &Value) -> String {
    match reply {
        Value::Int(number) => format!("(integer) {number}"),
        Value::BulkString(bytes) => format!("\"{}\"", bytes.escape_ascii()),
        Value::Nil => "(nil)".into(),
        Value::ServerError(_) => format!("(error) {}", crate::support::render(reply)),
        Value::Array(elements) => elements
            .iter()
            .zip(1..)
            .map(|(element, place)| format!("{place}) {}", shown(element)))
            .collect::<Vec<_>>()
            .join(" "),
        word => crate::support::render(word),
    }
}

/// In a transcript, `...` stands for the rest of a reply.
#[test]
fn every_transcript_is_true() {
    let server = Server::start();
    let mut calls = 0;
    for (path, text) in pages() {
        for transcript in text.split("```redis\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let mut client = server.client();
            client.setup("FLUSHALL");
            for exchange in format!("\n{transcript}").split("\n> ").skip(1) {
                let (words, expected) = exchange.split_once('\n').unwrap();
                let expected = expected.split_whitespace().collect::<Vec<_>>().join(" ");
                let arguments = words.split(' ').map(|word| word.trim_matches('"').replace("\\n", "\n"));
                let reply = shown(&client.call(command("").arg(arguments.collect::<Vec<_>>())));
                let agrees = expected.strip_suffix("...").map_or(reply == expected, |start| reply.starts_with(start));
                assert!(agrees, "{}: {words}\n{reply}", path.display());
                calls += 1;
            }
        }
    }
    assert!(calls > 50);
}

#[test]
fn every_command_has_a_section() {
    let (pages, (_server, mut client)) = (pages(), crate::start());
    for name in module_commands(&mut client) {
        let is_heading = |line: &str| line.starts_with("### ") && line.split([' ', ',']).any(|word| word == name);
        assert!(pages.iter().any(|(_, text)| text.lines().any(is_heading)), "{name} is undocumented");
    }
}

#[test]
fn every_link_leads_somewhere() {
    for (path, text) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        for target in prose.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(target.starts_with("http") || path.with_file_name(target).exists(), "{}: {target}", path.display());
        }
    }
}

#[test]
fn the_sample_configuration_starts_a_server() {
    let lines = include_str!("../../../docs/sluice.conf").lines().filter(|line| !line.starts_with("loadmodule"));
    let server = crate::support::Setup::new().config(&lines.collect::<Vec<_>>().join("\n")).start();
    server.client().check("BF.ADD k a", "1");
}
