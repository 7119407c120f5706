use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use wellworn_core::evidence::Evidence;
use wellworn_core::learn::review::is_own_run;
use wellworn_core::learn::topics::{Backtest, History};
use wellworn_core::project::{Checkout, Project};
use wellworn_hosts::intake::session_root;
use wellworn_hosts::{Depth, ReadError, Transcript};

use super::sessions;
use crate::app::App;
use crate::output;

/// Writes nothing, so it finds projects without the store. Each folder that is named is one project,
/// unless `--project` says that they all are.
pub fn run(app: &App, args: sessions::Args) -> Result<()> {
    let here = Checkout::of(app.options.project.as_deref().unwrap_or(Path::new(".")))?;
    let (transcripts, _) = args.list(app)?;
    let is_one_project = app.options.project.is_some();
    let read = |transcript: &Transcript| -> Result<Option<(PathBuf, Evidence)>, ReadError> {
        let known = std::slice::from_ref(&here.folder);
        let folder = transcript.read(Depth::Header, known)?.session.folder.unwrap_or_default();
        let root = Checkout::of(Path::new(&folder)).map_or_else(|_| PathBuf::from(&folder), |it| it.root);
        let named = args
            .paths
            .iter()
            .find(|path| transcript.path.starts_with(path))
            .map(|path| if path.is_dir() && !is_one_project { path.clone() } else { PathBuf::new() });
        if named.is_none() && !args.all && root != here.root {
            return Ok(None);
        }
        let (session, project) = (
            transcript.read(Depth::Actions, known)?.session,
            Project { id: String::new(), name: String::new(), root },
        );
        let evidence =
            (!is_own_run(&session)).then(|| Evidence::of(&session, &session_root(&folder, &project, &[])));
        Ok(evidence.map(|evidence| (named.filter(|_| !args.all).unwrap_or(project.root), evidence)))
    };
    let (mut projects, mut warnings) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (transcript, read) in
        transcripts.iter().zip(transcripts.par_iter().with_max_len(1).map(read).collect::<Vec<_>>())
    {
        match read {
            Ok(read) => read
                .into_iter()
                .for_each(|(project, evidence)| projects.entry(project).or_default().push(evidence)),
            Err(error) if transcript.is_named => return Err(error.into()),
            Err(error) => warnings.extend((!error.is_other_file()).then(|| error.to_string())),
        }
    }
    output::warn(&warnings);
    args.check_found(projects.len())?;
    let mut total = Backtest::default();
    projects.into_values().for_each(|evidence| total.add(Backtest::replay(&History::of(evidence))));
    if app.options.json { output::json(&total) } else { output::line(total.line()) }
}
