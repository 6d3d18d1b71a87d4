//! The device pool. Waiters are served in the order in which they came, across processes too, so
//! that `gpu = "all"` does not starve.

use super::dejagnu_lock::{DejaGnuLock, Hold};
use super::health::{Health, HealthCheck};
use super::lock_file::{self, PlaceInLine, Ticket};
use crate::scenario::model::Gpu;
use crate::target::devices::Device;
use anyhow::{Result, anyhow};
use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// How often to look whether another process has let go.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// After this long, a wait for another process is mentioned.
const QUIET_WAIT: Duration = Duration::from_secs(10);

/// What all pools of a run have in common.
#[derive(Clone)]
pub struct LockFolders {
    pub devices: PathBuf,
    /// The folder of DejaGnu's lock, if that is to be honoured.
    pub dejagnu: Option<PathBuf>,
}

/// What a test asks of its target's pool.
#[derive(Clone)]
pub struct DeviceRequest<'a> {
    pub pool: &'a Pool,
    pub test: &'a str,
    pub gpu: Gpu,
    /// In a mixed pool: the architectures that the test cannot run on.
    pub unfit: &'a [String],
    /// The architecture that the test must stay on, once it has run on one.
    pub arch: Option<String>,
}

impl<'a> DeviceRequest<'a> {
    /// The devices that the test could run on, whether or not they work.
    pub fn candidates(&self) -> impl Iterator<Item = &'a Device> {
        let accepts = |arch: &String| !self.unfit.contains(arch) && self.arch.as_ref().is_none_or(|own| own == arch);
        self.pool.devices.iter().filter(move |device| device.arch.as_ref().is_none_or(accepts))
    }

    pub fn has_working_candidate(&self) -> bool {
        self.candidates().any(|device| !self.pool.is_retired(device))
    }

    /// A line for each candidate that has left the pool.
    pub fn retired_candidates(&self) -> String {
        let state = self.pool.state();
        let line = |device: &Device| Some(format!("\n  device {}: {}", device.id, state.retired.get(&device.id)?));
        self.candidates().filter_map(line).collect()
    }
}

/// One target's devices.
pub struct Pool {
    devices: Vec<Device>,
    lock_folder: PathBuf,
    /// Where a device cannot debug two processes, `shared` means `exclusive`.
    can_share: bool,
    dejagnu: Option<DejaGnuLock>,
    health: Option<HealthCheck>,
    probe_command: OnceLock<Result<Option<Vec<String>>, String>>,
    /// By device: whether it has passed its first probe. Locked while that runs.
    has_passed: BTreeMap<String, Mutex<bool>>,
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    /// By device: why it left the pool.
    retired: BTreeMap<String, String>,
    /// How many of this run's tests are on each device.
    load: BTreeMap<String, usize>,
}

/// A device that a test is waiting for.
struct Wanted<'a> {
    device: &'a Device,
    place: PlaceInLine,
}

/// Devices, and the files that hold their locks.
#[derive(Default)]
struct Locked {
    devices: Vec<Device>,
    files: Vec<File>,
}

pub struct Lease<'a> {
    pub devices: Vec<Device>,
    files: Vec<File>,
    dejagnu: Option<Arc<Hold>>,
    pool: Option<&'a Pool>,
}

impl Pool {
    /// A pool with no device, for tests that start no process.
    pub fn empty() -> Self {
        Self {
            devices: Vec::new(),
            lock_folder: PathBuf::new(),
            can_share: false,
            dejagnu: None,
            health: None,
            probe_command: OnceLock::new(),
            has_passed: BTreeMap::new(),
            state: Mutex::default(),
            released: Condvar::new(),
        }
    }

    /// The devices of the target that `health` checks.
    pub fn new(health: HealthCheck, folders: LockFolders) -> Self {
        let target = &health.builder.target;
        Self {
            devices: target.devices.clone(),
            lock_folder: folders.devices,
            can_share: target.facts.has("multi-process"),
            dejagnu: folders.dejagnu.map(DejaGnuLock::new),
            has_passed: target.devices.iter().map(|device| (device.id.clone(), Mutex::new(false))).collect(),
            health: Some(health),
            ..Self::empty()
        }
    }

    /// What `test` asks of this pool, unless it needs no device here.
    pub fn request<'a>(&'a self, test: &'a str, gpu: Gpu, unfit: &'a [String]) -> Option<DeviceRequest<'a>> {
        let request = DeviceRequest { pool: self, test, gpu, unfit, arch: None };
        (gpu != Gpu::None && !self.devices.is_empty()).then_some(request)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes a device out of the pool, because another process of this run has.
    pub fn retire(&self, id: &str) -> bool {
        self.retire_because(id, "it left the pool earlier in this run")
    }

    /// False if it had left the pool already.
    pub fn retire_because(&self, id: &str, cause: &str) -> bool {
        let mut state = self.state();
        !state.retired.contains_key(id) && state.retired.insert(id.to_string(), cause.to_string()).is_none()
    }

    pub fn is_retired(&self, device: &Device) -> bool {
        self.state().retired.contains_key(&device.id)
    }

    /// Builds the probe, so that no device is held while a compiler works.
    pub fn prepare_probe(&self) -> Result<()> {
        self.probe_command().map(drop)
    }

    fn probe_command(&self) -> Result<Option<&[String]>> {
        let Some(health) = &self.health else { return Ok(None) };
        match self.probe_command.get_or_init(|| health.command().map_err(|error| error.to_string())) {
            Ok(command) => Ok(command.as_deref()),
            Err(cause) => Err(anyhow!("{cause}")),
        }
    }

    /// Probes one of the lease's devices. An error means that the probe itself could not run.
    pub fn probe(&self, device: &Device, lease: &Lease) -> Result<Health> {
        match (&self.health, self.probe_command()?) {
            (Some(health), Some(command)) => health.run(command, device, lease.locks()),
            _ => Ok(Health::Working),
        }
    }

    /// `probe`, unless the device has passed one in this run.
    pub fn probe_if_new(&self, device: &Device, lease: &Lease) -> Result<Health> {
        let (Some(health), Some(command), Some(has_passed)) =
            (&self.health, self.probe_command()?, self.has_passed.get(&device.id))
        else {
            return Ok(Health::Working);
        };
        let mut has_passed = has_passed.lock().unwrap_or_else(PoisonError::into_inner);
        if *has_passed {
            return Ok(Health::Working);
        }
        let found = health.run_once_a_run(command, device, lease.locks())?;
        *has_passed = found == Health::Working;
        Ok(found)
    }

    /// Waits for the devices that the test needs. Gives nothing if told to `give_up` first.
    ///
    /// A waiter holds nothing but its places in line. So two runs cannot each hold what the other
    /// needs, and one that is suspended blocks nobody.
    pub fn acquire(
        &self,
        request: &DeviceRequest,
        give_up: &dyn Fn() -> bool,
        waiting: &dyn Fn(&str),
    ) -> Result<Option<Lease<'_>>> {
        let (ticket, mut wanted) = (Ticket::now(), Vec::new());
        for device in request.candidates() {
            wanted.push(Wanted { device, place: PlaceInLine::join(&self.lock_folder, device.identity(), ticket)? });
        }
        let mut mention_at = Some(Instant::now() + QUIET_WAIT);
        let mut state = self.state();
        while !give_up() {
            wanted.retain(|wanted| !state.retired.contains_key(&wanted.device.id));
            if wanted.is_empty() {
                drop(state);
                return Err(anyhow!("no working device is left for {}{}", request.test, request.retired_candidates()));
            }
            wanted.iter_mut().try_for_each(|wanted| wanted.place.renew())?;
            wanted.sort_by_key(|wanted| state.load.get(&wanted.device.id).copied().unwrap_or(0));
            let taken_by_dejagnu = self.dejagnu.as_ref().filter(|lock| lock.is_held_elsewhere());
            if taken_by_dejagnu.is_none()
                && let Some(lease) = self.try_lease(request.gpu, &wanted, &mut state)?
            {
                return Ok(Some(lease));
            }
            if state.load.values().all(|load| *load == 0) && mention_at.take_if(|at| *at < Instant::now()).is_some() {
                waiting(&taken_by_dejagnu.map_or("a device that another run is using".into(), DejaGnuLock::describe));
            }
            state = self.released.wait_timeout(state, POLL_INTERVAL).unwrap_or_else(PoisonError::into_inner).0;
        }
        Ok(None)
    }

    fn try_lease(&self, need: Gpu, wanted: &[Wanted], state: &mut State) -> Result<Option<Lease<'_>>> {
        let Some(Locked { devices, files }) = self.try_lock(need, wanted)? else { return Ok(None) };
        let dejagnu = match self.dejagnu.as_ref().map(DejaGnuLock::try_hold).transpose()? {
            Some(None) => return Ok(None),
            hold => hold.flatten(),
        };
        devices.iter().for_each(|device| *state.load.entry(device.id.clone()).or_default() += 1);
        Ok(Some(Lease { devices, files, dejagnu, pool: Some(self) }))
    }

    /// Locks the first device that is free, or for `Gpu::All` every one.
    fn try_lock(&self, need: Gpu, wanted: &[Wanted]) -> Result<Option<Locked>> {
        let is_shared = need == Gpu::Shared && self.can_share;
        let mut locked = Locked::default();
        for Wanted { device, place } in wanted {
            let files = match place.is_first()? {
                true => lock_file::try_lock(&self.lock_folder, &device.locks, is_shared)?,
                false => None,
            };
            match files {
                Some(files) => {
                    locked.devices.push((*device).clone());
                    locked.files.extend(files);
                    if need != Gpu::All {
                        break;
                    }
                }
                None if need == Gpu::All => return Ok(None),
                None => {}
            }
        }
        // The order of a mask decides which device a program calls 0.
        locked.devices.sort_by_key(|device| self.devices.iter().position(|other| other == device));
        Ok(Some(locked).filter(|locked| !locked.devices.is_empty()))
    }
}

impl Lease<'_> {
    pub fn none() -> Self {
        Self { devices: Vec::new(), files: Vec::new(), dejagnu: None, pool: None }
    }

    /// For the test's processes to keep open, so that the lease lasts as long as they do.
    pub fn locks(&self) -> Vec<RawFd> {
        self.files.iter().map(File::as_raw_fd).chain(self.dejagnu.iter().map(|hold| hold.as_raw_fd())).collect()
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let Some(pool) = self.pool else { return };
        self.files.clear();
        self.dejagnu = None;
        let mut state = pool.state();
        self.devices.iter().for_each(|device| *state.load.entry(device.id.clone()).or_insert(1) -= 1);
        pool.released.notify_all();
    }
}
