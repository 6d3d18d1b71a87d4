//! Where what a script builds ends up.
//!
//! DejaGnu builds into the script's output folder, and wavetest into its cache. Most scripts only
//! pass paths along, so each path becomes `${binary}` or `${builds.NAME}`. For one that leans on the
//! folder itself, every product is copied to the scratch folder under its own name.

use std::path::Path;
use std::rc::Rc;

use super::context::{Interp, Product};
use super::paths::{normalize, split_extension, tail};
use crate::import::eval::holes::{Hole, SCRATCH};
use crate::import::eval::{Outcome, todo};
use crate::import::formula::{self, Formula, variable};
use crate::import::steps::{Action, Build, Draft, Load, Part, edit_all, flatten};

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-+./".contains(c)
}

fn build_expression(name: &str) -> Formula {
    let builds = variable("builds");
    if formula::is_name(name) { builds.field(name) } else { builds.item(formula::text(name)) }
}

impl Interp {
    pub(super) fn register(&mut self, output: &str, build: Build) -> Outcome<()> {
        let Some(name) = self.name_in_scratch(output) else {
            return todo("a program is built outside the script's output folder");
        };
        let file = tail(&name).trim_start_matches('.');
        let main = self.suite.layout.main.as_deref().unwrap_or(split_extension(tail(&build.sources[0])).0);
        // The `program` is built before any step has run.
        let flags = build.flags.concat();
        let is_from_run =
            |formula: &Formula| formula.variables().iter().all(|name| matches!(*name, "compiler" | "target"));
        let is_main =
            build.kind == "executable" && main == file && self.holes.formulas_in(&flags).iter().all(is_from_run);
        let (load, expr) = if is_main && *self.scenario.program.get_or_insert_with(|| build.clone()) == build {
            self.holes.first_source = build.sources.first().cloned();
            (Load::Program, variable("binary"))
        } else {
            let mut names = std::iter::once(file.to_owned()).chain((2..).map(|n| format!("{n}-{file}")));
            let is_free = |name: &String| self.scenario.builds.get(name).is_none_or(|other| *other == build);
            let free = names.find(is_free).unwrap_or_default();
            self.scenario.builds.insert(free.clone(), build);
            (Load::Build(free.clone()), build_expression(&free))
        };
        let mark = self.holes.mark(Hole::Path(expr))?;
        if self.suite.layout.in_scratch {
            let words = ["cp", "--remove-destination", &mark, &name].map(|word| self.template(word));
            let words = words.into_iter().collect::<Outcome<_>>()?;
            self.emit(Action::Shell { words, keep: None, must_succeed: true })?;
        }
        self.suite.needed.in_scratch |= !name.chars().all(is_name_char);
        let is_rebuilt = Rc::make_mut(&mut self.state.session.products)
            .insert(name, Product { load: Some(load), mark, flags })
            .is_some();
        self.state.session.has_stale_program |= is_rebuilt && self.state.session.debugger_running;
        Ok(())
    }

    pub(super) fn name_in_scratch(&self, path: &str) -> Option<String> {
        let path = self.holes.known(path).ok()?;
        normalize(Path::new(path.strip_prefix(SCRATCH)?.trim_start_matches('/')))
    }

    fn product(&self, path: &str) -> Option<&Product> {
        self.state.session.products.get(&self.name_in_scratch(path)?)
    }

    /// The path to give the linker for `path`.
    pub(super) fn link_input(&self, path: &str) -> Option<String> {
        self.product(path).map(|product| product.mark.clone())
    }

    pub(super) fn build_of(&self, path: &str) -> Option<&Build> {
        match self.product(path)?.load.as_ref()? {
            Load::Build(name) => self.scenario.builds.get(name),
            _ => self.scenario.program.as_ref(),
        }
    }

    pub(super) fn loadable(&self, path: &str) -> Option<Load> {
        self.product(path).filter(|_| !self.suite.layout.in_scratch)?.load.clone()
    }

    /// Notes that the script treats `path` as a file in its folder, in case it is a product.
    pub(super) fn handles_as_file(&mut self, path: &str) {
        self.suite.needed.in_scratch |= self.product(path).is_some();
    }

    /// Replaces each path of something built, as text or as a regex, by that product's mark.
    pub fn link_products(&self, text: &str) -> String {
        if self.suite.layout.in_scratch || text.is_ascii() {
            return text.into();
        }
        let mut parts = text.split(SCRATCH);
        let mut linked = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            linked += &match self.leading_product(part) {
                Some((product, length)) => format!("{}{}", product.mark, &part[length..]),
                None => format!("{SCRATCH}{part}"),
            };
        }
        linked
    }

    /// The product whose name `text` starts with, and that name's length there.
    fn leading_product(&self, text: &str) -> Option<(&Product, usize)> {
        let in_name = |c: char| is_name_char(c) || c == '\\';
        let longest = text.find(|c| !in_name(c)).unwrap_or(text.len());
        // What follows a name without a break may be regex syntax, as in `NAME.*` and `NAME\.`.
        let is_syntax = |rest: &str| rest.chars().all(|c| ".\\+".contains(c)) || fixed!(r"\A\\[rnsM]").is_match(rest);
        let mut ends = (1..=longest).rev().filter(|&end| text.get(end..longest).is_some_and(is_syntax));
        ends.find_map(|end| {
            let name = self.holes.known(&text[..end]).ok()?.replace('\\', "");
            Some((self.state.session.products.get(name.trim_start_matches('/'))?, end))
        })
    }

    /// Fills in the flags, which may name what was built after them, and drops inlined objects.
    pub(super) fn finish_builds(&mut self) -> Outcome<()> {
        let (mut program, mut builds) = (self.scenario.program.take(), std::mem::take(&mut self.scenario.builds));
        for flag in program.iter_mut().chain(builds.values_mut()).flat_map(|build| &mut build.flags) {
            *flag = self.template(flag)?;
        }
        (self.scenario.program, self.scenario.builds) = (program, builds);
        let uses = self.uses();
        self.drop_writes_of_sources(&uses)?;
        self.scenario.builds.retain(|name, build| build.kind != "object" || uses.has_path(name));

        // DejaGnu compiles by full path, and a script may expect the debugger to show it.
        for build in self.scenario.program.iter_mut().chain(self.scenario.builds.values_mut()) {
            build.by_full_path = build.sources.iter().any(|source| uses.has_full_path(source));
        }
        self.suite.needed.in_scratch |= self.sources_name_a_product();

        let (scenario, needed) = (&self.scenario, &mut self.suite.needed);
        // A product that the script never names is found by another in their common folder.
        needed.in_scratch |= scenario.program.is_some() && !uses.has_program();
        for (name, build) in &scenario.builds {
            needed.in_scratch |= !uses.has_path(name) || (build.kind == "shared-library" && uses.has_name(name));
        }
        // A `program` is named after its first source. The first executable can still be the
        // `program` if nothing looks at its name.
        let first = scenario.builds.iter().find(|(_, build)| build.kind == "executable").map(|(name, _)| name);
        if scenario.program.is_none() && needed.main.is_none() {
            needed.main = first.filter(|name| !uses.has_name(name)).cloned();
        }
        Ok(())
    }

    /// A generated source is under `programs/`, and the debugger knows it by that path.
    fn drop_writes_of_sources(&mut self, uses: &Uses) -> Outcome<()> {
        let names: Vec<String> =
            self.scenario.generated.keys().filter_map(|file| Some(file.file_name()?.to_str()?.into())).collect();
        if names.iter().any(|name| uses.texts.iter().any(|text| text.contains(&format!("/{name}")))) {
            return todo("the script goes on to use the path of a source that it generated");
        }
        let is_source = |step: &Draft| matches!(&step.action, Action::Write { path, .. } if names.iter().any(|name| name == tail(path)));
        self.out.steps.retain(|step| !is_source(step));
        edit_all(&mut self.out.steps, &mut |step| {
            step.children_mut().into_iter().for_each(|steps| steps.retain(|step| !is_source(step)))
        });
        Ok(())
    }

    fn sources_name_a_product(&self) -> bool {
        let quoted: Vec<_> =
            self.state.session.products.keys().flat_map(|name| [format!("\"{name}\""), format!("/{name}\"")]).collect();
        let names_one = |text: String| quoted.iter().any(|name| text.contains(name));
        self.state.session.products.len() > 1
            && self.scenario.files.iter().any(|file| self.suite_text(file).is_ok_and(names_one))
    }

    fn uses(&self) -> Uses {
        let builds = self.scenario.program.iter().chain(self.scenario.builds.values());
        let mut uses = Uses { texts: builds.flat_map(|build| build.flags.clone()).collect(), loads: Vec::new() };
        for step in flatten(&self.out.steps) {
            let mut templates = step.templates();
            templates.truncate(templates.len() - usize::from(step.name.is_some()));
            if let Action::Restart(restart) = &step.action {
                uses.loads.push(restart.load.clone());
                templates.drain(..usize::from(matches!(restart.load, Load::Build(_))));
            }
            uses.texts.extend(templates.into_iter().map(|text| text.replace(r"[^\n]", ".").replace('\\', "")));
            let formulas =
                step.parts().into_iter().filter_map(|part| if let Part::Formula(it) = part { Some(it) } else { None });
            uses.texts
                .extend(formulas.filter(|it| it.mentions("builds") || it.mentions("binary")).map(Formula::to_string));
        }
        uses
    }
}

/// Everywhere that a scenario could refer to a product.
struct Uses {
    texts: Vec<String>,
    loads: Vec<Load>,
}

impl Uses {
    fn has_hole(&self, expression: &str) -> bool {
        self.texts.iter().any(|text| {
            text.match_indices(expression).any(|(at, _)| !text[at + expression.len()..].starts_with(is_name_char))
        })
    }

    fn has_full_path(&self, source: &str) -> bool {
        self.texts.iter().any(|text| text.contains(&format!("/{source}")))
    }

    fn has_program(&self) -> bool {
        self.loads.contains(&Load::Program) || self.has_hole("binary")
    }

    fn has_path(&self, name: &str) -> bool {
        self.loads.contains(&Load::Build(name.into())) || self.has_hole(&build_expression(name).to_string())
    }

    /// Whether the file's name is spelt out, other than as the start of a source's.
    fn has_name(&self, name: &str) -> bool {
        let hole = build_expression(name).to_string();
        let mut texts = self.texts.iter().filter(|text| text.contains(name)).map(|text| text.replace(&hole, ""));
        let is_source = |rest: &str| fixed!(r"\A[0-9]*\.c").is_match(rest);
        texts.any(|text| text.match_indices(name).any(|(at, _)| !is_source(&text[at + name.len()..])))
    }
}
