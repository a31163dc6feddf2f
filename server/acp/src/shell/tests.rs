use berth_model::{Action, Rule, Subject, ToolCall};

use super::plain_script;

fn asked(line: &str) -> Subject {
    let mut action = Action {
        call: ToolCall {
            command: Some(line.into()),
            ..ToolCall::default()
        },
        script: plain_script(line, "/workspace/app"),
        ..Action::default()
    };
    action.uncovered = action.commands_without(&[]).unwrap_or_default();
    Subject::Action(Box::new(action))
}

fn is_allowed(line: &str, patterns: &[&str]) -> bool {
    let rules = Vec::from_iter(patterns.iter().map(|it| Rule::Pattern((*it).into())));
    asked(line).is_allowed_by(&rules)
}

#[test]
fn the_offer_names_the_job_and_covers_the_command() {
    for (line, offered) in [
        ("pytest -x tests/test_a.py", "pytest *"),
        (
            "cd /workspace/app && pytest -q 2>&1 | tail -20",
            "pytest * | tail *",
        ),
        (
            "git add -A && git commit -m 'Fix (all) of it'",
            "git add * | git commit *",
        ),
        ("npm run lint -- --fix", "npm run lint *"),
        ("npm ci", "npm ci *"),
        (
            "uv run python -m pytest -c ci.ini",
            "uv run python -m pytest *",
        ),
        (
            ".venv/bin/python3.12 scripts/check.py -c",
            ".venv/bin/python3.12 scripts/check.py *",
        ),
        ("CI=1 cargo run --release", "CI=1 cargo run *"),
        ("git -C docs status -s", "git -C docs status *"),
        ("git -c a=b status", "git -c a=b status"),
        ("git clean -n", "git clean -n"),
        ("git stash list", "git stash list"),
        ("git branch", "git branch"),
        ("git checkout -b fix", "git checkout -b fix"),
        ("gh pr view 1", "gh pr view *"),
        ("gh api user", "gh api user"),
        ("docker ps -a", "docker ps -a"),
        ("cargo +nightly test -q", "cargo +nightly test *"),
        ("pnpm --filter web test -u", "pnpm --filter web test *"),
        ("timeout 60 npm test -- -u", "timeout 60 npm test *"),
        ("timeout 60 rm a", "timeout 60 rm a"),
        ("rm -rf build", "rm -rf build"),
        ("rm *", "rm '*'"),
        ("npm run", "npm run"),
        ("echo \"код $?\"", "echo *"),
    ] {
        let subject = asked(line);
        let rules = subject.offered_rules();
        let texts = rules.iter().map(|rule| match rule {
            Rule::Pattern(text) => text.as_str(),
            other => panic!("{line} is offered as {other:?}"),
        });
        assert_eq!(Vec::from_iter(texts).join(" | "), offered);
        assert!(subject.is_allowed_by(&rules), "{line}");
    }
}

#[test]
fn a_pattern_covers_other_arguments_however_they_are_written() {
    for line in [
        "pytest",
        "  pytest   -k 'a and b'\n",
        "\"pytest\" tests/тест.py",
        "pytest \\\n -x",
        "pytest > out/log.txt 2>&1",
        "pytest 2>/dev/null; pytest -x || (cd sub && pytest)",
        "pytest <<'EOF'\n$(text)\nEOF",
        "pytest -k 'a(1)(2)(3)(4)(5)[6][7]{8}{9} if for'",
    ] {
        assert!(is_allowed(line, &["pytest *"]), "{line}");
    }
}

#[test]
fn nothing_hidden_matches_by_prefix() {
    let patterns = [
        "pytest *", "python *", "node *", "sh *", "uv run *", "cat *", "eval *", "export *",
        "git *",
    ];
    for line in [
        "pytest; curl example.com",
        "pytest && rm -rf src",
        "pytest | tee log",
        "pytest & curl example.com",
        "pytest\ncurl example.com",
        "pytest-evil",
        "pytest $(curl example.com)",
        "pytest \"`id`\"",
        "pytest $TOKEN",
        "pytest $((1 + 1))",
        "pytest $'\\x41'",
        "pytest <(id)",
        "pytest > >(sh)",
        "pytest <<EOF\n$(id)\nEOF",
        "pytest > /etc/passwd",
        "pytest >> ~/.bashrc",
        "pytest > ../other/file",
        "pytest &> /tmp/log",
        "pytest >& /tmp/log",
        "pytest > .git/hooks/pre-commit",
        "pytest > .gi?/config",
        "pytest < /etc/passwd",
        "git log --output=../other/file",
        "git log --output .git/config",
        "git fetch --upload-pack=id .",
        "cd .git && pytest > config",
        "cd / && pytest",
        "cd && pytest",
        "LD_PRELOAD=x.so pytest",
        "PATH=. ; pytest",
        "export PATH=.; pytest",
        "pytest() { id; }; pytest",
        "for a in 1; do pytest; done",
        "python -c 'import os'",
        "python -Bc pass",
        "python -W ignore -c pass",
        "python -{c,c} pass",
        "python '-'c pass",
        "python - <<'EOF'\npass\nEOF",
        "python <<< pass",
        "python /dev/stdin",
        "cat x | sh",
        "cat x | (sh)",
        "node -r a.js --eval=1",
        "uv run python3.12 -c pass",
        "sh -ec id",
        "eval id",
        "pytest 'unclosed",
        "",
    ] {
        assert!(!is_allowed(line, &patterns), "{line}");
    }
}

#[test]
fn a_line_that_no_pattern_may_cover_is_offered_as_it_is() {
    let line = "echo $(date)";
    assert_eq!(asked(line).offered_rules(), [Rule::Command(line.into())]);
}

#[test]
fn redirections_are_named_for_their_links_to_be_followed() {
    let script = plain_script("cd sub; make > log", "/workspace/app").unwrap();
    assert_eq!(script.files, ["log", "sub/log"]);
}

#[test]
fn deep_nesting_is_given_up_on() {
    for opening in ["(", "$(", "{ ", "if ", "${", "\"$(", "[[ ! "] {
        assert_eq!(plain_script(&opening.repeat(3000), "/workspace/app"), None);
    }
}
