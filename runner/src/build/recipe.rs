//! The compiler commands for a request. Pure.

use super::request::Request;
use super::toolchain::{Toolchain, Tools};
use crate::files::text_of;
use crate::scenario::model::BuildKind;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct CompilerCall {
    pub argv: Vec<String>,
    pub output: PathBuf,
    /// The output is preprocessed source whose `<<<>>>` launches are to be rewritten.
    pub rewrite: bool,
}

pub struct Recipe {
    pub steps: Vec<CompilerCall>,
}

impl Recipe {
    /// One command for one source. Otherwise each source is prepared by itself and then all are
    /// linked, since `-x` would apply to every input.
    pub fn new(request: &Request, tools: &Tools, objects: &[String], folder: &Path) -> Result<Self> {
        let linker = tools.linker();
        let (libraries, flags): (Vec<String>, Vec<String>) =
            request.flags.iter().cloned().partition(|flag| is_link_input(flag));
        let finish = match request.kind {
            BuildKind::Object if request.sources.len() > 1 => bail!("an object is built from one source"),
            BuildKind::Object => vec!["-c".to_string()],
            BuildKind::CodeObject | BuildKind::DeviceElf if !linker.kinds.contains_key(&request.kind) => {
                bail!("a code object is built from HIP source");
            }
            // To clang, a host library would be a second output.
            BuildKind::CodeObject | BuildKind::DeviceElf => Vec::new(),
            _ => linker.link.clone(),
        };
        let command = |toolchain: &Toolchain, inputs: &[String], rest: &[&[String]], output: &Path| {
            let debug = if request.debug_info { &toolchain.debug[..] } else { &[] };
            let kind = toolchain.kinds.get(&request.kind).map_or(&[][..], Vec::as_slice);
            let flags = toolchain.flags_for(request.only_arch.as_deref());
            let mut argv = [std::slice::from_ref(&toolchain.compiler), &flags, debug, kind, inputs].concat();
            argv.extend(rest.concat());
            argv.extend(["-o".to_string(), text_of(output)]);
            argv
        };
        let output = folder.join(request.file_name());
        let in_one_go =
            request.sources.len() == 1 && libraries.is_empty() && objects.is_empty() && !linker.rewrite_launches;
        let (mut steps, mut inputs) = (Vec::new(), Vec::new());
        for (index, (source, language)) in request.sources.iter().enumerate() {
            let toolchain = &tools.by_language[language];
            let own_folder = (!toolchain.output_folder.is_empty()).then(|| text_of(folder));
            let source =
                [&toolchain.output_folder, own_folder.as_slice(), &toolchain.source, std::slice::from_ref(source)]
                    .concat();
            let (rest, output) = match (in_one_go, toolchain.rewrite_launches) {
                (true, _) => (finish.clone(), output.clone()),
                (false, true) => (vec!["-E".to_string()], folder.join(format!("unit-{index}.ii"))),
                (false, false) => (vec!["-c".to_string()], folder.join(format!("unit-{index}.o"))),
            };
            // Clang warns of a linker's flag that it has no use for.
            let flags = Vec::from_iter(flags.iter().filter(|flag| in_one_go || !flag.starts_with("-Wl,")).cloned());
            inputs.push(text_of(&output));
            steps.push(CompilerCall {
                argv: command(toolchain, &source, &[&flags, &rest], &output),
                output,
                rewrite: toolchain.rewrite_launches,
            });
        }
        if !in_one_go {
            let argv = command(linker, &inputs, &[objects, &request.flags, &finish], &output);
            steps.push(CompilerCall { argv, output, rewrite: false });
        }
        Ok(Self { steps })
    }

    /// Whether the file is what one command hands to the next.
    pub fn is_intermediate(&self, file: &Path) -> bool {
        self.steps.iter().rev().skip(1).any(|step| step.output == file)
    }

    /// The commands that need only a compiler, and the rewritten units that they start from.
    /// A unit that was never written keeps its command, which is then the one that fails.
    pub fn without_rewriting(self) -> (Vec<Vec<String>>, Vec<PathBuf>) {
        let (rewriting, plain): (Vec<_>, Vec<_>) =
            self.steps.into_iter().partition(|step| step.rewrite && step.output.exists());
        (plain.into_iter().map(|step| step.argv).collect(), rewriting.into_iter().map(|step| step.output).collect())
    }
}

fn is_link_input(flag: &str) -> bool {
    !flag.starts_with('-') && ([".so", ".o", ".a"].iter().any(|end| flag.ends_with(end)) || flag.contains(".so."))
}
