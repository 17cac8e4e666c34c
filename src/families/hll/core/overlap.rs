//! How many items two sketches share, by joint maximum likelihood.
//!
//! The method is from Otmar Ertl, "New cardinality estimation algorithms for HyperLogLog sketches".
//! The items fall in three *parts*: only in the first sketch, only in the second, and in both. A part
//! with r items for each register leaves a register at most k with the chance exp(−r / 2^k). Comparing
//! the sketches register by register tells which parts could have raised each. Newton's method then
//! finds the three rates that make those comparisons most likely.

use super::registers::Registers;
use std::array::from_fn;

#[derive(Debug, Default, PartialEq)]
pub struct Overlap {
    pub both: u64,
    pub only_first: u64,
    pub only_second: u64,
    /// Of `both`.
    pub standard_error: u64,
}

/// A number for each part.
type Vector = [f64; 3];
type Matrix = [Vector; 3];
const FIRST: usize = 0;
const SECOND: usize = 1;
const BOTH: usize = 2;
const VALUES: usize = 64;
const FEWEST_SHOWINGS: f64 = 5.0;

/// How many registers have one value above zero, by how they compare with the other sketch's.
#[derive(Clone, Copy, Default)]
struct Level {
    /// The chance that an item gives a register this value.
    chance: f64,
    /// For each sketch. A higher register comes from that sketch's own part; a lower one, from it or from both.
    higher: [f64; 2],
    lower: [f64; 2],
    equal: f64,
}

struct Comparison {
    levels: Vec<Level>,
    /// For each part, the sum over the registers of the chance that one more item would have shown.
    exposure: Vector,
}

/// The log-likelihood at some rates, its gradient, and minus its second derivatives.
#[derive(Default)]
struct Fit {
    likelihood: f64,
    gradient: Vector,
    information: Matrix,
}

impl Fit {
    /// Takes in `count` events of `chance`, which has these first and second derivatives.
    fn observe(&mut self, count: f64, chance: f64, slope: Vector, curvature: impl Fn(usize, usize) -> f64) {
        if count > 0.0 {
            let (each, relative) = (count / chance, slope.map(|slope| slope / chance));
            self.likelihood += count * chance.ln();
            for row in 0..3 {
                self.gradient[row] += count * relative[row];
                for column in 0..3 {
                    self.information[row][column] +=
                        count * relative[row] * relative[column] - each * curvature(row, column);
                }
            }
        }
    }

    /// Takes in `count` registers that one of `parts` raised to a level. They miss it with the chance `missed`.
    fn observe_raised(&mut self, count: f64, level: &Level, parts: &[usize], raised: f64, missed: f64) {
        let slope: Vector = from_fn(|part| if parts.contains(&part) { level.chance * missed } else { 0.0 });
        self.observe(count, raised, slope, |row, column| -level.chance * slope[row].min(slope[column]));
    }
}

impl Comparison {
    fn new(first: &Registers, second: &Registers) -> Self {
        let mut pairs = [[0u32; VALUES]; VALUES];
        for (&a, &b) in first.values().iter().zip(second.values()) {
            pairs[usize::from(a) % VALUES][usize::from(b) % VALUES] += 1;
        }
        let top = usize::from(first.precision().max_value());
        let above: [f64; VALUES] = from_fn(|value| if value < top { 1.0 / (1u64 << value) as f64 } else { 0.0 });
        let mut levels: [Level; VALUES] =
            from_fn(|value| Level { chance: above[value.min(top - 1)], ..Level::default() });
        let mut exposure = Vector::default();
        for (a, row) in pairs.iter().enumerate().filter(|(_, row)| **row != [0; VALUES]) {
            for (b, count) in
                row.iter().enumerate().filter(|&(_, &count)| count > 0).map(|(b, &count)| (b, f64::from(count)))
            {
                for (part, value) in [(FIRST, a), (SECOND, b), (BOTH, a.min(b))] {
                    exposure[part] += count * above[value];
                }
                if a == b {
                    levels[a].equal += count;
                } else {
                    levels[a.max(b)].higher[usize::from(b > a)] += count;
                    levels[a.min(b)].lower[usize::from(b < a)] += count;
                }
            }
        }
        let is_seen = |level: &&Level| level.higher != [0.0; 2] || level.lower != [0.0; 2] || level.equal > 0.0;
        Self { levels: levels[1..].iter().filter(is_seen).copied().collect(), exposure }
    }

    /// In how many registers the sketch that shows less is at least as high as the other.
    fn showings(&self) -> f64 {
        let of = |own: usize| self.levels.iter().map(|level| level.higher[own] + level.equal).sum();
        f64::min(of(FIRST), of(SECOND))
    }

    fn fit(&self, rates: Vector) -> Fit {
        let likelihood = -(0..3).map(|part| rates[part] * self.exposure[part]).sum::<f64>();
        let mut fit = Fit { likelihood, gradient: self.exposure.map(|exposure| -exposure), ..Fit::default() };
        for level in &self.levels {
            let raised = rates.map(|rate| -(-rate * level.chance).exp_m1());
            let missed = raised.map(|raised| 1.0 - raised);
            for own in [FIRST, SECOND] {
                fit.observe_raised(level.higher[own], level, &[own], raised[own], missed[own]);
                let either = raised[own] + missed[own] * raised[BOTH];
                fit.observe_raised(level.lower[own], level, &[own, BOTH], either, missed[own] * missed[BOTH]);
            }
            // Equal registers come from the shared part, or from the two others at once.
            let (at_once, scale) = (raised[FIRST] * raised[SECOND], level.chance * missed[BOTH]);
            let slope = [missed[FIRST] * raised[SECOND], raised[FIRST] * missed[SECOND], 1.0 - at_once]
                .map(|slope| scale * slope);
            fit.observe(level.equal, raised[BOTH] + missed[BOTH] * at_once, slope, |row, column| {
                match (row.min(column), row.max(column)) {
                    (FIRST, SECOND) => level.chance * scale * missed[FIRST] * missed[SECOND],
                    (part, _) => -level.chance * slope[part],
                }
            });
        }
        fit
    }

    /// The most likely rates, none negative. A step that does not improve the fit is tried again, damped.
    fn solve(&self, mut rates: Vector) -> (Vector, Fit) {
        const MOST_STEPS: usize = 60;
        /// A gain this small in the log-likelihood is a hundredth of a standard error.
        const NEGLIGIBLE_GAIN: f64 = 1e-4;
        let (mut fit, mut damping) = (self.fit(rates), 0.0);
        for _ in 0..MOST_STEPS {
            let is_free: [bool; 3] = from_fn(|part| rates[part] > 0.0 || fit.gradient[part] > 0.0);
            let gradient: Vector = from_fn(|part| if is_free[part] { fit.gradient[part] } else { 0.0 });
            let system = from_fn(|row| {
                from_fn(|column| match (row == column, is_free[row] && is_free[column]) {
                    // A part that no register speaks for has no curvature, and its slope stands in.
                    (true, true) => fit.information[row][row] * (1.0 + damping) + damping * gradient[row].powi(2),
                    (false, true) => fit.information[row][column],
                    (is_diagonal, false) => f64::from(u8::from(is_diagonal)),
                })
            });
            let next = solve_positive(system, gradient)
                .map(|step| (step, from_fn(|part| (rates[part] + step[part]).max(0.0))));
            if damping < 1.0
                && next.is_some_and(|(step, _)| {
                    (0..3).map(|part| step[part] * gradient[part]).sum::<f64>() < NEGLIGIBLE_GAIN
                })
            {
                break;
            }
            match next
                .map(|(_, rates)| (rates, self.fit(rates)))
                .filter(|(_, better)| better.likelihood > fit.likelihood)
            {
                Some(better) => ((rates, fit), damping) = (better, damping / 10.0),
                None => damping = f64::max(damping * 10.0, 1e-3),
            }
        }
        (rates, fit)
    }

    /// The variance of the shared part's rate.
    fn variance(&self, rates: Vector, Fit { gradient, mut information, .. }: Fit) -> Option<f64> {
        for part in 0..3 {
            // Few events understate the doubt, and none leave only the slope. So each part counts one more.
            let seen =
                self.levels.iter().map(|level| level.higher.get(part).copied().unwrap_or(f64::INFINITY)).sum::<f64>();
            if rates[part] == 0.0 {
                information[part][part] += gradient[part].powi(2);
            } else if seen > 0.0 {
                let own = seen / rates[part].powi(2);
                information[part][part] -= if seen.is_finite() { own / (seen + 1.0) } else { 0.0 };
            }
        }
        solve_positive(information, [0.0, 0.0, 1.0]).map(|column| column[BOTH])
    }
}

/// Solves `matrix` × x = `values` by elimination. `None` unless the matrix is positive definite.
fn solve_positive(mut matrix: Matrix, mut values: Vector) -> Option<Vector> {
    for pivot in 0..3 {
        let pivot_row = Some(matrix[pivot]).filter(|row| row[pivot] > 0.0)?;
        for row in (0..3).filter(|&row| row != pivot) {
            let factor = matrix[row][pivot] / pivot_row[pivot];
            matrix[row] = from_fn(|column| matrix[row][column] - factor * pivot_row[column]);
            values[row] -= factor * values[pivot];
        }
    }
    Some(from_fn(|row| values[row] / matrix[row][row]))
}

impl Overlap {
    /// The two have one precision.
    pub fn of(first: &Registers, second: &Registers) -> Self {
        let [first_count, second_count] = [first, second].map(|registers| registers.count() as u64);
        if first_count == 0 || second_count == 0 {
            return Self { only_first: first_count, only_second: second_count, ..Self::default() };
        }
        let (registers, smaller) = (first.values().len() as f64, first_count.min(second_count) as f64);
        let comparison = Comparison::new(first, second);
        // It starts from inclusion–exclusion, and stays there if the registers can tell no more.
        let union = first.united_with(second).count() as f64;
        let start =
            [union - second_count as f64, union - first_count as f64, first_count as f64 + second_count as f64 - union];
        let (rates, fit) = comparison.solve(start.map(|items| items.max(0.1) / registers));
        // A set that hardly shows behind a far larger one leaves too few registers to fit to.
        let [only_first, only_second, both] =
            if comparison.showings() < FEWEST_SHOWINGS { start } else { rates.map(|rate| rate * registers) };
        // The model lets the number of items vary by chance, and it does not. The truth is never further off than the smaller count.
        let variance =
            comparison.variance(rates, fit).map_or(f64::INFINITY, |variance| variance * registers * registers - both);
        let standard_error = variance.max(0.0).sqrt().min(smaller / 2.0);
        // Half an item decides whether the rounded answer is right, so that much doubt must show.
        let standard_error = (standard_error + 0.25).round() as u64;
        if first == second {
            return Self { both: first_count, standard_error, ..Self::default() };
        }
        Self {
            both: both.round() as u64,
            only_first: only_first.round() as u64,
            only_second: only_second.round() as u64,
            standard_error,
        }
    }
}
