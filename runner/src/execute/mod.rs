//! Steps x debugger -> results. Judging is a pure function of the reply.

mod actions;
mod answers;
pub mod bless;
pub mod checks;
mod commands;
mod completion;
mod cut_off;
mod debugger_notes;
mod debugging;
mod events;
mod excuses;
mod explain;
mod failures;
mod flow;
mod forked_exits;
mod function_stops;
mod gap_errors;
mod groups;
pub mod hand_over;
mod hangs;
mod host;
pub mod judge;
mod late_checks;
mod library_stops;
mod marker_stops;
mod names;
pub mod observer;
mod out_of_time;
mod pending_breakpoints;
pub mod probes;
pub mod products;
mod program_input;
pub mod records;
pub mod refusals;
mod resting_stops;
mod rewrite;
mod stop_text;
pub mod suite_forbid;
#[cfg(test)]
mod tests;
mod unlisted_refusals;
mod variables;

use crate::build::request::Request;
use crate::debugger::session::Session;
use crate::debugger::transcript::{Launch, Record, Setting, Spawned, Transcript, Written};
use crate::debugger::{Channel, SessionError};
use crate::diagnostics::source::Span;
use crate::expr::Vars;
use crate::matching::matcher::Matcher;
use crate::plan::script_or_scenario::wrong_answer;
use crate::plan::suite::Suite;
use crate::plan::test::ScenarioTest;
use crate::process::Exit;
use crate::process::inspect::Process;
use crate::results::{Failure, FailureKind, Status, StepResult, Verdict};
use crate::scenario::model::Start;
use crate::target::config::Definition;
use names::Names;
use observer::Observer;
use products::Products;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

/// Where a test's processes come from: this machine, or a recording.
pub trait World {
    fn setting(&self) -> Setting;

    /// Gives the path of what was built.
    fn build(&mut self, request: &Request) -> Result<String, Failure>;

    fn start_debugger(&mut self, launch: &Launch, is_mi: bool) -> Result<Box<dyn Channel>, SessionError>;

    /// Gives the command's output and how it ended.
    fn shell(&mut self, launch: &Launch, limit: Duration) -> (String, Result<Exit, SessionError>);

    /// Gives the output up to when it was `ready`, and the pid.
    fn spawn(
        &mut self,
        launch: &Launch,
        ready: Option<&Matcher>,
        limit: Duration,
    ) -> (String, Result<i32, SessionError>);

    /// What has become of a spawned process so far.
    fn spawned(&mut self, _pid: i32) -> Option<Spawned> {
        None
    }

    /// Waits until a spawned process that a debugger let go has shown whether it can go on.
    fn let_settle(&mut self, _pid: i32) {}

    fn stop(&mut self, pid: i32);

    /// Those of the host commands that are still there. A recording has none.
    fn processes(&self) -> Vec<Process> {
        Vec::new()
    }

    fn write(&mut self, file: &Written) -> Result<(), SessionError>;

    /// False for a transcript of version 1, which ends at the first hang or failed stop.
    fn records_endings(&self) -> bool {
        true
    }

    /// False for a transcript of version 1, which never has the second run of a query.
    fn records_asides(&self) -> bool {
        true
    }

    /// Ends every host process. False if one would not die.
    fn finish(&mut self) -> bool;
}

/// What does not change from test to test.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub suite: &'a Suite,
    pub target: &'a Definition,
    /// The run's factor; the target has its own.
    pub timeout_factor: f64,
    /// There under `--bless`.
    pub blessings: Option<&'a bless::Blessings>,
    /// Whether a known-failures entry names single steps.
    pub has_known_steps: bool,
}

struct Executor<'a> {
    context: Context<'a>,
    test: &'a ScenarioTest,
    world: &'a mut dyn World,
    transcript: Transcript,
    vars: Vars,
    names: Names,
    products: Products,
    /// The current debugger's breakpoints at line markers, by number.
    marker_breakpoints: HashMap<String, marker_stops::SourceLine>,
    debugger_notes: debugger_notes::DebuggerNotes,
    /// Those of its breakpoints that are not known to have resolved.
    pending: Vec<pending_breakpoints::PendingBreakpoint>,
    /// What steps have waited for since the latest `command` step.
    awaited: Vec<Matcher>,
    gap_errors: gap_errors::GapErrors,
    forbidden: Vec<crate::diagnostics::source::Located<Matcher>>,
    forbidden_finds: suite_forbid::Finds,
    observer: Option<&'a mut dyn Observer>,
    /// There under `--debug`, until it has been used.
    hand_over: Option<hand_over::HandOver>,
    /// Started by the first step that needs it.
    session: Option<Session>,
    /// Earlier debuggers that left something running.
    retired: Vec<Box<dyn Channel>>,
    /// A failure of the debugger that is in no result yet.
    unreported: Option<Failure>,
    /// The latest `command` step.
    sent: Option<flow::SentCommand<'a>>,
    /// There from a failure that leaves the debugger unusable to the next `restart`.
    cut_off: Option<cut_off::CutOff<'a>>,
    spawned: Vec<host::Background<'a>>,
    /// Whether the current step has talked to the debugger.
    has_talked: bool,
    /// How the next debugger is to start, after a `restart`.
    restart: Option<&'a Start>,
    /// The `call` steps that led to the current step, outermost first.
    callers: Vec<&'a Span>,
    /// The last command sent in the current step.
    command: Option<String>,
    /// The transcript line where the current step began.
    step_line: usize,
    /// There if the current step is expected to fail.
    excused: Option<excuses::ExcusedStep>,
    /// The results that a late failure may still replace: their index, by the number of their step.
    provisional: BTreeMap<usize, usize>,
    steps_run: usize,
    results: Vec<StepResult>,
}

/// Runs one test. When it returns, nothing that the test started is alive, or a result says so.
pub fn run(context: Context, test: &ScenarioTest, world: &mut dyn World, transcript: &Transcript) -> Vec<StepResult> {
    run_with(context, test, world, transcript, Attendants::default())
}

/// Who takes part in a test, beside its steps.
#[derive(Default)]
pub struct Attendants<'a> {
    pub observer: Option<&'a mut dyn Observer>,
    pub hand_over: Option<hand_over::HandOver>,
}

pub fn run_with(
    context: Context,
    test: &ScenarioTest,
    world: &mut dyn World,
    transcript: &Transcript,
    Attendants { observer, hand_over }: Attendants,
) -> Vec<StepResult> {
    let setting = world.setting();
    let mut vars = setting.target.vars(context.target);
    vars.insert("scratch".to_string(), setting.scratch.as_str().into());
    vars.insert("programs".to_string(), setting.programs.as_str().into());
    if !test.reads.probes.is_empty() {
        probes::add_to(&mut vars, &setting.probes);
    }
    let wrong_answer = wrong_answer(&test.scenario.imported_for, context.target, &setting.target);
    transcript.record(Record::Setting(Box::new(setting)));
    let mut executor = Executor {
        vars: test.vars(context.suite, &vars),
        names: Names::new(&test.label),
        context,
        test,
        world,
        transcript: transcript.clone(),
        products: Products::default(),
        marker_breakpoints: HashMap::new(),
        debugger_notes: Default::default(),
        pending: Vec::new(),
        awaited: Vec::new(),
        gap_errors: gap_errors::GapErrors::default(),
        forbidden: context.target.forbidden.clone(),
        forbidden_finds: Default::default(),
        // The cast shortens the observer's lifetime to the executor's.
        observer: observer.map(|observer| observer as &mut dyn Observer),
        hand_over,
        session: None,
        retired: Vec::new(),
        unreported: None,
        sent: None,
        cut_off: None,
        spawned: Vec::new(),
        has_talked: false,
        restart: None,
        callers: Vec::new(),
        command: None,
        step_line: 1,
        excused: None,
        provisional: BTreeMap::new(),
        steps_run: 0,
        results: Vec::new(),
    };
    match wrong_answer {
        Some(cause) => executor.refuse_import(&cause),
        None => executor.scenario(),
    }
    executor.clean_up();
    executor.results
}

impl Executor<'_> {
    /// The script may have checks for this machine that the scenario lacks.
    fn refuse_import(&mut self, cause: &str) {
        let mut failure = FailureKind::Invalid.failure(format!("the scenario cannot stand for its script: {cause}"));
        failure.notes.push("import it again for this machine, or run the script with --dejagnu".to_string());
        self.report("imported-for", &self.test.scenario.span, failure.into());
    }

    fn scenario(&mut self) {
        let scenario = &self.test.scenario;
        match self.unmet_requirement() {
            Ok(None) => {}
            Ok(Some(reason)) => {
                return self.report(&reason, &scenario.span, Verdict::because(Status::Unsupported, &reason));
            }
            Err(failure) => return self.report("requires", &scenario.span, failure.into()),
        }
        if let Err(failure) = self.set_up() {
            let span = scenario.program.sources.first().map_or(&scenario.span, |source| &source.span);
            let name = if failure.kind == FailureKind::Build { products::PROGRAM } else { "set-up" };
            return self.report(name, span, failure.into());
        }
        // An early end has been reported by the step that caused it.
        if self.steps(&scenario.steps, &flow::Inherited::default()) == completion::Flow::End {
            // The steps that would have loaded their code did not run.
            self.pending.clear();
        }
        self.report_cut_off();
        if self.results.is_empty() {
            let verdict = match self.test.skip_reason() {
                Some(reason) => Verdict::because(Status::Unsupported, reason),
                None => {
                    FailureKind::NothingChecked.failure("no step gave a result, so the test checked nothing").into()
                }
            };
            self.report("checks", &scenario.span, verdict);
        }
    }

    fn set_up(&mut self) -> Result<(), Failure> {
        let test = self.test;
        self.products.program(test, &mut self.vars, &mut products::logged(self.world, &self.transcript))?;
        for (name, data) in test.starting_values(self.context.suite) {
            self.assign(name, data)?;
        }
        self.compile_forbidden()
    }

    fn clean_up(&mut self) {
        // A debugger that quits detaches, and a process must survive that. One that is given up may be
        // killed instead, which leaves its breakpoints behind.
        let will_detach = self.session.as_ref().is_some_and(Session::is_in_use);
        self.look_at_spawned(|process| !(will_detach && process.was_attached));
        self.end_debugger(&self.test.scenario.span);
        self.look_at_spawned(|_| true);
        self.judge_spawned();
        self.report_forbidden_output();
        self.check_time_bound();
        let survivors = self.retired.iter_mut().map(|channel| channel.kill_all()).filter(|gone| !gone).count();
        if !self.world.finish() || survivors > 0 {
            let failure = FailureKind::Unkillable.failure("a process that the test started survived SIGKILL");
            self.report("clean-up", &self.test.scenario.span, failure.into());
        }
    }

    fn report(&mut self, name: &str, span: &Span, mut verdict: Verdict) {
        if verdict.failure.as_mut().is_some_and(|failure| !self.blame_time_bound(name, failure)) {
            return;
        }
        let result = self.new_result(name, span, verdict);
        self.log_result(&result);
        self.results.push(result);
    }

    fn new_result(&mut self, name: &str, span: &Span, verdict: Verdict) -> StepResult {
        let name = self.names.unique(name);
        let mut result = StepResult::new(name, span, verdict);
        if let Some(failure) = &mut result.failure {
            failure.command = self.command.take().map(|command| crate::text::excerpt(&command));
            failure.notes.extend(self.callers.first().map(|span| format!("in a proc called from {span:?}")));
        }
        result.log_lines = (self.step_line, self.transcript.next_line());
        result
    }

    fn log_result(&self, result: &StepResult) {
        self.transcript.record(Record::Note(result.summary_line(&self.test.id)));
    }
}
