//! How far a score on so few cases can be trusted.

use serde::Serialize;

/// For the lower end of a two-sided 95% interval.
const Z_RATE: f64 = 1.959_964;
/// "No worse than" is a one-sided question, also asked at 95%.
const Z_PAIRED: f64 = 1.644_854;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rate {
    pub passed: usize,
    pub of: usize,
    /// Wilson's.
    pub lower_bound: f64,
}

impl Rate {
    pub fn of(outcomes: impl IntoIterator<Item = bool>) -> Rate {
        let (passed, of) =
            outcomes.into_iter().fold((0, 0), |(passed, of), it| (passed + usize::from(it), of + 1));
        Rate { passed, of, lower_bound: wilson(passed as f64, of as f64, Z_RATE).0 }
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{} (≥ {:.3})", self.passed, self.of, self.lower_bound)
    }
}

fn wilson(passed: f64, of: f64, z: f64) -> (f64, f64) {
    if of == 0.0 {
        return (0.0, 1.0);
    }
    let (centre, spread) = (passed + z * z / 2.0, z * (passed * (of - passed) / of + z * z / 4.0).sqrt());
    (((centre - spread) / (of + z * z)).max(0.0), (centre + spread) / (of + z * z))
}

/// The lower bound on the first pass rate minus the second, over the same cases, by Newcombe's
/// score method. A bound from the differences' variance would claim certainty whenever both agree.
pub fn paired_lower_bound(pairs: &[(bool, bool)]) -> f64 {
    let count = |pair| pairs.iter().filter(|it| **it == pair).count() as f64;
    let [both, won, lost, neither] = [(true, true), (true, false), (false, true), (false, false)].map(count);
    let (all, first, second) = (pairs.len() as f64, both + won, both + lost);
    let margins = (first * (all - first) * second * (all - second)).sqrt();
    let correlation = if margins == 0.0 { 0.0 } else { (both * neither - won * lost) / margins };
    let (down, up) =
        (first / all - wilson(first, all, Z_PAIRED).0, wilson(second, all, Z_PAIRED).1 - second / all);
    (won - lost) / all - (down * down - 2.0 * correlation * down * up + up * up).max(0.0).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs([both, won, lost, neither]: [usize; 4]) -> Vec<(bool, bool)> {
        [
            vec![(true, true); both],
            vec![(true, false); won],
            vec![(false, true); lost],
            vec![(false, false); neither],
        ]
        .concat()
    }

    #[test]
    fn wilson_bounds_match_the_known_values() {
        for (passed, of, bound) in
            [(81, 263, 0.2553), (29, 29, 0.8830), (1, 29, 0.0061), (0, 20, 0.0), (0, 0, 0.0)]
        {
            let rate = Rate::of((0..of).map(|index| index < passed));
            assert!((rate.lower_bound - bound).abs() < 1e-4, "{rate}");
        }
    }

    #[test]
    fn a_tie_is_within_the_margin_only_on_enough_cases_and_one_loss_is_not() {
        assert!(paired_lower_bound(&pairs([52, 0, 0, 0])) > -0.05);
        assert!(paired_lower_bound(&pairs([51, 0, 0, 0])) < -0.05);
        assert!(paired_lower_bound(&pairs([53, 0, 1, 0])) < -0.05);
        assert!(paired_lower_bound(&pairs([40, 14, 0, 0])) > 0.15);
    }

    #[test]
    fn failing_the_same_cases_narrows_the_bound() {
        assert!(paired_lower_bound(&pairs([44, 0, 0, 10])) > paired_lower_bound(&pairs([34, 10, 10, 0])));
    }
}
