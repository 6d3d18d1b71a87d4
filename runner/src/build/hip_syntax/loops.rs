//! The loops of device code.
//!
//! A block's work-items run one at a time, so each iteration counts down a turn, after which the
//! work-item lets the others run. In a file that uses wave functions each iteration is reported
//! too, since lanes meet in such a function only within the same iteration.

use std::collections::HashSet;
use std::ops::Range;

use super::declarations::Declarations;
use super::unit::Unit;

/// How the names in `host_wave.h` begin, and the cooperative groups that call them.
const WAVE_FUNCTIONS: &[&str] = &[
    "__shfl",
    "__ballot",
    "__match_a",
    "__reduce_",
    "__syncwarp",
    "__activemask",
    "__all_sync",
    "__any_sync",
    "__builtin_amdgcn_wave_barrier",
    "__builtin_amdgcn_ballot",
    "__builtin_amdgcn_read",
    "__builtin_amdgcn_ds_bpermute",
    "thread_block_tile",
    "tiled_partition",
];

/// Text to put around the parts of loops.
#[derive(Default)]
struct Insertions {
    /// What ends a statement, with the statement's last token. Outer statements come first.
    endings: Vec<(usize, String)>,
    before: Vec<(usize, String)>,
    after: Vec<(usize, String)>,
}

struct Loop {
    keyword: usize,
    /// With its brackets. For a `for` it is the whole header.
    condition: Range<usize>,
    body: Range<usize>,
    /// The last token.
    last: usize,
}

impl Unit<'_> {
    pub(super) fn rewrite_device_code(&mut self, declarations: &Declarations) {
        // Without HIP's header there is no kernel.
        let Some(setting) = self.tokens.iter().position(|token| token.text == b"hip_host_is_optimised") else { return };
        let is_optimised = self.text(setting + 2) == b"true";
        let wave_call = (0..self.tokens.len()).find(|&at| self.is_wave_function(at));
        if let Some(call) = wave_call.filter(|_| is_optimised) {
            self.refuse(call, "the host target has wave functions only at -O0");
        }
        let reports_iterations = !is_optimised && (wave_call.is_some() || self.may_call_other_file(declarations));

        let functions = declarations.functions.iter().filter_map(|function| {
            Some((function.body.clone()?, self.has(function.head.clone(), &["constexpr", "consteval"])))
        });
        let mut bodies: Vec<_> =
            functions.chain(declarations.lambdas.iter().map(|body| (body.clone(), false))).collect();
        bodies.sort_by_key(|(body, _)| body.start);
        let mut done = 0;
        for (body, is_constexpr) in bodies {
            if body.start >= done {
                done = body.end;
                // Reporting needs a label, which a constexpr function may not have.
                self.rewrite_body(body, reports_iterations && !is_constexpr, wave_call.is_some());
            }
        }
    }

    fn is_wave_function(&self, at: usize) -> bool {
        let token = &self.tokens[at];
        let is_own_header = || token.file.windows(18).any(|part| part == b"/host/include/hip/");
        // The C++ library has variables of these two names.
        let is_vote = matches!(token.text, b"__all" | b"__any") && !token.in_system_header;
        let has_name = is_vote || WAVE_FUNCTIONS.iter().any(|name| token.text.starts_with(name.as_bytes()));
        has_name && !is_own_header()
    }

    /// A device function that is defined elsewhere may use wave functions.
    fn may_call_other_file(&self, declarations: &Declarations) -> bool {
        let (defined, declared): (Vec<_>, Vec<_>) =
            declarations.functions.iter().partition(|function| function.body.is_some());
        declared.iter().any(|function| {
            !self.has(function.parameters.end..function.head.end, &["="])
                && !self.has(function.head.clone(), &["__global__"])
                && !defined.iter().any(|other| self.text(other.name) == self.text(function.name))
        })
    }

    fn rewrite_body(&mut self, body: Range<usize>, reports_iterations: bool, uses_waves: bool) {
        let mut insertions = Insertions::default();
        let mut ends_of_do = HashSet::new();
        for at in body.clone() {
            match self.text(at) {
                b"for" | b"while" | b"do" if !ends_of_do.contains(&at) => {
                    let Some(found) = self.loop_at(at).filter(|found| found.last < body.end) else { continue };
                    if self.text(at) == b"do" {
                        ends_of_do.insert(found.body.end);
                    }
                    self.count_iterations(&found, reports_iterations, &mut insertions);
                }
                b"goto"
                    if (body.start..at).any(|label| self.is_label(label) && self.text(label) == self.text(at + 1)) =>
                {
                    if uses_waves {
                        self.refuse(at, "the host target lacks a backward goto in a file with wave functions");
                    } else if self.text(at + 2) == b";" {
                        insertions.before.push((at, format!("{{ (void){}; ", count_down(false))));
                        insertions.endings.push((at + 2, " }".to_string()));
                    }
                }
                // A GPU reports a trap as SIGABRT.
                b"__builtin_trap" => self.replace(at..at + 1, b"__builtin_abort"),
                _ => {}
            }
        }
        for (at, text) in insertions.endings.into_iter().rev().chain(insertions.after) {
            self.insert_after(at, text.as_bytes());
        }
        for (at, text) in insertions.before {
            self.insert_before(at, text.as_bytes());
        }
    }

    fn loop_at(&self, keyword: usize) -> Option<Loop> {
        let last = self.after_statement(keyword)? - 1;
        let brackets_at = |open| Some(open..self.after_group(open).filter(|_| self.text(open) == b"(")?);
        if self.text(keyword) == b"do" {
            let body = keyword + 1..self.after_statement(keyword + 1)?;
            Some(Loop { keyword, condition: brackets_at(body.end + 1)?, body, last })
        } else {
            let condition = brackets_at(keyword + 1)?;
            Some(Loop { keyword, body: condition.end..last + 1, condition, last })
        }
    }

    /// All that it adds is on lines of the loop's header, so a debugger steps through the same lines.
    fn count_iterations(&mut self, found: &Loop, reports_iterations: bool, insertions: &mut Insertions) {
        let (open, close) = (found.condition.start, found.condition.end - 1);
        let condition = self.join(open + 1..close);
        if matches!(&condition[..], b"0" | b"false") {
            return;
        }
        let never_ends = matches!(&condition[..], b"1" | b"true" | b";;" | b"; ;")
            && !self.has(found.body.clone(), &["break", "return", "goto"]);

        let mut count = count_down(never_ends);
        if reports_iterations {
            let label = format!("__hip_loop_end_{}", found.keyword);
            count = format!("::hip_host::next_iteration(__extension__ &&{label}, {never_ends})");
            let [header, rest] =
                [close, found.last].map(|at| String::from_utf8_lossy(&self.resume_at(at)).into_owned());
            insertions.before.push((found.keyword, "{ ".to_string()));
            insertions.endings.push((found.last, format!("{header}{label}:; }}{rest}")));
        }

        if self.text(found.keyword) == b"do" {
            insertions.after.push((open, "(bool)(".to_string()));
            insertions.before.push((close, format!(") && {count}")));
            return;
        }
        insertions.after.push((close, format!(" {{ (void){count};")));
        insertions.endings.push((found.last, " }".to_string()));
        // A compiler may put the condition before or after the body, so that counts by itself.
        if reports_iterations && self.text(found.keyword) == b"while" {
            self.replace(found.keyword..found.keyword + 1, b"for");
            insertions.after.push((open, ";".to_string()));
            insertions.before.push((close, format!("; {count}")));
        } else if reports_iterations && self.has_increment_clause(open) {
            let comma = if self.text(close - 1) == b";" { "" } else { ", " };
            insertions.before.push((close, format!("{comma}(void){count}")));
        }
    }

    /// False for a `for` over a range.
    fn has_increment_clause(&self, open: usize) -> bool {
        let semicolon_after = |at: usize| self.next_outside_brackets(at + 1, &[";"]);
        semicolon_after(open).and_then(semicolon_after).is_some()
    }
}

fn count_down(never_ends: bool) -> String {
    let give_way = if never_ends { "give_way_in_endless_loop" } else { "give_way" };
    format!("(__builtin_is_constant_evaluated() || --::hip_host::iterations_left || ::hip_host::{give_way}())")
}
