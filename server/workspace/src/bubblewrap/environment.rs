//! The variables and generated files that make a sandbox an ordinary place to work in.

use std::collections::BTreeMap;

use super::node;
use crate::{GATEWAY, HOME, Launch};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
const LOOPBACK: &str = "localhost,127.0.0.1,::1";

/// An attached folder may belong to someone else, and git refuses to commit with no identity.
const GIT_CONFIG: &str =
    "[safe]\n\tdirectory = *\n[user]\n\tname = Agent\n\temail = agent@workspace.invalid\n";

pub fn variables(launch: &Launch) -> BTreeMap<&str, String> {
    let user_prefix = format!("{HOME}/.local");
    let user_bin = format!("{user_prefix}/bin");
    let path: Vec<&str> = launch
        .path
        .iter()
        .map(String::as_str)
        .chain([node::BIN, SYSTEM_PATH, &user_bin])
        .collect();
    let path = path.join(":");
    let term = if launch.terminal.is_some() {
        "xterm-256color"
    } else {
        "dumb"
    };
    let mut variables = vec![
        ("HOME", HOME),
        ("USER", "agent"),
        ("LOGNAME", "agent"),
        ("SHELL", shell()),
        ("LANG", "C.UTF-8"),
        ("TMPDIR", "/tmp"),
        ("TERM", term),
        ("PATH", &path),
        // A git that was built for another prefix would look elsewhere.
        ("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
        // Node's own prefix is read-only.
        ("NPM_CONFIG_PREFIX", &user_prefix),
        ("NPM_CONFIG_UPDATE_NOTIFIER", "false"),
    ];
    if launch.gateway.is_some() {
        variables.extend(
            ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, GATEWAY)),
        );
        variables.extend([
            ("no_proxy", LOOPBACK),
            ("NO_PROXY", LOOPBACK),
            ("NODE_USE_ENV_PROXY", "1"),
        ]);
    }
    let own = variables
        .into_iter()
        .map(|(name, value)| (name, value.to_owned()));
    own.chain(
        launch
            .env
            .iter()
            .map(|(name, value)| (name.as_str(), value.clone())),
    )
    .collect()
}

pub fn files() -> [(&'static str, String); 5] {
    let users = format!(
        "agent:x:1000:1000:Agent:{HOME}:{}\nnobody:x:65534:65534:nobody:/:/bin/false\n",
        shell()
    );
    [
        ("/etc/passwd", users),
        ("/etc/group", "agent:x:1000:\nnogroup:x:65534:\n".into()),
        (
            "/etc/hosts",
            "127.0.0.1 localhost workspace\n::1 localhost\n".into(),
        ),
        (
            "/etc/nsswitch.conf",
            "passwd: files\ngroup: files\nhosts: files\n".into(),
        ),
        ("/etc/gitconfig", GIT_CONFIG.into()),
    ]
}

fn shell() -> &'static str {
    if std::path::Path::new("/bin/bash").exists() {
        "/bin/bash"
    } else {
        "/bin/sh"
    }
}
