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
    let attempt = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        let mut writer = BufWriter::new(file.as_file());
        write(&mut writer)?;
        writer.flush()?;
        drop(writer);
        file.persist(path)?;
        Ok(())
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
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).cannot("remove", path),
        Ok(_) => fs::remove_file(path).cannot("remove", path),
        Err(_) => Ok(()),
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

/// A hash of the names and contents of the files in and below `folder`, behind links too.
/// Hidden files are left out: they are editors' and version control's own.
pub fn hash_of_tree(folder: &Path) -> String {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible);
    let mut hasher = blake3::Hasher::new();
    for entry in walk.flatten().filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        hasher.update(format!("{name:?} {}", hash_of(entry.path())).as_bytes());
    }
    hasher.finalize().to_hex()[..24].to_string()
}
