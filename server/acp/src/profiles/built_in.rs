use berth_model::AgentId;
use serde_json::json;

use super::{Dialect, Modes, Preparation, Profile};

/// Berth's own agent. It runs in the server's process, so it has no package and needs no preparation.
pub static BUILT_IN: Profile = Profile {
    id: AgentId::BUILT_IN,
    name: "Berth",
    package: "",
    baseline: "",
    defers_modes: false,
    vendor_hosts: &[],
    cli: ("", ""),
    own_configuration: &[],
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
