//! The machine's devices, as a target's commands list them.

use super::spec::{DeviceSpec, fill};
use crate::matching::matcher::{Found, Matcher};
use anyhow::{Result, bail};

/// Keeps a garbled `index` from filling the memory.
const MAX_DEVICES: usize = 4096;

/// A device's place in a list of these is its number.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Listed {
    /// `None` for a device that has a number but cannot be read.
    pub arch: Option<String>,
    pub uuid: Option<String>,
}

/// Reads the output of the target's `list` command.
pub fn parse(spec: &DeviceSpec, output: &str) -> Result<Vec<Listed>> {
    let template = [spec.arch.clone().unwrap_or("${arch}".to_string())];
    let mut listed = Vec::new();
    for row in Matcher::new(spec.pattern.clone())?.find_all(output) {
        let index = match group(&row, "index").map(|index| index.parse()) {
            None => listed.len(),
            Some(Ok(index)) if index < MAX_DEVICES => index,
            Some(_) => bail!("`{}` has no valid device number", &output[row.range]),
        };
        let groups = row.groups.iter().map(|(name, text)| (name.clone(), text.as_str().into()));
        let arch = match group(&row, "unreadable") {
            Some(_) => None,
            None => Some(fill(&template, &groups.collect())?.concat()),
        };
        listed.resize(listed.len().max(index + 1), Listed::default());
        listed[index] = Listed { arch, uuid: group(&row, "uuid") };
    }
    forget_repeated_uuids(&mut listed);
    Ok(listed)
}

/// Adds the UUIDs in the output of the target's `uuid-list` command, if it shows the same devices.
pub fn add_uuids(spec: &DeviceSpec, output: &str, listed: &mut [Listed]) -> Result<()> {
    let rows: Vec<_> = Matcher::new(spec.uuid_pattern.clone())?.find_all(output).collect();
    if rows.len() == listed.len() {
        listed.iter_mut().zip(&rows).for_each(|(device, row)| device.uuid = group(row, "uuid"));
        forget_repeated_uuids(listed);
    }
    Ok(())
}

fn group(row: &Found, name: &str) -> Option<String> {
    row.group(name).filter(|text| !text.is_empty()).map(str::to_string)
}

/// A UUID that several devices have, as the partitions of one GPU may, identifies none of them.
fn forget_repeated_uuids(listed: &mut [Listed]) {
    let all: Vec<_> = listed.iter().map(|device| device.uuid.clone()).collect();
    for device in listed {
        if all.iter().filter(|uuid| **uuid == device.uuid).count() > 1 {
            device.uuid = None;
        }
    }
}
