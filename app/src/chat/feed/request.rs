//! Requests that have been settled. Until then they show under the feed, in Approval needed.

use berth_model::{Action, Answer, EntryKind, Outcome, Question, Subject};
use itertools::Itertools;
use leptos::prelude::*;

use super::tool;
use crate::{
    chat::{approval::ref_updates, markdown::markdown, store::FeedStore, text_node::TextNode},
    ui::{Icon, maybe},
    wording::tr,
};

pub fn request(store: FeedStore, index: usize) -> AnyView {
    let outcome = Memo::new(move |_| {
        store.with(index, |entry| match &entry.kind {
            EntryKind::Request { outcome, .. } => outcome.clone(),
            _ => None,
        })
    });
    maybe(move || {
        let outcome = outcome.get()?;
        match store.peek(index, |entry| entry.kind.clone()) {
            EntryKind::Request { approval, .. } => settled(store, approval.subject, &outcome),
            _ => None,
        }
    })
}

fn settled(store: FeedStore, subject: Subject, outcome: &Outcome) -> Option<AnyView> {
    Some(match subject {
        Subject::Action(action) => denied_action(store, &action, outcome)?,
        Subject::Plan { markdown } => plan(&markdown, outcome),
        Subject::Questions { message, questions } => asked(message, &questions, outcome),
        Subject::Push {
            repository,
            updates,
            lfs_files,
            ..
        } => {
            let line = settled_line(Icon::Upload, repository, outcome);
            view! { {line}<div class="nested">{ref_updates(updates, lfs_files)}</div> }.into_any()
        }
        Subject::Request(request) => {
            // The rule that this saves holds for the project, and not for the bot.
            let is_rule = *outcome == Outcome::Answered(Answer::AllowAlways);
            settled_line(
                Icon::KeyRound,
                request.summary(),
                if is_rule { &Outcome::Allowed } else { outcome },
            )
        }
        Subject::Host { host, port } => {
            settled_line(Icon::Globe, format!("{host}:{port}"), outcome)
        }
    })
}

fn denied_action(store: FeedStore, action: &Action, outcome: &Outcome) -> Option<AnyView> {
    let adds_to_call = *outcome == Outcome::Refused || comment(outcome).is_some();
    let shown = outcome.is_denial() && (adds_to_call || !store.has_call(&action.call.id));
    shown.then(|| settled_line(Icon::Ban, tool::subject(&action.call), outcome))
}

fn settled_line(icon: Icon, subject: String, outcome: &Outcome) -> AnyView {
    view! {
        <div class="settled">
            <p class="fold-line">
                <Icon name=icon />
                <span class="verb">{verdict(outcome)}</span>
                <span class="subject code truncate">{TextNode(subject)}</span>
            </p>
            {comment(outcome)}
        </div>
    }
    .into_any()
}

fn plan(source: &str, outcome: &Outcome) -> AnyView {
    let words = match outcome {
        Outcome::Answered(Answer::Deny { .. }) => tr!(chat.verdict.sent_back),
        Outcome::Answered(_) | Outcome::Allowed => tr!(chat.verdict.approved),
        Outcome::Refused | Outcome::Withdrawn => verdict(outcome),
    };
    let body = (markdown(source), comment(outcome)).into_any();
    let title = tr!(chat.approval.proposed_plan);
    card(Icon::ListTodo, title, words, body)
}

fn asked(message: String, questions: &[Question], outcome: &Outcome) -> AnyView {
    let (words, replies) = match outcome {
        Outcome::Answered(Answer::Reply(replies)) => (tr!(chat.verdict.answered), &replies[..]),
        Outcome::Answered(_) => (tr!(chat.verdict.skipped), &[][..]),
        _ => (verdict(outcome), &[][..]),
    };
    let answered = questions.iter().filter_map(|question| {
        let (_, values) = replies.iter().find(|(id, _)| *id == question.id)?;
        let name = |value: &String| {
            let choice = question.choices.iter().find(|choice| choice.id == *value);
            choice.map_or(value, |choice| &choice.name).clone()
        };
        let names = values.iter().map(name).join(", ");
        // Agents disagree on which of the two holds the question and which its heading.
        let asks = [&question.title, &question.description].into_iter();
        let mut asks = asks.filter(|text| !text.is_empty() && **text != message);
        Some(view! { <dt>{asks.join(" · ")}</dt><dd>{TextNode(names)}</dd> })
    });
    let answered: Vec<_> = answered.collect();
    let body = view! { <p>{TextNode(message)}</p><dl>{answered}</dl>{comment(outcome)} };
    let icon = Icon::MessageCircleQuestionMark;
    card(icon, tr!(chat.approval.question), words, body.into_any())
}

fn card(icon: Icon, title: Signal<String>, verdict: Signal<String>, body: AnyView) -> AnyView {
    view! {
        <div class="feed-card">
            <p class="feed-card-head"><Icon name=icon /><strong>{title}</strong><span>{verdict}</span></p>
            {body}
        </div>
    }
    .into_any()
}

fn verdict(outcome: &Outcome) -> Signal<String> {
    match outcome {
        Outcome::Answered(Answer::AllowOnce | Answer::Reply(_)) => tr!(chat.verdict.allowed_once),
        Outcome::Answered(Answer::AllowAlways | Answer::AllowPatterns(_)) => {
            tr!(chat.verdict.allowed_for_bot)
        }
        Outcome::Answered(Answer::Deny { .. }) => tr!(chat.verdict.denied),
        Outcome::Allowed => tr!(chat.verdict.allowed),
        Outcome::Refused => tr!(chat.verdict.refused),
        Outcome::Withdrawn => tr!(chat.verdict.withdrawn),
    }
}

fn comment(outcome: &Outcome) -> Option<AnyView> {
    let Outcome::Answered(Answer::Deny { comment }) = outcome else {
        return None;
    };
    let quote = view! { <blockquote class="quoted">{TextNode(comment.clone())}</blockquote> };
    (!comment.trim().is_empty()).then(|| quote.into_any())
}
