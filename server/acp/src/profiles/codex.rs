use berth_model::{AgentId, AgentTraits};
use serde_json::{Value, json};

use super::{
    Context, Dialect, Login, Modes, OwnFiles, Preparation, Profile, Runtime, Service, Subscription,
    Vendor,
};

pub static CODEX: Profile = Profile {
    id: AgentId::CODEX,
    name: "Codex",
    runtime: Runtime::Vendor(Vendor {
        package: "@agentclientprotocol/codex-acp",
        baseline: "2.14.1",
        service: Service::OpenAi,
        base_path: "/v1",
        key_prefix: None,
        subscription: Subscription::ChatGpt,
        hosts: &["api.openai.com", "auth.openai.com", "chatgpt.com"],
        cli: ("codex", r#"exec "$PACKAGE/node_modules/.bin/codex" "$@""#),
        own_configuration: &[
            (
                ".codex/auth.json",
                r#""(OPENAI_API_KEY|access_token)"[[:space:]]*:[[:space:]]*"[^"]"#,
            ),
            (
                ".codex/config.toml",
                "^[[:space:]]*model_provider[[:space:]]*=",
            ),
        ],
        own_files: OwnFiles {
            in_project: &[".codex"],
            nested: None,
            in_home: &[
                (".codex/AGENTS.md", true),
                (".codex/skills", false),
                (".codex/prompts", false),
                (".codex/agents", false),
            ],
        },
    }),
    traits: AgentTraits {
        defers_modes: true,
        keeps_failed_prompts: true,
        ..AgentTraits::UNKNOWN
    },
    asks_before_every_change: false,
    dialect: Dialect {
        prepare,
        modes: Some(Modes {
            asking: ASKING,
            no_approvals: "agent-full-access",
            read_only: "permission-profile:berth-read-only",
            // Planning is an option of its own, which by itself stops no write.
            plan: ASKING,
        }),
        default_effort: Some("medium"),
        child_sessions: true,
        prepares_briefing: true,
        marks_own_messages: true,
        ..Dialect::PLAIN
    },
};

const ASKING: &str = "permission-profile:berth-asking";

/// The user's own configuration wins over these.
///
/// A session that has used the Read-only profile resumes only where that profile is defined, and
/// Codex takes no profile without a default one. Go builds nothing without its cache.
const DEFAULTS: &str = r#"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.apps = false
features.plugins = false
features.api_key_model_discovery = false
default_permissions = "berth-read-only"
permissions.berth-read-only.extends = ":read-only"
permissions.berth-asking.extends = ":read-only"
permissions.berth-asking.filesystem = { "/tmp/berth/tmp" = "write", "/home/agent/.cache/go-build" = "write" }
"#;

/// For a compatible server, which can neither search the web nor compact a long chat as OpenAI does.
/// A session that began under it resumes only under it.
const OWN_PROVIDER: &str = r#"
[model_providers.berth]
name = "Berth"
requires_openai_auth = true
request_max_retries = 1
stream_max_retries = 3
"#;

fn prepare(context: &Context) -> Preparation {
    let mut preparation = Preparation::wrapped_in(include_str!("codex_home.sh"));
    preparation.file(
        "/etc/berth/codex-listener.cjs",
        include_str!("codex_listener.cjs"),
    );
    let mut defaults = DEFAULTS.to_owned();
    if context.read_only {
        // Otherwise it asks, and ends its turn when it is refused.
        defaults.push_str("approval_policy = \"never\"\n");
        // The list of MCP servers that may start, which no other configuration can extend.
        preparation.file("/etc/codex/requirements.toml", "[mcp_servers]\n");
    }
    if !context.nested_sandbox {
        preparation.file(
            "/etc/berth/codex-unnested",
            include_str!("codex_unnested.sh"),
        );
        let approvals = if context.read_only {
            "never"
        } else {
            "untrusted"
        };
        preparation.set("BERTH_CODEX_APPROVALS", approvals);
    }
    let auth = match &context.login {
        Login::ApiKey(routed) | Login::Token(routed) => {
            // A JSON string is a TOML string.
            let base_url = json!(routed.base_url);
            if let Some(model) = &routed.model {
                defaults.insert_str(0, &format!("model = {}\n", json!(model)));
            }
            // Under any provider but the built-in one the adapter asks for reasoning summaries,
            // and OpenAI then refuses every request of an unverified organization.
            let provider = match routed.is_vendors {
                true => format!("openai_base_url = {base_url}"),
                false => "model_provider = \"berth\"".into(),
            };
            defaults += &format!("{provider}{OWN_PROVIDER}base_url = {base_url}\n");
            json!({ "auth_mode": "apikey", "OPENAI_API_KEY": routed.placeholder }).to_string()
        }
        Login::ChatGpt { auth_json } => auth_json.clone(),
        Login::Own => String::new(),
    };
    preparation.file("/etc/codex/config.toml", defaults);

    let untrusted = if context.obeys_project() {
        ""
    } else {
        &context.directory
    };
    preparation.set("BERTH_UNTRUSTED_PROJECT", untrusted);
    preparation.set("BERTH_BRIEFING", &context.briefing);
    preparation.set("BERTH_AUTH", auth);
    preparation.set("CODEX_CONFIG", overrides(context));
    preparation.set("CODEX_HOME", "/tmp/berth/codex");
    // Codex does without its helper programs if its home lies in the temporary folder.
    preparation.set("TMPDIR", "/tmp/berth/tmp");
    // Also in Read-only: a profile that it did not find would fall back to a mode that writes.
    preparation.set("INITIAL_AGENT_MODE", ASKING);
    preparation.set("NO_BROWSER", 1);
    preparation
}

/// What wins over the user's and the project's configuration.
fn overrides(context: &Context) -> Value {
    let obeys = context.obeys_project();
    json!({
        "projects": { &context.directory: { "trust_level": if obeys { "trusted" } else { "untrusted" } } },
        "tools": { "update_plan": { "enabled": true } },
        "notify": [],
        // Otherwise commands may lose each variable with KEY, SECRET or TOKEN in its name.
        "shell_environment_policy": { "ignore_default_excludes": true },
        "features": {
            "hooks": obeys,
            // Taking one runs the home's shell profile outside Codex's own sandbox.
            "shell_snapshot": false,
            "unbounded_connection_retries": false,
        },
    })
}
