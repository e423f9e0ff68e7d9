//! Measures how compile time grows with the size of a shape.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;

use crate::compilers::{Kind, Toolbox};
use crate::measure::{Behaviour, Expected, Job};
use crate::process::{Failure, Limits};
use crate::record::{Curve, Mode, digest};
use crate::samples::Samples;
use crate::shapes::Shape;

/// A compiler that is far from linear must not take the machine with it.
const LIMITS: Limits = Limits { cpu_seconds: 20, elapsed_seconds: 600, address_space: 4 << 30 };
/// A compiler that takes longer than this is not given the next size.
const PATIENCE_SECONDS: f64 = 1.0;
const ROUNDS: usize = 3;

pub struct Settings {
    /// In instructions, in rising order.
    pub sizes: &'static [usize],
    pub has_peers: bool,
    pub runs_programs: bool,
}

pub fn curves(
    toolbox: &Toolbox,
    settings: &Settings,
    shape: &Shape,
    modes: &[Mode],
) -> Result<Vec<Curve>> {
    let scratch = tempfile::tempdir()?;
    let module = scratch.path().join(shape.name).with_extension("ll");
    let mut curves = Vec::new();
    for &mode in modes {
        for compiler in
            toolbox.for_mode(mode).filter(|it| settings.has_peers || it.kind == Kind::Stoac)
        {
            let job = Job::new(compiler, mode, &module, scratch.path())?;
            let (shape, compiler) = (shape.name.into(), compiler.name().into());
            curves.push((
                job,
                Curve { shape, mode, compiler, points: BTreeMap::new(), failure: None },
            ));
        }
    }
    for &size in settings.sizes {
        let generated = shape.generate(size);
        fs::write(&module, &generated.text)?;
        let behaviour = Behaviour { status: 0, output: digest(generated.output.as_bytes()) };
        let mut expected = Expected::Like { behaviour, source: "the known result".into() };
        for (job, curve) in curves.iter_mut().filter(|(_, curve)| goes_on(curve)) {
            let instructions = generated.instructions as u64;
            match times(job, settings.runs_programs.then_some(&mut expected)) {
                Ok(times) => {
                    times
                        .into_iter()
                        .for_each(|it| Samples::add(&mut curve.points, instructions, it));
                }
                Err(failure) => {
                    curve.failure = Some(format!("at {instructions} instructions: {failure}"))
                }
            }
        }
    }
    Ok(curves.into_iter().map(|(_, curve)| curve).collect())
}

fn goes_on(curve: &Curve) -> bool {
    curve.failure.is_none() && curve.points.values().all(|it| it.median() <= PATIENCE_SECONDS)
}

/// One compile is enough of a peer, which is there for scale, and of anything slow.
fn times(job: &Job, expected: Option<&mut Expected>) -> Result<Vec<f64>, Failure> {
    let mut times = vec![job.compile(&[], LIMITS)?.cpu_seconds];
    while job.compiler.kind == Kind::Stoac && times[0] <= PATIENCE_SECONDS && times.len() < ROUNDS {
        times.push(job.compile(&[], LIMITS)?.cpu_seconds);
    }
    if let Some(expected) = expected {
        job.link()?;
        job.run(expected)?;
    }
    Ok(times)
}
