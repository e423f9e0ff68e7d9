//! Shares a module's definitions among the workers of the current rayon pool.
//!
//! Definitions are cut into runs: a large one alone, small neighbours together, so that taking a
//! run costs little beside doing it. Workers pull runs from one queue, the largest first, so that
//! none is left with a long job at the end.
//!
//! The outcome does not depend on who did what. Results come back in input order, and of several
//! failures the first in input order is reported: after one, only earlier definitions still run.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use stoac_ir::{GlobalId, Module, Result};

use super::failure::{Failure, guard};

/// About how many input bytes make a run.
const RUN_BYTES: u64 = 16 << 10;
/// What even an empty definition costs, as a number of input bytes.
const TASK_BYTES: u64 = 64;

/// Calls `work` on each global that has a definition. Returns what it gave, and the workers.
pub fn for_each_definition<W: Send, T: Send>(
    module: &Module,
    new_worker: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, GlobalId) -> Result<Option<T>> + Sync,
) -> Result<(Vec<T>, Vec<W>), Failure> {
    let tasks: Vec<(GlobalId, u32)> = (module.globals.iter())
        .filter_map(|(id, global)| Some((id, global.definition?.size)))
        .collect();
    run(&tasks, new_worker, |worker, id| {
        guard(|| work(worker, id)).map_err(|failure| failure.within(&module.globals[id]))
    })
}

fn cut_into_runs(sizes: impl Iterator<Item = u32>) -> Vec<Range<usize>> {
    let mut runs: Vec<(Range<usize>, u64)> = Vec::new();
    for (index, size) in sizes.enumerate() {
        let size = u64::from(size) + TASK_BYTES;
        match runs.last_mut() {
            Some((run, total)) if *total + size <= RUN_BYTES => {
                run.end += 1;
                *total += size;
            }
            _ => runs.push((index..index + 1, size)),
        }
    }
    // Runs of small tasks stay in input order, which is kind to the caches.
    runs.sort_by_key(|run| Reverse(run.1.max(RUN_BYTES)));
    runs.into_iter().map(|run| run.0).collect()
}

fn run<Id: Copy + Sync, W: Send, T: Send, E: Send>(
    tasks: &[(Id, u32)],
    new_worker: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, Id) -> Result<Option<T>, E> + Sync,
) -> Result<(Vec<T>, Vec<W>), E> {
    let runs = cut_into_runs(tasks.iter().map(|task| task.1));
    let next_run = AtomicUsize::new(0);
    let first_failure = AtomicUsize::new(usize::MAX);
    let outcomes = Mutex::new(Vec::with_capacity(runs.len()));

    // A thread that is busy with another module joins late, or never.
    let seats = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1);
    let workers = seats.filter(|_| next_run.load(Relaxed) < runs.len()).map(|_| {
        let mut worker = new_worker();
        while let Some(run) = runs.get(next_run.fetch_add(1, Relaxed)) {
            if run.start > first_failure.load(Relaxed) {
                continue;
            }
            let mut results = Vec::with_capacity(run.len());
            let outcome = tasks[run.clone()].iter().try_for_each(|task| {
                work(&mut worker, task.0).map(|result| results.extend(result))
            });
            if outcome.is_err() {
                first_failure.fetch_min(run.start, Relaxed);
                // A stage that stopped half way may have left its scratch in any state.
                worker = new_worker();
            }
            let outcome = (run.start, outcome.map(|()| results));
            outcomes.lock().expect("no holder panics").push(outcome);
        }
        worker
    });
    let workers = workers.collect();

    let mut outcomes = outcomes.into_inner().expect("no holder panics");
    outcomes.sort_unstable_by_key(|outcome| outcome.0);
    // A few more results must not make a copy of them all.
    let mut results = Vec::with_capacity(tasks.len() + 8);
    for (_, outcome) in outcomes {
        results.extend(outcome?);
    }
    Ok((results, workers))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_tasks_go_first_and_small_ones_together() {
        let sizes = [10, 10, 20_000, 10, 90_000, 10_000, 10, 10_000];
        assert_eq!(cut_into_runs(sizes.into_iter()), [4..5, 2..3, 0..2, 3..4, 5..7, 7..8]);
    }

    #[test]
    fn results_and_failures_follow_input_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let tasks: Vec<_> = (0..2000).map(|id| (id, 1 << random.u32(..18))).collect();
        for threads in [1, 2, 7] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let failing_from = |first: usize| {
                let work = |_: &mut (), id| if id >= first { Err(id) } else { Ok(Some(id)) };
                pool.install(|| run(&tasks, || (), work)).map(|done| done.0)
            };
            assert_eq!(failing_from(2000), Ok((0..2000).collect()));
            for first in [0, 1, 777, 1999] {
                assert_eq!(failing_from(first), Err(first));
            }
        }
    }

    #[test]
    fn a_panic_becomes_a_failure_that_names_its_function() {
        use crate::pipeline::{Cause, Options, Purpose, read};

        let source =
            std::sync::Arc::new("define void @a() { ret void } define void @b() { ret void }");
        let module = read(source, Purpose::Compile, &Options::default(), &mut Default::default());
        let module = module.unwrap();
        let work = |_: &mut (), id| match &*module.globals[id].name {
            b"b" => panic!("a bug"),
            _ => Ok(Some(())),
        };
        let failure = for_each_definition(&module, || (), work).unwrap_err();
        assert!(matches!(failure.cause, Cause::Bug(message) if message == "a bug"));
        assert_eq!(failure.global.as_deref(), Some("function @b"));
    }
}
