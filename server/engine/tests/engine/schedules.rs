use berth_model::*;
use serde_json::{Value, json};

use crate::harness::*;

fn schedule(world: &World, steps: Value, repeat: Repeat) -> Schedule {
    Schedule {
        id: ScheduleId::random(),
        name: "Nightly".into(),
        prompt: script(steps).text,
        project: world.project,
        agent: AgentId::BUILT_IN.into(),
        role: None,
        choices: Choices::default(),
        timing: Timing {
            repeat,
            time_zone: "UTC".into(),
        },
        paused: false,
    }
}

async fn outcomes(world: &World, schedule: ScheduleId) -> Vec<StopReason> {
    let ended = async || {
        let runs = world
            .admin
            .schedule_runs(world.bot, schedule)
            .await
            .unwrap();
        runs.into_iter()
            .map(|run| Some(run.outcome?.reason))
            .collect::<Option<Vec<_>>>()
            .filter(|outcomes| !outcomes.is_empty())
    };
    world.wait(None, ended).await
}

/// Sets the stored time back, as if the server had been off since then.
async fn overdue(world: &World, next_at: i64) {
    use sqlx::Connection;
    let file = format!(
        "sqlite://{}",
        world.settings.data_dir.join("berth.db").display()
    );
    let mut database =
        sqlx::AnyConnection::connect(world.settings.database_url.as_ref().unwrap_or(&file))
            .await
            .unwrap();
    sqlx::query("UPDATE schedules SET next_at = $1")
        .bind(next_at)
        .execute(&mut database)
        .await
        .unwrap();
    database.close().await.unwrap();
}

#[tokio::test]
async fn many_missed_runs_are_made_up_once() {
    let mut world = World::new().await;
    let yearly = schedule(
        &world,
        json!([{"say": "Ran."}]),
        Repeat::Cron("0 0 29 2 *".into()),
    );
    world
        .admin
        .save_schedule(world.bot, yearly.clone(), None)
        .await
        .unwrap();
    let next_at = world.admin.schedules(world.bot).await.unwrap()[0].next_at;
    world.engine.shut_down().await;
    overdue(&world, 0).await;
    world.start().await;
    assert_eq!(outcomes(&world, yearly.id).await, [StopReason::Completed]);

    world.restart().await;
    assert_eq!(
        world.admin.schedules(world.bot).await.unwrap()[0].next_at,
        next_at
    );
    assert_eq!(
        world
            .admin
            .chats(world.bot, None, 10)
            .await
            .unwrap()
            .iter()
            .map(|chat| chat.title.as_str())
            .collect::<Vec<_>>(),
        ["Nightly"]
    );
}

#[tokio::test]
async fn runs_do_not_overlap_across_a_restart_and_a_cut_answer_fails() {
    let mut world = World::new().await;
    let steps = json!([{"hold": "run"}, {"say": "Half"}, {"fail": "output_limit"}]);
    let paused = Schedule {
        paused: true,
        ..schedule(&world, steps, Repeat::Cron("@daily".into()))
    };
    world
        .admin
        .save_schedule(world.bot, paused.clone(), None)
        .await
        .unwrap();
    world
        .admin
        .run_schedule(world.bot, paused.id)
        .await
        .unwrap();
    world.reached("run").await;
    world.restart().await;
    assert_eq!(
        world.admin.run_schedule(world.bot, paused.id).await,
        Err(Problem::StillRunning)
    );
    world.release("run").await;
    assert_eq!(outcomes(&world, paused.id).await, [StopReason::OutputLimit]);
}

#[tokio::test]
async fn a_time_that_the_clocks_skip_or_repeat_runs_once() {
    let world = World::new().await;
    let preview = async |repeat, zone: &str| {
        world
            .admin
            .preview_runs(Timing {
                repeat,
                time_zone: zone.into(),
            })
            .await
    };
    // The last Sundays of March and October, when 02:30 is skipped and repeated.
    for (pattern, time) in [
        ("30 2 * 3 0L", "T03:00:00+02:00"),
        (" 30  2 * OCT 0L\n", "T02:30:00+02:00"),
    ] {
        let runs = preview(Repeat::Cron(pattern.into()), "europe/berlin")
            .await
            .unwrap();
        assert!(
            runs.iter().all(|(_, shown)| shown.ends_with(time)),
            "{runs:?}"
        );
        assert!(
            runs.windows(2).all(|pair| pair[0].1[..4] != pair[1].1[..4]),
            "{runs:?}"
        );
    }
    assert_eq!(
        preview(Repeat::Cron("* * * * * *".into()), "UTC").await,
        Err(Problem::Malformed(Field::Cron))
    );
    assert_eq!(
        preview(Repeat::Cron("0 0 31 2 *".into()), "UTC").await,
        Err(Problem::Malformed(Field::Cron))
    );
    assert_eq!(
        preview(Repeat::Once("2020-01-01T09:00".into()), "UTC").await,
        Err(Problem::TimeHasPassed)
    );
    assert_eq!(
        preview(Repeat::Cron("@daily".into()), "Mars").await,
        Err(Problem::Malformed(Field::TimeZone))
    );
}
