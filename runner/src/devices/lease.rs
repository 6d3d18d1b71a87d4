//! The device pool. Waiters are served in the order in which they came, across processes too, so
//! that `gpu = "all"` does not starve.

use super::dejagnu_lock::{DejaGnuLock, Hold};
use super::health::{Health, HealthCheck, Probe};
use super::lock_file::{self, PlaceInLine, Ticket};
use crate::scenario::model::Gpu;
use crate::target::devices::Device;
use anyhow::{Result, anyhow, bail};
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
    /// The device of each attempt that has failed. A retry waits for one that has had the fewest.
    pub tried: Vec<String>,
}

impl<'a> DeviceRequest<'a> {
    /// The devices that the test could run on, whether or not they work.
    pub fn candidates(&self) -> impl Iterator<Item = &'a Device> {
        let accepts = |arch: &String| !self.unfit.contains(arch) && self.arch.as_ref().is_none_or(|own| own == arch);
        self.pool.devices.iter().filter(move |device| device.arch.as_ref().is_none_or(accepts))
    }

    /// The working candidates on which the test has failed least often.
    fn preferred(&self, state: &State) -> Vec<&'a Device> {
        let tries = |device: &Device| self.tried.iter().filter(|id| **id == device.id).count();
        let mut working: Vec<_> = self.candidates().filter(|device| !state.retired.contains_key(&device.id)).collect();
        let fewest = working.iter().map(|device| tries(device)).min();
        working.retain(|device| self.gpu == Gpu::All || Some(tries(device)) == fewest);
        working
    }

    /// Whether the pool has devices, and the test can run on none of them.
    pub fn fits_no_device(&self) -> bool {
        !self.pool.devices.is_empty() && self.candidates().next().is_none()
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
    probe_command: OnceLock<Result<Option<Probe>, String>>,
    /// How the probe went on a GPU target that has no device to lease, as on an emulator.
    without_device: OnceLock<Result<Health, String>>,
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
            without_device: OnceLock::new(),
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
        let request = DeviceRequest { pool: self, test, gpu, unfit, arch: None, tried: Vec::new() };
        let is_probed_anyway = self.health.as_ref().is_some_and(HealthCheck::needs_no_device);
        (gpu != Gpu::None && (!self.devices.is_empty() || is_probed_anyway)).then_some(request)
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

    fn probe_command(&self) -> Result<Option<&Probe>> {
        let Some(health) = &self.health else { return Ok(None) };
        match self.probe_command.get_or_init(|| health.probe().map_err(|error| error.to_string())) {
            Ok(command) => Ok(command.as_ref()),
            Err(cause) => Err(anyhow!("{cause}")),
        }
    }

    /// Probes one of the lease's devices. An error means that the probe itself could not run.
    pub fn probe(&self, device: &Device, lease: &Lease) -> Result<Health> {
        match (&self.health, self.probe_command()?) {
            (Some(health), Some(command)) => health.run(command, Some(device), lease.locks()),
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
        let found = health.run_once_a_run(command, Some(device), lease.locks())?;
        *has_passed = found == Health::Working;
        Ok(found)
    }

    /// Probes a target that has no device to lease, once a run.
    pub fn probe_without_device(&self) -> Result<Health> {
        let (Some(health), Some(probe)) = (&self.health, self.probe_command()?) else { return Ok(Health::Working) };
        let run = || health.run_once_a_run(probe, None, Vec::new()).map_err(|error| error.to_string());
        self.without_device.get_or_init(run).clone().map_err(anyhow::Error::msg)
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
        if self.devices.is_empty() {
            return match self.probe_without_device()? {
                Health::Working => Ok(Some(Lease::none())),
                Health::Broken { .. } if give_up() => Ok(None),
                Health::Broken { cause } => Err(anyhow!("there is no working device for {}: {cause}", request.test)),
            };
        }
        let (ticket, mut wanted) = (Ticket::now(), Vec::<Wanted>::new());
        let mut mention_at = Some(Instant::now() + QUIET_WAIT);
        let mut state = self.state();
        while !give_up() {
            wanted.retain(|wanted| !state.retired.contains_key(&wanted.device.id));
            if wanted.is_empty() {
                let preferred = request.preferred(&state);
                drop(state);
                if preferred.is_empty() {
                    bail!("no working device is left for {}{}", request.test, request.retired_candidates());
                }
                for device in preferred {
                    wanted.push(Wanted { device, place: PlaceInLine::join(&self.lock_folder, device.line(), ticket)? });
                }
                state = self.state();
                continue;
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
            // A lock that the devices have in common is taken once.
            let mut names = device.locks.clone();
            names.retain(|name| !locked.devices.iter().any(|earlier| earlier.locks.contains(name)));
            let files = match place.is_first()? {
                true => lock_file::try_lock(&self.lock_folder, &names, is_shared)?,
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
