//! The JSON Schema of scenario files, derived from the format's types.

use super::format::actions::{ACTIONS, Syntax};
use super::format::file::ScenarioFile;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Map, Value, json};

pub fn schema() -> Value {
    let generator = SchemaSettings::draft07().with_transform(RecursiveTransform(tidy)).into_generator();
    let mut schema = generator.into_root_schema_for::<ScenarioFile>().to_value();
    let step = &mut schema["definitions"]["step"];
    step["oneOf"] = ACTIONS.iter().map(has_action).collect();
    step["dependencies"] = dependencies().into();
    schema
}

fn tidy(schema: &mut Schema) {
    // A key that is left out has no value, which serde spells as a default of null.
    schema.remove("default");
    // A doc comment's line breaks are there for the source file's sake.
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

fn has_action(action: &Syntax) -> Value {
    json!({ "required": [action.key] })
}

/// A check or an option needs one of the actions that take it, and an action its required options.
fn dependencies() -> Map<String, Value> {
    let mut dependencies = Map::new();
    for action in ACTIONS {
        for key in action.checks.iter().chain(action.options) {
            let takers: Vec<_> = ACTIONS.iter().filter(|other| other.takes(key)).map(has_action).collect();
            dependencies.insert(key.to_string(), json!({ "anyOf": takers }));
        }
        if !action.required.is_empty() {
            dependencies.insert(action.key.to_string(), action.required.iter().map(|option| option.key).collect());
        }
    }
    dependencies
}
