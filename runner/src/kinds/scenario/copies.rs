//! An attempt's own copies of what was built, so that nothing that it does to them reaches the cache.
//!
//! A built file may hold the path of a folder in the cache: its own for a `.dwo` file, or another
//! build's for a library that it needs. Each copy's folder has a path of the same length as the
//! original's, so the one can be written over the other in a file of any format.

use crate::build::request::Request;
use crate::build::{Builder, Built};
use crate::files::{self, Cannot, text_of};
use crate::kinds::private_folder::PrivateFolder;
use crate::results::{Failure, FailureKind};
use anyhow::{Result, ensure};
use memchr::memmem;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::path::Path;

/// Room for a slash, a copy's number and a hyphen.
const NUMBER_LENGTH: usize = 6;
/// File systems allow 255 bytes in a name.
const MAX_NAME_LENGTH: usize = 200;

pub struct Copies<'a> {
    builder: &'a Builder,
    /// What was built before the test started.
    ready: &'a [(Request, Built)],
    /// What the test has asked for.
    pub built: Vec<Built>,
    pub folders: Vec<CopiedFolder>,
    /// Why the machine could not build or copy something. The attempt then has no result.
    pub machine_fault: Option<String>,
    parent: Option<PrivateFolder>,
}

pub struct CopiedFolder {
    pub original: String,
    pub copy: String,
}

pub fn build_failure(built: &Built) -> Option<Failure> {
    let cause = built.failure.as_ref()?;
    Some(FailureKind::Build.failure(format!("the build failed: {cause}")).actual(&built.log))
}

impl<'a> Copies<'a> {
    pub fn new(builder: &'a Builder, ready: &'a [(Request, Built)]) -> Self {
        Self { builder, ready, built: Vec::new(), folders: Vec::new(), machine_fault: None, parent: None }
    }

    /// See `PrivateFolder::hold`.
    pub fn hold(&self) -> Option<RawFd> {
        self.parent.as_ref()?.hold()
    }

    pub fn parent(&self) -> Option<&Path> {
        Some(&self.parent.as_ref()?.path)
    }

    /// Gives the path of the attempt's copy of the product.
    pub fn make(&mut self, request: &Request) -> Result<String, Failure> {
        let built = self.build(request);
        let outcome = match build_failure(&built) {
            Some(failure) => {
                self.machine_fault = self.machine_fault.take().or(built.machine_fault());
                Err(failure)
            }
            None => self.copy(&built).map_err(|cause| {
                self.machine_fault = Some(cause.to_string());
                FailureKind::Build.failure(cause.to_string())
            }),
        };
        self.built.push(built);
        outcome
    }

    fn build(&self, request: &Request) -> Built {
        // The request names this attempt's copies, and the cache knows it by their originals.
        let mut shared = request.clone();
        for word in shared.flags.iter_mut().chain(shared.sources.iter_mut().map(|(source, _)| source)) {
            self.folders.iter().for_each(|folder| *word = word.replace(&folder.copy, &folder.original));
        }
        match self.ready.iter().find(|(ready, _)| *ready == shared) {
            Some((_, built)) if built.failure.is_some() || self.can_be_redirected(&shared, built) => built.clone(),
            // The test may have changed its copies by now, and this build is to see that.
            _ => self.builder.build_during_test(request),
        }
    }

    /// A linker stores a path as text, but a compiler may scatter a define's path over instructions.
    fn can_be_redirected(&self, request: &Request, built: &Built) -> bool {
        let defines: Vec<_> = request.flags.iter().filter(|flag| flag.starts_with("-D")).collect();
        let mut defined =
            self.folders.iter().filter(|folder| defines.iter().any(|flag| flag.contains(&folder.original)));
        defined.all(|folder| {
            fs::read(&built.path).is_ok_and(|bytes| memmem::find(&bytes, folder.original.as_bytes()).is_some())
        })
    }

    fn copy(&mut self, built: &Built) -> Result<String> {
        let original = built.path.parent().unwrap_or(&built.path);
        let name = built.path.file_name().unwrap_or_default();
        if let Some(folder) = self.folders.iter().find(|folder| Path::new(&folder.original) == original) {
            return Ok(text_of(&Path::new(&folder.copy).join(name)));
        }
        let length = original.as_os_str().len();
        let parent = match &mut self.parent {
            Some(parent) => parent,
            none => none.insert(PrivateFolder::create(&self.builder.cache.root, length - NUMBER_LENGTH)?),
        };
        let copy = padded(format!("{}/{}-", text_of(&parent.path), self.folders.len() + 1), length);
        ensure!(copy.len() == length, "one test cannot have {} builds", self.folders.len());
        self.folders.push(CopiedFolder { original: text_of(original), copy: copy.clone() });
        for file in &built.files {
            let (from, to) = (original.join(file), Path::new(&copy).join(file));
            let mut bytes = fs::read(&from).cannot("read", &from)?;
            self.folders.iter().for_each(|folder| folder.redirect(&mut bytes));
            files::create_folder(to.parent().unwrap_or(&to))?;
            write_program(&to, &bytes, &from).cannot("write", &to)?;
        }
        Ok(text_of(&Path::new(&copy).join(name)))
    }
}

impl CopiedFolder {
    fn redirect(&self, bytes: &mut [u8]) {
        let places: Vec<usize> = memmem::find_iter(bytes, self.original.as_bytes()).collect();
        for at in places {
            bytes[at..at + self.copy.len()].copy_from_slice(self.copy.as_bytes());
        }
    }
}

/// Lengthens the path with digits, and with further folders where one name would be too long.
/// One character repeated would not do: the debugger prints that as `<repeats 30 times>`.
fn padded(mut path: String, length: usize) -> String {
    while path.len() < length {
        let missing = length - path.len();
        let digit = char::from(b'0' + (missing % 10) as u8);
        path.push(if missing.is_multiple_of(MAX_NAME_LENGTH) { '/' } else { digit });
    }
    path
}

/// Writes a file with the permissions of `model`, and returns once it can be executed.
///
/// A process that another thread is starting has this one's descriptors for a moment, and a file
/// that is open for writing cannot be executed. The lock lasts until the last such descriptor closes.
fn write_program(path: &Path, bytes: &[u8], model: &Path) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.set_permissions(model.metadata()?.permissions())?;
    let is_locked = file.try_lock().is_ok();
    drop(file);
    if is_locked {
        let _ = File::open(path)?.lock_shared();
    }
    Ok(())
}
