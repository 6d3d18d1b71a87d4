//! A scenario's `matrix`, in either form. `plan` turns it into tests.

use crate::diagnostics::source::Located;
use crate::expr::data::Data;
use crate::scenario::format::file::MatrixTable;
use crate::scenario::format::values::{Constant, check_variable_name};
use crate::scenario::model::{Matrix, Row};
use crate::toml_file::{Errors, Field, Item, Map, OrTable};
use minijinja::value::ValueKind;

pub(super) fn matrix(field: &Field<MatrixTable>, errors: &mut Errors) -> Matrix {
    let Some(Item { place, value: Some(table) }) = field.item() else { return Matrix::Lists(Vec::new()) };
    match table {
        OrTable::Table(lists) => Matrix::Lists(lists.parse_each(|name, item| {
            check_variable_name(name, &item.place.key, errors);
            // The name is kept after an error, so that its uses are not reported as well.
            let stand_in = Located { value: Data::Constant(vec![0].into()), span: errors.span(&item.place.value) };
            Some(item.parse(errors).unwrap_or(stand_in))
        })),
        OrTable::Plain(rows) => {
            if rows.0.is_empty() {
                errors.add(&place.value, "this list is empty, so the scenario would never run");
            }
            Matrix::Rows(rows.0.iter().filter_map(|item| row(item, errors)).collect())
        }
    }
}

fn row(item: &Item<Map<Constant>>, errors: &mut Errors) -> Option<Located<Row>> {
    let values = item.value.as_ref()?.parse_each(|name, cell| {
        check_variable_name(name, &cell.place.key, errors);
        let value = cell.parse(errors)?;
        if matches!(value.kind(), ValueKind::Seq | ValueKind::Map) && !name.starts_with('_') {
            let hint = format!("call it `_{name}`, which keeps it out of the name");
            errors.add_with_hint(&cell.place.key, "a list or a table cannot be part of a test's name", Some(hint));
        }
        Some(value)
    });
    Some(Located { value: values, span: errors.span(&item.place.value) })
}
