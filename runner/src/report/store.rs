//! The results folder during a run. Each event reaches the journal as it happens.

use super::own_files;
use crate::files::{self, Cannot};
use crate::nextest;
use crate::results::file::Version;
use crate::results::layout::{JOURNAL, LOGS, RESULTS, earlier_folder, test_folder};
use crate::results::{self, Ending, Event, Results, TestResult};
use anyhow::{Result, bail};
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Held by whoever writes to the folder. It also marks the folder as wavetest's.
const LOCK: &str = ".wavetest.lock";
/// Held by one of a shared run's processes while it joins. It lists the shared runs that began here.
const JOINING: &str = ".joining.lock";
/// Keeping `gdb.sum` and `results.json` current takes at most one part in this many of a run.
const SNAPSHOT_SHARE: u32 = 50;
/// How long one of nextest's processes takes to start and join. A slower one costs only time.
const JOINING_TIME: Duration = Duration::from_millis(250);
const JOINING_POLL: Duration = Duration::from_millis(2);

/// The right to write to a results folder.
pub struct Claim {
    pub out: PathBuf,
    lock: File,
    /// The run that this process shares with others, as under nextest.
    shared_id: Option<String>,
    /// Held until the journal is begun or joined.
    joining: Option<File>,
}

impl Claim {
    pub fn new(out: &Path, shared_id: Option<String>) -> Result<Self> {
        files::create_folder(out)?;
        let out = out.canonicalize().cannot("open", out)?;
        for name in super::FILES.iter().chain([&JOURNAL]) {
            own_files::check_replaceable(&out.join(name))?;
        }
        if out.join(LOGS).exists() && !out.join(LOCK).exists() && !results::file::exist_in(&out) {
            bail!("{} has a {LOGS}/ folder that wavetest did not make; choose another --out", out.display());
        }
        let lock = files::open_lock(&out.join(LOCK))?;
        let mut claim = Self { out, lock, shared_id, joining: None };
        match claim.shared_id.clone() {
            Some(id) => claim.lock_shared(&id)?,
            None => claim.lock_alone()?,
        }
        Ok(claim)
    }

    fn lock_alone(&self) -> Result<()> {
        match self.lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another run is writing to {}; choose another --out", self.out.display())
            }
            locked => locked.cannot("lock", &self.out),
        }
    }

    /// The first process of a shared run must find the folder unused. The others join it.
    fn lock_shared(&mut self, id: &str) -> Result<()> {
        let path = self.out.join(JOINING);
        let mut joining = files::open_lock(&path)?;
        joining.lock().cannot("lock", &path)?;
        let current = shared_id_in(&self.out.join(JOURNAL));
        if current.as_deref() != Some(id) {
            let began_here = std::fs::read_to_string(&path).cannot("read", &path)?.lines().any(|line| line == id);
            if began_here && current.is_some() {
                bail!("another run has replaced this run's results in {}; choose another --out", self.out.display());
            }
            self.lock_alone()?;
            writeln!(joining, "{id}").cannot("write", &path)?;
        }
        self.joining = Some(joining);
        self.lock.lock_shared().cannot("lock", &self.out)
    }

    /// Makes the results that are here say that a later command failed, so that they cannot pass
    /// for its own. No result is lost: `--resume` goes on from them.
    pub fn mark_refused(&self, cause: &str) -> Result<()> {
        let mut results = results::file::read_folder(&self.out)?;
        results.ending =
            Ending::Error(format!("these are the results of an earlier run; the latest was refused: {cause}"));
        if let Err(error) = super::write_all(&results, &self.out) {
            let derived = super::FILES.iter().filter(|name| **name != RESULTS);
            derived.for_each(|name| _ = files::remove(&self.out.join(name)));
            return Err(error);
        }
        files::remove(&self.out.join(JOURNAL))
    }

    /// Removes the reports, which would otherwise pass for those of the run to come.
    fn remove_reports(&self) -> Result<()> {
        super::FILES.iter().try_for_each(|name| files::remove(&self.out.join(name)))
    }

    /// Removes all that an earlier run left.
    pub fn clear(&self) -> Result<()> {
        self.remove_reports()?;
        files::remove(&self.out.join(JOURNAL))?;
        own_files::remove_logs(&self.out)
    }

    pub fn remove_logs_of(&self, test: &str) -> Result<()> {
        own_files::make_room(&self.out.join(test_folder(test)))
    }

    /// Moves a result's logs out of a rerun's way. They are deleted once the rerun has a result.
    pub fn set_logs_aside(&self, test: &mut TestResult) -> Result<()> {
        let (own, aside) = (test_folder(&test.id.label()), earlier_folder(&test.id.label()));
        let mut folders = test.attempts.iter_mut().filter_map(|attempt| attempt.folder.as_mut()).peekable();
        if folders.peek().is_none_or(|folder| folder.starts_with(&aside)) || !self.out.join(&own).is_dir() {
            return Ok(());
        }
        own_files::make_room(&self.out.join(&aside))?;
        std::fs::rename(self.out.join(&own), self.out.join(&aside)).cannot("move", &self.out.join(&own))?;
        folders.for_each(|folder| *folder = folder.replacen(&own, &aside, 1));
        Ok(())
    }

    /// Removes all that an earlier run left, and the folder too if nothing else is in it.
    pub fn remove(self) -> Result<()> {
        self.clear()?;
        [JOINING, LOCK].iter().try_for_each(|name| files::remove(&self.out.join(name)))?;
        let _ = std::fs::remove_dir(&self.out);
        Ok(())
    }

    /// Starts the journal with `events`, the first of which is `Began`, or joins a shared run's.
    pub fn begin(mut self, events: Vec<Event>) -> Result<Store> {
        let path = self.out.join(JOURNAL);
        let _joining = self.joining.take();
        let joins = self.shared_id.is_some() && self.shared_id == shared_id_in(&path);
        let mut results = Results::default();
        if joins {
            let names: Vec<&str> = match events.first() {
                Some(Event::Began(run)) => run.planned().map(|test| test.name).collect(),
                _ => Vec::new(),
            };
            results = results::file::read_journal_for(&self.out, &names)?;
        } else {
            files::replace(&path, |file| {
                write_line(file, &Version::CURRENT)?;
                events.iter().try_for_each(|event| write_line(file, event))
            })?;
        }
        self.remove_reports()?;
        let mut journal = File::options().append(true).open(&path).cannot("open", &path)?;
        if joins {
            events.iter().try_for_each(|event| write_line(&mut journal, event)).cannot("write", &path)?;
        }
        events.into_iter().for_each(|event| results.apply(event));
        // How other processes ended is not this one's verdict.
        results.ending = Ending::Unfinished;
        Ok(Store { claim: self, journal, results, next_snapshot: Instant::now(), is_damaged: false })
    }
}

/// After a command that was refused, makes sure that `out` does not look like its pass. A folder
/// that holds no results, or that cannot be claimed, is left alone.
pub fn note_refusal(out: &Path, cause: &str, shared_id: Option<&str>) {
    let (journal, cause) = (out.join(JOURNAL), cause.lines().next().unwrap_or_default());
    if shared_id.is_some() && shared_id == shared_id_in(&journal).as_deref() {
        let joined = Claim::new(out, shared_id.map(str::to_string)).and_then(|claim| claim.begin(Vec::new()));
        let _ = joined.map(|store| store.finish(Ending::Error(cause.to_string())));
    } else if results::file::exist_in(out) {
        let _ = Claim::new(out, None).and_then(|claim| claim.mark_refused(cause));
    }
}

fn shared_id_in(journal: &Path) -> Option<String> {
    let line = BufReader::new(File::open(journal).ok()?).lines().nth(1)?.ok()?;
    match serde_json::from_str(&line).ok()? {
        Event::Began(run) => run.shared_id,
        _ => None,
    }
}

/// In one write, so that lines from several processes do not mix.
fn write_line(file: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    file.write_all(&line)
}

pub struct Store {
    claim: Claim,
    journal: File,
    pub results: Results,
    next_snapshot: Instant,
    /// A write failed, perhaps halfway, so nothing more may follow it.
    is_damaged: bool,
}

impl Store {
    pub fn claim(&self) -> &Claim {
        &self.claim
    }

    pub fn out(&self) -> &Path {
        &self.claim.out
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        if matches!(event, Event::Started(_) | Event::Notice(_)) {
            return Ok(());
        }
        let written = if self.is_damaged { Ok(()) } else { write_line(&mut self.journal, &event) };
        self.is_damaged |= written.is_err();
        let is_result = matches!(event, Event::Finished(_));
        if let Event::Finished(test) = &event
            && written.is_ok()
        {
            // What cannot be removed only takes up room.
            let _ = own_files::make_room(&self.out().join(earlier_folder(&test.id.label())));
        }
        self.results.apply(event);
        written.cannot("write", &self.out().join(JOURNAL))?;
        let began = Instant::now();
        if is_result && self.has_more_to_come() && self.claim.shared_id.is_none() && began >= self.next_snapshot {
            super::write_brief(&self.results, self.out())?;
            self.next_snapshot = began + began.elapsed() * SNAPSHOT_SHARE;
        }
        Ok(())
    }

    fn has_more_to_come(&self) -> bool {
        self.results.tests.len() < self.results.run.targets.iter().map(|target| target.planned.len()).sum()
    }

    /// Writes the reports. If that fails, the results say so and the journal stays.
    pub fn finish(mut self, ending: Ending) -> Results {
        if let Err(error) = self.record(Event::Ended(ending)).and_then(|()| self.write_reports()) {
            if !matches!(self.results.ending, Ending::Error(_)) {
                let _ = self.record(Event::Ended(Ending::Error(error.to_string())));
            }
            let _ = self.claim.remove_reports();
        }
        self.results
    }

    fn write_reports(&self) -> Result<()> {
        let Claim { out, lock, shared_id, .. } = &self.claim;
        if shared_id.is_none() {
            super::write_all(&self.results, out)?;
            return files::remove(&out.join(JOURNAL));
        }
        // The last process to leave writes them for all.
        lock.unlock().cannot("unlock", out)?;
        if lock.try_lock().is_err() || nextest::runs_in_parallel() && self.another_joins()? {
            return Ok(());
        }
        super::write_all(&results::file::read_folder(out)?, out)
    }

    /// Gives up the folder for a moment, and has it again unless another process has taken over.
    ///
    /// No process is told that it is nextest's last, and writing the reports whenever no other is
    /// here would take quadratic time. But with a slot free, nextest is starting the next test if
    /// it has one. Whoever adds to the journal will see to the reports.
    fn another_joins(&self) -> Result<bool> {
        let Claim { out, lock, .. } = &self.claim;
        let length = || std::fs::metadata(out.join(JOURNAL)).map(|journal| journal.len()).ok();
        let (before, deadline) = (length(), Instant::now() + JOINING_TIME);
        lock.unlock().cannot("unlock", out)?;
        while length() == before && Instant::now() < deadline {
            std::thread::sleep(JOINING_POLL);
        }
        Ok(length() != before || lock.try_lock().is_err())
    }
}
