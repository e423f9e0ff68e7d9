//! Results as text for a terminal.

use crate::compare::{Change, Comparison, Detail, Verdict};
use crate::record::{Curve, Metric, Run};
use crate::samples::Samples;

/// Names come from users' files, and must not act on the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

pub fn quantity(metric: Metric, value: f64) -> String {
    let (unit, scale) = metric.unit();
    format!("{:.1} {unit}", value * scale)
}

fn with_spread(metric: Metric, samples: &Samples) -> String {
    let (median, spread) = (samples.median(), samples.spread());
    match samples.count() {
        1 => quantity(metric, median),
        _ => format!("{} ±{:.0}%", quantity(metric, median), 100.0 * spread / median.max(1e-9)),
    }
}

fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<_>> =
        rows.into_iter().map(|row| row.iter().map(|it| printable(it)).collect()).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|it: &String| it.chars().count()).max()
    };
    let widths: Vec<_> = (0..columns).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A table with its headings, or nothing if it has no rows.
fn section(headings: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    "\n".to_owned()
        + &table([headings.iter().map(|&it| it.into()).collect()].into_iter().chain(rows))
}

pub fn results(run: &Run) -> String {
    let mut measured = Vec::new();
    for case in &run.cases {
        for (compiler, results) in case.results.iter().filter(|it| it.1.failure.is_none()) {
            let cell = |metric| {
                results.metrics.get(&metric).map_or("-".into(), |it| with_spread(metric, it))
            };
            let names = [case.program.clone(), case.mode.to_string(), compiler.clone()];
            measured.push(names.into_iter().chain(Metric::ALL.map(cell)).collect());
        }
    }
    let ours: Vec<_> = run.own_curves().collect();
    let growth = ours.chunk_by(|a, b| a.shape == b.shape).map(|curves| {
        let cells = curves.iter().map(|it| {
            exponent(it)
                .map_or(format!("{} -", it.mode), |power| format!("{} n^{power:.1}", it.mode))
        });
        [curves[0].shape.clone()].into_iter().chain(cells).collect()
    });
    let failures = run.failures().map(|(compiler, subject, mode, cause)| {
        vec![compiler.into(), subject.into(), mode.to_string(), cause.into()]
    });
    section(
        &[&["program", "mode", "compiler"][..], &Metric::ALL.map(Metric::name)].concat(),
        measured,
    ) + &section(&["shape", "growth"], growth.collect())
        + &section(&["failed", "on", "mode", "cause"], failures.collect())
}

/// The power of the size that the time follows, between the two largest sizes.
fn exponent(curve: &Curve) -> Option<f64> {
    let mut points = curve.points.iter().rev().map(|(&size, times)| (size as f64, times.median()));
    let (large, small) = (points.next()?, points.next()?);
    Some((large.1 / small.1).ln() / (large.0 / small.0).ln())
}

fn describe(index: usize, run: &Run) -> Vec<String> {
    let commit = run.commit.as_ref().map(|commit| {
        format!("{:.9}{} {}", commit.id, if commit.modified { "+" } else { "" }, commit.subject)
    });
    vec![
        (index + 1).to_string(),
        run.time.clone(),
        run.label.clone().unwrap_or_default(),
        commit.unwrap_or_default(),
    ]
}

pub fn runs(runs: &[Run]) -> String {
    table(runs.iter().enumerate().map(|(index, run)| describe(index, run)))
}

fn change(Change { subject, mode, verdict, detail }: &Change) -> Vec<String> {
    let percent = |ratio: f64| format!("{:+.1}%", 100.0 * (ratio - 1.0));
    let word = match verdict {
        Verdict::Regression => "regression",
        Verdict::Improvement => "improvement",
        Verdict::Unsure => "unsure",
    };
    let failing = if *verdict == Verdict::Regression { "now fails" } else { "no longer fails" };
    let (what, how) = match *detail {
        Detail::Failure { ref failure } => (failing, failure.clone()),
        Detail::Measured { metric, old, new, ratio } => {
            let [old, new] = [old, new].map(|value| quantity(metric, value));
            let [estimate, low, high] = [ratio.estimate, ratio.low, ratio.high].map(percent);
            (metric.name(), format!("{old} → {new}, {estimate} ({low} to {high})"))
        }
    };
    vec![word.into(), subject.clone(), mode.to_string(), what.into(), how]
}

pub fn comparison(runs: &[Run], pair: [usize; 2], comparison: &Comparison) -> String {
    let Comparison { changes, unchanged, not_compared } = comparison;
    let names = ["old", "new"]
        .into_iter()
        .zip(pair)
        .map(|(role, index)| [vec![role.into()], describe(index, &runs[index])].concat());
    let [worse, better, unsure] =
        [Verdict::Regression, Verdict::Improvement, Verdict::Unsure].map(|it| comparison.count(it));
    let advice =
        if unsure > 0 { "To be sure, measure both again with more --rounds.\n" } else { "" };
    format!(
        "{}{}{worse} worse, {better} better, {unsure} unsure, {unchanged} within noise, \
         {not_compared} not compared\n{advice}",
        table(names),
        table(changes.iter().map(change)),
    )
}
