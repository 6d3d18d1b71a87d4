//! Conditions, and commands that evaluate their arguments.

use super::holes::is_mark;
use super::{Application, Arg, Commands, Interp, Outcome, Truth, done, flag, todo, wrong_arguments};
use crate::import::tcl::script;

impl<A: Application> Interp<A> {
    pub(super) const CONTROL: Commands<A> = &[
        ("if", Self::conditional),
        ("switch", Self::switch),
        ("expr", |interp, args| interp.expression(&interp.concatenate(args)).and_then(|it| interp.in_decimal(it))),
        ("eval", |interp, args| interp.body_for_value(&interp.concatenate(args), interp.wanted)),
        ("subst", Self::subst),
    ];

    pub fn concatenate(&self, args: &[Arg]) -> Arg {
        match args {
            [only] => only.clone(),
            _ => self.arg(super::lists::concat(args)),
        }
    }

    fn subst(&mut self, args: &[Arg]) -> Outcome {
        let Some((text, options)) = args.split_last() else { return wrong_arguments() };
        let mut plain = String::new();
        for option in options {
            plain.push(match &**option {
                "-nobackslashes" => '\\',
                "-nocommands" => '[',
                "-novariables" => '$',
                _ => return wrong_arguments(),
            });
        }
        let pieces = script::substitutions(text, self.place.line, &plain);
        let pieces = pieces.or_else(|error| todo(error.message))?;
        self.keeping(Vec::new(), |interp| interp.substitute(&pieces))
    }

    fn conditional(&mut self, args: &[Arg]) -> Outcome {
        let (test, body, rest) = match args {
            [test, then, body, rest @ ..] if &**then == "then" => (test, body, rest),
            [test, body, rest @ ..] => (test, body, rest),
            _ => return wrong_arguments(),
        };
        let (asked, line, wanted) = (self.questions, self.place.line, self.wanted);
        let outer = self.decides_failure;
        self.decides_failure |= A::may_fail(test, &args[1..]);
        let truth = self.condition(test);
        (self.decides_failure, self.place.line) = (outer, line);
        let truth = truth?;
        let truth = self.pinned(truth)?;
        if self.questions != asked {
            match truth {
                Truth::Known(false) => self.note_left_out(test, "false", std::slice::from_ref(body)),
                Truth::Known(true) => self.note_left_out(test, "true", rest),
                Truth::When(_) => {}
            }
        }
        self.branch(truth, &mut |interp| interp.body_for_value(body, wanted), &mut |interp| match rest {
            [] => done(),
            [word, rest @ ..] if &**word == "elseif" => {
                interp.wanted = wanted;
                interp.invoke("if", rest)
            }
            [word, body] if &**word == "else" => interp.body_for_value(body, wanted),
            [body] => interp.body_for_value(body, wanted),
            _ => wrong_arguments(),
        })
    }

    /// Says in a comment that the platform ruled out a branch with checks in it.
    fn note_left_out(&mut self, test: &Arg, answer: &str, branch: &[Arg]) {
        if !self.in_library && branch.iter().any(|body| A::may_check(body)) {
            let test = test.split_whitespace().collect::<Vec<_>>().join(" ").replace(is_mark, "...");
            let note = format!("# A branch is left out: {{{test}}} is {answer} on this platform.");
            if !self.comments.contains(&note) {
                self.comment(&[note]);
            }
        }
    }

    fn switch(&mut self, args: &[Arg]) -> Outcome {
        let options = args[..args.len().saturating_sub(2)].iter().take_while(|arg| arg.starts_with('-')).count();
        let (value, arms) = match &args[options..] {
            [value, arms] => (value, self.switch_arms(arms)?),
            [value, arms @ ..] => (value, arms.to_vec()),
            [] => return wrong_arguments(),
        };
        let mode: Vec<_> = args[..options].iter().map(|option| &**option).filter(|option| *option != "--").collect();
        self.choose(&mode.join(" "), value, &arms)
    }

    /// The arms are a list, so nothing in them is substituted; parsed as words, bodies keep their lines.
    fn switch_arms(&mut self, list: &Arg) -> Outcome<Vec<Arg>> {
        let words = script::words(list.source(), list.line).unwrap_or_default();
        let elements = self.holes.split(list)?.into_iter().enumerate();
        Ok(elements
            .map(|(at, text)| Arg { text, braced: None, line: words.get(at).map_or(list.line, |word| word.line) })
            .collect())
    }

    fn choose(&mut self, mode: &str, value: &str, mut arms: &[Arg]) -> Outcome {
        while let [pattern, _, rest @ ..] = arms {
            let matched = match mode {
                _ if &**pattern == "default" && rest.is_empty() => flag(true),
                "" | "-exact" => self.binary("eq", value, pattern),
                "-glob" => self.invoke_with("string", &["match", pattern, value]),
                "-regexp" => self.invoke_with("regexp", &["--", pattern, value]),
                _ => wrong_arguments(),
            }?;
            let body = arms.iter().skip(1).step_by(2).find(|body| &***body != "-");
            let mut taken = |interp: &mut Self| body.map_or_else(wrong_arguments, |body| interp.body(body));
            match self.pinned(self.truth(&matched)?)? {
                Truth::Known(false) => arms = rest,
                truth => return self.branch(truth, &mut taken, &mut |interp| interp.choose(mode, value, rest)),
            }
        }
        done()
    }
}
