//! From a flat step to a typed one. Each action parses its own keys.

use crate::diagnostics::source::Span;
use crate::scenario::format::actions::{ACTIONS, ALL_CHECKS, GivenKey, StepTable, Syntax, WITH_EVERY_ACTION};
use crate::scenario::model::{Checks, MAX_NESTING, Step};
use crate::toml_file::{Errors, Field, Item, List, OneOrMore, Place, Shape};
use std::collections::HashMap;

/// Steps with errors may be left out.
pub(super) fn steps(field: &Field<List<StepTable>>, depth: usize, errors: &mut Errors) -> Vec<Step> {
    let Some(Item { place, value: Some(List(items)) }) = field.item() else { return Vec::new() };
    if depth > MAX_NESTING {
        let bracket = errors.span(&place.value).narrowed_to("[");
        errors.add(&bracket.range, "steps are nested more than 32 deep");
        return Vec::new();
    }
    if items.is_empty() {
        errors.add(&place.value, "`steps` is empty, so it checks nothing");
    }
    let mut steps = Vec::with_capacity(items.len());
    steps.extend(items.iter().filter_map(|item| step(item.value.as_ref()?, &item.place, depth, errors)));
    check_names_differ(&steps, errors);
    steps
}

fn check_names_differ(steps: &[Step], errors: &mut Errors) {
    let mut seen = HashMap::new();
    for name in steps.iter().flat_map(|step| &step.name) {
        let Some(text) = name.constant() else { continue };
        if let Some(first) = seen.insert(text.clone(), &name.span) {
            let message = format!("the name `{text}` is used twice in one group; first on line {}", first.line());
            errors.add(&name.span.range, message);
        }
    }
}

/// Every key is parsed, also in a step whose action is wrong, so that all errors come at once.
fn step(table: &StepTable, place: &Place, depth: usize, errors: &mut Errors) -> Option<Step> {
    let keys = table.given_keys();
    let syntax = sole_action(&keys, place, errors);
    let action = syntax.and_then(|syntax| (syntax.parse)(table, errors));
    if syntax.is_some_and(|syntax| syntax.takes("expect")) {
        check_one_pattern_is_counted(table, &keys, errors);
    }
    let has_checks = keys.iter().any(|key| ALL_CHECKS.contains(&key.name));
    Some(Step {
        span: span_of(table, &keys, place, errors),
        name: table.name.parse(errors),
        when: table.when.parse(errors),
        requires: table.requires.parse(errors),
        timeout: table.timeout.parse(errors),
        timeout_factor: table.timeout_factor.parse(errors),
        xfail: table.xfail.parse(errors).map(Box::new),
        kfail: table.kfail.parse(errors).map(Box::new),
        checks: has_checks.then(|| Box::new(checks(table, errors))),
        steps: steps(&table.steps, depth + 1, errors),
        action: action?,
    })
}

/// What a report shows of the step: all of it, but of a group only the word `steps`.
fn span_of(table: &StepTable, keys: &[GivenKey], place: &Place, errors: &Errors) -> Span {
    if let Some(steps) = table.steps.place() {
        return errors.span(&steps.key);
    }
    // The place of a `[[steps]]` table is only its header.
    let end = keys.iter().map(|key| key.place.value.end).fold(place.value.end, usize::max);
    errors.span(&(place.value.start..end))
}

fn sole_action(keys: &[GivenKey], place: &Place, errors: &mut Errors) -> Option<&'static Syntax> {
    let mut actions = keys.iter().filter_map(|key| Some((key, Syntax::of(key.name)?)));
    let Some((action, syntax)) = actions.next() else {
        // An unknown key has been reported, and is most likely the action, misspelt.
        let has_unknown_key = place.shape != Shape::Table { keys: keys.len() };
        if !has_unknown_key {
            let names: Vec<_> = ACTIONS.iter().map(|action| action.key).collect();
            let hint = format!("give it one of: {}", names.join(", "));
            errors.add_with_hint(&place.value, "this step has no action", Some(hint));
        }
        return None;
    };
    if let Some((second, _)) = actions.next() {
        let message = format!("a step has one action, but this has `{}` and `{}`", action.name, second.name);
        errors.add(&second.place.key, message);
        return None;
    }
    check_options(action, syntax, keys, errors);
    Some(syntax)
}

fn check_options(action: &GivenKey, syntax: &Syntax, keys: &[GivenKey], errors: &mut Errors) {
    for key in keys {
        if key.name != action.name && !syntax.takes(key.name) && !WITH_EVERY_ACTION.contains(&key.name) {
            errors.add(&key.place.key, format!("`{}` does not go with `{}`", key.name, action.name));
        }
    }
    for option in syntax.required {
        if keys.iter().all(|key| key.name != option.key) {
            errors.add(&action.place.key, format!("`{}` needs `{} = {:?}`", action.name, option.key, option.example));
        }
    }
}

fn check_one_pattern_is_counted(table: &StepTable, keys: &[GivenKey], errors: &mut Errors) {
    let patterns = table.expect.get().map_or(usize::from(table.expect.is_given()), OneOrMore::count);
    let texts = table.contains.get().map_or(usize::from(table.contains.is_given()), OneOrMore::count);
    if patterns + texts == 1 {
        return;
    }
    for key in keys.iter().filter(|key| ["count", "collect"].contains(&key.name)) {
        errors.add(
            &key.place.key,
            format!("`{}` needs `expect` with one pattern, or else `contains` with one text", key.name),
        );
    }
}

fn checks(table: &StepTable, errors: &mut Errors) -> Checks {
    let mut lists = [table.expect.parse(errors), table.contains.parse(errors)].into_iter().flatten();
    Checks {
        expect: lists.next().unwrap_or_default(),
        also_contains: lists.next().unwrap_or_default(),
        fields: table.fields.parse(errors),
        value: table.value.parse(errors),
        forbid: table.forbid.parse(errors).unwrap_or_default(),
        count: table.count.parse(errors),
        collect: table.collect.parse(errors),
        expect_file: table.expect_file.parse(errors),
        cases: table.cases.parse(errors).unwrap_or_default(),
    }
}
