mod access;
mod catalog;
mod markdown;
mod noise;
mod prose;
mod replay;
mod sentences;
mod skills;
mod terminal;
mod typed;
mod validate;
mod variables;
mod watchdog;

use berth_model::{ToolCall, ToolKind, ToolStatus};

fn command(id: &str, text: &str, status: ToolStatus) -> ToolCall {
    ToolCall {
        id: id.into(),
        kind: ToolKind::Execute,
        title: text.into(),
        command: Some(text.into()),
        status,
        ..ToolCall::default()
    }
}
