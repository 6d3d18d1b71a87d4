//! Writes the format's types as TOML that reads as if by hand.
//!
//! serde makes the document, with everything inline. This only lays it out and adds the comments.

use super::format::actions::StepTable;
use super::format::file::ScenarioFile;
use crate::toml_file::{Field, List};
use anyhow::Result;
use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{Array, Item, Table, Value};

/// A list that would make a key's line longer than this gets a line for each item.
pub const KEY_WIDTH: usize = 100;
/// The same for the lists in a step that is written inline.
const INLINE_STEP_WIDTH: usize = 110;
const INDENT: &str = "  ";

/// Comment lines for the top and the bottom of the file, each with its `#`.
#[derive(Default)]
pub struct FileComments<'a> {
    pub header: &'a [String],
    pub footer: &'a [String],
}

pub fn to_toml(file: &ScenarioFile, comments: FileComments) -> Result<String> {
    let mut document = toml_edit::ser::to_document(file)?;
    Requote.visit_document_mut(&mut document);
    let root = document.as_table_mut();
    if root.get("vars").is_some_and(|vars| vars.to_string().len() > KEY_WIDTH) {
        make_section(root, "vars");
    }
    if let Some(builds) = make_section(root, "builds") {
        builds.set_implicit(true);
        for name in file.builds.get().iter().flat_map(|builds| builds.0.keys()) {
            if let Some(build) = make_section(builds, name) {
                lay_out_keys(build);
            }
        }
    }
    if let Some(procs) = make_section(root, "procs") {
        procs.set_implicit(true);
        for (name, proc) in file.procs.get().iter().flat_map(|procs| &procs.0) {
            if let (Some(table), Some(proc)) = (make_section(procs, name), &proc.value) {
                lay_out_with_steps(table, &proc.steps);
            }
        }
    }
    lay_out_with_steps(root, &file.steps);
    // Only wavetest reads it, so it goes last.
    if let Some(table) = root.remove("imported-for") {
        root.insert("imported-for", table);
        make_section(root, "imported-for");
    }

    let mut text = comment_lines(comments.header, "") + &document.to_string();
    if !comments.footer.is_empty() {
        text += "\n";
        text += &comment_lines(comments.footer, "");
    }
    Ok(text)
}

/// Turns the inline table at `key` into a `[section]`.
fn make_section<'t>(parent: &'t mut Table, key: &str) -> Option<&'t mut Table> {
    let item = parent.get_mut(key)?;
    let mut table = std::mem::take(item).into_table().ok()?;
    table.decor_mut().set_prefix("\n");
    *item = Item::Table(table);
    item.as_table_mut()
}

/// `table` is the whole file or a proc.
fn lay_out_with_steps(table: &mut Table, steps: &Field<List<StepTable>>) {
    lay_out_keys(table);
    steps_inline(table, steps);
}

/// Breaks the `key = value` lines that a list makes too long.
fn lay_out_keys(table: &mut Table) {
    for (key, item) in table.iter_mut() {
        if let Some(list) = item.as_array_mut()
            && key.get().len() + list.to_string().len() > KEY_WIDTH
        {
            one_item_a_line(list, "");
        }
    }
}

fn steps_inline(parent: &mut Table, steps: &Field<List<StepTable>>) {
    let Some((mut key, item)) = parent.get_key_value_mut("steps") else { return };
    let (Some(list), Some(steps)) = (item.as_array_mut(), steps.get()) else { return };
    key.leaf_decor_mut().set_prefix("\n");
    one_step_a_line(list, steps, "");
}

/// `outer` is the indent of the line where the list begins.
fn one_step_a_line(list: &mut Array, steps: &List<StepTable>, outer: &str) {
    let indent = format!("{outer}{INDENT}");
    one_item_a_line(list, outer);
    for (value, step) in list.iter_mut().zip(steps.values()) {
        value.decor_mut().clear();
        if let Some(table) = value.as_inline_table_mut() {
            // A group's own keys are read before its steps.
            let inner = table.remove("steps");
            if table.to_string().len() + indent.len() + ",\n".len() > INLINE_STEP_WIDTH {
                table.iter_mut().for_each(|(key, value)| break_lists(key.get(), value, &indent));
            }
            if let (Some(Value::Array(mut list)), Some(steps)) = (inner, step.steps.get()) {
                one_step_a_line(&mut list, steps, &indent);
                table.insert("steps", Value::Array(list));
            }
        }
        value.decor_mut().set_prefix(format!("\n{}{indent}", comment_lines(&step.comments, &indent)));
    }
}

/// Gives each item a line, in a step's list and in a loop's long one.
fn break_lists(key: &str, value: &mut Value, indent: &str) {
    match value {
        Value::Array(list) if !matches!(key, "shell" | "spawn") => one_item_a_line(list, indent),
        Value::InlineTable(table) if matches!(key, "for" | "with") => {
            let lists = table.iter_mut().filter_map(|(_, value)| value.as_array_mut());
            lists.filter(|list| list.iter().any(Value::is_inline_table)).for_each(|list| one_item_a_line(list, indent));
        }
        _ => {}
    }
}

/// `indent` is that of the line where the list begins.
fn one_item_a_line(list: &mut Array, indent: &str) {
    for item in list.iter_mut() {
        item.decor_mut().set_prefix(format!("\n{indent}{INDENT}"));
    }
    list.set_trailing_comma(true);
    list.set_trailing(format!("\n{indent}"));
}

/// TOML allows no control character in a comment but the tab.
fn comment_lines(lines: &[String], indent: &str) -> String {
    let mut text = String::new();
    for line in lines {
        let line = format!("{indent}{line}").replace(|c: char| c.is_control() && c != '\t', " ");
        text += line.trim_end();
        text += "\n";
    }
    text
}

/// Gives every string the quotes that `quoted` chooses.
struct Requote;

impl VisitMut for Requote {
    fn visit_value_mut(&mut self, value: &mut Value) {
        // toml_edit takes a spelling only by parsing it. Where that fails, its own stays.
        if let Some(requoted) = value.as_str().and_then(|text| quoted(text).parse().ok()) {
            *value = requoted;
        }
        visit_mut::visit_value_mut(self, value);
    }
}

/// Single quotes where they save escapes, as in a regex. Unlike toml_edit, this never leaves a tab
/// unescaped, where it would look like spaces, and never ends a string with four quotes in a row.
fn quoted(text: &str) -> String {
    let is_printable = !text.contains(char::is_control);
    let is_printable_lines = !text.contains(|c: char| c.is_control() && c != '\n');
    if is_printable && !text.contains(['\\', '"']) {
        format!("\"{text}\"")
    } else if is_printable && !text.contains('\'') {
        format!("'{text}'")
    } else if is_printable_lines && !text.contains("'''") && !text.ends_with('\'') {
        // TOML drops a line break that follows the opening quotes.
        format!("'''{}{text}'''", if is_printable { "" } else { "\n" })
    } else {
        // A JSON string is also a TOML string.
        serde_json::Value::from(text).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::{joined, seeded};
    use proptest::prelude::*;

    const PIECES: &[&str] = &["a", " ", "'", "'''", "\"", "\\", "\n", "\r", "\t", "\x1b", "\x7f", "é", "#", "]"];

    fn file_with(comment: &str, patterns: Vec<&str>) -> ScenarioFile {
        let step = |command: &str| StepTable {
            comments: vec![format!("# {comment}")],
            command: Field::new(command),
            expect: Field::new(patterns.clone()),
            ..StepTable::default()
        };
        let group = StepTable { steps: Field::new(vec![step("down")]), ..StepTable::default() };
        let steps = Field::new(vec![step("up"), group]);
        ScenarioFile { program: Field::new(vec!["a.c"]), steps, ..ScenarioFile::default() }
    }

    #[test]
    fn nested_steps_are_indented_with_their_comments() {
        let comments = FileComments { header: &["# Top".to_string()], footer: &["# End".to_string()] };
        let expected = r#"# Top
program = "a.c"

steps = [
  # Why
  { command = "up", expect = ['\d+', "a\tb"] },
  { steps = [
    # Why
    { command = "down", expect = ['\d+', "a\tb"] },
  ] },
]

# End
"#;
        assert_eq!(to_toml(&file_with("Why", vec![r"\d+", "a\tb"]), comments).unwrap(), expected);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn layout_never_changes_the_data(comment in joined(PIECES, 6), text in joined(PIECES, 40)) {
            let file = file_with(&comment, vec![&text; 3]);
            let written = to_toml(&file, FileComments::default()).unwrap();
            prop_assert_eq!(written.parse::<toml::Table>().unwrap(), toml::Table::try_from(&file).unwrap());
        }
    }
}
