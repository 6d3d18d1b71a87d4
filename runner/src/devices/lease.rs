//! The device pool. Waiters are served in the order in which they came, across processes too, so
//! that `gpu = "all"` does not starve.

use super::dejagnu_lock::{DejaGnuLock, Hold};
use super::health::HealthCheck;
use super::lock_file::DeviceLock;
use crate::scenario::model::Gpu;
use crate::target::devices::Device;
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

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
pub struct DeviceRequest<'a> {
    pub pool: &'a Pool,
    pub test: &'a str,
    pub gpu: Gpu,
    /// In a mixed pool: the architectures that the test cannot run on.
    pub unfit: &'a [String],
}

impl DeviceRequest<'_> {
    fn accepts(&self, device: &Device) -> bool {
        device.arch.as_ref().is_none_or(|arch| !self.unfit.contains(arch))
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
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    retired: BTreeSet<String>,
    /// How many of this run's tests are on each device.
    load: BTreeMap<String, usize>,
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
            can_share: target.facts.features.iter().any(|feature| feature == "multi-process"),
            dejagnu: folders.dejagnu.map(DejaGnuLock::new),
            health: Some(health),
            ..Self::empty()
        }
    }

    /// What `test` asks of this pool, unless it needs no device here.
    pub fn request<'a>(&'a self, test: &'a str, gpu: Gpu, unfit: &'a [String]) -> Option<DeviceRequest<'a>> {
        (gpu != Gpu::None && !self.devices.is_empty()).then_some(DeviceRequest { pool: self, test, gpu, unfit })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if it had left the pool already.
    pub fn retire(&self, id: &str) -> bool {
        self.state().retired.insert(id.to_string())
    }

    /// Waits for the devices that the test needs. Gives nothing if told to `give_up` first.
    pub fn acquire(
        &self,
        request: &DeviceRequest,
        give_up: &dyn Fn() -> bool,
        waiting: &dyn Fn(&str),
    ) -> Result<Option<Lease<'_>>> {
        let Some(mut lease) = self.acquire_devices(request, give_up, waiting)? else { return Ok(None) };
        let Some(lock) = &self.dejagnu else { return Ok(Some(lease)) };
        // Always after the devices, so that two runs cannot each hold what the other needs.
        let mut mention_at = Some(Instant::now() + QUIET_WAIT);
        while !give_up() {
            lease.dejagnu = lock.try_hold()?;
            if lease.dejagnu.is_some() {
                return Ok(Some(lease));
            }
            if mention_at.take_if(|at| *at < Instant::now()).is_some() {
                waiting(&lock.describe());
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(None)
    }

    fn acquire_devices(
        &self,
        request: &DeviceRequest,
        give_up: &dyn Fn() -> bool,
        waiting: &dyn Fn(&str),
    ) -> Result<Option<Lease<'_>>> {
        let ticket = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64;
        let mut wanted = Vec::new();
        for device in self.devices.iter().filter(|device| request.accepts(device)) {
            wanted.push((device, DeviceLock::line_up(&self.lock_folder, &device.lock_name, ticket)?));
        }
        let mut mention_at = Some(Instant::now() + QUIET_WAIT);
        let mut state = self.state();
        while !give_up() {
            wanted.retain(|(device, _)| !state.retired.contains(&device.id));
            if wanted.is_empty() {
                bail!("no working device is left for {}", request.test);
            }
            if self.try_take(request.gpu, &mut wanted, &state)? {
                let (devices, files): (Vec<_>, _) =
                    wanted.into_iter().map(|(device, lock)| (device.clone(), lock.into_file())).unzip();
                devices.iter().for_each(|device| *state.load.entry(device.id.clone()).or_default() += 1);
                return Ok(Some(Lease { devices, files, dejagnu: None, pool: Some(self) }));
            }
            if state.load.values().all(|load| *load == 0) && mention_at.take_if(|at| *at < Instant::now()).is_some() {
                waiting("a device that another run is using");
            }
            state = self.released.wait_timeout(state, POLL_INTERVAL).unwrap_or_else(PoisonError::into_inner).0;
        }
        Ok(None)
    }

    /// On success, `wanted` is cut down to what was taken.
    fn try_take(&self, need: Gpu, wanted: &mut Vec<(&Device, DeviceLock)>, state: &State) -> Result<bool> {
        if need == Gpu::All {
            // Its places in line keep the free ones for it, so it need not hold any while it waits.
            let has_all = wanted.iter().try_fold(true, |all, (_, lock)| anyhow::Ok(all && lock.try_take(false)?))?;
            if !has_all {
                wanted.iter().try_for_each(|(_, lock)| lock.give_back())?;
            }
            return Ok(has_all);
        }
        wanted.sort_by_key(|(device, _)| state.load.get(&device.id).copied().unwrap_or(0));
        for index in 0..wanted.len() {
            if wanted[index].1.try_take(need == Gpu::Shared && self.can_share)? {
                *wanted = vec![wanted.swap_remove(index)];
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Lease<'_> {
    pub fn none() -> Self {
        Self { devices: Vec::new(), files: Vec::new(), dejagnu: None, pool: None }
    }

    /// Gives what is wrong with one of its devices. An error means that the check itself could not run.
    pub fn check_health(&self, device: &Device) -> Result<Option<String>> {
        match self.pool.and_then(|pool| pool.health.as_ref()) {
            Some(health) => health.run(device, self.locks()),
            None => Ok(None),
        }
    }

    /// Takes one of its devices out of the pool. False if it had left already.
    pub fn retire(&self, device: &Device) -> bool {
        self.pool.is_some_and(|pool| pool.retire(&device.id))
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
