//! The shell commands in the guide to the jobs do what it says.

use super::program::{LOAD, gzip};
use crate::start;
use std::path::Path;
use std::process::Command;

#[test]
fn the_blacklist_is_loaded_changed_and_checked() {
    let (server, mut client) = start();
    let guide = include_str!("../../../docs/jobs.md");
    let script = guide.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let write = |name: &str, contents: &[u8]| std::fs::write(server.setup.path(name), contents).unwrap();
    write("numbers.csv.gz", &gzip("reason,phone\nfraud,2025550101\nasked,2025550102\nasked,2025550103\n"));
    write("unlisted.txt", b"2025550102\n");
    write("campaign.csv", b"phone,city\n2025550101,Lyon\n2025550102,Oslo\n2025550104,Pune\n");

    let programs = Path::new(LOAD).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", script]).env("PATH", programs).env("REDIS_URL", server.url());
    let output = shell.current_dir(server.setup.path("")).output().unwrap();

    assert!(output.status.success(), "{output:?}");
    assert_eq!(std::fs::read_to_string(server.setup.path("allowed.txt")).unwrap(), "2025550102\n2025550104\n");
    client.check("CF.QUERY blacklist 2025550101 2025550102 2025550103", "1 0 1");
}
