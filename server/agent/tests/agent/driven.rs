//! The agent as Berth's own ACP client sees it.

use std::time::Duration;

use berth_acp::{Agent, BUILT_IN, Context, Login, Part, Report, Stdio};
use berth_model::{Access, Choices, Event, StopReason, Subject};
use serde_json::json;
use tokio::{io, sync::mpsc};
use tokio_util::task::AbortOnDropHandle;

use crate::{chat::Chat, model::patiently};

#[tokio::test]
async fn a_planned_task_runs_through_the_client_in_place_of_an_unreadable_session() {
    let mut chat = Chat::new().await;
    chat.bot.records.lock().unwrap().push("damaged".into());
    let ((stdin, input), (output, stdout)) = (io::duplex(1 << 16), io::duplex(1 << 16));
    let serving = berth_agent::serve(chat.bot.config(false), input, output);
    let _serving = AbortOnDropHandle::new(tokio::spawn(serving));
    let stdio = Stdio {
        stdin: Box::new(stdin),
        stdout: Box::new(stdout),
        stderr: Box::new(io::empty()),
    };
    let context = Context {
        login: Login::Own,
        directory: "/workspace".into(),
        read_only: false,
        trusted: false,
        instructions: None,
        briefing: String::new(),
        package: None,
        mcp_servers: Vec::new(),
        nested_sandbox: false,
    };
    let (reporter, mut reports) = mpsc::channel(100);
    let agent = Agent::connect(&BUILT_IN, context, stdio, Duration::from_secs(60), reporter)
        .await
        .unwrap();
    assert!(!agent.open(Some("earlier")).await.unwrap().resumed);
    agent
        .configure(&Choices {
            access: Access::Plan,
            ..Choices::default()
        })
        .await
        .unwrap();
    agent.prompt(vec![Part::Text("Add a greeting".into())]);

    let model = async {
        chat.model
            .next()
            .await
            .call("propose_plan", json!({"plan": "Write it"}));
        chat.model
            .next()
            .await
            .call("write", json!({"path": "hi.sh", "content": "echo hi\n"}));
        chat.model
            .next()
            .await
            .call("shell", json!({"command": "sh hi.sh"}));
        let request = chat.model.next().await;
        assert_eq!(request.last(), "hi\n");
        request.say("Done");
    };
    let user = async {
        let mut seen = Vec::new();
        loop {
            match reports.recv().await.unwrap() {
                Report::Request {
                    subject, responder, ..
                } => {
                    seen.push(match subject {
                        Subject::Plan { markdown } => markdown,
                        Subject::Action(action) => action.call.command.unwrap_or_else(|| {
                            format!("{} +{}", action.call.paths[0], action.call.diffs[0].added)
                        }),
                        other => panic!("{other:?}"),
                    });
                    responder.decide(berth_model::Decision::Allow);
                }
                Report::Event(Event::Text(text) | Event::ToolOutput { text, .. }) => {
                    seen.push(text)
                }
                Report::TurnEnded(stop) | Report::Failed(stop) => return (seen, stop.reason),
                _ => {}
            }
        }
    };
    let ((), (seen, reason)) = tokio::join!(model, patiently(user));
    assert_eq!(seen, ["Write it", "hi.sh +1", "sh hi.sh", "hi\n", "Done"]);
    assert_eq!(reason, StopReason::Completed);
}
