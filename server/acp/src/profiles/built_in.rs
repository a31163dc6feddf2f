use berth_model::{AgentId, AgentTraits};
use serde_json::json;

use super::{Dialect, Modes, Preparation, Profile, Runtime};

/// Berth's own agent. It runs in the server's process, so it has no package and needs no preparation.
pub static BUILT_IN: Profile = Profile {
    id: AgentId::BUILT_IN,
    name: "Berth",
    runtime: Runtime::InServer,
    traits: AgentTraits {
        defers_modes: false,
        keeps_failed_prompts: true,
        keeps_cancelled_input: true,
        stops_at_denial: true,
        uses_connected_models: true,
    },
    asks_before_every_change: true,
    dialect: Dialect {
        prepare: |_| Preparation::default(),
        session_meta: |_| json!({}),
        modes: Some(Modes {
            asking: "default",
            no_approvals: "default",
            read_only: "default",
            plan: "plan",
        }),
        default_effort: None,
        unset_effort: None,
        child_sessions: false,
        marks_own_messages: false,
        plan_folder: None,
    },
};
