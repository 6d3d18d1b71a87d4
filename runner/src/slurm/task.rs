//! One element of a job array as `squeue` shows it, and what its state means.

/// The fields that `Task::parse` reads. The reason comes last, since it may be any text.
pub const FORMAT: &str = "%T|%Q|%N|%x|%r";

/// Slurm may still requeue a job that is in one of these.
const ENDED_STATES: [&str; 9] =
    ["BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"];
/// The endings that a bad node can cause. The others come from limits, people or other jobs.
const NODE_FAULT_STATES: [&str; 3] = ["BOOT_FAIL", "FAILED", "NODE_FAIL"];
const HELD_STATES: [&str; 4] = ["REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT", "STOPPED"];
/// Parts of the reasons for waiting that no other job's end can remove, as in `QOSMaxWallDurationPerJobLimit`.
const LASTING_REASONS: [&str; 11] = [
    "BadConstraints",
    "DependencyNeverSatisfied",
    "InvalidAccount",
    "InvalidQOS",
    "NotAllowed",
    "PartitionConfig",
    "PartitionNodeLimit",
    "PartitionTimeLimit",
    "PerJob",
    "PerNode",
    "QOSMin",
];
/// The end of the reason when a node could not start the job, as in "launch failed requeued held".
const LAUNCH_FAILED: &str = "requeued held";

#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub state: String,
    /// Slurm holds a job by giving it priority 0.
    has_priority: bool,
    /// Empty while it waits.
    pub node: String,
    /// The nodes that it may not run on, as a list for `--exclude`.
    pub excluded_nodes: String,
    reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Phase {
    /// For its turn.
    Waiting,
    /// It does not go on until a person releases it or changes a limit.
    Held,
    /// Slurm has put it back and held it, because its node could not start it.
    LaunchFailed,
    /// Also while it starts, is suspended for another job, or is being cleaned up.
    Running,
    Ended,
}

impl Task {
    pub fn parse(fields: &str) -> Option<Self> {
        let mut fields = fields.splitn(5, '|').map(|field| if field == "(null)" { "" } else { field });
        Some(Self {
            state: fields.next()?.to_string(),
            has_priority: fields.next()? != "0",
            node: fields.next()?.to_string(),
            excluded_nodes: fields.next()?.to_string(),
            reason: fields.next()?.to_string(),
        })
    }

    pub fn phase(&self) -> Phase {
        let state = self.state.as_str();
        let is_lasting = LASTING_REASONS.iter().any(|part| self.reason.contains(part));
        match state {
            _ if ENDED_STATES.contains(&state) => Phase::Ended,
            "PENDING" | "REQUEUE_HOLD" if !self.has_priority && self.reason.ends_with(LAUNCH_FAILED) => {
                Phase::LaunchFailed
            }
            _ if HELD_STATES.contains(&state) => Phase::Held,
            "PENDING" if !self.has_priority || is_lasting => Phase::Held,
            "PENDING" | "REQUEUED" | "REQUEUE_FED" => Phase::Waiting,
            _ => Phase::Running,
        }
    }

    pub fn is_being_cleaned_up(&self) -> bool {
        self.state == "COMPLETING"
    }

    pub fn may_be_its_nodes_fault(&self) -> bool {
        NODE_FAULT_STATES.contains(&self.state.as_str()) && !self.node.is_empty()
    }

    /// "RUNNING on n1", or "PENDING: Resources".
    pub fn describe(&self) -> String {
        match (self.node.as_str(), self.reason.as_str()) {
            ("", "" | "None") => self.state.clone(),
            ("", reason) => format!("{}: {reason}", self.state),
            (node, _) => format!("{} on {node}", self.state),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_state_and_reason_has_its_phase() {
        let cases = [
            ("PENDING|7|||Resources", Phase::Waiting),
            ("PENDING|7|||QOSMaxJobsPerUserLimit", Phase::Waiting),
            ("PENDING|7|||ReqNodeNotAvail, UnavailableNodes:n[1-2]", Phase::Waiting),
            ("PENDING|0|||JobHeldAdmin", Phase::Held),
            ("PENDING|0|||a site's own | words", Phase::Held),
            ("PENDING|7|||DependencyNeverSatisfied", Phase::Held),
            ("PENDING|7|||QOSMaxWallDurationPerJobLimit", Phase::Held),
            ("SPECIAL_EXIT|0|||JobHeldUser", Phase::Held),
            ("STOPPED|7|n1||None", Phase::Held),
            ("PENDING|0|||launch failed requeued held", Phase::LaunchFailed),
            ("REQUEUE_HOLD|0|||launch failure limit exceeded requeued held", Phase::LaunchFailed),
            // A hold on a running job takes effect only if it is requeued.
            ("RUNNING|0|n1|(null)|JobHeldUser", Phase::Running),
            ("SUSPENDED|0|n1||None", Phase::Running),
            ("FAILED|7||n[1-2]|BadConstraints", Phase::Ended),
        ];
        for (fields, phase) in cases {
            assert_eq!(Task::parse(fields).unwrap().phase(), phase, "{fields}");
        }
    }
}
