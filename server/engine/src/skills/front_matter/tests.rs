use berth_model::{Skill, SkillKind};

use super::{apply, markdown};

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
