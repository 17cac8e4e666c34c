//! A seeded stream of every command. Nothing in it expires while a test runs, so digests compare.

use crate::support::{Client, command};
use fastrand::Rng;
use redis::Cmd;

/// `%` and a letter stands for a choice from [`Workload::expand`].
const TEMPLATES: &[&str] = &[
    "BF.RESERVE %f %e %c %o",
    "BF.ADD %f %i",
    "BF.MADD %f %I",
    "BF.INSERT %f CAPACITY %c ERROR %e %o ITEMS %I",
    "BF.INSERT %f NOCREATE ITEMS %I",
    "BF.BULKADD %f CAPACITY %c %o %b",
    "BF.INSERT %m CAPACITY 3000 ITEMS %I",
    "BF.MERGE %m %m %m",
    "BF.MERGE %f %f",
    "BF.EXISTS %f %i",
    "BF.MEXISTS %f %I",
    "BF.QUERY %f %I",
    "BF.BULKEXISTS %f %b",
    "BF.CARD %f",
    "BF.INFO %f",
    "BF.STATS %f",
    "BF.DEBUG %f",
    "BF.SCANDUMP %f %q",
    "CL.THROTTLE %g %r %q",
    "CL.PEEK %g %r %q REPLYMS",
    "CL.MTHROTTLE 2 %g %g %r %q %r %q",
    "CL.MTHROTTLE 3 {t}x {t}y %g %r 1 %r 1 %r 1",
    "CL.MTHROTTLE 4 {t}a {t}b {t}c %g %r 1 %r 1 %r 1 %r 1",
    "CL.REFUND %g %q",
    "CL.WINDOW %w %c %p %q",
    "PF.ADD %h %I",
    "PF.INSERT %h PRECISION %P EX 100000 ITEMS %I",
    "PF.BULKADD %h %b",
    "PF.MERGE %h %h %h",
    "PF.COUNT %h %h",
    "PF.EXPORT %h",
    "PF.INFO %h",
    "PFADD %h %I",
    "BM.ADD {t}bitmap 0.01 5000 %i %i",
    "BM.EXISTS {t}bitmap 0.01 5000 %I",
    "COPY %k {t}copy REPLACE",
    "UNLINK %k",
];

pub struct Workload(pub Rng);

impl Workload {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    pub fn words(&mut self) -> Vec<Vec<u8>> {
        let template = self.0.choice(TEMPLATES).unwrap();
        let text = template.split(' ').map(|word| self.expand(word)).collect::<Vec<_>>().join(" ");
        text.split(' ').filter(|word| !word.is_empty()).map(Into::into).collect()
    }

    pub fn command(&mut self) -> Cmd {
        command("").arg(self.words()).clone()
    }

    /// Error replies are part of the stream: filters fill, keys clash and merges are refused.
    pub fn run(&mut self, client: &mut Client, commands: usize) {
        for _ in 0..commands {
            client.call(&self.command());
        }
    }

    fn expand(&mut self, word: &str) -> String {
        let random = &mut self.0;
        let mut items = |most: usize, separator: &str| {
            (0..random.usize(1..=most))
                .map(|_| format!("{:05}", random.u16(..20_000)))
                .collect::<Vec<_>>()
                .join(separator)
        };
        let choices: &[&str] = match word {
            "%i" => return items(1, ""),
            "%I" => return items(40, " "),
            "%b" => {
                return [format!("LINES {}", items(600, "\r\n")), format!("WIDTH 5 {}", items(600, ""))]
                    [random.usize(..2)]
                .clone();
            }
            "%f" | "%m" | "%g" | "%w" | "%h" => return format!("{{t}}{}{}", &word[1..], random.u8(..8)),
            "%k" => return format!("{{t}}{}{}", random.choice(['f', 'm', 'g', 'w', 'h']).unwrap(), random.u8(..8)),
            "%e" => &["0.01", "0.2", "1e-6"],
            "%c" => &["1", "20", "500", "30000"],
            "%o" => {
                &["", "NONSCALING", "EXPANSION 4", "WINDOW 1", "WINDOW 1 NONSCALING", "LAYOUT CLASSIC", "EX 100000"]
            }
            "%r" => &["20 1 3600", "5 3 86400", "1000 7 100000.5"],
            "%q" => &["0", "1", "1", "3"],
            "%p" => &["3600", "3600", "7200.5"],
            "%P" => &["4", "10", "14", "18"],
            literal => &[literal],
        };
        (*random.choice(choices).unwrap()).into()
    }
}

#[test]
fn covers_every_command_that_clients_use() {
    let (_server, mut client) = crate::start();
    for name in crate::citizen::module_commands(&mut client) {
        let is_used = TEMPLATES.iter().any(|template| template.starts_with(&format!("{name} ")));
        // Those that take encoded data get it from the server, in the tests of persistence and bad input.
        assert!(is_used || name.ends_with(".SYNC") || name == "BF.LOADCHUNK", "{name}");
    }
}
