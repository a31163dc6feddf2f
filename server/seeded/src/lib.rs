//! Random cases that are the same on every run. `PROPTEST_CASES` overrides their number.

use proptest::{
    strategy::{Strategy, ValueTree},
    test_runner::{Config, RngSeed, TestRunner, contextualize_config},
};

pub fn cases(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    }
}

/// For tests whose cases share a server or a sandbox, and so cannot be shrunk.
pub fn samples<S: Strategy>(count: u32, strategy: S) -> impl Iterator<Item = S::Value> {
    let mut runner = TestRunner::new(contextualize_config(cases(count)));
    (0..runner.config().cases).map(move |_| strategy.new_tree(&mut runner).unwrap().current())
}
