use berth_model::{AgentTraits, CustomAgent, CustomCredential, Program};
use serde_json::json;

use super::{Context, Dialect, Preparation, Profile, Runtime};

const OPENCODE: &str = "opencode-ai";
const GEMINI: &str = "@google/gemini-cli";

/// Any ACP agent. Its name and program are the user's.
pub static CUSTOM: Profile = Profile {
    id: "custom",
    name: "ACP agent",
    runtime: Runtime::Custom,
    traits: AgentTraits::UNKNOWN,
    asks_before_every_change: false,
    dialect: Dialect {
        prepare,
        ..Dialect::PLAIN
    },
};

/// Starting points for the Add agent form.
pub fn presets() -> Vec<CustomAgent> {
    let credential = |variable: &str, address: &str, base_url_variable: &str| CustomCredential {
        variable: variable.into(),
        address: address.into(),
        base_url_variable: base_url_variable.into(),
        ..CustomCredential::default()
    };
    let provider = json!({
        "model": "openrouter/anthropic/claude-sonnet-5.5",
        "enabled_providers": ["openrouter"],
        "provider": { "openrouter": { "options": { "baseURL": "{env:OPENROUTER_BASE_URL}" } } },
    });
    vec![
        CustomAgent {
            name: "OpenCode".into(),
            program: Program::Npm(OPENCODE.into()),
            arguments: "acp".into(),
            variables: vec![("OPENCODE_CONFIG_CONTENT".into(), provider.to_string())],
            credentials: vec![credential(
                "OPENROUTER_API_KEY",
                "https://openrouter.ai/api/v1",
                "OPENROUTER_BASE_URL",
            )],
        },
        CustomAgent {
            name: "Gemini CLI".into(),
            program: Program::Npm(GEMINI.into()),
            arguments: "--acp".into(),
            variables: Vec::new(),
            credentials: vec![credential(
                "GEMINI_API_KEY",
                "https://generativelanguage.googleapis.com",
                "GOOGLE_GEMINI_BASE_URL",
            )],
        },
    ]
}

fn prepare(context: &Context) -> Preparation {
    match context.package.as_deref() {
        Some(OPENCODE) => prepare_opencode(context),
        Some(GEMINI) => prepare_gemini(context),
        _ => Preparation::wrapped_in(include_str!("custom_home.sh")),
    }
}

fn prepare_opencode(context: &Context) -> Preparation {
    let change = if context.read_only { "deny" } else { "ask" };
    // The last rule that matches wins.
    let permission = json!({
        "*": change,
        "read": "allow",
        "glob": "allow",
        "grep": "allow",
        "list": "allow",
        "external_directory": "allow",
        "skill": "allow",
        "todowrite": "allow",
        "edit": change,
        "bash": change,
        // In 1.19 a subagent's requests never reach the client, so the turn would hang.
        "task": "deny",
    });
    let agent = json!({ "permission": permission });
    let mut managed = json!({
        "permission": permission,
        "agent": { "build": agent, "plan": agent },
        "share": "disabled",
        // Its own would lie in the shared home.
        "snapshot": false,
    });

    let mut preparation = Preparation::wrapped_in(include_str!("opencode_home.sh"));
    if !context.obeys_project() {
        preparation.set("OPENCODE_DISABLE_PROJECT_CONFIG", 1);
        // No plugins.
        preparation.set("OPENCODE_PURE", 1);
        let files = ["AGENTS.md", "CLAUDE.md"].map(|file| format!("{}/{file}", context.directory));
        managed["instructions"] = json!(files);
    }
    preparation.file("/etc/opencode/opencode.json", managed);
    preparation.set("OPENCODE_DISABLE_AUTOUPDATE", 1);
    preparation.set("OPENCODE_DISABLE_LSP_DOWNLOAD", 1);
    preparation.set("OPENCODE_DISABLE_MODELS_FETCH", 1);
    preparation
}

fn prepare_gemini(context: &Context) -> Preparation {
    let mut preparation = Preparation::wrapped_in(include_str!("gemini_home.sh"));
    preparation.set("GEMINI_CLI_TRUST_WORKSPACE", context.obeys_project());
    preparation.set("GEMINI_CLI_NO_RELAUNCH", true);
    preparation
}
