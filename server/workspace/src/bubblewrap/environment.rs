//! The variables and generated files that make a sandbox an ordinary place to work in.

use std::collections::BTreeMap;

use super::node;
use crate::environment::{self, GIT_CONFIG};
use crate::{HOME, Launch};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";

pub fn variables(launch: &Launch) -> BTreeMap<String, String> {
    environment::variables(launch, &format!("{}:{SYSTEM_PATH}", node::BIN), shell())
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
