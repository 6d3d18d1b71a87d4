//! Getting in step with GDB's command line. Pure.
//!
//! A Ctrl-C that comes too late gives a prompt of its own, and throws away what has been typed. So
//! the next prompt proves nothing. A sync echoes a numbered secret, and ends at the prompt after that.

/// With its output redirected the debugger echoes nothing, and then a prompt has to do.
const MAX_TRIES: u32 = 4;

pub struct Sync {
    prefix: String,
    number: u64,
    /// 0 while no sync is under way.
    tries: u32,
    /// The number that was echoed since the last prompt.
    echoed: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub enum AtPrompt {
    InStep,
    /// The prompt is that of an earlier try.
    KeepWaiting,
    SendAgain,
}

impl Sync {
    pub fn new(secret: &str) -> Self {
        Self { prefix: format!("sync-{secret}-"), number: 0, tries: 0, echoed: None }
    }

    /// The line to send. `server` keeps it out of the history, and out of what an empty line repeats.
    pub fn command(&mut self) -> String {
        self.number += 1;
        self.tries += 1;
        format!("server echo {}{}\\n\n", self.prefix, self.number)
    }

    /// `text` without the echo.
    pub fn filter(&mut self, mut text: String) -> String {
        while self.number > 0
            && let Some(start) = text.find(&self.prefix)
        {
            let end = text[start..].find('\n').map_or(text.len(), |length| start + length + 1);
            self.echoed = text[start + self.prefix.len()..end].trim_end().parse().ok();
            text.replace_range(start..end, "");
        }
        text
    }

    pub fn at_prompt(&mut self) -> AtPrompt {
        match self.echoed.take() {
            Some(number) if self.tries > 0 && number != self.number => AtPrompt::KeepWaiting,
            None if (1..MAX_TRIES).contains(&self.tries) => AtPrompt::SendAgain,
            _ => {
                self.tries = 0;
                AtPrompt::InStep
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_prompt_does_not_end_a_sync() {
        let mut sync = Sync::new("7");
        sync.command();
        assert_eq!(sync.at_prompt(), AtPrompt::SendAgain);
        sync.command();
        assert_eq!(sync.filter("async-7-1\nb\n".to_string()), "ab\n");
        assert_eq!(sync.at_prompt(), AtPrompt::KeepWaiting);
        assert_eq!(sync.filter("sync-7-2\n".to_string()), "");
        assert_eq!(sync.at_prompt(), AtPrompt::InStep);
    }
}
