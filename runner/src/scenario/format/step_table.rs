//! The macro behind the table of a step's keys.

/// Each row is `field("key"): Type`, and `=> Name` after it makes the key an action. This declares:
///
/// - `StepTable`, the flat serde struct, with a field for each row;
/// - `Action`, the enum with a variant `Name(Box<Name>)` for each action;
/// - `ACTIONS`, with the syntax of each action, from its `Declaration`.
macro_rules! step_table {
    ($( $(#[$attribute:meta])* $field:ident($key:literal): $kind:ty $(=> $action:ident)?, )*) => {
        #[derive(Debug, Default, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[schemars(rename = "step")]
        pub struct StepTable {
            /// Lines to write above the step, each with its `#`. The loader reads none.
            #[serde(skip)]
            pub comments: Vec<String>,
            $(
                $(#[$attribute])*
                #[serde(rename = $key)]
                pub $field: Field<$kind>,
            )*
        }

        impl StepTable {
            /// The keys that the step has, in the order in which they were written.
            pub fn given_keys(&self) -> Vec<GivenKey<'_>> {
                let mut keys = Vec::new();
                $(
                    if let Some(place) = self.$field.place() {
                        keys.push(GivenKey { name: $key, place });
                    }
                )*
                keys.sort_by_key(|key| key.place.key.start);
                keys
            }
        }

        #[derive(Debug)]
        pub enum Action {
            $($( $action(Box<$action>), )?)*
        }

        impl Action {
            pub fn default_name(&self, fill: Fill) -> String {
                match self {
                    $($( Action::$action(action) => action.default_name(fill), )?)*
                }
            }

            pub fn outline(&self) -> Outline<'_> {
                match self {
                    $($( Action::$action(action) => action.outline(), )?)*
                }
            }
        }

        pub const ACTIONS: &[Syntax] = &[$($(
            Syntax {
                key: $key,
                checks: $action::CHECKS,
                options: $action::OPTIONS,
                required: $action::REQUIRED,
                parse: |step, errors| Some(Action::$action(Box::new($action::parse(step, errors)?))),
            },
        )?)*];
    };
}

pub(super) use step_table;
