use super::*;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Shelf {
    label: Field<String>,
    sizes: Field<OneOrMore<f64>>,
    inner: Field<List<Shelf>>,
    anything: Field<Value>,
}

/// Gives the labels that could be read.
impl Parse for Shelf {
    type Parsed = Vec<String>;

    fn parse(&self, _: &Place, errors: &mut Errors) -> Option<Vec<String>> {
        let inner = self.inner.parse(errors).unwrap_or_default();
        Some(self.label.get().cloned().into_iter().chain(inner.concat()).collect())
    }
}

fn read_shelf(text: &str) -> Partial<Vec<String>> {
    read::<Shelf>(&Source::new("t", text))
}

/// Each error's message, behind the text that it points at.
fn errors_in(text: &str) -> Vec<String> {
    let describe = |error: Diagnostic| format!("{}: {}", &text[error.span.unwrap().range], error.message);
    read_shelf(text).errors.into_iter().map(describe).collect()
}

#[test]
fn an_error_hides_neither_the_next_error_nor_the_next_value() {
    let text = "label = 1\ninner = [{ lable = 'a', sizes = [1, 'x', true] }, 7, { label = 'b', sizes = 2 }]";
    let expected = [
        "1: expected a string, found integer",
        "lable: unknown key `lable`",
        "'x': expected a number, found string",
        "true: expected a number, found boolean",
        "7: expected a table, found integer",
    ];
    assert_eq!(errors_in(text), expected);
    assert_eq!(read_shelf(text).value.unwrap(), ["b"]);
}

#[test]
fn an_unknown_key_gets_the_nearest_key_or_all_of_them() {
    let hint = |text| read_shelf(text).errors.remove(0).hint.unwrap();
    assert_eq!(hint("size = 1"), "did you mean `sizes`?");
    assert_eq!(hint("colour = 1"), "the keys here are `label`, `sizes`, `inner`, `anything`");
}

#[test]
fn deep_nesting_is_an_error_and_not_a_stack_overflow() {
    let level = format!("{{ {} = ", ["a"; 20].join("."));
    let text = format!("anything = {}1{}", level.repeat(20), " }".repeat(20));
    let errors = read_shelf(&text).errors;
    assert_eq!(errors[0].message, "tables and lists are nested more than 200 deep");
}
