//! The variables that make any container an ordinary place to work in.

use std::collections::BTreeMap;

use crate::{COMMON_TOOLS, GATEWAY, HOME, Launch};

pub const TERMINAL_TYPE: &str = "xterm-256color";
const LOOPBACK: &str = "localhost,127.0.0.1,::1";

/// An attached folder may belong to someone else, and git refuses to commit with no identity.
/// Without the filter, git would take Git LFS's files for ordinary ones and say nothing.
pub const GIT_CONFIG: &str = "\
[safe]
	directory = *
[user]
	name = Agent
	email = agent@workspace.invalid
[filter \"lfs\"]
	process = git-lfs filter-process
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
	required = true
";

pub const PROXY_VARIABLES: [&str; 8] = [
    "http_proxy",
    "https_proxy",
    "ftp_proxy",
    "no_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "FTP_PROXY",
    "NO_PROXY",
];

/// What a container with a gateway gets.
pub const GATEWAY_VARIABLES: [(&str, &str); 9] = [
    ("http_proxy", GATEWAY),
    ("https_proxy", GATEWAY),
    ("HTTP_PROXY", GATEWAY),
    ("HTTPS_PROXY", GATEWAY),
    ("no_proxy", LOOPBACK),
    ("NO_PROXY", LOOPBACK),
    ("NODE_USE_ENV_PROXY", "1"),
    // Yarn 2 and later read only these.
    ("YARN_HTTP_PROXY", GATEWAY),
    ("YARN_HTTPS_PROXY", GATEWAY),
];

/// A JVM reads no proxy variable, and Maven 3.9 and 4 read these properties only when told to.
pub const JAVA_PROXY: &str = "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=3128 \
    -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=3128 -Dhttp.nonProxyHosts=localhost|127.0.0.1|[::1] \
    -Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true";

/// Keeps what the image sets, such as a toolchain's `PATH`, but not what an engine adds to it.
pub fn in_image(launch: &Launch, container: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let system_path = container
        .get("PATH")
        .map_or("/usr/bin:/bin", String::as_str);
    let mut all = container.clone();
    all.retain(|name, _| {
        !name.starts_with("KUBERNETES_")
            && !PROXY_VARIABLES.contains(&name.as_str())
            && !matches!(name.as_str(), "OLDPWD" | "PWD" | "SHLVL" | "_")
    });
    all.extend(variables(launch, system_path, "/bin/bash"));
    all
}

pub fn variables(launch: &Launch, system_path: &str, shell: &str) -> BTreeMap<String, String> {
    let user_prefix = format!("{HOME}/.local");
    let path = [&launch.path[..], &[system_path.into(), COMMON_TOOLS.into()]]
        .concat()
        .join(":");
    let term = if launch.terminal.is_some() {
        TERMINAL_TYPE
    } else {
        "dumb"
    };
    let mut variables = vec![
        ("HOME", HOME),
        ("USER", "agent"),
        ("LOGNAME", "agent"),
        ("SHELL", shell),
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
        variables.extend(GATEWAY_VARIABLES);
    }
    let own = variables
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    own.chain(launch.env.iter().cloned()).collect()
}
