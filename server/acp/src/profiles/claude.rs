use berth_model::{AgentId, AgentTraits};
use serde_json::{Value, json};

use super::{
    Context, Dialect, Login, Modes, OwnFiles, Preparation, Profile, Runtime, Service, Subscription,
    Vendor,
};

pub static CLAUDE_CODE: Profile = Profile {
    id: AgentId::CLAUDE_CODE,
    name: "Claude Code",
    runtime: Runtime::Vendor(Vendor {
        package: "@agentclientprotocol/claude-agent-acp",
        baseline: "0.117.1",
        service: Service::Anthropic,
        base_path: "",
        key_prefix: Some("sk-ant-api"),
        subscription: Subscription::Token {
            prefix: "sk-ant-oat",
        },
        hosts: &[
            "api.anthropic.com",
            "console.anthropic.com",
            "claude.ai",
            "claude.com",
            "platform.claude.com",
        ],
        cli: (
            "claude",
            r#"exec "$PACKAGE/node_modules/.bin/claude-agent-acp" --cli "$@""#,
        ),
        own_configuration: &[
            (
                ".claude/.credentials.json",
                r#""accessToken"[[:space:]]*:[[:space:]]*"[^"]"#,
            ),
            (
                ".claude.json",
                r#""primaryApiKey"[[:space:]]*:[[:space:]]*"[^"]"#,
            ),
            (
                ".claude/settings.json",
                r#""(apiKeyHelper|ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY)))"[[:space:]]*:[[:space:]]*"?[^"[:space:]]"#,
            ),
        ],
        own_files: OwnFiles {
            in_project: &[
                ".claude/skills",
                ".claude/commands",
                ".claude/agents",
                ".claude/settings.json",
                ".claude/settings.local.json",
                ".mcp.json",
            ],
            nested: Some(":(glob)*/**/CLAUDE.md"),
            in_home: &[
                (".claude/CLAUDE.md", true),
                (".claude/rules", true),
                (".claude/skills", true),
                (".claude/commands", true),
                (".claude/agents", false),
            ],
        },
    }),
    traits: AgentTraits {
        keeps_failed_prompts: true,
        ..AgentTraits::UNKNOWN
    },
    asks_before_every_change: false,
    dialect: Dialect {
        prepare,
        session_meta,
        // It asks even in No approvals, so that a stricter mode takes hold at once.
        modes: Some(Modes::ALWAYS_ASKING),
        default_effort: Some("high"),
        unset_effort: Some("default"),
        child_sessions: false,
        prepares_briefing: true,
        marks_own_messages: true,
        plan_folder: Some("/tmp/berth/claude/plans/"),
    },
};

fn prepare(context: &Context) -> Preparation {
    let mut preparation = Preparation::wrapped_in(include_str!("claude_home.sh"));
    let settings = json!({
        // By default it deletes sessions after 30 days.
        "cleanupPeriodDays": 3650,
        "disableAutoMode": "disable",
        // Otherwise WebFetch first calls Anthropic's own host, about which the person would be asked.
        "skipWebFetchPreflight": true,
        // Attachments and saved tool output lie outside the project, and Read-only refuses requests.
        "permissions": { "defaultMode": "default", "allow": ["Read(//**)"] },
    });
    let instructions = if context.obeys_project() {
        "AGENTS.md"
    } else {
        "AGENTS.md CLAUDE.md CLAUDE.local.md .claude/CLAUDE.md .claude/rules"
    };
    preparation.set("BERTH_SETTINGS", settings);
    preparation.set("BERTH_BRIEFING", &context.briefing);
    preparation.set("BERTH_PROJECT", &context.directory);
    preparation.set("BERTH_INSTRUCTIONS", instructions);
    preparation.set(
        "BERTH_OWN_LOGIN",
        if context.is_managed() { "" } else { "1" },
    );
    preparation.set("CLAUDE_CONFIG_DIR", "/tmp/berth/claude");
    preparation.set("CLAUDE_CODE_ENABLE_TODO_TOOLS", 1);
    preparation.set("CLAUDE_CODE_DISABLE_CRON", 1);
    // By default it retries for three minutes. The chat's own wait is visible, and outlasts a restart.
    preparation.set("CLAUDE_CODE_MAX_RETRIES", 3);
    // By default it saves a prompt up to 100 ms after it has sent it, and a kill would lose it.
    preparation.set("CLAUDE_CODE_EAGER_FLUSH", 1);
    preparation.set("DISABLE_AUTOUPDATER", 1);

    let (variable, routed) = match &context.login {
        Login::ApiKey(routed) => ("ANTHROPIC_API_KEY", routed),
        Login::Token(routed) => ("CLAUDE_CODE_OAUTH_TOKEN", routed),
        Login::ChatGpt { .. } | Login::Own => return preparation,
    };
    preparation.set(variable, &routed.placeholder);
    preparation.set("ANTHROPIC_BASE_URL", &routed.base_url);
    if let Some(model) = &routed.model {
        // Subagents and chores ask for a family by name.
        for family in ["", "DEFAULT_OPUS_", "DEFAULT_SONNET_", "DEFAULT_HAIKU_"] {
            preparation.set(&format!("ANTHROPIC_{family}MODEL"), model);
        }
    }
    preparation.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
    preparation.set("ENABLE_CLAUDEAI_MCP_SERVERS", false);
    preparation
}

fn session_meta(context: &Context) -> Value {
    let mut options = json!({
        "allowDangerouslySkipPermissions": false,
        "disallowedTools": [
            // These would change the mode or the folder behind the user's back.
            "EnterPlanMode", "EnterWorktree", "ExitWorktree",
            // What these plan would be lost with the process.
            "ScheduleWakeup", "CronCreate", "CronDelete", "CronList", "RemoteTrigger",
        ],
        "settingSources": ["user", "project", "local"],
        "strictMcpConfig": context.read_only,
    });
    if !context.obeys_project() {
        options["settingSources"] = json!(["user"]);
        options["managedSettings"] = json!({ "allowManagedHooksOnly": true });
        options["settings"] = json!({ "disableSkillShellExecution": true });
    }
    if context.read_only {
        options["tools"] = json!(["Read", "Glob", "Grep"]);
    }
    // Nothing else tells of a retry.
    let retries = json!([{ "type": "system", "subtype": "api_retry" }]);
    json!({ "claudeCode": { "options": options, "emitRawSDKMessages": retries } })
}
