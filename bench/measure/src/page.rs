//! Writes the dashboard: one file that holds its data, its code and its chart library.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::compare::{Comparison, baseline, compare};
use crate::files::Destination;
use crate::history::History;
use crate::record::Run;
use crate::sources::Sources;

const SCRIPT: &str = concat!(
    include_str!("../page/data.js"),
    include_str!("../page/charts.js"),
    include_str!("../page/main.js"),
);

/// Tells the page of any release from a file of the user's.
const TITLE: &str = "<title>stoac benchmarks</title>";

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    run: &'a Run,
    /// The index of the run that it is compared with.
    baseline: Option<usize>,
    comparison: Option<Comparison>,
}

pub fn write(history: &Path) -> Result<()> {
    let runs = History::read(history)?.runs;
    let entries = runs.iter().enumerate().map(|(index, run)| {
        let baseline = baseline(&runs, index);
        Entry { run, baseline, comparison: baseline.map(|old| compare(&runs[old], run, None)) }
    });
    // Without `<`, no name can end the script element that holds it.
    let data = serde_json::to_string(&entries.collect::<Vec<_>>())?.replace('<', "\\u003c");
    let library = Sources::fetch()?.path("charming", "src/asset/echarts-5.5.1.min.js");
    let page = format!(
        include_str!("../page/page.html"),
        style = include_str!("../page/style.css"),
        data = data,
        library = fs::read_to_string(library)?,
        script = SCRIPT,
    );

    let path = std::path::absolute(history)?.with_file_name("index.html");
    ensure!(history.file_name() != path.file_name(), "the page would replace the history");
    replace(&path, &page).with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("the page is {}", path.display());
    Ok(())
}

fn replace(path: &Path, page: &str) -> Result<()> {
    let file = Destination::new(path)?;
    ensure!(
        !path.exists() || String::from_utf8_lossy(&fs::read(path)?).contains(TITLE),
        "it is some other page; move it, or keep the history in another folder"
    );
    Ok(file.replace(page)?)
}
