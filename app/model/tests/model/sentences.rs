//! The pages and the command line find a variant's sentence by its name.

use berth_model::{
    AuditAction, Field, Notice, Problem, RestartCause, StopReason, review::ReviewProblem,
};
use serde_json::Value;
use strum::VariantNames;

/// The variants that have no English sentence. The app's build holds that Russian has the same keys.
fn unworded<T: VariantNames>(file: &str, group: &str) -> Vec<&'static str> {
    let path = format!("{}/../locales/en/{file}.json", env!("CARGO_MANIFEST_DIR"));
    let texts: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let group = texts.pointer(group).unwrap();
    let names = T::VARIANTS.iter().copied();
    names.filter(|name| !group[name].is_string()).collect()
}

#[test]
fn every_variant_has_a_sentence() {
    let missing = [
        unworded::<Field>("problem", "/field"),
        unworded::<Field>("problem", "/malformed"),
        unworded::<StopReason>("stop", ""),
        unworded::<ReviewProblem>("review", "/problem"),
        unworded::<berth_model::review::Doubt>("review", "/doubt"),
        unworded::<AuditAction>("audit", "/deed"),
        unworded::<RestartCause>("chat", "/notice/restarted_for"),
    ];
    assert_eq!(missing.concat(), [""; 0]);
}

#[test]
fn only_variants_that_are_worded_by_their_content_have_none() {
    let mut problems = unworded::<Problem>("problem", "");
    problems.sort();
    assert_eq!(problems, ["agent_failed", "malformed", "review"]);
    let mut notices = unworded::<Notice>("chat", "/notice");
    notices.sort();
    assert_eq!(
        notices,
        ["agent_failed", "restarted_for", "rewound", "warning"]
    );
}
