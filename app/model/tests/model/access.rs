use berth_model::{Verdict::*, *};

use crate::command;

fn run(text: &str) -> Subject {
    Subject::Action(Box::new(Action {
        call: command("1", text, ToolStatus::Running),
        ordinary_edit: false,
        ..Action::default()
    }))
}

fn edit(ordinary_edit: bool) -> Subject {
    Subject::Action(Box::new(Action {
        call: ToolCall {
            kind: ToolKind::Edit,
            ..ToolCall::default()
        },
        ordinary_edit,
        ..Action::default()
    }))
}

/// For Ask, Auto-edits, No approvals, Read-only and Plan.
fn verdicts(subject: Subject, rules: &[Rule]) -> [Verdict; 5] {
    Access::ALL.map(|access| access.decide(&subject, rules))
}

#[test]
fn each_mode_decides_as_its_name_says() {
    assert_eq!(
        verdicts(edit(true), &[]),
        [AskUser, Allow, Allow, Refuse, Refuse]
    );
    assert_eq!(
        verdicts(edit(false), &[]),
        [AskUser, AskUser, Allow, Refuse, Refuse]
    );
    assert_eq!(
        verdicts(run("make"), &[]),
        [AskUser, AskUser, Allow, Refuse, AskUser]
    );
    assert_eq!(
        verdicts(
            Subject::Host {
                host: "a.example".into(),
                port: 443
            },
            &[]
        ),
        [AskUser, AskUser, AskUser, Refuse, AskUser]
    );
}

#[test]
fn a_change_with_a_secret_asks_in_every_mode_until_it_has_a_rule() {
    let request = |method: &str, path: &str| {
        Subject::Request(SecretRequest {
            secrets: vec!["TOKEN".into()],
            method: method.into(),
            url: format!("https://a.example{path}"),
            body_start: String::new(),
            is_whole: true,
        })
    };
    let rules = [request("POST", "/jobs?n=1").offered_rules().pop().unwrap()];
    assert_eq!(
        verdicts(request("POST", "/jobs?n=2"), &rules),
        [Allow, Allow, Allow, Refuse, Refuse]
    );
    for other in [request("DELETE", "/jobs"), request("POST", "/jobs/1")] {
        assert_eq!(
            verdicts(other, &rules),
            [AskUser, AskUser, AskUser, Refuse, Refuse]
        );
    }
}

#[test]
fn a_rule_covers_its_exact_action_and_never_beats_a_stricter_mode() {
    let rules = [Rule::Command("make".into()), Rule::Edits];
    assert_eq!(
        verdicts(run("make"), &rules),
        [Allow, Allow, Allow, Refuse, AskUser]
    );
    assert_eq!(
        verdicts(run("make; rm -r ."), &rules),
        [AskUser, AskUser, Allow, Refuse, AskUser]
    );
    assert_eq!(
        verdicts(edit(true), &rules),
        [Allow, Allow, Allow, Refuse, Refuse]
    );
    assert_eq!(
        verdicts(edit(false), &rules),
        [AskUser, AskUser, Allow, Refuse, Refuse]
    );
}

#[test]
fn files_that_run_things_are_not_ordinary() {
    for path in ["src/main.rs", ".gitignore", "docs/.github/x", "a..b"] {
        assert!(Access::is_ordinary_path(path), "{path}");
    }
    for path in [
        "",
        "/etc/hosts",
        "../other/a",
        "a/../../b",
        ".git/hooks/pre-commit",
        "sub/.GIT/config",
        ".claude/settings.json",
        ".mcp.json",
    ] {
        assert!(!Access::is_ordinary_path(path), "{path}");
    }
}

#[test]
fn a_listed_host_covers_no_look_alike() {
    let settings = BotSettings {
        hosts: ["a.example", "*.b.example", "c.example:8443"]
            .map(String::from)
            .into(),
        ..BotSettings::default()
    };
    for (host, port, listed) in [
        ("a.example", 443, true),
        ("xa.example", 443, false),
        ("x.a.example", 443, false),
        ("x.b.example", 443, true),
        ("xb.example", 443, false),
        ("c.example", 8443, true),
        ("c.example", 443, false),
    ] {
        assert_eq!(settings.lists(host, port), listed, "{host}:{port}");
    }
}

#[test]
fn a_push_that_cannot_be_undone_asks_in_every_mode_and_under_every_rule() {
    use berth_model::{Loss, RefUpdate};
    let update = |name: &str, loss| RefUpdate {
        name: format!("refs/{name}"),
        is_default: name == "heads/main",
        loss,
        ..RefUpdate::default()
    };
    let rewrite = || Loss::Commits {
        newest: Vec::new(),
        count: 1,
    };
    let side = update("heads/side", Loss::None);
    let verdicts = |updates: Vec<RefUpdate>, always_asks| {
        let push = Subject::Push {
            repository: "site".into(),
            updates,
            lfs_files: 0,
            always_asks,
        };
        [&[][..], &[Rule::Push("site".into())]]
            .map(|rules| Access::NoApprovals.decide(&push, rules) == Verdict::Allow)
    };
    assert_eq!(verdicts(vec![side.clone()], false), [true, true]);
    assert_eq!(
        verdicts(vec![update("heads/main", Loss::None)], false),
        [false, true]
    );
    for risky in [
        update("heads/side", rewrite()),
        update("heads/main", rewrite()),
        update("heads/side", Loss::Unknown),
        update("tags/v1", Loss::None),
        RefUpdate {
            deletes: true,
            ..side.clone()
        },
    ] {
        assert_eq!(
            verdicts(vec![update("heads/main", Loss::None), risky.clone()], false),
            [false, false]
        );
        assert_eq!(verdicts(vec![side.clone(), risky], false), [false, false]);
    }
    assert_eq!(verdicts(vec![side], true), [false, false]);
    assert_eq!(
        verdicts(vec![update("heads/main", Loss::None)], true),
        [false, false]
    );
}
