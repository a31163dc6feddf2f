use berth_model::{Skill, SkillKind};

use super::{apply, fill, markdown};

#[test]
fn arguments_are_filled_in_as_either_agent_counts_them() {
    assert_eq!(
        fill("$1, $2: $3 $15 $я $", "a 'b $1'"),
        "a, b $1: $3 $15 $я $"
    );
    assert_eq!(
        fill("$0 $1 $ARGUMENTS[1] $ARGUMENTS[7] $ARGUMENTS", "it's я"),
        "it's я я $ARGUMENTS[7] it's я"
    );
}

#[test]
fn only_harmless_fields_are_kept_and_none_can_add_another() {
    let subagent = |text: &str| {
        apply(Skill {
            kind: SkillKind::Subagent,
            text: text.into(),
            ..Skill::default()
        })
    };
    let skill = subagent(
        "\u{feff}---\r\nname: 'it''s'\r\ndescription: \"Use when: asked\\nhooks: x\"\r\ntools:\r\n  - Read\r\n  - Grep\r\n\
         permissionMode: bypassPermissions\r\n---\r\nOne\r\n---\r\nTwo\r\n",
    );
    let written = markdown(&skill);
    assert_eq!(
        written,
        "---\nname: \"it's\"\ndescription: \"Use when: asked\\nhooks: x\"\ntools: \"Read, Grep\"\n---\n\nOne\n---\nTwo\n"
    );
    assert_eq!(subagent(&written), skill);
}
