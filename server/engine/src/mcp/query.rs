//! A key in an address's query is a secret, so a browser gets a mask in its place and sends that back.

use berth_gateway::{QUERY_MASK, masked_parameter};
use berth_model::Problem;
use url::Url;

use crate::{Result, addresses};

pub fn masked(url: &str) -> String {
    let Some((address, query)) = url.split_once('?') else {
        return url.to_owned();
    };
    let parameters = Vec::from_iter(query.split('&').map(masked_parameter));
    format!("{address}?{}", parameters.join("&"))
}

/// Puts the saved keys back, which never move to another origin.
pub fn unmask(url: &mut Url, saved: Option<&str>) -> Result<()> {
    let Some(query) = url.query() else {
        return Ok(());
    };
    let saved = saved.filter(|_| addresses::same_origin(saved, Some(url)));
    let saved = saved.and_then(|saved| saved.split_once('?'));
    let mut saved = saved.map_or(Vec::new(), |(_, query)| query.split('&').collect());
    let mut parameters = Vec::new();
    for typed in query.split('&') {
        let place = saved.iter().position(|it| masked_parameter(it) == typed);
        parameters.push(match place {
            Some(place) => saved.remove(place),
            None if typed.ends_with(QUERY_MASK) => return Err(Problem::SecretNeededForNewAddress),
            None => typed,
        });
    }
    let query = parameters.join("&");
    url.set_query(Some(&query));
    Ok(())
}

/// What a sign-in is for.
pub fn without_query(url: &str) -> &str {
    url.split_once('?').map_or(url, |(address, _)| address)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAVED: &str = "https://a.example/mcp?apiKey=k%2B1&tools=docs&c=0123456789abcdef";

    fn saving(typed: &str) -> Result<String> {
        let mut url = typed.parse().unwrap();
        unmask(&mut url, Some(SAVED)).map(|()| url.into())
    }

    #[test]
    fn keys_are_masked_and_survive_an_edit_of_the_rest() {
        assert_eq!(
            masked(SAVED),
            "https://a.example/mcp?apiKey=***&tools=docs&c=***"
        );
        assert_eq!(saving(&masked(SAVED)), Ok(SAVED.into()));
        assert_eq!(
            saving("https://a.example/v2?c=new&apiKey=***"),
            Ok("https://a.example/v2?c=new&apiKey=k%2B1".into())
        );
    }

    #[test]
    fn a_key_moves_to_no_other_origin_or_parameter() {
        for typed in [
            "https://b.example/mcp?apiKey=***",
            "https://a.example/mcp?echo=***",
        ] {
            assert_eq!(saving(typed), Err(Problem::SecretNeededForNewAddress));
        }
    }
}
