//! Patterns and times as people type them.

use berth_model::{Repeat, Timing};
use berth_seeded::cases;
use proptest::prelude::*;

use super::Parsed;

const FIELD: &str = "\\*|\\*|\\*/[0-9]{1,2}|[0-3]|[1-3]-[0-9]|[0-9*/,LW#?+я-]{1,3}";

fn repeat() -> impl Strategy<Value = Repeat> {
    prop_oneof![
        4 => prop::collection::vec(FIELD, 5).prop_map(|fields| Repeat::Cron(fields.join(" "))),
        1 => "@?(daily|hourly|\\PC|\\s){0,3}".prop_map(Repeat::Cron),
        1 => "(2027|9999|-009999)-[01][0-3]-[0-3][0-9][T ][0-2][0-4]:[0-6]0Z?".prop_map(Repeat::Once),
    ]
}

proptest! {
    #![proptest_config(cases(300))]

    /// A run that is not later than the last would be started again and again.
    #[test]
    fn the_next_run_is_always_later(
        repeat in repeat(),
        time_zone in "UTC|Europe/Berlin|Australia/Lord_Howe",
        // The clocks of these zones change in 2027.
        change in prop::sample::select(vec![1_806_195_600_000i64, 1_824_944_400_000, 1_806_764_400_000]),
        distance in -7_200_000..7_200_000i64,
    ) {
        let Ok(parsed) = Parsed::new(&Timing { repeat, time_zone }) else { return Ok(()) };
        let mut last = change + distance;
        for _ in 0..3 {
            let Some(next) = parsed.next_after(last) else { break };
            prop_assert!(next > last, "{} follows {}", parsed.in_zone(next), parsed.in_zone(last));
            last = next;
        }
    }
}
