//! The keys of a step, and the one declaration of each action.
//!
//! To add an action, give it a row in the table, and below that a struct with a [`Declaration`].
//! The loader, the schema, the writers and the linter follow from those. The compiler then asks for
//! its arm in `execute/actions.rs`, and a test for its row in docs/language.md.

use super::outline::{Gives, Outline, ProcCall};
use super::start::{RestartTable, Start};
use super::step_table::step_table;
use super::tables::{Answer, AnswerTable, CaseTable, CountTable, ExcuseTable};
use super::values::*;
use crate::diagnostics::source::Located;
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::pattern::Pattern;
use crate::toml_file::{Errors, Field, List, OneOrMore, OrTable, Place};

step_table! {
    /// The result's name. The default is the command.
    name("name"): Text,
    /// An expression. If it is false the step is skipped silently.
    when("when"): Condition,
    /// An expression. If it is false the step is UNSUPPORTED.
    requires("requires"): Condition,

    // The actions.

    /// Send a command and collect its reply. With no check the reply must be empty. Several lines feed
    /// `define`, `commands` or `python`.
    command("command"): Text => Command,
    /// Print an expression. Check the result with `value`.
    print("print"): Line => Print,
    /// Set a breakpoint, pending if need be. The location may carry `if ...`.
    break_at("break"): Line => Break,
    /// Start the program and stop at this location, leaving no breakpoint behind.
    run_to("run-to"): Line => RunTo,
    /// Continue. The stop must be a breakpoint hit in this function.
    continue_to("continue-to"): Line => ContinueTo,
    /// Continue. The program must exit with this code.
    continue_to_exit("continue-to-exit"): WholeNumber => ContinueToExit,
    /// Send nothing, and wait for this pattern in the output since the last command or `wait`.
    wait("wait"): PatternText => Wait,
    /// Press Ctrl-C. Checks apply to what follows, up to the prompt.
    interrupt("interrupt"): OnlyTrue => Interrupt,
    /// Let this many seconds pass. `forbid` applies to what arrives.
    quiet("quiet"): Seconds => Quiet,
    /// Start a new debugger. Variables stay.
    restart("restart"): RestartTable => Restart,
    /// Run a host command, with no shell, in the scratch folder. Checks apply to its output.
    shell("shell"): Argv => Shell,
    /// Start a background process, named by `as`. It never outlives the test.
    spawn("spawn"): Argv => Spawn,
    /// End the process that was spawned under this name.
    stop("stop"): Name => Stop,
    /// Set variables. A string is an expression.
    bindings("let"): Variables<Expression> => Let,
    /// Check that this expression is true.
    assert("assert"): Condition => Assert,
    /// A group of steps. `for` repeats it.
    #[schemars(length(min = 1))]
    steps("steps"): List<StepTable> => Group,
    /// Run the proc of this name.
    call("call"): Name => Call,
    /// Report UNTESTED, for this reason.
    todo("todo"): Text => Todo,
    /// End the test here; usually with `when`.
    end("end"): OnlyTrue => End,

    // The options. Each action's declaration says which it takes.

    /// The answer to a question that must come, or a list for several.
    answer("answer"): OneOrMore<OrTable<Word, AnswerTable>>,
    /// Repeat the command until a reply matches this pattern.
    until("until"): PatternText,
    /// How often `until` may send the command. The default is 100.
    limit("limit"): WholeNumber,
    /// Send the command without waiting for the prompt.
    no_wait("no-wait"): bool,
    /// The exit code that the host command must give. The default is 0.
    exit("exit"): WholeNumber,
    /// The spawned process's name. `${NAME.pid}` is its pid.
    store_as("as"): NewVariable,
    /// Wait until the spawned process prints this pattern.
    ready("ready"): PatternText,
    /// Repeat the group for each value of a variable: a list, or an expression that gives one.
    each("for"): Variables<LoopValues>,
    /// The proc's parameters.
    with("with"): Variables<AnyValue>,

    // The checks.

    /// The exact text of the value that `print` or `finish` shows. Not a regex.
    value("value"): Word,
    /// A regex that must be found in the reply; a list must match in order. A match never cuts a word or
    /// number. Named groups become variables.
    expect("expect"): OneOrMore<PatternText>,
    /// A regex, or a list, that must not be found in the reply.
    forbid("forbid"): OneOrMore<PatternText>,
    /// How often `expect` or `wait` must match.
    count("count"): OrTable<WholeNumber, CountTable>,
    /// A variable for the list of all matches: tables of their named groups, or their text.
    collect("collect"): NewVariable,
    /// The reply must equal this file in expected/: text with `${...}` holes, and `...` for any lines.
    /// `--bless` writes it.
    expect_file("expect-file"): Text,
    /// Possible replies. The first that matches decides; if none does, the step fails.
    cases("cases"): OneOrMore<CaseTable>,

    // These too go with every action. They stand here to be written last.

    /// The step is expected to fail, through the environment's fault, for this reason.
    xfail("xfail"): OrTable<Text, ExcuseTable>,
    /// The step is expected to fail, through this known debugger bug.
    kfail("kfail"): OrTable<Text, ExcuseTable>,
    /// Seconds for this step, or for each step in it.
    timeout("timeout"): Seconds,
}

pub const WITH_EVERY_ACTION: &[&str] = &["name", "when", "requires", "timeout", "xfail", "kfail"];
pub const ALL_CHECKS: &[&str] = &["expect", "value", "forbid", "count", "collect", "expect-file", "cases"];

/// All that is known of an action, other than how to run it.
trait Declaration: Sized {
    const CHECKS: &[&str] = &[];
    const OPTIONS: &[&str] = &[];
    /// Those of its options that must be given.
    const REQUIRED: &[Required] = &[];

    /// Parses the action's key and its options. The key that it cannot do without comes last, so
    /// that an error there hides none in the others.
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self>;

    /// The result's name, for a step without `name`.
    fn default_name(&self, fill: Fill) -> String;

    fn outline(&self) -> Outline<'_>;
}

/// Fills in those holes of a string whose values are the same in every run.
pub type Fill<'a> = &'a dyn Fn(&Template) -> String;

pub struct Required {
    pub key: &'static str,
    /// A value to show when the key is missing.
    pub example: &'static str,
}

/// How an action is written.
pub struct Syntax {
    pub key: &'static str,
    pub checks: &'static [&'static str],
    pub options: &'static [&'static str],
    pub required: &'static [Required],
    pub parse: fn(&StepTable, &mut Errors) -> Option<Action>,
}

impl Syntax {
    pub fn of(key: &str) -> Option<&'static Syntax> {
        ACTIONS.iter().find(|action| action.key == key)
    }

    /// Whether `key` is one of its checks or options.
    pub fn takes(&self, key: &str) -> bool {
        self.checks.contains(&key) || self.options.contains(&key)
    }
}

pub struct GivenKey<'a> {
    pub name: &'static str,
    pub place: &'a Place,
}

#[derive(Debug)]
pub struct Command {
    pub text: Template,
    pub answers: Vec<Answer>,
    pub until: Option<Pattern>,
    pub limit: Option<Data>,
    pub no_wait: bool,
}

impl Declaration for Command {
    const CHECKS: &[&str] = ALL_CHECKS;
    const OPTIONS: &[&str] = &["answer", "until", "limit", "no-wait"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        let no_wait = step.no_wait.get() == Some(&true);
        if no_wait {
            let needs_reply =
                |key: &GivenKey| ALL_CHECKS.contains(&key.name) || ["answer", "until"].contains(&key.name);
            for key in step.given_keys().into_iter().filter(needs_reply) {
                let message = format!("with `no-wait` there is no reply for `{}`; use a `wait` step", key.name);
                errors.add(&key.place.key, message);
            }
        }
        if let Some(limit) = step.limit.place()
            && !step.until.is_given()
        {
            errors.add(&limit.key, "`limit` needs `until`");
        }
        Some(Self {
            answers: step.answer.parse(errors).unwrap_or_default(),
            until: step.until.parse(errors),
            limit: step.limit.parse(errors),
            no_wait,
            text: step.command.parse(errors)?,
        })
    }

    fn default_name(&self, fill: Fill) -> String {
        fill(&self.text)
    }

    fn outline(&self) -> Outline<'_> {
        let mut templates = vec![&self.text];
        for answer in &self.answers {
            templates.push(&answer.text);
            templates.extend(answer.question.iter().map(|question| &question.template));
        }
        templates.extend(self.limit.iter().flat_map(Data::templates));
        let gives = if self.no_wait { Gives::Nothing } else { Gives::Check };
        Outline { captures: self.until.as_ref(), ..Outline::new(gives, templates) }
    }
}

#[derive(Debug)]
pub struct Print {
    pub expression: Template,
}

impl Declaration for Print {
    const CHECKS: &[&str] = ALL_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { expression: step.print.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("print {}", fill(&self.expression))
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, [&self.expression])
    }
}

#[derive(Debug)]
pub struct Break {
    pub location: Template,
}

impl Declaration for Break {
    const CHECKS: &[&str] = ALL_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { location: step.break_at.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("break {}", fill(&self.location))
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, [&self.location])
    }
}

#[derive(Debug)]
pub struct RunTo {
    pub location: Template,
}

impl Declaration for RunTo {
    const CHECKS: &[&str] = ALL_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { location: step.run_to.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("run to {}", fill(&self.location))
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, [&self.location])
    }
}

#[derive(Debug)]
pub struct ContinueTo {
    pub function: Template,
}

impl Declaration for ContinueTo {
    const CHECKS: &[&str] = ALL_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { function: step.continue_to.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        format!("continue to {}", fill(&self.function))
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, [&self.function])
    }
}

#[derive(Debug)]
pub struct ContinueToExit {
    pub code: Data,
}

impl Declaration for ContinueToExit {
    const CHECKS: &[&str] = ALL_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { code: step.continue_to_exit.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        "continue to exit".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, self.code.templates())
    }
}

#[derive(Debug)]
pub struct Wait {
    pub pattern: Pattern,
}

impl Declaration for Wait {
    const CHECKS: &[&str] = &["count", "collect", "forbid"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        if let (Some(OrTable::Table(_)), Some(count)) = (step.count.get(), step.count.place()) {
            let message = "a `wait` counts to one number; follow it with `quiet` and `forbid` to rule out more";
            errors.add(&count.key, message);
        }
        Some(Self { pattern: step.wait.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        format!("wait for {}", self.pattern.template.written())
    }

    fn outline(&self) -> Outline<'_> {
        Outline { captures: Some(&self.pattern), checks_by_capturing: true, ..Outline::new(Gives::Check, []) }
    }
}

#[derive(Debug)]
pub struct Interrupt;

impl Declaration for Interrupt {
    const CHECKS: &[&str] = ALL_CHECKS;

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        step.interrupt.parse(errors).map(|()| Self)
    }

    fn default_name(&self, _: Fill) -> String {
        "interrupt".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, [])
    }
}

#[derive(Debug)]
pub struct Quiet {
    pub seconds: f64,
    is_checked: bool,
}

impl Declaration for Quiet {
    const CHECKS: &[&str] = &["forbid"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { is_checked: step.forbid.is_given(), seconds: step.quiet.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        "quiet".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(if self.is_checked { Gives::Check } else { Gives::Nothing }, [])
    }
}

#[derive(Debug)]
pub struct Restart {
    pub start: Start,
}

impl Declaration for Restart {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { start: step.restart.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        "restart".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline { loads_build: self.start.build(), ..Outline::new(Gives::Nothing, self.start.templates()) }
    }
}

#[derive(Debug)]
pub struct Shell {
    pub argv: Vec<Template>,
    pub exit: Option<Data>,
}

impl Declaration for Shell {
    const CHECKS: &[&str] = ALL_CHECKS;
    const OPTIONS: &[&str] = &["exit"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { exit: step.exit.parse(errors), argv: step.shell.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        self.argv.iter().map(fill).collect::<Vec<_>>().join(" ")
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, self.argv.iter().chain(self.exit.iter().flat_map(Data::templates)))
    }
}

#[derive(Debug)]
pub struct Spawn {
    pub argv: Vec<Template>,
    pub name: String,
    pub ready: Option<Pattern>,
}

impl Declaration for Spawn {
    const OPTIONS: &[&str] = &["as", "ready"];
    const REQUIRED: &[Required] = &[Required { key: "as", example: "name" }];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        let ready = step.ready.parse(errors);
        let name = step.store_as.parse(errors);
        Some(Self { argv: step.spawn.parse(errors)?, name: name?, ready })
    }

    fn default_name(&self, _: Fill) -> String {
        format!("spawn {}", self.name)
    }

    fn outline(&self) -> Outline<'_> {
        Outline {
            captures: self.ready.as_ref(),
            stores_in: Some(&self.name),
            ..Outline::new(Gives::Nothing, &self.argv)
        }
    }
}

#[derive(Debug)]
pub struct Stop {
    pub name: Located<String>,
}

impl Declaration for Stop {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { name: step.stop.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        format!("stop {}", self.name.value)
    }

    fn outline(&self) -> Outline<'_> {
        Outline { reads: Some(&self.name), ..Outline::new(Gives::Nothing, []) }
    }
}

#[derive(Debug)]
pub struct Let {
    pub bindings: Bindings,
}

impl Declaration for Let {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { bindings: step.bindings.parse(errors).unwrap_or_default() })
    }

    fn default_name(&self, _: Fill) -> String {
        let names: Vec<_> = self.bindings.iter().map(|(name, _)| name.as_str()).collect();
        format!("let {}", names.join(", "))
    }

    fn outline(&self) -> Outline<'_> {
        Outline { assigns: &self.bindings, ..Outline::new(Gives::Nothing, []) }
    }
}

#[derive(Debug)]
pub struct Assert {
    pub condition: Data,
}

impl Declaration for Assert {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { condition: step.assert.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        self.condition.written()
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Check, self.condition.templates())
    }
}

/// Its steps are in `Step::steps`, where a walk finds them without knowing the action.
#[derive(Debug)]
pub struct Group {
    pub each: Bindings,
}

impl Declaration for Group {
    const OPTIONS: &[&str] = &["for"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { each: step.each.parse(errors).unwrap_or_default() })
    }

    fn default_name(&self, _: Fill) -> String {
        "steps".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline { loops_over: &self.each, ..Outline::new(Gives::Nothing, []) }
    }
}

#[derive(Debug)]
pub struct Call {
    pub name: Located<String>,
    pub with: Bindings,
}

impl Declaration for Call {
    const OPTIONS: &[&str] = &["with"];

    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { with: step.with.parse(errors).unwrap_or_default(), name: step.call.parse(errors)? })
    }

    fn default_name(&self, _: Fill) -> String {
        self.name.value.clone()
    }

    fn outline(&self) -> Outline<'_> {
        let templates = self.with.iter().flat_map(|(_, value)| value.templates());
        let calls = Some(ProcCall { name: &self.name, arguments: &self.with });
        Outline { calls, ..Outline::new(Gives::Nothing, templates) }
    }
}

#[derive(Debug)]
pub struct Todo {
    pub reason: Template,
}

impl Declaration for Todo {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        Some(Self { reason: step.todo.parse(errors)? })
    }

    fn default_name(&self, fill: Fill) -> String {
        fill(&self.reason)
    }

    fn outline(&self) -> Outline<'_> {
        Outline::new(Gives::Statement, [&self.reason])
    }
}

#[derive(Debug)]
pub struct End;

impl Declaration for End {
    fn parse(step: &StepTable, errors: &mut Errors) -> Option<Self> {
        step.end.parse(errors).map(|()| Self)
    }

    fn default_name(&self, _: Fill) -> String {
        "end".to_string()
    }

    fn outline(&self) -> Outline<'_> {
        Outline { skips_the_rest: true, ..Outline::new(Gives::Nothing, []) }
    }
}
