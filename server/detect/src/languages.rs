//! For each language: its tools, how its dependencies are installed, and how its tests are run.

use serde_json::Value;

use crate::{
    NOTED,
    draft::{Draft, entries},
    tools,
};

const PYTHON: &str = "3.13";
/// Those with long support. Each compiles for the releases before it too.
const JAVA: [u32; 3] = [17, 21, 25];
/// A lockfile, its package manager, and how that installs exactly what it says.
const NODE_LOCKFILES: [(&str, &str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
    ("npm-shrinkwrap.json", "npm", "npm ci"),
];
/// The names of the extras and groups that hold what tests need.
const TEST_GROUPS: [&str; 4] = ["test", "tests", "testing", "dev"];

pub fn read(draft: &mut Draft) {
    python(draft);
    node(draft);
    go(draft);
    rust(draft);
    java(draft);
}

fn python(draft: &mut Draft) {
    let file = "pyproject.toml";
    let project = draft.data(file);
    let poetry = &project["tool"]["poetry"];
    let lists = NOTED.iter().filter(|name| name.ends_with(".txt"));
    let lists = Vec::from_iter(lists.filter(|name| draft.has(name)));
    // Many have this file only for a linter's settings.
    let is_package = ["project", "build-system"]
        .iter()
        .any(|it| project[it].is_object());
    let is_package = draft.has("setup.py") || is_package;
    if !is_package && lists.is_empty() && poetry.is_null() && !draft.has("Pipfile") {
        return;
    }
    let range = project["project"]["requires-python"].as_str();
    let range = range.or(poetry["dependencies"]["python"].as_str());
    draft.tool(file, "python", &within(range.unwrap_or_default(), PYTHON));
    draft.tool(file, "uv", "");
    draft.step(r#"uv venv --seed --allow-existing "${VIRTUAL_ENV:-.venv}""#);
    if draft.has("uv.lock") {
        draft.step("uv sync --frozen --inexact");
    } else if draft.has("poetry.lock") || poetry["dependencies"].is_object() {
        draft.step("uv tool install poetry");
        draft.step("poetry install");
    } else if draft.has("Pipfile") {
        let verb = if draft.has("Pipfile.lock") {
            "sync"
        } else {
            "install"
        };
        draft.step("uv tool install pipenv");
        draft.step(&format!("pipenv {verb} --dev"));
    } else {
        let mut install = String::from("uv pip install");
        install.extend(lists.iter().map(|list| format!(" -r {list}")));
        let extras = test_groups(&project["project"]["optional-dependencies"]);
        match (is_package, extras.first()) {
            (true, Some(extra)) => install += &format!(" -e '.[{extra}]'"),
            (true, None) => install += " -e .",
            (false, _) => {}
        }
        let groups = test_groups(&project["dependency-groups"]);
        install.extend(groups.first().map(|group| format!(" --group {group}")));
        draft.step(&install);
    }
    if draft.has("manage.py") && project["tool"]["pytest"].is_null() {
        draft.check("python manage.py test");
    } else {
        draft.step("uv pip show -q pytest || uv pip install pytest");
        draft.check("python -m pytest");
    }
}

fn test_groups(groups: &Value) -> Vec<&'static str> {
    let has = |name: &&str| entries(groups).any(|(group, _)| group == name);
    TEST_GROUPS.into_iter().filter(has).collect()
}

fn node(draft: &mut Draft) {
    let file = "package.json";
    let package = draft.data(file);
    if package.is_null() {
        return;
    }
    let pinned = package["volta"]["node"].as_str().map(str::to_owned);
    let range = package["engines"]["node"].as_str().unwrap_or_default();
    draft.tool(file, "node", &pinned.unwrap_or(within(range, tools::NODE)));

    // Such as `pnpm@9.1.0+sha512.…`.
    let named = package["packageManager"].as_str().unwrap_or_default();
    let (named, version) = tools::split(named.split('+').next().unwrap_or_default());
    let managers = || {
        NODE_LOCKFILES
            .iter()
            .filter(|it| named.is_empty() || it.1 == named)
    };
    let locked = managers().find(|it| draft.has(it.0));
    let manager = locked.or(managers().next().filter(|_| !named.is_empty()));
    let manager = manager.map_or("npm", |it| it.1);
    let version = match (manager, version) {
        ("yarn", "") if draft.has(".yarnrc.yml") => "4",
        ("yarn", "") => "1",
        _ => version,
    };
    if manager != "npm" {
        draft.tool(file, manager, version);
    }
    match (locked, manager) {
        (Some(_), "yarn") if !version.starts_with('1') => draft.step("yarn install --immutable"),
        (Some((_, _, install)), _) => draft.step(install),
        (None, "npm") => draft.step("npm install --no-package-lock"),
        (None, _) => draft.step(&format!("{manager} install")),
    }
    let test = package["scripts"]["test"].as_str();
    if test.is_some_and(|test| !test.contains("no test specified")) {
        let run = if manager == "bun" { " run" } else { "" };
        draft.check(&format!("{manager}{run} test"));
    }
}

fn go(draft: &mut Draft) {
    let Some(module) = draft.text("go.mod") else {
        return;
    };
    let directive = |name| module.lines().find_map(|it| it.trim().strip_prefix(name));
    let least = directive("toolchain go").or(directive("go "));
    // Before 1.21 the line only named a version of the language, which every later Go builds.
    let version = match numbers(least.unwrap_or_default())[..] {
        [1, minor, ..] if minor >= 21 => format!("1.{minor}"),
        _ => String::new(),
    };
    draft.tool("go.mod", "go", &version);
    draft.step("go mod download");
    draft.check("go test ./...");
}

fn rust(draft: &mut Draft) {
    if draft.has("Cargo.toml") {
        draft.tool("Cargo.toml", "rust", "");
        draft.step("cargo fetch");
        draft.check("cargo test");
    }
}

fn java(draft: &mut Draft) {
    /// The text that comes just before the release in a build file.
    const MARKS: [&str; 7] = [
        "<maven.compiler.release>",
        "<java.version>",
        "<maven.compiler.source>",
        "<release>",
        "<source>",
        "JavaLanguageVersion.of(",
        "jvmToolchain(",
    ];
    let mut builds = ["pom.xml", "build.gradle", "build.gradle.kts"].into_iter();
    let Some((file, build)) = builds.find_map(|file| Some((file, draft.text(file)?))) else {
        return;
    };
    let mut after = MARKS
        .iter()
        .filter_map(|mark| Some(build.split_once(mark)?.1));
    let release = after.find_map(|it| numbers(it.split(['<', ')']).next()?).pop());
    let release = release.unwrap_or(JAVA[0]);
    // A Gradle toolchain wants exactly its release.
    let jdk = JAVA
        .into_iter()
        .find(|it| *it >= release && file == "pom.xml");
    draft.tool(file, "java", &jdk.unwrap_or(release).to_string());
    if file == "pom.xml" {
        draft.tool(file, "maven", "3");
        draft.step("mvn -B -DskipTests test");
        return draft.check("mvn -B test");
    }
    let gradle = if draft.has("gradlew") {
        "./gradlew"
    } else {
        "gradle"
    };
    if gradle == "gradle" {
        draft.tool(file, "gradle", "");
    }
    draft.step(&format!("{gradle} --no-daemon testClasses"));
    draft.check(&format!("{gradle} test"));
}

/// A version within a range such as `>=18` or `^18 || ^20`: `usual` if that is plainly one, and
/// otherwise the last alternative's newest or only one, with as many parts as `usual` has.
fn within(range: &str, usual: &str) -> String {
    let range = range.rsplit("||").next().unwrap_or_default().trim();
    let usual_numbers = numbers(usual);
    let mut bounds = range.split([',', '<']).filter(|it| !it.contains('!'));
    let mut least = numbers(bounds.find(|it| !it.trim().is_empty()).unwrap_or_default());
    least.truncate(usual_numbers.len());
    let limit = range.split_once('<').map(|(_, limit)| numbers(limit));
    let is_open = range.starts_with('>') || (range.starts_with('^') && usual_numbers.len() > 1);
    let fits =
        is_open && least <= usual_numbers && limit.as_ref().is_none_or(|it| usual_numbers < *it);
    if range.starts_with('<') || least.is_empty() || fits {
        return usual.to_owned();
    }
    let mut newest = limit
        .filter(|it| is_open && it.len() >= least.len())
        .unwrap_or_default();
    newest.truncate(least.len());
    let is_included = range.contains("<=");
    match &mut newest[..] {
        // Node.js's odd releases are short-lived.
        [major] => *major = major.saturating_sub(u32::from(!is_included)) / 2 * 2,
        [_, minor] if *minor > 0 => *minor -= u32::from(!is_included),
        _ => newest.clear(),
    }
    Vec::from_iter(least.max(newest).iter().map(u32::to_string)).join(".")
}

/// Of the first version in the text.
fn numbers(text: &str) -> Vec<u32> {
    let version = text.trim_start_matches(|it: char| !it.is_ascii_digit());
    let version = version
        .split(|it: char| !it.is_ascii_digit() && it != '.')
        .next();
    let parts = version.unwrap_or_default().split('.');
    parts.map_while(|part| part.parse().ok()).collect()
}
