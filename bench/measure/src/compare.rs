//! Tells what changed in stoac's results between two runs, beyond noise.
//!
//! There are two kinds of noise. The rounds of one run differ, so a change counts only if its whole
//! confidence interval is past a threshold. And a machine is slower on some days, which no spread
//! within a run can show; so where both runs have the same peer, a time must also have changed
//! relative to the peer's. Between different machines, only that relative change is used.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::record::{Case, Curve, Metric, Mode, Run, STOAC};
use crate::samples::{Ratio, Samples};

/// Less than this is the cost of starting a process.
const LEAST_SECONDS: f64 = 0.002;
/// Memory comes in huge pages of 2 MiB, and the same build may take one more.
const LEAST_BYTES: f64 = 3.0 * 1024.0 * 1024.0;
/// Another processor, or another kernel's pages, does not favour all programs alike.
const ANOTHER_MACHINE_THRESHOLD: f64 = 0.25;
/// The shapes are there to show a worse order of growth, which is never subtle.
const GROWTH_THRESHOLD: f64 = 1.0;

fn default_threshold(metric: Metric, is_same_machine: bool) -> f64 {
    match metric {
        Metric::CodeSize => 0.01,
        _ if !is_same_machine => ANOTHER_MACHINE_THRESHOLD,
        Metric::CompileTime | Metric::PeakMemory | Metric::RunTime => 0.05,
        // Whatever else the machine does goes into it.
        Metric::ElapsedTime => 0.25,
    }
}

fn least_change(metric: Metric) -> f64 {
    match metric {
        Metric::CodeSize => 0.0,
        Metric::PeakMemory => LEAST_BYTES,
        Metric::CompileTime | Metric::ElapsedTime | Metric::RunTime => LEAST_SECONDS,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Regression,
    Improvement,
    /// It looks much worse, but the rounds are too few or too noisy to tell.
    Unsure,
}

#[derive(Serialize)]
pub struct Change {
    /// A program or a shape.
    pub subject: String,
    pub mode: Mode,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub detail: Detail,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Detail {
    Measured {
        metric: Metric,
        old: f64,
        new: f64,
        ratio: Ratio,
    },
    /// One that began, or that ended.
    Failure {
        failure: String,
    },
}

#[derive(Default, Serialize)]
pub struct Comparison {
    pub changes: Vec<Change>,
    pub unchanged: usize,
    /// Those of either run that lack a counterpart: with the same input, and machine or peer.
    pub not_compared: usize,
}

impl Comparison {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.changes.iter().filter(|change| change.verdict == verdict).count()
    }

    pub fn has_evidence(&self) -> bool {
        self.unchanged + self.changes.len() > 0
    }
}

struct Judge<'a> {
    old: &'a Run,
    new: &'a Run,
    threshold: Option<f64>,
    comparison: Comparison,
}

pub fn compare(old: &Run, new: &Run, threshold: Option<f64>) -> Comparison {
    let mut judge = Judge { old, new, threshold, comparison: Comparison::default() };
    let cases: HashMap<_, _> = old.cases.iter().map(|it| ((&it.program, it.mode), it)).collect();
    for new in &new.cases {
        if let Some(old) = cases.get(&(&new.program, new.mode)).filter(|it| it.input == new.input) {
            judge.case(old, new);
        }
    }
    for new in new.own_curves() {
        if let Some(old) = old.own_curves().find(|it| it.shape == new.shape && it.mode == new.mode)
        {
            judge.curve(old, new);
        }
    }
    let Comparison { changes, unchanged, .. } = judge.comparison;
    let weighed = changes.iter().filter(|it| matches!(it.detail, Detail::Measured { .. })).count();
    let all: HashSet<_> = figures(old).chain(figures(new)).collect();
    Comparison { not_compared: all.len().saturating_sub(weighed + unchanged), changes, unchanged }
}

/// The index of the run to compare one with: the last before it that has anything in common.
pub fn baseline(runs: &[Run], new: usize) -> Option<usize> {
    let is_comparable = |&old: &usize| compare(&runs[old], &runs[new], None).has_evidence();
    (0..new).rfind(is_comparable).or(new.checked_sub(1))
}

/// What a run has measured of stoac.
fn figures(run: &Run) -> impl Iterator<Item = (&str, Mode, Metric)> {
    let of_cases = run.cases.iter().flat_map(|case| {
        let metrics = case.results.get(STOAC).into_iter().flat_map(|it| it.metrics.keys());
        metrics.map(|&metric| (&*case.program, case.mode, metric))
    });
    of_cases.chain(run.own_curves().map(|it| (&*it.shape, it.mode, Metric::CompileTime)))
}

impl Judge<'_> {
    fn is_same_machine(&self) -> bool {
        let (old, new) = (&self.old.machine, &self.new.machine);
        (&old.processor, old.cores) == (&new.processor, new.cores)
    }

    fn case(&mut self, old: &Case, new: &Case) {
        let [Some(before), Some(after)] = [old, new].map(|it| it.results.get(STOAC)) else {
            return;
        };
        let subject = (new.program.as_str(), new.mode);
        self.failures(subject, &before.failure, &after.failure);
        for (&metric, after) in &after.metrics {
            let Some(before) = before.metrics.get(&metric) else { continue };
            let is_direct = self.is_same_machine() || !metric.is_time();
            let direct = is_direct.then(|| Ratio::of(after, before));
            let ratios: Vec<_> =
                direct.into_iter().chain(self.relative(metric, old, new)).collect();
            let usual = default_threshold(metric, self.is_same_machine());
            self.weigh(subject, metric, [before, after], &ratios, self.threshold.unwrap_or(usual));
        }
    }

    /// The change in a time as a multiple of the peer's, if both runs have the same peer.
    fn relative(&self, metric: Metric, old: &Case, new: &Case) -> Option<Ratio> {
        let peer = new.mode.peer();
        // The peers use one thread, so more cores would favour stoac.
        let is_fair =
            metric != Metric::ElapsedTime || self.old.machine.cores == self.new.machine.cores;
        if !metric.is_time() || !is_fair || self.old.tools.get(peer) != self.new.tools.get(peer) {
            return None;
        }
        let multiples = |case: &Case| {
            let samples = |compiler| case.results.get(compiler)?.metrics.get(&metric);
            Some(samples(STOAC)?.relative_to(samples(peer)?))
        };
        Some(Ratio::of(&multiples(new)?, &multiples(old)?))
    }

    /// Curves are compared at the largest size that both have.
    fn curve(&mut self, old: &Curve, new: &Curve) {
        let subject = (new.shape.as_str(), new.mode);
        // A curve that went no further than the other's last success says nothing of its failure.
        let passes = |a: &Curve, b: &Curve| a.points.len() > b.points.len();
        let [before, after] = [(old, new), (new, old)]
            .map(|(own, other)| own.failure.clone().filter(|_| passes(other, own)));
        self.failures(subject, &before, &after);
        let common =
            new.points.iter().rev().find_map(|(size, after)| Some([old.points.get(size)?, after]));
        if let Some([before, after]) = common {
            let ratio = self.is_same_machine().then(|| Ratio::of(after, before));
            let threshold = self.threshold.unwrap_or(0.0).max(GROWTH_THRESHOLD);
            self.weigh(subject, Metric::CompileTime, [before, after], ratio.as_slice(), threshold);
        }
    }

    fn failures(&mut self, subject: (&str, Mode), old: &Option<String>, new: &Option<String>) {
        let (verdict, failure) = match (old, new) {
            (None, Some(failure)) => (Verdict::Regression, failure),
            (Some(failure), None) => (Verdict::Improvement, failure),
            _ => return,
        };
        self.note(subject, verdict, Detail::Failure { failure: failure.clone() });
    }

    /// All of `ratios` must agree. The first is the one that is reported.
    fn weigh(
        &mut self,
        subject: (&str, Mode),
        metric: Metric,
        samples: [&Samples; 2],
        ratios: &[Ratio],
        threshold: f64,
    ) {
        let Some(&ratio) = ratios.first() else { return };
        let [old, new] = samples.map(Samples::median);
        let difference = new.max(old) * (1.0 - ratio.estimate.min(ratio.estimate.recip()));
        let agree = |test: &dyn Fn(&Ratio) -> bool| {
            difference >= least_change(metric) && ratios.iter().all(test)
        };
        let verdict = if agree(&|it| it.low > 1.0 + threshold) {
            Verdict::Regression
        } else if agree(&|it| it.high * (1.0 + threshold) < 1.0) {
            Verdict::Improvement
        } else if agree(&|it| it.estimate > 1.0 + 2.0 * threshold) {
            Verdict::Unsure
        } else {
            self.comparison.unchanged += 1;
            return;
        };
        self.note(subject, verdict, Detail::Measured { metric, old, new, ratio });
    }

    fn note(&mut self, (subject, mode): (&str, Mode), verdict: Verdict, detail: Detail) {
        self.comparison.changes.push(Change { subject: subject.into(), mode, verdict, detail });
    }
}
