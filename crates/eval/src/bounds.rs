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
        let mut passed = 0;
        let mut of = 0;
        for has_passed in outcomes {
            passed += usize::from(has_passed);
            of += 1;
        }
        Rate { passed, of, lower_bound: wilson(passed as f64, of as f64, Z_RATE).lower }
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{} (≥ {:.3})", self.passed, self.of, self.lower_bound)
    }
}

struct Interval {
    lower: f64,
    upper: f64,
}

fn wilson(passed: f64, of: f64, z: f64) -> Interval {
    if of == 0.0 {
        return Interval { lower: 0.0, upper: 1.0 };
    }
    let centre = passed + z * z / 2.0;
    let spread = z * (passed * (of - passed) / of + z * z / 4.0).sqrt();
    let total = of + z * z;
    Interval { lower: ((centre - spread) / total).max(0.0), upper: (centre + spread) / total }
}

/// The lower bound on the first pass rate minus the second, over the same cases, by Newcombe's
/// score method. A bound from the differences' variance would claim certainty whenever both agree.
pub fn paired_lower_bound(pairs: &[(bool, bool)]) -> f64 {
    let count = |wanted| pairs.iter().filter(|pair| **pair == wanted).count() as f64;
    let both = count((true, true));
    let won = count((true, false));
    let lost = count((false, true));
    let neither = count((false, false));

    let all = pairs.len() as f64;
    let first = both + won;
    let second = both + lost;
    let margins = (first * (all - first) * second * (all - second)).sqrt();
    let correlation = if margins == 0.0 { 0.0 } else { (both * neither - won * lost) / margins };
    // How much worse the first may really be, and how much better the second.
    let down = first / all - wilson(first, all, Z_PAIRED).lower;
    let up = wilson(second, all, Z_PAIRED).upper - second / all;
    let uncertainty = (down * down - 2.0 * correlation * down * up + up * up).max(0.0).sqrt();
    (won - lost) / all - uncertainty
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
