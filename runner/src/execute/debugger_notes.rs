//! What the scenario has set up in the current debugger, as far as later judging depends on it.

use std::collections::HashMap;

#[derive(Default)]
pub struct DebuggerNotes {
    /// How many stops no step had claimed when the last command was answered.
    pub unclaimed_stops: usize,
    /// Where each breakpoint was set, by its number.
    pub locations: HashMap<String, String>,
    pub has_breakpoint_commands: bool,
    is_logging: bool,
}

impl DebuggerNotes {
    pub fn note_command(&mut self, command: &str, reply: &str) {
        self.has_breakpoint_commands |=
            command.contains("-break-commands") || reply.contains("Type commands for break");
        let started = reply.rfind("Copying output to ").max(reply.rfind("Redirecting output to "));
        let ended = reply.rfind("Done logging to ");
        if started != ended {
            self.is_logging = started > ended;
        }
    }

    /// The form of an aside that stays out of the debugger's log file, as the output of `pipe` does.
    pub fn unlogged(&self, aside: &str) -> String {
        if self.is_logging { format!("pipe -d @wavetest@ -- {aside} @wavetest@ cat") } else { aside.to_string() }
    }
}
