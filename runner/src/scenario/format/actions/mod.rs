//! The keys of a step, and the one declaration of each action.
//!
//! To add an action, give it a row in the table, and a struct with a [`Declaration`] in one of
//! the files here.
//! The loader, the schema, the writers and the linter follow from those. The compiler then asks for
//! its arm in `execute/actions.rs`, and a test for its row in docs/language.md.

mod commands;
mod debugging;
mod flow;
mod host;

pub use commands::*;
pub use debugging::*;
pub use flow::*;
pub use host::*;

use super::outline::Outline;
use super::start::RestartTable;
use super::step_table::step_table;
use super::tables::{AnswerTable, CaseResult, CaseTable, CountTable, ExcuseTable};
use super::values::*;
use crate::expr::template::Template;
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
    /// Under MI, wait for the next unclaimed asynchronous record of this class, such as `stopped`.
    event("event"): Line => Event,
    /// Under MI, wait for the next stop. Checks apply to the output up to its `record`, or up to the `prompt`
    /// after it.
    await_stop("await-stop"): Name => AwaitStop,
    /// Type this text to the running program.
    send("send"): Word => SendText,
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
    /// Write `text` to the file of this name, in the scratch folder.
    write("write"): Line => WriteFile,
    /// Set variables. A string is an expression.
    bindings("let"): Variables<Expression> => Let,
    /// Check that this expression is true.
    assert("assert"): Condition => Assert,
    /// A group of steps. `for` or `while` repeats it.
    #[schemars(length(min = 1))]
    steps("steps"): List<StepTable> => Group,
    /// Run the proc of this name.
    call("call"): Name => Call,
    /// Leave the proc with this value. A string is an expression.
    returned("return"): Expression => Return,
    /// Report this result.
    result("result"): CaseResult => Report,
    /// Report UNTESTED, for this reason.
    todo("todo"): Text => Todo,
    /// End the test here; usually with `when`.
    end("end"): OnlyTrue => End,

    // The options. Each action's declaration says which it takes.

    /// The answer to a question that must come, or a list for several.
    answer("answer"): OneOrMore<OrTable<Word, AnswerTable>>,
    /// Repeat the command until a reply matches this pattern.
    until("until"): PatternText,
    /// How often `until` may send the command, or `while` may repeat the group. The default is 100.
    limit("limit"): WholeNumber,
    /// Send the command without waiting for the prompt.
    no_wait("no-wait"): bool,
    /// The exit code that the host command must give. The default is 0.
    exit("exit"): WholeNumber,
    /// A variable for what the step yields: an MI record, all replies of `until`, what a proc returns, a host
    /// command's `status` and `output`, or a spawned process with its `pid`.
    store_as("as"): NewVariable,
    /// Wait until the spawned process prints this pattern.
    ready("ready"): PatternText,
    /// Repeat the group for each value of a variable: a list, or an expression that gives one.
    each("for"): Variables<LoopValues>,
    /// Repeat the group while this expression is true. Reaching `limit` is a failure.
    repeat_while("while"): Condition,
    /// What `write` puts in the file.
    text("text"): Word,
    /// Why the step gives its `result`, for the report.
    reason("reason"): Text,
    /// The proc's parameters.
    with("with"): Variables<AnyValue>,

    // The checks.

    /// The exact text of the value that `print` or `finish` shows. Not a regex.
    value("value"): Word,
    /// A regex that must be found in the reply; a list must match in order. A match never cuts a word or
    /// number. Named groups become variables.
    expect("expect"): OneOrMore<PatternText>,
    /// Like `expect`, for literal text.
    contains("contains"): OneOrMore<LiteralText>,
    /// Fields that the MI record must have. Tables match as subsets, lists item by item, and text exactly.
    fields("fields"): FieldsTable,
    /// A regex, or a list, that must not be found in the reply.
    forbid("forbid"): OneOrMore<PatternText>,
    /// How often `expect`, `contains` or `wait` must match, or how many records `event` takes.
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
    /// Multiplies the timeout of this step, or of each step in it.
    timeout_factor("timeout-factor"): Factor,
}

pub const WITH_EVERY_ACTION: &[&str] = &["name", "when", "requires", "timeout", "timeout-factor", "xfail", "kfail"];
pub const ALL_CHECKS: &[&str] =
    &["expect", "contains", "value", "forbid", "count", "collect", "expect-file", "cases", "fields"];
/// Those for a reply that holds no MI record.
const TEXT_CHECKS: &[&str] = &["expect", "contains", "value", "forbid", "count", "collect", "expect-file", "cases"];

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
