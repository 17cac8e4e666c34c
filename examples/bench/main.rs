//! Times sluice beside what it replaces, and weighs both. docs/performance.md gives the method.

#[path = "../../tests/support/mod.rs"]
mod support;

mod case;
mod cases;
mod chart;
mod crowd;
mod measure;
mod memory;
mod recipes;
mod rig;

use clap::Parser;
use measure::Timing;
use rig::Rig;
use std::path::PathBuf;

#[derive(Parser)]
struct Options {
    /// Run only the rows whose names contain one of these
    only: Vec<String>,
    /// How many rounds to take the median of
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u64).range(1..))]
    rounds: u64,
    /// The vector level to load sluice with, such as avx2
    #[arg(long)]
    simd: Option<String>,
    /// Where to draw the headline ratios, after a whole run with both peers
    #[arg(long)]
    chart: Option<PathBuf>,
}

fn main() {
    let options = Options::parse();
    let chosen = |name: &str| options.only.is_empty() || options.only.iter().any(|part| name.contains(part));
    let speed_rows = cases::all().into_iter().flat_map(|(_, cases)| cases).map(|case| case.name);
    let names: Vec<_> = speed_rows.chain(memory::all().iter().map(memory_row)).collect();
    if !names.iter().any(|name| chosen(name)) {
        eprintln!("No row's name contains that. The rows are:\n{}", names.join("\n"));
        std::process::exit(2);
    }
    let mut rig = Rig::start(options.simd.as_deref());
    println!("{}\n", rig.describe());

    println!("| Work | Peer, ns | sluice, ns | Ratio | In command: peer | sluice | Floor |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let (mut headlines, mut crowds) = (Vec::new(), Vec::new());
    for (dataset, cases) in cases::all() {
        let cases: Vec<_> = cases.into_iter().filter(|case| chosen(&case.name)).collect();
        if !cases.is_empty() {
            rig.clear();
            dataset(&mut rig);
        }
        for case in cases {
            if case.is_crowd {
                crowds.push((crowd::time(&rig, &case, options.rounds), case.name));
                continue;
            }
            let Timing { ours, peer, floor, ratio } = measure::time(&mut rig, &case, options.rounds);
            let cells = [
                number(peer.map(|peer| peer.cpu)),
                number(Some(ours.cpu)),
                ratio.map_or(String::new(), |ratio| format!("{ratio:.2}")),
                number(peer.map(|peer| peer.in_command)),
                number(Some(ours.in_command)),
                number(floor.map(|floor| floor.cpu)),
            ];
            println!("| {} | {} |", case.name, cells.join(" | "));
            headlines.extend(ratio.filter(|_| case.is_headline).map(|ratio| (case.name, ratio)));
        }
    }

    println!(
        "\n| Work | Peer, calls a second | sluice | Peer, 99th percentile in µs | sluice |\n| --- | ---: | ---: | ---: | ---: |"
    );
    for ([ours, peer], name) in crowds {
        let rates = [peer, ours].map(|service| number(service.map(|service| service.calls_a_second)));
        let waits = [peer, ours].map(|service| number(service.map(|service| service.percentile_99_micros)));
        println!("| {name} | {} | {} |", rates.join(" | "), waits.join(" | "));
    }

    println!("\n| Memory | Peer, bytes | sluice, bytes | Ratio |\n| --- | ---: | ---: | ---: |");
    for value in memory::all().into_iter().filter(|value| chosen(&memory_row(value))) {
        let (ours, peer) = value.weigh(&mut rig);
        let ratio = peer.map_or(String::new(), |peer| format!("{:.3}", ours / peer));
        println!("| {} | {} | {} | {ratio} |", value.name, number(peer), number(Some(ours)));
    }

    if let Some(path) = options.chart.filter(|_| options.only.is_empty() && rig.has_both_peers()) {
        chart::draw(&path, &headlines).expect("the chart is written");
    }
}

fn memory_row(value: &memory::Value) -> String {
    format!("Memory: {}", value.name)
}

fn number(value: Option<f64>) -> String {
    value.map_or(String::new(), |value| format!("{value:.*}", usize::from(value < 20.0)))
}
