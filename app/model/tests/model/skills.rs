use berth_model::skills::part_of;

/// Each file that is taken, with the kind and name of what it belongs to.
fn taken(paths: &str) -> Vec<String> {
    let paths = Vec::from_iter(paths.split_whitespace());
    let line = |path: &&str| {
        let part = part_of(path, |it| paths.contains(&it))?;
        Some(format!(
            "{} {} {}",
            part.kind,
            part.name,
            path.rsplit('/').next()?
        ))
    };
    paths.iter().filter_map(line).collect()
}

#[test]
fn an_import_takes_skills_and_never_a_credential_or_a_hook() {
    let home = "CLAUDE.md rules/web/style.md prompts/fix.md commands/README.md agents/critic.toml
        skills/docs/pdf/SKILL.md skills/docs/pdf/bin/read.py skills/docs/pdf/secrets.md
        auth.json config.toml .credentials.json settings.json hooks/a.md projects/a/SKILL.md skills/.system/a/SKILL.md
        skills/docs/pdf/.env skills/docs/pdf/Server.PEM skills/docs/pdf/hooks/run.sh skills/docs/pdf/../../../auth.json";
    for root in [".codex", "dotfiles/.claude"] {
        let paths = String::from_iter(
            home.split_whitespace()
                .map(|path| format!("{root}/{path} ")),
        );
        assert_eq!(
            taken(&paths),
            [
                "instructions CLAUDE CLAUDE.md",
                "instructions web-style style.md",
                "command fix fix.md",
                "subagent critic critic.toml",
                "skill pdf SKILL.md",
                "skill pdf read.py",
                "skill pdf secrets.md",
            ]
        );
    }
    assert_eq!(
        taken("pdf/SKILL.md pdf/a.txt"),
        ["skill pdf SKILL.md", "skill pdf a.txt"]
    );
    assert_eq!(
        taken("mine/pdf/SKILL.md mine/notes.txt ../SKILL.md"),
        ["skill pdf SKILL.md"]
    );
}
