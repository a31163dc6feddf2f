//! A route's upstream may have a key in its query. The workspace never sees that address, and must
//! not learn the key from an answer either.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::named_secrets::names_credential;
use crate::scrub::Scrubber;

pub const QUERY_MASK: &str = "***";
/// A value of this length may be a key, whatever its name.
const KEY_CHARS: usize = 16;

/// `name=value`, with the mask for a value that may be a key.
pub fn masked_parameter(parameter: &str) -> String {
    let (name, value) = split(parameter);
    match value.len() >= KEY_CHARS || (names_credential(name) && !value.is_empty()) {
        true => format!("{name}{QUERY_MASK}"),
        false => parameter.to_owned(),
    }
}

/// A value under another name than a credential's may be a project's id, which answers need. So it is
/// masked only where an answer repeats the address.
pub(crate) fn teach(scrubber: &mut Scrubber, upstream: &Url) {
    for parameter in upstream.query().unwrap_or_default().split('&') {
        let (name, value) = split(parameter);
        let masked = masked_parameter(parameter);
        if names_credential(name) {
            scrubber.add(value, QUERY_MASK);
            scrubber.add(&percent_decode_str(value).decode_utf8_lossy(), QUERY_MASK);
        } else if masked != parameter {
            scrubber.add(parameter, &masked);
        }
    }
}

/// The name keeps its `=`.
fn split(parameter: &str) -> (&str, &str) {
    parameter.split_at(parameter.find('=').map_or(0, |place| place + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_loses_the_keys_and_keeps_the_settings() {
        let query = "api_key=dummy%2Bkey1&features=database&project=0123456789abcdef";
        let mut scrubber = Scrubber::default();
        teach(
            &mut scrubber,
            &format!("https://a.example/mcp?{query}").parse().unwrap(),
        );
        let answer = format!("/mcp?{query}: dummy+key1 has no database 0123456789abcdef");
        assert_eq!(
            String::from_utf8(scrubber.pass(answer.as_bytes(), true)).unwrap(),
            "/mcp?api_key=***&features=database&project=***: *** has no database 0123456789abcdef"
        );
    }
}
