//! The machine under a deterministic simulation, and in a few scenes that name exact results.

mod agent;
mod checks;
mod driver;
mod people;
mod scenes;
mod waits;
mod world;

use std::{env, num::NonZero, panic, thread};

use world::World;

const USUAL_SEEDS: u64 = 20_000;

/// `BERTH_SEEDS` sets how many seeds run. `BERTH_SEED` runs that one alone, and prints each step.
#[test]
fn no_run_breaks_a_promise() {
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    if let Some(seed) = number("BERTH_SEED") {
        return World::random(seed, true).run();
    }
    let seeds = number("BERTH_SEEDS").unwrap_or(USUAL_SEEDS);
    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        for first in 0..threads as u64 {
            scope.spawn(move || {
                for seed in (first..seeds).step_by(threads) {
                    let run = panic::catch_unwind(|| World::random(seed, false).run());
                    assert!(run.is_ok(), "run this again with BERTH_SEED={seed}");
                }
            });
        }
    });
}
