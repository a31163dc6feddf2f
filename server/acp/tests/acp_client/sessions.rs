use berth_acp::{CLAUDE_CODE, CODEX, CUSTOM, Context, Opened, Report};
use berth_model::{Access, Choices, StopReason};
use serde_json::{Value, json};

use crate::scripted::{Chat, Script, answer_in, context, say, text};

const SET: &str = "session/set_config_option";

fn select(category: &str, current: &str, values: &[&str]) -> Value {
    let options: Vec<_> = values
        .iter()
        .map(|value| json!({ "value": value, "name": value }))
        .collect();
    json!({ "id": format!("{category}-id"), "category": category, "type": "select", "currentValue": current, "options": options })
}

/// The small model does not reason.
fn claude(mode: &str, model: &str, effort: &str) -> Value {
    let mut options = vec![
        select("mode", mode, &["default", "plan", "auto"]),
        select("model", model, &["big", "mid", "small"]),
    ];
    match model {
        "big" => options.push(select(
            "thought_level",
            effort,
            &["default", "low", "high", "max"],
        )),
        "mid" => options.push(select("thought_level", effort, &["low", "medium"])),
        _ => {}
    }
    json!({ "configOptions": options })
}

async fn expect_set(script: &mut Script, category: &str, value: &str, result: Value) {
    let params = script.answer(SET, result).await;
    assert_eq!(
        params,
        json!({ "sessionId": "main", "configId": format!("{category}-id"), "value": value })
    );
}

fn choices(access: Access, model: Option<&str>, effort: Option<&str>) -> Choices {
    Choices {
        access,
        model: model.map(Into::into),
        effort: effort.map(Into::into),
        starting_effort: None,
    }
}

#[tokio::test]
async fn a_session_asks_before_it_is_handed_over() {
    let mut chat = Chat::connect(
        &CLAUDE_CODE,
        context(),
        json!({ "sessionCapabilities": { "resume": {} } }),
    )
    .await;
    let (opened, ()) = tokio::join!(chat.agent.open(Some("main")), async {
        let params = chat
            .script
            .answer("session/resume", claude("auto", "big", "low"))
            .await;
        assert_eq!(
            params["_meta"]["claudeCode"]["options"]["settingSources"],
            json!(["user"])
        );
        expect_set(
            &mut chat.script,
            "mode",
            "default",
            claude("default", "big", "low"),
        )
        .await;
    });
    assert_eq!(
        opened,
        Ok(Opened {
            session: "main".into(),
            resumed: true
        })
    );
}

#[tokio::test]
async fn the_replay_of_a_loaded_session_is_dropped() {
    let mut chat = Chat::connect(&CUSTOM, context(), json!({ "loadSession": true })).await;
    let (opened, _) = tokio::join!(chat.agent.open(Some("main")), async {
        chat.script.update(say(None, "Old.")).await;
        chat.script.answer("session/load", Value::Null).await
    });
    assert!(opened.unwrap().resumed);
    assert_eq!(answer_in(&chat.turn(vec![say(None, "New.")]).await), "New.");
}

#[tokio::test]
async fn only_a_lost_session_is_replaced() {
    let capabilities = json!({ "sessionCapabilities": { "resume": {}, "list": {} } });
    let mut chat = Chat::connect(&CUSTOM, context(), capabilities).await;
    let vague = json!({ "code": -32603, "message": "Service failure" });

    let (opened, _) = tokio::join!(chat.agent.open(Some("old")), async {
        chat.script.refuse("session/resume", vague.clone()).await;
        chat.script
            .answer(
                "session/list",
                json!({ "sessions": [{ "sessionId": "old" }] }),
            )
            .await
    });
    assert_eq!(opened, Err(StopReason::Crashed.because("Service failure")));

    let (opened, _) = tokio::join!(chat.agent.open(Some("old")), async {
        chat.script.refuse("session/resume", vague.clone()).await;
        chat.script
            .answer("session/list", json!({ "sessions": [] }))
            .await;
        chat.script
            .answer("session/new", json!({ "sessionId": "main" }))
            .await
    });
    assert_eq!(
        opened,
        Ok(Opened {
            session: "main".into(),
            resumed: false
        })
    );
}

#[tokio::test]
async fn without_a_system_prompt_the_role_leads_the_first_prompt() {
    let context = Context {
        instructions: Some("Be brief.".into()),
        ..context()
    };
    let mut chat = Chat::connect(&CUSTOM, context, json!({})).await;
    tokio::join!(
        chat.agent.open(None),
        chat.script
            .answer("session/new", json!({ "sessionId": "main" }))
    )
    .0
    .unwrap();
    for first in ["Be brief.\n\n", "Hi"] {
        chat.agent.prompt(text("Hi"));
        assert_eq!(
            chat.script.expect("session/prompt").await["params"]["prompt"][0]["text"],
            first
        );
    }
}

#[tokio::test]
async fn choices_are_set_in_order_and_only_where_they_differ() {
    let mut chat = Chat::open(&CLAUDE_CODE, claude("default", "mid", "low")).await;
    let wanted = choices(Access::Plan, Some("big"), None);
    let (result, ()) = tokio::join!(chat.agent.configure(&wanted), async {
        expect_set(
            &mut chat.script,
            "mode",
            "plan",
            claude("plan", "mid", "low"),
        )
        .await;
        expect_set(
            &mut chat.script,
            "model",
            "big",
            claude("plan", "big", "low"),
        )
        .await;
        expect_set(
            &mut chat.script,
            "thought_level",
            "high",
            claude("plan", "big", "high"),
        )
        .await;
    });
    assert_eq!(result, Ok(()));
    assert_eq!(chat.agent.configure(&wanted).await, Ok(()));

    chat.script
        .update(json!({ "sessionUpdate": "current_mode_update", "currentModeId": "default" }))
        .await;
    assert!(matches!(chat.reports.next().await, Report::OptionsChanged));
}

#[tokio::test]
async fn nothing_is_swapped_silently() {
    let mut chat = Chat::open(&CLAUDE_CODE, claude("default", "mid", "low")).await;
    for (wanted, reason) in [
        (
            choices(Access::Ask, Some("gone"), None),
            StopReason::ModelUnavailable,
        ),
        (
            choices(Access::Ask, None, Some("max")),
            StopReason::EffortUnavailable,
        ),
        (
            choices(Access::ReadOnly, None, None),
            StopReason::AccessUnavailable,
        ),
    ] {
        assert_eq!(
            chat.agent.configure(&wanted).await.unwrap_err().reason,
            reason
        );
    }
    let wanted = choices(Access::Ask, Some("small"), Some("max"));
    for (ends_up, expected) in [
        ("big", Err(StopReason::ModelUnavailable.because("small"))),
        ("small", Ok(())),
    ] {
        let answering = chat.script.answer(SET, claude("default", ends_up, "low"));
        assert_eq!(
            tokio::join!(chat.agent.configure(&wanted), answering).0,
            expected
        );
    }
}

#[tokio::test]
async fn codex_plans_in_its_asking_mode() {
    let asking = "permission-profile:berth-asking";
    let codex = |mode, collaboration| {
        let modes = select("mode", mode, &[asking, "agent-full-access"]);
        json!({ "configOptions": [modes, select("collaboration_mode", collaboration, &["default", "plan"])] })
    };
    let mut chat = Chat::open(&CODEX, codex(asking, "default")).await;
    let (result, ()) = tokio::join!(
        async {
            chat.agent
                .configure(&choices(Access::NoApprovals, None, None))
                .await?;
            chat.agent
                .configure(&choices(Access::Plan, None, None))
                .await
        },
        async {
            let script = &mut chat.script;
            expect_set(
                script,
                "mode",
                "agent-full-access",
                codex("agent-full-access", "default"),
            )
            .await;
            expect_set(script, "mode", asking, codex(asking, "default")).await;
            expect_set(script, "collaboration_mode", "plan", codex(asking, "plan")).await;
        }
    );
    assert_eq!(result, Ok(()));
}

#[tokio::test]
async fn a_custom_agent_that_never_asks_cannot_be_in_ask() {
    let modes = json!({ "currentModeId": "yolo", "availableModes": [{ "id": "yolo" }] });
    let chat = Chat::open(&CUSTOM, json!({ "modes": modes })).await;
    for access in [Access::Ask, Access::Plan] {
        let result = chat.agent.configure(&choices(access, None, None)).await;
        assert_eq!(result.unwrap_err().reason, StopReason::AccessUnavailable);
    }
    assert_eq!(
        chat.agent
            .configure(&choices(Access::NoApprovals, None, None))
            .await,
        Ok(())
    );
}

#[tokio::test]
async fn a_survey_learns_the_efforts_of_every_model() {
    let mut chat = Chat::open(&CLAUDE_CODE, claude("default", "big", "default")).await;
    let (catalog, ()) = tokio::join!(chat.agent.survey(), async {
        for model in ["mid", "small", "big"] {
            expect_set(
                &mut chat.script,
                "model",
                model,
                claude("default", model, "medium"),
            )
            .await;
        }
    });
    let catalog = catalog.unwrap();
    let efforts: Vec<_> = catalog
        .models
        .iter()
        .map(|model| (model.efforts.len(), model.default_effort.as_deref()))
        .collect();
    assert_eq!(efforts, [(3, Some("high")), (2, Some("medium")), (0, None)]);
    assert_eq!(
        (catalog.default_model.as_deref(), catalog.can_plan),
        (Some("big"), true)
    );
}
