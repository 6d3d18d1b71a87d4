//! Variables and arrays. An array becomes one table in the scenario once a reply names an element of it.

use super::holes::Kind;
use super::state::TABLE;
use super::{
    Application, Arg, Commands, Interp, Outcome, done, flag, glob_matches, todo, within_limit, wrong_arguments,
};
use crate::import::formula::{self, Formula};
use crate::import::tcl::script::{Command, Piece};

/// The variable in `set NAME [command]`.
pub fn assigned_by(command: &Command) -> Option<&str> {
    let [set, name, value] = &command.words[..] else { return None };
    match (&set.pieces[..], &name.pieces[..], &value.pieces[..]) {
        ([Piece::Text(set)], [Piece::Text(name)], [Piece::Script(_)]) if set == "set" => Some(name),
        _ => None,
    }
}

/// An element of an array that is a table.
struct Element {
    /// The Tcl variable that holds the table.
    holder: String,
    table: Formula,
    key: Formula,
}

impl<A: Application> Interp<A> {
    pub(super) const VARIABLES: Commands<A> = &[
        ("set", |interp, args| match args {
            [name] => interp.read(name),
            [name, value] => interp.write(name, value.text.clone()),
            _ => wrong_arguments(),
        }),
        ("unset", |interp, args| {
            args.iter().filter(|name| !name.starts_with('-')).try_for_each(|name| interp.unset(name))?;
            done()
        }),
        ("append", |interp, args| {
            let Some((name, more)) = args.split_first() else { return wrong_arguments() };
            let value = more.iter().fold(interp.read_or(name, "")?, |value, more| value + more);
            interp.write(name, value)
        }),
        ("incr", |interp, args| {
            let Some(name) = args.first() else { return wrong_arguments() };
            let old = interp.read_or(name, "0")?;
            let value =
                interp.computed(&mut |interp| interp.binary("+", &old, args.get(1).map_or("1", |step| step)))?;
            interp.write(name, value)
        }),
        ("array", Self::array),
        ("info", Self::info),
    ];

    fn table_of(&mut self, array: &str) -> Outcome<Formula> {
        let (level, key) = self.state.locate(&format!("{}{TABLE}", self.holes.known(array)?));
        let table = self.state.frames[level].table(&key, &mut self.holes)?;
        self.formula_of(&table, Kind::Table)
    }

    fn is_table(&self, array: &str) -> bool {
        self.state.get(&format!("{array}{TABLE}")).is_some()
    }

    fn element(&mut self, name: &str) -> Outcome<Option<Element>> {
        let Some((array, index)) = name.strip_suffix(')').and_then(|name| name.split_once('(')) else {
            return Ok(None);
        };
        if name.ends_with(TABLE) || (self.holes.is_known(index) && !self.is_table(array)) {
            return Ok(None);
        }
        let (table, key) = (self.table_of(array)?, self.holes.as_text(index)?);
        Ok(Some(Element { holder: format!("{array}{TABLE}"), table, key }))
    }

    pub fn read(&mut self, name: &str) -> Outcome {
        if let Some(Element { table, key, .. }) = self.element(name)? {
            return self.holes.reply(table.item(key), Kind::Text);
        }
        let name = self.holes.known(name)?;
        let message = || format!("can't read \"{name}\": no such variable");
        if let Some(is_set) = self.state.take_doubt(&self.state.locate(&name)) {
            let is_set = self.truth(&self.holes.decided(&is_set, self.out.facts()))?;
            self.raise_unless(is_set, &message())?;
        }
        match self.state.get(&name) {
            Some(value) => Ok(self.holes.decided(value, self.out.facts())),
            // Scripts have such slips in branches that nobody has taken.
            None if !self.out.facts().is_empty() && self.is_surely_unset(&name) => self.raise(&message()),
            None => {
                self.suite.note_missing(&name);
                todo(format!("`${name}` has no value when importing"))
            }
        }
    }

    fn is_surely_unset(&self, name: &str) -> bool {
        let (level, key) = self.state.locate(name);
        let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        // A loop's first trial may come to a read before the write of an earlier turn.
        is_plain && !self.in_library && self.loops.current.is_none() && (level > 0 || !A::may_set_global(self, &key))
    }

    pub fn read_or(&mut self, name: &str, default: &str) -> Outcome {
        if let Some(Element { table, key, .. }) = self.element(name)? {
            return self.holes.reply(table.item(key).filter("default", [formula::text(default)]), Kind::Text);
        }
        let name = self.holes.known(name)?;
        // A loop starts what it carries off as empty, or as 0.
        let location = self.state.locate(&name);
        if self.loops.carries(&location) {
            self.state.take_doubt(&location);
        }
        if self.loops.carries(&location) || self.state.exists(&name)? { self.read(&name) } else { Ok(default.into()) }
    }

    pub fn write(&mut self, name: &str, value: String) -> Outcome {
        if let Some(Element { holder, table, key }) = self.element(name)? {
            if self.holes.kind_of(&value).is_none() {
                return todo("a reply names an element of an array that holds patterns");
            }
            let table = table.filter("put", [key, self.formula_of(&value, Kind::Text)?]);
            let table = self.holes.reply(table, Kind::Table)?;
            return self.write(&holder, table).map(|_| value);
        }
        let name = self.holes.known(name)?;
        self.spend(value.len() / 500)?;
        let location = self.state.locate(&name);
        let value = self.write_through(&location, within_limit(value)?)?;
        self.note_assignment(location.0, &name, &value);
        self.state.set(&name, value.clone());
        self.out.changed.extend((!value.is_ascii()).then_some(location));
        Ok(value)
    }

    fn unset(&mut self, name: &str) -> Outcome<()> {
        if self.element(name)?.is_some() {
            return todo("`unset` of an element that a reply may have named");
        }
        let name = self.holes.known(name)?;
        self.state.unset(&name);
        if let (0, key) = self.state.locate(&name)
            && let Some(variable) = key.strip_prefix("env(")
        {
            self.state.set(&format!("::unset_env({variable}"), String::new());
        }
        Ok(())
    }

    fn array(&mut self, args: &[Arg]) -> Outcome {
        let [action, name, rest @ ..] = args else { return wrong_arguments() };
        let mut elements = self.state.elements(name);
        if let ("names" | "get", [glob]) = (&**action, rest) {
            let glob = self.holes.known(glob)?;
            elements.retain(|(index, _)| glob_matches(&glob, index));
        }
        match (&**action, rest) {
            ("set", [pairs]) => {
                for pair in self.holes.split(pairs)?.chunks_exact(2) {
                    self.write(&format!("{}({})", name.text, pair[0]), pair[1].clone())?;
                }
                return done();
            }
            ("names", [index]) if elements.len() == 1 && elements[0].0 == **index && !self.is_table(name) => {
                let exists = self.truth(&self.state.whether_exists(&format!("{}({})", name.text, index.text))?)?;
                return self.holes.choice(&exists.into(), &self.holes.list(&[index]), "");
            }
            ("unset", []) => return self.invoke_with("unset", &[name]),
            ("size", []) if self.is_table(name) => {
                let size = self.table_of(name)?.filter("length", []);
                return self.holes.reply(size, Kind::Integer);
            }
            ("names", []) if self.is_table(name) => {
                let names = self.table_of(name)?.filter("list", []);
                return self.holes.reply(names, Kind::List);
            }
            ("exists", []) => return flag(self.state.exists(name)? && self.state.get(name).is_none()),
            _ if self.is_table(name) => return todo(super::holes::TAKEN_APART),
            _ => {}
        }
        elements.iter().try_for_each(|(index, _)| self.state.exists(&format!("{}({index})", name.text)).map(drop))?;
        // Tcl promises no order, so any will do.
        match &**action {
            "size" => Ok(elements.len().to_string()),
            "names" => Ok(self.holes.list(&Vec::from_iter(elements.into_iter().map(|(index, _)| index)))),
            "get" => Ok(self.holes.list(&Vec::from_iter(elements.into_iter().flat_map(<[String; 2]>::from)))),
            action => todo(format!("`array {action}` has no equivalent")),
        }
    }

    pub fn info(&mut self, args: &[Arg]) -> Outcome {
        match args {
            [what, name] if what.starts_with("exist") => {
                if let Some(Element { table, key, .. }) = self.element(name)? {
                    return self.when(key.op("in", table));
                }
                let name = self.holes.known(name)?;
                let answer = self.holes.decided(&self.state.whether_exists(&name)?, self.out.facts());
                let (exists, (frame, key)) = (answer != "0", self.state.locate(&name));
                let variable =
                    key.strip_prefix("env(").filter(|_| frame == 0 && !exists).map(|it| it.trim_end_matches(')'));
                if let Some(variable) = variable.filter(|it| !self.scenario.answers.unset.iter().any(|own| own == it)) {
                    self.scenario.answers.unset.push(variable.into());
                }
                self.questions += usize::from(variable.is_some());
                if !exists {
                    self.suite.note_missing(&name);
                }
                Ok(answer)
            }
            [what, name] if what.starts_with("proc") && !name.contains(['*', '?', '[']) => {
                Ok(if self.state.procs.get(&self.qualified(name)).is_some() {
                    name.text.clone()
                } else {
                    String::new()
                })
            }
            _ => todo(format!("`info {}` has no equivalent", super::optional(args, 0))),
        }
    }
}
