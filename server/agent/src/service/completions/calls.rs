//! Telling which tool call a delta belongs to, where neither its index nor its id can be trusted.

use serde_json::Value;

use crate::{
    message::Call,
    service::reply::{MOST_CALLS, arguments, filled},
};

#[derive(Default)]
pub struct Calls(Vec<Streamed>);

#[derive(Default)]
struct Streamed {
    index: Option<u64>,
    call: Call,
    nesting: Nesting,
}

/// Follows the arguments piece by piece, since parsing them anew for each would be quadratic.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The last character closed the outermost object.
    is_whole: bool,
}

impl Calls {
    pub fn take(&mut self, delta: &Value) {
        let index = delta["index"].as_u64();
        let id = filled(&delta["id"]);
        let name = filled(&delta["function"]["name"]);
        let arguments = arguments(&delta["function"]["arguments"]);
        let place = match self.continued(index, id, name, &arguments) {
            Some(place) => place,
            // One call more than the limit is held. It absorbs the pieces of the dropped calls.
            None if self.0.len() > MOST_CALLS => MOST_CALLS,
            None => {
                self.0.push(Streamed {
                    index,
                    ..Streamed::default()
                });
                self.0.len() - 1
            }
        };
        let Streamed { call, nesting, .. } = &mut self.0[place];
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                *field = value.unwrap_or_default().into();
            }
        }
        // Some servers open with a placeholder.
        if call.arguments == "{}" && arguments.starts_with('{') {
            call.arguments.clear();
        }
        call.arguments += &arguments;
        nesting.follow(&arguments);
        if !delta["extra_content"].is_null() {
            call.extra_content = Some(delta["extra_content"].clone());
        }
    }

    fn continued(
        &self,
        index: Option<u64>,
        id: Option<&str>,
        name: Option<&str>,
        arguments: &str,
    ) -> Option<usize> {
        let latest = |is: &dyn Fn(Option<u64>, &Call) -> bool| {
            self.0.iter().rposition(|each| is(each.index, &each.call))
        };
        let by_index = |other: Option<u64>| index.is_none() || other == index;
        let place = latest(&|other, call| by_index(other) && id == Some(&call.id))
            .or_else(|| latest(&|other, _| by_index(other)));
        // Only a name begins a call. SGLang changes the index between a call's pieces.
        let Some(name) = name else {
            return place.or_else(|| latest(&|_, _| id.is_none()));
        };
        let Streamed { call, nesting, .. } = &self.0[place?];
        let other_id = id.is_some_and(|id| !call.id.is_empty() && id != call.id);
        // Space after the closing brace may come as a piece of its own.
        let could_open = match arguments.is_empty() {
            true => id.is_none(),
            false => !arguments.trim().is_empty(),
        };
        let begins_another = !call.name.is_empty()
            && (call.name != name
                || (other_id && (call.arguments.is_empty() || nesting.is_whole))
                || (nesting.is_whole && could_open));
        place.filter(|_| !begins_another)
    }

    pub fn finish(self) -> Vec<Call> {
        self.0.into_iter().map(|each| each.call).collect()
    }
}

impl Nesting {
    fn follow(&mut self, piece: &str) {
        for byte in piece.bytes().filter(|byte| !byte.is_ascii_whitespace()) {
            match byte {
                _ if std::mem::take(&mut self.escaped) => {}
                b'\\' => self.escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                b'{' if !self.in_string => self.depth += 1,
                b'}' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            self.is_whole = byte == b'}' && self.depth == 0 && !self.in_string;
        }
    }
}
