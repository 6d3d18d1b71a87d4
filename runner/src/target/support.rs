//! The built-in targets' files, compiled into the binary.

use crate::files;
use anyhow::Result;
use include_dir::{Dir, File, include_dir};
use std::path::{Path, PathBuf};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/targets");

pub fn text(name: &str) -> &'static str {
    FILES.get_file(name).and_then(File::contents_utf8).unwrap_or_default()
}

/// The headers and sources, which compilers need on disk.
fn sources(folder: &'static Dir) -> Vec<&'static File<'static>> {
    let own = folder.files().filter(|file| file.path().extension().is_none_or(|kind| kind != "toml"));
    own.chain(folder.dirs().flat_map(sources)).collect()
}

/// A hash of all the files.
pub fn digest() -> String {
    let mut hasher = blake3::Hasher::new();
    for file in sources(&FILES).into_iter().chain(FILES.files()) {
        hasher.update(file.path().as_os_str().as_encoded_bytes()).update(file.contents());
    }
    hasher.finalize().to_hex()[..12].to_string()
}

/// Named after its contents, so that releases can share a cache.
pub fn folder(cache: &Path) -> PathBuf {
    cache.join("support").join(digest())
}

/// Writes whatever is missing or damaged in `folder`.
pub fn unpack(folder: &Path) -> Result<()> {
    for file in sources(&FILES) {
        let path = folder.join(file.path());
        if !std::fs::read(&path).is_ok_and(|found| found == file.contents()) {
            files::replace_with(&path, file.contents())?;
        }
    }
    Ok(())
}

/// Removes what `unpack` wrote, and the folders that this leaves empty.
pub fn remove(folder: &Path) {
    for file in sources(&FILES) {
        let path = folder.join(file.path());
        let _ = std::fs::remove_file(&path);
        for parent in path.ancestors().skip(1).take_while(|parent| parent.starts_with(folder)) {
            let _ = std::fs::remove_dir(parent);
        }
    }
}
