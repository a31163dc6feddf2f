use berth_detect::tools::sources;

use crate::propose;

/// Files, and the tools, script and check that they give.
type Case = (
    &'static [(&'static str, &'static str)],
    &'static str,
    &'static str,
    &'static str,
);

const CASES: &[Case] = &[
    (
        &[
            ("package.json", r#"{"engines": {"node": ">=18 <22"}}"#),
            ("web/go.mod", ""),
        ],
        "node@20",
        "npm install --no-package-lock",
        "",
    ),
    (
        &[
            ("api/go.mod", "go 1.24"),
            ("web/package.json", "{}"),
            ("web/package-lock.json", ""),
            ("web/.nvmrc", "22"),
            ("docs/go.mod", ""),
            ("a;b/go.mod", ""),
        ],
        "go@1.24 node@22",
        "(cd api; go mod download)\n(cd web; npm ci)",
        "(cd api && go test ./...)",
    ),
    (&[("README.md", "Hello")], "", "", ""),
    (
        &[("pyproject.toml", "[tool.ruff]\nline-length = 100")],
        "",
        "",
        "",
    ),
    (
        &[(
            "pyproject.toml",
            "[project]\nrequires-python = '>=3.9,<3.12'\n[project.optional-dependencies]\ndocs = []\ntest = []",
        )],
        "python@3.11 uv@latest",
        "uv venv --seed --allow-existing \"${VIRTUAL_ENV:-.venv}\"\nuv pip install -e '.[test]'\nuv pip show -q pytest || uv pip install pytest",
        "python -m pytest",
    ),
    (
        &[
            ("pyproject.toml", "[project]\nrequires-python = '>=3.10'"),
            ("uv.lock", ""),
            (".python-version", "3.12.1\n"),
            ("manage.py", ""),
        ],
        "python@3.12.1 uv@latest",
        "uv venv --seed --allow-existing \"${VIRTUAL_ENV:-.venv}\"\nuv sync --frozen --inexact",
        "python manage.py test",
    ),
    (
        &[
            (
                "package.json",
                r#"{"engines": {"node": "^18 || ^20"}, "scripts": {"test": "jest"}}"#,
            ),
            ("package-lock.json", ""),
        ],
        "node@20",
        "npm ci",
        "npm test",
    ),
    (
        &[
            (
                "package.json",
                r#"{"packageManager": "pnpm@9.1.0+sha512.ab"}"#,
            ),
            ("pnpm-lock.yaml", ""),
            ("yarn.lock", ""),
            (".nvmrc", "lts/jod\n"),
        ],
        "node@22 pnpm@9.1.0",
        "pnpm install --frozen-lockfile",
        "",
    ),
    (
        &[
            ("package.json", "{}"),
            ("yarn.lock", ""),
            (".yarnrc.yml", ""),
            (
                ".tool-versions",
                "# Ours\nnodejs 20.1.0 18\npostgres 17 # too\n",
            ),
        ],
        "node@20.1.0 postgresql@17 yarn@4",
        "yarn install --immutable",
        "",
    ),
    (
        &[("go.mod", "module a\n\ngo 1.22.3\ntoolchain go1.24.1\n")],
        "go@1.24",
        "go mod download",
        "go test ./...",
    ),
    (
        &[("go.mod", "module a\n\ngo 1.13\n")],
        "go@latest",
        "go mod download",
        "go test ./...",
    ),
    (
        &[
            ("Cargo.toml", ""),
            ("rust-toolchain.toml", "[toolchain]\nchannel = \"1.85.0\"\n"),
        ],
        "rust@1.85.0",
        "cargo fetch",
        "cargo test",
    ),
    (
        &[("pom.xml", "<source>1.8</source>")],
        "java@17 maven@3",
        "mvn -B -DskipTests test",
        "mvn -B test",
    ),
    (
        &[
            ("build.gradle.kts", "jvmToolchain(11)"),
            ("gradlew", ""),
            ("mise.toml", "[tools]\ngh = { version = '2' }\n"),
        ],
        "gh@2 java@11",
        "./gradlew --no-daemon testClasses",
        "./gradlew test",
    ),
    (
        &[
            ("go.mod", ""),
            (
                ".berth/environment.toml",
                "tools = ['Ruby@3.3']\nsetup = '''\nbundle\nrake db\n'''\ncheck = 'rake'\n",
            ),
        ],
        "ruby@3.3",
        "bundle\nrake db",
        "rake",
    ),
];

#[test]
fn each_kind_of_project_gets_its_tools_script_and_check() {
    for (files, tools, script, check) in CASES {
        let proposal = propose(files);
        let recipe = proposal.recipe;
        assert_eq!(
            (&*recipe.tools.join(" "), &*recipe.script, &*recipe.check),
            (*tools, *script, *check)
        );
        assert!(proposal.unusable.is_empty(), "{:?}", proposal.unusable);
    }
}

#[test]
fn files_saved_on_windows_give_the_same() {
    for (files, ..) in CASES {
        let saved = |(name, text): &(&str, &str)| {
            let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            let wide = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            [text.into_bytes(), wide].map(|bytes| (name.to_string(), bytes))
        };
        for encoding in 0..2 {
            let saved = files.iter().map(|file| saved(file)[encoding].clone());
            assert_eq!(berth_detect::propose(&saved.collect()), propose(files));
        }
    }
}

#[test]
fn a_devcontainer_gives_what_needs_no_root_and_names_the_rest() {
    let settings = r#"{ // Ours
        "build": { "dockerfile": "Dockerfile" },
        "features": { "x/python:1": { "version": "3.12" }, "x/git:1": {}, "x/docker-in-docker:2": {} },
        "initializeCommand": "touch on-the-host",
        "postCreateCommand": { "a": ["echo", "two words"], "b": "cd web && npm ci", "c": "true;sudo make install" },
        "containerEnv": { "MODE": "dev", "TOKEN": "${localEnv:TOKEN}", "PATH": "/x" },
    }"#;
    let proposal = propose(&[(".devcontainer/app/devcontainer.json", settings)]);
    assert_eq!(proposal.recipe.tools, ["python@3.12"]);
    assert_eq!(
        proposal.recipe.script,
        "echo 'two words'\n(cd web && npm ci)"
    );
    assert_eq!(proposal.recipe.variables, [("MODE".into(), "dev".into())]);
    assert_eq!(proposal.secrets, ["TOKEN"]);
    let unusable = Vec::from_iter(
        proposal
            .unusable
            .iter()
            .map(|it| it.split_once(": ").unwrap().1),
    );
    assert_eq!(
        unusable,
        [
            "x/docker-in-docker:2",
            "build (Dockerfile)",
            "initializeCommand",
            "true;sudo make install",
            "PATH"
        ]
    );
}

#[test]
fn what_cannot_be_read_or_would_run_is_named() {
    let deep = "[".repeat(100_000);
    let large = " ".repeat(berth_detect::FILE_BYTES + 1);
    for file in [
        ("package.json", "{"),
        ("package.json", &deep),
        (".devcontainer.json", &deep),
        ("mise.toml", &format!("a = {deep}")),
        ("mise.toml", "[env]\nA = '{{ exec(command=\"id\") }}'"),
        (".nvmrc", "$(id)"),
        (".python-version", "myenv"),
        (".tool-versions", "--help 1"),
        ("go.mod", &large),
    ] {
        let proposal = propose(&[file]);
        assert_eq!(proposal.recipe, Default::default());
        assert!(
            matches!(&proposal.unusable[..], [line] if line.starts_with(file.0)),
            "{proposal:?}"
        );
    }
}

#[test]
fn a_tool_comes_prebuilt_where_it_can() {
    assert_eq!(sources("java@21"), ["conda:openjdk@21", "java@21"]);
    assert_eq!(sources("yarn@1"), ["npm:yarn@1"]);
    assert_eq!(sources("yarn@4.1"), ["npm:@yarnpkg/cli-dist@4.1"]);
    assert_eq!(sources("npm:@a/b@1"), ["npm:@a/b@1"]);
    assert_eq!(sources("jq@latest"), ["jq@latest", "conda:jq@latest"]);
}
