//! Gives the user what was recorded of a compile: dumps, graphs, reports and a trace.

mod json;
mod tables;

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use stoac_ir::inspect::GraphKind;
use stoac_ir::profile::{Counter, Profile};

use super::diagnostic::printable;
use super::files::is_standard_stream;
use super::{Stop, report, write};
use crate::pipeline::Options;

/// Gives the user what the options asked to be recorded.
pub fn publish(options: &Options, profile: &Profile, elapsed: Duration) -> Result<(), Stop> {
    if !options.is_inspected() {
        return Ok(());
    }
    publish_log(profile);
    publish_graphs(options, profile)?;
    if let Some(path) = &options.inspection.trace_file {
        write(path, json::trace(profile).as_bytes())?;
    }
    let elapsed = options.time_stages.then_some(elapsed);
    let text = if options.inspection.json {
        json::report(profile, elapsed)
    } else {
        let times = elapsed.map(|elapsed| tables::times(profile, elapsed));
        options.stats.then(|| tables::statistics(profile)).into_iter().chain(times).collect()
    };
    match options.inspection.report_file.as_deref() {
        _ if text.is_empty() => {}
        None => report(&text),
        Some(path) if is_standard_stream(path) => write(path, text.as_bytes())?,
        Some(path) => append(path, &text)?,
    }
    Ok(())
}

/// The dumps and the numbers of the passes. After a failure, they show how far the compile came.
pub fn publish_log(profile: &Profile) {
    if let Some(inspector) = profile.inspected() {
        report(&inspector.log);
    }
}

fn publish_graphs(options: &Options, profile: &Profile) -> Result<(), Stop> {
    let mut uses = HashMap::new();
    for graph in profile.inspected().iter().flat_map(|inspector| &inspector.graphs) {
        let mut name = match graph.kind {
            GraphKind::Cfg => options.inspection.cfg_prefix.clone().unwrap_or_default(),
            GraphKind::Dag => options.inspection.dag_prefix.clone().unwrap_or("dag".into()),
        };
        name.push(format!(".{}", graph.stem));
        // A function may be drawn twice, and the modules of a batch may each have a `main`.
        let number = *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        name.push(if number == 1 { ".dot".into() } else { format!("~{number}.dot") });
        report(&format!("Writing '{}'...\n", printable(&name.to_string_lossy())));
        write(name.as_ref(), graph.text.as_bytes())?;
    }
    Ok(())
}

/// In one write, so that the runs of a parallel build can share a file.
fn append(path: &Path, text: &str) -> Result<(), Stop> {
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| Stop::at_file("write", &path.to_string_lossy(), &error))
}

/// The counters that a report lists.
fn counters(profile: &Profile) -> impl Iterator<Item = Counter> {
    // Scripts look for this line whenever code is made.
    let is_always_shown =
        |counter| counter == Counter::DeadDefinitions && profile.total(Counter::DagNodes) != 0;
    Counter::ALL.iter().copied().filter(move |&it| profile.total(it) != 0 || is_always_shown(it))
}
