//! Reading the files people write, and writing files that others may be reading.

use anyhow::{Result, bail};
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

pub trait Cannot<T> {
    /// Words the error as "cannot VERB PATH: cause".
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: std::fmt::Display> Cannot<T> for Result<T, E> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| anyhow::anyhow!("cannot {verb} {}: {cause}", path.display()))
    }
}

pub const MAX_TEXT_BYTES: u64 = 8 << 20;

/// A hand-written file's text, without a BOM and with LF line ends.
pub fn read_text(path: &Path) -> Result<String> {
    let metadata = fs::metadata(path).cannot("read", path)?;
    if !metadata.is_file() {
        bail!("cannot read {}: it is not a regular file", path.display());
    }
    if metadata.len() > MAX_TEXT_BYTES {
        bail!("{} is larger than the limit of 8 MiB", path.display());
    }
    let text = fs::read_to_string(path).cannot("read", path)?;
    Ok(without_bom_or_crlf(&text))
}

pub fn without_bom_or_crlf(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// Replaces `path` in one move, so that no reader and no crash sees half a file.
pub fn replace(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
    stage(path, write)?.persist(path).map_err(|error| error.error).cannot("write", path)
}

/// Writes a temporary file beside `path`, which is removed unless it is persisted.
pub fn stage(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<tempfile::TempPath> {
    let attempt = || -> io::Result<tempfile::TempPath> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        let mut writer = BufWriter::new(file.as_file());
        write(&mut writer)?;
        writer.flush()?;
        drop(writer);
        Ok(file.into_temp_path())
    };
    attempt().cannot("write", path)
}

pub fn replace_with(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |file| file.write_all(bytes.as_ref()))
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).cannot("create", path)
}

/// Removes a file or a folder, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => {
            if fs::remove_dir_all(path).is_ok() {
                return Ok(());
            }
            make_accessible(path);
            fs::remove_dir_all(path).cannot("remove", path)
        }
        Ok(_) => fs::remove_file(path).cannot("remove", path),
        Err(_) => Ok(()),
    }
}

/// Lets the owner list and change `folder` and the folders in it, which a test may have forbidden.
/// It follows no link.
pub fn make_accessible(folder: &Path) {
    let mut unvisited = vec![folder.to_path_buf()];
    while let Some(path) = unvisited.pop() {
        if let Some(found) = path.symlink_metadata().ok().filter(fs::Metadata::is_dir) {
            let _ = fs::set_permissions(&path, Permissions::from_mode(found.permissions().mode() | 0o700));
            unvisited.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}

/// Opens a file that exists only to be locked.
pub fn open_lock(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true);
    options.open(path).cannot("open", path)
}

pub fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Relative to the working folder if it is inside that.
pub fn shown_path(path: &Path) -> PathBuf {
    let inside = std::env::current_dir().ok().and_then(|here| Some(path.strip_prefix(here).ok()?.to_path_buf()));
    inside.filter(|inside| inside.file_name().is_some()).unwrap_or_else(|| path.to_path_buf())
}

/// A hash of the file's contents, or "absent".
pub fn hash_of(path: &Path) -> String {
    let mut hasher = blake3::Hasher::new();
    match path.is_file().then(|| File::open(path).and_then(|file| hasher.update_reader(file).map(drop))) {
        Some(Ok(())) => hasher.finalize().to_hex()[..24].to_string(),
        _ => "absent".to_string(),
    }
}

/// The same, and whether it can be executed.
pub fn hash_with_mode(path: &Path) -> String {
    let is_executable = path.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
    hash_of(path) + if is_executable { "x" } else { "" }
}

/// The files in and below `folder` in order, behind links too, but for editors' and version control's own.
pub fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let counts = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_editors = name.starts_with(".#") || name.starts_with('.') && name.ends_with(".swp");
        !is_editors && ![".git", ".DS_Store", "__pycache__"].contains(&&*name)
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(counts);
    walk.flatten().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

/// A hash of the names and contents of the `files_below` the folder.
pub fn hash_of_tree(folder: &Path) -> String {
    let mut hasher = blake3::Hasher::new();
    for path in files_below(folder) {
        let name = path.strip_prefix(folder).unwrap_or(&path);
        hasher.update(format!("{name:?} {}", hash_with_mode(&path)).as_bytes());
    }
    hasher.finalize().to_hex()[..24].to_string()
}

/// Paths go into commands and results as text.
pub fn require_utf8(path: &Path) -> Result<()> {
    if path.to_str().is_none() {
        bail!("cannot use {}: the path is not UTF-8", path.display());
    }
    Ok(())
}

/// Whether `path` names a file in or below the folder that it is relative to.
pub fn stays_inside(path: &str) -> bool {
    let is_step_down = |part| matches!(part, std::path::Component::Normal(_) | std::path::Component::CurDir);
    Path::new(path).components().all(is_step_down) && Path::new(path).file_name().is_some() && !path.ends_with('/')
}
