//! What wavetest costs, as two Markdown tables. Arguments pick rows by name, or all of `ratios` or `growth`.

mod growth;
mod measure;
mod ratios;
mod work;

use std::io::Result;
use work::Work;

/// A name for the command line, and what measures and prints its rows.
type Row = (&'static str, fn(&Work) -> Result<()>);

fn main() -> Result<()> {
    let mut arguments: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` starts benchmarks too, without this flag.
    if arguments.extract_if(.., |argument| argument == "--bench").count() == 0 {
        return Ok(());
    }
    let tables = [("ratios", ratios::HEADER, ratios::ROWS), ("growth", growth::HEADER, growth::ROWS)];
    let is_known =
        |name: &str| tables.iter().any(|(table, _, rows)| *table == name || rows.iter().any(|row| row.0 == name));
    if let Some(unknown) = arguments.iter().find(|name| !is_known(name)) {
        return Err(std::io::Error::other(format!("the benchmark has no row `{unknown}`")));
    }
    for (table, header, rows) in tables {
        let is_picked = |name: &str| arguments.is_empty() || arguments.iter().any(|it| it == name || it == table);
        let picked: Vec<&Row> = rows.iter().filter(|(name, _)| is_picked(name)).collect();
        if !picked.is_empty() {
            println!("\n{header}");
        }
        for (name, measure) in picked {
            measure(&Work::new(name)?)?;
        }
    }
    Ok(())
}
