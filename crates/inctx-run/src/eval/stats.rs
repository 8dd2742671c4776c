//! Intervals, tests, and the correction for many comparisons.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::statistics::Statistics;
use statrs::stats_tests::{Alternative, fishers_exact};

const ALPHA: f64 = 0.05;
const POWER: f64 = 0.8;
/// The least difference worth planning for: ten points of a rate, or a tenth of a mean.
const LEAST_EFFECT: f64 = 0.1;

/// A rate or a mean, with its 95% interval, if there are runs enough for one.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub interval: Option<[f64; 2]>,
    pub runs: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Better,
    Worse,
    CannotTell,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    pub verdict: Verdict,
    /// The p-value, after the correction.
    pub p: f64,
    /// The runs that each arm needs to detect a difference of this size with 80% power.
    pub runs_needed: Option<usize>,
}

impl Comparison {
    /// Returns the comparison for a rate of which less is better.
    pub(super) fn reversed(self) -> Self {
        let verdict = match self.verdict {
            Verdict::Better => Verdict::Worse,
            Verdict::Worse => Verdict::Better,
            Verdict::CannotTell => Verdict::CannotTell,
        };
        Self { verdict, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// The values are 0 and 1, and more is better.
    Rate,
    /// Less is better.
    Expense,
    /// The measure is only described, and gets no verdict.
    Plain,
}

fn normal_quantile(share: f64) -> f64 {
    Normal::standard().inverse_cdf(share)
}

/// Uses Wilson's interval for a rate, and Student's for a mean.
pub fn estimate(scale: Scale, values: &[f64]) -> Option<Estimate> {
    if values.is_empty() {
        return None;
    }
    let runs = values.len();
    let size = runs as f64;
    let value = values.iter().sum::<f64>() / size;
    let interval = if scale == Scale::Rate {
        let z = normal_quantile(1.0 - ALPHA / 2.0);
        let middle = value + z * z / (2.0 * size);
        let half = z * (value * (1.0 - value) / size + z * z / (4.0 * size * size)).sqrt();
        Some([middle - half, middle + half].map(|end| (end / (1.0 + z * z / size)).clamp(0.0, 1.0)))
    } else {
        let half = StudentsT::new(0.0, 1.0, size - 1.0).ok().map(|spread| {
            spread.inverse_cdf(1.0 - ALPHA / 2.0) * (values.variance() / size).sqrt()
        });
        half.map(|half| [(value - half).max(0.0), value + half])
    };
    Some(Estimate {
        value,
        interval,
        runs,
    })
}

/// Returns the two-sided p-value of Fisher's exact test for rates, and Welch's for means.
fn p_value(scale: Scale, pair: [&[f64]; 2]) -> f64 {
    if scale == Scale::Rate {
        let [[yes, no], [other_yes, other_no]] = pair.map(|values| {
            [1.0, 0.0].map(|wanted| values.iter().filter(|value| **value == wanted).count() as u64)
        });
        return fishers_exact(&[yes, no, other_yes, other_no], Alternative::TwoSided)
            .unwrap_or(1.0)
            .min(1.0);
    }
    let [one, other] = pair.map(|values| values.variance() / values.len() as f64);
    let [size, other_size] = pair.map(|values| values.len() as f64);
    let freedom =
        (one + other).powi(2) / (one.powi(2) / (size - 1.0) + other.powi(2) / (other_size - 1.0));
    let gap = (pair[0].mean() - pair[1].mean()).abs();
    // With no spread in either arm, a test of means has nothing to go on, and any gap is as sure as the runs are many.
    let without_spread = if gap > 1e-9 && one + other == 0.0 {
        2.0 * 0.5f64.powf(size.min(other_size))
    } else {
        1.0
    };
    StudentsT::new(0.0, 1.0, freedom).map_or(without_spread, |spread| {
        2.0 * spread.sf(gap / (one + other).sqrt())
    })
}

/// Applies Holm's method, which holds the chance of any false verdict in a family to [`ALPHA`].
fn corrected(raw: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(0..raw.len());
    let mut all = vec![0.0; raw.len()];
    let mut highest = 0.0f64;
    order.sort_by(|one, other| raw[*one].total_cmp(&raw[*other]));
    for (rank, at) in order.into_iter().enumerate() {
        highest = highest.max(raw[at] * (raw.len() - rank) as f64);
        all[at] = highest.min(1.0);
    }
    all
}

fn runs_needed(scale: Scale, [base, other]: [&[f64]; 2], family: usize) -> usize {
    let z = normal_quantile(1.0 - ALPHA / 2.0 / family as f64) + normal_quantile(POWER);
    let gap = (base.mean() - other.mean()).abs();
    let runs = if scale == Scale::Rate {
        let gap = gap.max(LEAST_EFFECT);
        let middle = ((base.mean() + other.mean()) / 2.0)
            .clamp(LEAST_EFFECT / 2.0, 1.0 - LEAST_EFFECT / 2.0);
        // The last term is for the caution of an exact test.
        2.0 * middle * (1.0 - middle) * (z / gap).powi(2) + 2.0 / gap
    } else {
        (base.variance() + other.variance()) * (z / gap.max(LEAST_EFFECT * base.mean())).powi(2)
    };
    (runs.ceil() as usize)
        .max(base.len().max(other.len()) * 3 / 2)
        .max(5)
}

/// Each pair is the baseline's values and an arm's, and all are one family. A pair gets no comparison where either
/// has no runs, or an expense was the same in all.
pub fn compare(scale: Scale, pairs: &[[&[f64]; 2]]) -> Vec<Option<Comparison>> {
    let has_runs = |pair: &[&[f64]; 2]| {
        let is_constant = scale == Scale::Expense
            && pair
                .iter()
                .copied()
                .flatten()
                .all(|value| Some(value) == pair[0].first());
        scale != Scale::Plain && !is_constant && pair.iter().all(|values| !values.is_empty())
    };
    let raw: Vec<_> = pairs
        .iter()
        .filter(|pair| has_runs(pair))
        .map(|pair| p_value(scale, *pair))
        .collect();
    let mut all = corrected(&raw).into_iter();
    let comparison = |pair: &[&[f64]; 2]| {
        if !has_runs(pair) {
            return None;
        }
        let p = all.next()?;
        let is_higher = pair[1].mean() > pair[0].mean();
        let verdict = if p > ALPHA {
            Verdict::CannotTell
        } else if is_higher == (scale == Scale::Rate) {
            Verdict::Better
        } else {
            Verdict::Worse
        };
        Some(Comparison {
            verdict,
            p,
            runs_needed: (verdict == Verdict::CannotTell)
                .then(|| runs_needed(scale, *pair, raw.len())),
        })
    };
    pairs.iter().map(comparison).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(yes: usize, runs: usize) -> Vec<f64> {
        (0..runs).map(|at| f64::from(u8::from(at < yes))).collect()
    }

    fn assert_near(ours: impl IntoIterator<Item = f64>, scipy: &[f64]) {
        let ours = Vec::from_iter(ours);
        assert!(
            ours.len() == scipy.len()
                && ours
                    .iter()
                    .zip(scipy)
                    .all(|(one, other)| (one - other).abs() <= 1e-6 * other.max(1e-3)),
            "{ours:?}"
        );
    }

    /// From `fisher_exact`, `binomtest(…).proportion_ci(method="wilson")`, `ttest_ind(equal_var=False)` and `t.interval`.
    #[test]
    fn the_figures_are_scipys() {
        let tables = [
            (9, 30, 21, 30),
            (0, 10, 10, 10),
            (5, 10, 5, 10),
            (1, 7, 12, 19),
            (20, 20, 17, 20),
            (0, 5, 0, 5),
            (140, 300, 165, 290),
        ];
        assert_near(
            tables.map(|(a, n, b, m)| p_value(Scale::Rate, [&rate(a, n), &rate(b, m)])),
            &[
                4.11736794e-03,
                1.08250882e-05,
                1.00000000e+00,
                7.30434783e-02,
                2.30769231e-01,
                1.00000000e+00,
                1.35885294e-02,
            ],
        );
        let ends = |scale, values: &[f64]| {
            estimate(scale, values)
                .and_then(|one| one.interval)
                .unwrap_or_default()
        };
        assert_near(
            [(9, 30), (0, 10), (20, 20)]
                .into_iter()
                .flat_map(|(yes, runs)| ends(Scale::Rate, &rate(yes, runs))),
            &[
                1.66647483e-01,
                4.78757875e-01,
                0.00000000e+00,
                2.77532800e-01,
                8.38874842e-01,
                1.00000000e+00,
            ],
        );
        let one = [12.0, 15.0, 9.0, 22.0, 14.0];
        let other = [25.0, 19.0, 31.0, 18.0, 40.0, 27.0];
        assert_near(
            [p_value(Scale::Expense, [&one, &other])]
                .into_iter()
                .chain(ends(Scale::Expense, &one)),
            &[1.43532094e-02, 8.40647875e+00, 2.03935213e+01],
        );
        assert_near(
            corrected(&[0.04, 0.01, 0.03, 0.5]),
            &[0.09, 0.04, 0.09, 0.5],
        );
    }

    /// The share of 2,000 seeded experiments in which any arm gets a verdict against the first.
    fn share_with_a_verdict(rates: &[f64], runs: usize) -> f64 {
        let mut state = 1u64;
        let mut draw = |rate: f64| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            f64::from(u8::from(
                ((state >> 11) as f64) < rate * (1u64 << 53) as f64,
            ))
        };
        let experiment = |_: &usize| {
            let arms: Vec<Vec<_>> = rates
                .iter()
                .map(|rate| (0..runs).map(|_| draw(*rate)).collect())
                .collect();
            let pairs: Vec<_> = arms[1..].iter().map(|arm| [&arms[0][..], arm]).collect();
            compare(Scale::Rate, &pairs)
                .iter()
                .flatten()
                .any(|one| one.verdict != Verdict::CannotTell)
        };
        (0..2000).filter(experiment).count() as f64 / 2000.0
    }

    #[test]
    fn equal_arms_seldom_get_a_verdict_and_a_large_effect_is_found() {
        let by_chance = [
            (&[0.5; 2][..], 10),
            (&[0.5; 2], 30),
            (&[0.8; 2], 100),
            (&[0.5; 7], 30),
        ]
        .map(|(rates, runs)| share_with_a_verdict(rates, runs));
        let found = share_with_a_verdict(&[0.3, 0.7], 30);
        assert!(
            by_chance.iter().all(|share| *share <= 0.05) && found >= 0.75,
            "{by_chance:?} {found}"
        );
    }

    #[test]
    fn the_runs_that_it_asks_for_would_tell() {
        let needed = runs_needed(Scale::Rate, [&rate(4, 10), &rate(7, 10)], 1);
        assert!(
            (0.75..0.9).contains(&share_with_a_verdict(&[0.4, 0.7], needed)),
            "{needed}"
        );
    }
}
