use berth_model::{AgentId, AgentTraits};

use super::{Dialect, Modes, Profile, Runtime};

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
        modes: Some(Modes::ALWAYS_ASKING),
        ..Dialect::PLAIN
    },
};
