//! The job that runs each shard, and the folder where the shards keep their files.

use crate::analyse::merge::ShardResults;
use crate::files::{self, Cannot, text_of};
use crate::process::shell_words;
use crate::report::store::Claim;
use crate::results::layout::JOURNAL;
use crate::results::{self, Ending};
use anyhow::{Result, bail};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const FOLDER: &str = "shards";
const SCRIPT: &str = "job.sh";
const SCRIPT_START: &str = "#!/bin/sh\n#SBATCH --job-name=wavetest\n";
/// Options of sbatch that would undo wavetest's own.
const RESERVED: [&str; 7] = ["--array", "-a", "--output", "-o", "--wait", "-W", "--wrap"];
/// It only hides the job's id, so it is left out.
const QUIET: [&str; 2] = ["--quiet", "-Q"];
const QUOTED_LINES: usize = 10;

pub struct Job {
    folder: PathBuf,
    pub shards: usize,
    site_options: Vec<String>,
}

impl Job {
    pub fn new(out: &Path, shards: usize, mut site_options: Vec<String>) -> Result<Self> {
        site_options.retain(|option| !QUIET.contains(&option.as_str()));
        if let Some(option) = site_options.iter().find(|option| is_reserved(option)) {
            bail!("`{option}` cannot be passed to sbatch: wavetest makes the job array, keeps its output and waits");
        }
        let folder = out.join(FOLDER);
        let is_own = std::fs::read_to_string(folder.join(SCRIPT)).is_ok_and(|script| script.starts_with(SCRIPT_START));
        if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) && !is_own {
            bail!("{} has a {FOLDER}/ folder that `wavetest submit` did not make; choose another --out", out.display());
        }
        Ok(Self { folder, shards, site_options })
    }

    pub fn script(&self) -> PathBuf {
        self.folder.join(SCRIPT)
    }

    fn out_of(&self, index: usize) -> PathBuf {
        self.folder.join(index.to_string())
    }

    pub fn log_of(&self, index: usize) -> PathBuf {
        self.folder.join(format!("{index}.log"))
    }

    /// The end of what a shard's jobs printed, indented.
    pub fn last_words(&self, index: usize) -> String {
        let Ok(bytes) = std::fs::read(self.log_of(index)) else {
            return "\n  (it is not there: can the nodes see this folder?)".to_string();
        };
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().collect();
        lines[lines.len().saturating_sub(QUOTED_LINES)..].iter().map(|line| format!("\n  | {line}")).collect()
    }

    /// `None` until the shard has begun.
    pub fn read(&self, index: usize) -> Result<Option<ShardResults>> {
        let out = self.out_of(index);
        results::file::exist_in(&out).then(|| ShardResults::read(&out)).transpose()
    }

    /// Removes an earlier submission's shards, unless one of them is still running.
    pub fn clear(&self) -> Result<()> {
        let index_of = |path: PathBuf| path.file_stem()?.to_str()?.parse::<usize>().ok();
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let indices: BTreeSet<_> = entries.filter_map(|entry| index_of(entry.path())).collect();
        let folders = indices.iter().map(|index| self.out_of(*index)).filter(|folder| folder.is_dir());
        let claims = folders.map(|folder| Claim::new(&folder, None)).collect::<Result<Vec<_>>>()?;
        claims.into_iter().try_for_each(Claim::remove)?;
        indices.iter().try_for_each(|index| files::remove(&self.log_of(*index)))
    }

    /// Marks the earlier shards as unfinished, so that a job which is lost before it starts cannot
    /// pass for one that ended. Finished ones too: only a node can tell whether their results still hold.
    pub fn reopen(&self) -> Result<()> {
        for index in 1..=self.shards {
            let Some(mut part) = self.read(index)? else { continue };
            if part.shard.count != self.shards {
                bail!("{} is from another run: give --shards {}, or start afresh", part.name(), part.shard.count);
            }
            let claim = Claim::new(&self.out_of(index), None)?;
            part.results.ending = Ending::Unfinished;
            results::file::write(&part.results, &claim.out)?;
            files::remove(&claim.out.join(JOURNAL))?;
        }
        Ok(())
    }

    /// Every start is a `--resume`, so a job that Slurm itself requeues loses nothing either.
    pub fn write_script(&self, run_options: &[String], gpus: usize) -> Result<()> {
        let program = std::env::current_exe().cannot("find", Path::new("wavetest"))?;
        let here = std::env::current_dir().cannot("open", Path::new("."))?;
        let word = |path: &Path| shell_words(&[text_of(path)]);
        // As a directive, so that the site's options and SBATCH_GRES can override it.
        let gres = if gpus > 0 { format!("#SBATCH --gres=gpu:{gpus}\n") } else { String::new() };
        let script = format!(
            "{SCRIPT_START}#SBATCH --nodes=1\n{gres}\
             cd {here} || exit 2\n\
             exec {program} run --resume --shard \"$SLURM_ARRAY_TASK_ID/{count}\" \\\n  \
             --out {folder}/\"$SLURM_ARRAY_TASK_ID\" {options}\n",
            here = word(&here),
            program = word(&program),
            count = self.shards,
            folder = word(&self.folder),
            options = shell_words(run_options),
        );
        files::replace_with(&self.script(), script)
    }

    pub fn sbatch_options(&self, indices: &[usize]) -> Vec<String> {
        let indices: Vec<_> = indices.iter().map(usize::to_string).collect();
        let own = [
            format!("--array={}", indices.join(",")),
            format!("--output={}/%a.log", text_of(&self.folder).replace('%', "%%")),
            "--open-mode=append".to_string(),
        ];
        [&own[..], &self.site_options].concat()
    }
}

/// sbatch also takes the start of a long option, such as `--out` for `--output`.
fn is_reserved(option: &str) -> bool {
    let name = option.split('=').next().unwrap_or_default();
    RESERVED.iter().any(|reserved| match reserved.starts_with("--") {
        true => name.len() > "--".len() && reserved.starts_with(name),
        false => option.starts_with(reserved),
    })
}
