//! `wavetest man`.

use crate::exit_code;
use crate::files::Cannot;
use crate::report::console::say;
use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use std::io::{self, Write};
use std::path::Path;

const EXAMPLES: &str = "\
Examples:
  wavetest man | man -l -
  wavetest man > ~/.local/share/man/man1/wavetest.1";

/// Print the manual page, which covers every command
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {}

pub fn main(Arguments {}: Arguments) -> Result<u8> {
    let mut page = Vec::new();
    write_page(&mut page).cannot("write", Path::new("the manual page"))?;
    say(String::from_utf8_lossy(&page).trim_end());
    Ok(exit_code::SUCCESS)
}

fn write_page(page: &mut Vec<u8>) -> io::Result<()> {
    let mut program = super::CommandLine::command().disable_help_subcommand(true);
    program.build();
    let man = Man::new(program.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;
    write_examples(&program, page)?;
    for command in program.get_subcommands().filter(|command| !command.is_hide_set()) {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        let title = format!("WAVETEST {}", command.get_name().to_uppercase());
        Roff::new().control("SH", [title.as_str()]).text([roman(about)]).to_writer(page)?;
        let (man, mut sections) = (Man::new(command.clone()), Vec::new());
        man.render_synopsis_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        page.write_all(String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ").as_bytes())?;
        write_examples(command, page)?;
    }
    Ok(())
}

/// Unfilled, so that their lines and columns stay.
fn write_examples(command: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut roff = Roff::new();
    roff.control("PP", []).control("nf", []);
    for line in command.get_after_help().map(ToString::to_string).unwrap_or_default().lines() {
        roff.text([roman(line)]);
    }
    roff.control("fi", []).to_writer(page)
}
