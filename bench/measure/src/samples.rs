//! Repeated measurements of one quantity, and what can be said of the ratio of two.

use serde::{Deserialize, Serialize};

/// Student's t for a two-sided 99% interval, by degrees of freedom.
const CRITICAL_T: &[(f64, f64)] = &[
    (1.0, 63.66),
    (2.0, 9.925),
    (3.0, 5.841),
    (4.0, 4.604),
    (5.0, 4.032),
    (6.0, 3.707),
    (8.0, 3.355),
    (10.0, 3.169),
    (15.0, 2.947),
    (30.0, 2.750),
];

/// For each so many rounds, the fastest and the slowest are set aside.
const ROUNDS_PER_OUTLIER: usize = 7;

/// In the order of the rounds. Never empty, and never negative.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub struct Samples(Vec<f64>);

impl TryFrom<Vec<f64>> for Samples {
    type Error = &'static str;

    fn try_from(values: Vec<f64>) -> Result<Self, Self::Error> {
        let is_valid = !values.is_empty() && values.iter().all(|&value| value >= 0.0);
        is_valid.then_some(Self(values)).ok_or("a list of samples is empty, or has a negative one")
    }
}

impl Samples {
    /// Adds a sample to those under `key`.
    pub fn add<K: Ord>(all: &mut std::collections::BTreeMap<K, Self>, key: K, value: f64) {
        all.entry(key).or_insert(Self(Vec::new())).0.push(value);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn median(&self) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
    }

    /// Half the distance from the least to the greatest.
    pub fn spread(&self) -> f64 {
        let extreme = |pick: fn(f64, f64) -> f64| self.0.iter().copied().fold(self.0[0], pick);
        (extreme(f64::max) - extreme(f64::min)) / 2.0
    }

    /// Each round's sample over the same round's of `other`.
    pub fn relative_to(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&a, &b)| positive(a) / positive(b)).collect())
    }

    /// The trimmed mean of the logarithms. Without the trimming, one round that was disturbed would
    /// widen the interval until it hid any change.
    fn log_mean(&self) -> Mean {
        let mut logs: Vec<_> = self.0.iter().map(|&value| positive(value).ln()).collect();
        logs.sort_by(f64::total_cmp);
        let cut = logs.len() / ROUNDS_PER_OUTLIER;
        let kept = &logs[cut..logs.len() - cut];
        let clamped: Vec<_> =
            logs.iter().map(|it| it.clamp(kept[0], kept[kept.len() - 1])).collect();
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let middle = mean(&clamped);
        let squares: f64 = clamped.iter().map(|log| (log - middle).powi(2)).sum();
        let freedom = (kept.len() - 1).max(1) as f64;
        Mean { value: mean(kept), variance: squares / freedom / kept.len() as f64, freedom }
    }
}

struct Mean {
    value: f64,
    /// Of the mean itself.
    variance: f64,
    freedom: f64,
}

/// A clock may read zero, and a module may have no code.
fn positive(value: f64) -> f64 {
    value.max(1e-6)
}

/// A ratio, and the bounds that it lies within with 99% confidence.
#[derive(Clone, Copy, Serialize)]
pub struct Ratio {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl Ratio {
    /// Yuen's interval, which is Welch's for trimmed means. It is on logarithms because noise in
    /// times is proportional to them. A single sample is taken as exact.
    pub fn of(new: &Samples, old: &Samples) -> Self {
        let [new, old] = [new, old].map(Samples::log_mean);
        let variance = new.variance + old.variance;
        let share = |mean: &Mean| mean.variance.powi(2) / mean.freedom;
        let freedom = variance.powi(2) / (share(&new) + share(&old));
        let row = CRITICAL_T.iter().rfind(|row| row.0 <= freedom + 1e-9).unwrap_or(&CRITICAL_T[0]);
        let (middle, margin) = (new.value - old.value, row.1 * variance.sqrt());
        Self { estimate: middle.exp(), low: (middle - margin).exp(), high: (middle + margin).exp() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(values: &[f64]) -> Samples {
        values.to_vec().try_into().unwrap()
    }

    #[test]
    fn median_and_spread_ignore_order() {
        let even = samples(&[9.0, 1.0, 4.0, 2.0]);
        assert_eq!((even.median(), even.spread()), (3.0, 4.0));
        assert_eq!(samples(&[9.0, 1.0, 4.0]).median(), 4.0);
    }

    #[test]
    fn the_interval_is_welchs() {
        // The logarithms have a variance of 0.01 each, so there are four degrees of freedom.
        let [old, new] = [[-0.1, 0.0, 0.1], [0.9, 1.0, 1.1]].map(|it| samples(&it.map(f64::exp)));
        let (ratio, margin) = (Ratio::of(&new, &old), 4.604 * (0.02f64 / 3.0).sqrt());
        assert!((ratio.low.ln() - (1.0 - margin)).abs() < 1e-9);
        assert!((ratio.high.ln() - (1.0 + margin)).abs() < 1e-9);
    }

    #[test]
    fn seven_rounds_lose_their_extremes() {
        // Five are kept. With the other two moved in to them, the squares add up to 0.18.
        let logs = [-0.3, -0.2, -0.1, 0.0, 0.1, 0.2, 5.0];
        let [old, new] = [0.0, 1.0].map(|shift: f64| samples(&logs.map(|it| (it + shift).exp())));
        let (ratio, margin) = (Ratio::of(&new, &old), 3.355 * (2.0 * 0.18f64 / 20.0).sqrt());
        assert!((ratio.low.ln() - (1.0 - margin)).abs() < 1e-9);
    }

    #[test]
    fn exact_values_give_an_exact_ratio() {
        for (new, old, expected) in [(3.0, 2.0, 1.5), (0.0, 0.0, 1.0)] {
            let ratio = Ratio::of(&samples(&[new]), &samples(&[old]));
            assert!((ratio.low - expected).abs() < 1e-9 && ratio.low == ratio.high);
        }
    }
}
