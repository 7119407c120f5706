use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use wellworn_core::evidence::Evidence;
use wellworn_core::learn::review::is_own_run;
use wellworn_core::learn::topics::{Backtest, History};
use wellworn_core::service::intake::session_root;
use wellworn_hosts::{Depth, ListedTranscript, ReadError};

use super::sessions;
use crate::app::App;
use crate::output;

/// Writes nothing, so it finds projects without the store. Each folder that is named is one project,
/// unless `--project` says that they all are.
pub fn run(app: &App, args: sessions::Args) -> Result<()> {
    let installation = app.installation();
    let here = installation.checkout(app.folder())?;
    let transcripts = sessions::without_excluded(app, args.list(app)?.0)?;
    let is_one_project = app.options.project.is_some();
    let read = |transcript: &ListedTranscript| -> Result<Option<(PathBuf, Evidence)>, ReadError> {
        let known = std::slice::from_ref(&here.folder);
        let folder = transcript.read(Depth::Header, known)?.session.folder.unwrap_or_default();
        let root = installation
            .checkout(Path::new(&folder))
            .map_or_else(|_| PathBuf::from(&folder), |checkout| checkout.root);
        let named = args
            .paths
            .iter()
            .find(|path| transcript.path.starts_with(path))
            .map(|path| if path.is_dir() && !is_one_project { path.clone() } else { PathBuf::new() });
        if named.is_none() && !args.all && root != here.root {
            return Ok(None);
        }
        let session = transcript.read(Depth::Actions, known)?.session;
        if is_own_run(&session) {
            return Ok(None);
        }
        let evidence =
            Evidence::of(&session, &session_root(&folder, &installation.home, [&root].into_iter()));
        Ok(Some((named.filter(|_| !args.all).unwrap_or(root), evidence)))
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
            Err(error) if error.is_other_file() => {}
            Err(error) => warnings.push(error.to_string()),
        }
    }
    output::warn(&warnings);
    args.check_found(projects.len())?;
    let mut total = Backtest::default();
    projects.into_values().for_each(|evidence| total.add(Backtest::replay(&History::of(evidence))));
    if app.options.json { output::json(&total) } else { output::line(total.line()) }
}
