//! Items as popular as the pages of a site: the one of rank r comes in proportion to r^-exponent.

use fastrand::Rng;

pub struct Zipf {
    /// The running sum of the weights.
    sums: Vec<f64>,
    random: Rng,
}

impl Zipf {
    pub fn new(distinct: u32, exponent: f64, seed: u64) -> Self {
        let running = |sum: &mut f64, rank: u32| {
            *sum += f64::from(rank).powf(-exponent);
            Some(*sum)
        };
        Self { sums: (1..=distinct).scan(0.0, running).collect(), random: Rng::with_seed(seed) }
    }

    /// The rank, from 0, for a uniform number below 1.
    pub fn rank_at(&self, uniform: f64) -> usize {
        let point = uniform * self.sums[self.sums.len() - 1];
        self.sums.partition_point(|&sum| sum < point)
    }

    pub fn items(&mut self, count: usize) -> Vec<String> {
        let draws: Vec<f64> = (0..count).map(|_| self.random.f64()).collect();
        draws.into_iter().map(|draw| format!("/page/{}", self.rank_at(draw))).collect()
    }
}
