//! The rules of docs/architecture.md on what may import what.

use std::fs;
use std::path::{Path, PathBuf};

/// What may know the server, beside the families' files outside `core` and `format`.
const SERVER_SIDE: [&str; 6] = ["lib.rs", "loading.rs", "host", "command", "filter_commands", "bin"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// Each source file's path below `src`, in parts, and its code without comments.
fn files() -> Vec<(Vec<String>, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let describe = |path: PathBuf| {
        let parts = path.strip_prefix(&root).unwrap().iter().map(|part| part.to_string_lossy().into()).collect();
        let text = fs::read_to_string(path).unwrap();
        (parts, text.lines().map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join("\n"))
    };
    sources(&root).into_iter().map(describe).collect()
}

/// Whether the code has a path through the module `name`.
fn mentions(code: &str, name: &str) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_whole = |at: usize| !code[..at].ends_with(is_word) && !code[at + name.len()..].starts_with(is_word);
    let is_in_path = |at: usize| {
        code[..at].ends_with("crate::") || code[..at].ends_with("super::") || code[at + name.len()..].starts_with("::")
    };
    code.match_indices(name).any(|(at, _)| is_whole(at) && is_in_path(at))
}

#[test]
fn no_algorithm_imports_the_host() {
    let is_algorithm = |parts: &[String]| match parts {
        [families, _, part, ..] if families == "families" => part.starts_with("core") || part.starts_with("format"),
        _ => !SERVER_SIDE.contains(&&*parts[0]),
    };
    let algorithms: Vec<_> = files().into_iter().filter(|(parts, _)| is_algorithm(parts)).collect();
    assert!(algorithms.len() > 30);
    for (parts, code) in algorithms {
        for name in ["host", "command", "filter_commands", "commands", "types", "settings"] {
            assert!(!mentions(&code, name), "{parts:?} imports {name}");
        }
        // The allocator is the server's.
        assert!(parts[0] == "memory" || !mentions(&code, "redis_module"), "{parts:?}");
    }
}

#[test]
fn no_family_imports_another_and_nothing_shared_imports_one() {
    let files = files();
    let families: Vec<_> =
        files.iter().filter(|(parts, _)| parts[0] == "families").map(|(parts, _)| &parts[1]).collect();
    for (parts, code) in files.iter().filter(|(parts, _)| parts[0] != "lib.rs") {
        assert!(!mentions(code, "families"), "{parts:?} reaches into a family by its full path");
        for family in families.iter().filter(|&&family| parts[0] == "families" && parts[1] != *family) {
            assert!(!mentions(code, family), "{parts:?} imports {family}");
        }
    }
}
