//! Paths as text. The script's output folder becomes the test's scratch folder.

use std::path::{Component, Path};

use crate::import::eval::holes::{PROGRAMS, SCRATCH};

pub fn output_file(name: &str) -> String {
    join(&SCRATCH.to_string(), name)
}

pub fn join(folder: &str, name: &str) -> String {
    match name {
        "" => folder.into(),
        _ if name.starts_with(['/', SCRATCH, PROGRAMS]) || folder.is_empty() => name.into(),
        _ => format!("{}/{name}", folder.trim_end_matches('/')),
    }
}

pub fn tail(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

pub fn split_extension(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('.').filter(|&dot| !path[dot..].contains('/')).unwrap_or(path.len()))
}

/// Resolves `.` and `..` by the text alone; nothing if the path leaves its root.
pub fn normalize(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(part) => parts.push(part.to_str()?),
            Component::ParentDir => drop(parts.pop()?),
            Component::CurDir => {}
            _ => return None,
        }
    }
    Some(parts.join("/"))
}
