//! Reviewing, rewinding and shipping a chat's work, and a project's files.

use berth_model::review::ReviewProblem;

use crate::wording::I18n;

pub fn problem_text(_: I18n, problem: &ReviewProblem) -> String {
    problem.to_string()
}

pub fn problem_detail(_: &ReviewProblem) -> String {
    String::new()
}
