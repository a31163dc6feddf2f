//! Hosts and addresses as people paste them.

use berth_model::{BotSettings, Field};
use berth_seeded::cases;
use proptest::{prelude::*, sample::select};
use url::Host;

use super::*;

const NOISE: &str = "(https?://|ssh://|git@|localhost|127|0x7f|\\[::1\\]|a|B|я|。|%2e|8|v1|models|[*.:/@?#\\\\ ,'-]){0,8}";
const NAME: &str = "(localhost|localhostel|127|[a-c]{1,3})(\\.[a-c]{1,2})?\\.example";
const PORT: &str = "(:8[0-9]{3})?";

fn listed(hosts: Vec<String>) -> BotSettings {
    BotSettings {
        hosts,
        ..BotSettings::default()
    }
}

proptest! {
    #![proptest_config(cases(1000))]

    #[test]
    fn a_pasted_address_lists_its_own_host_and_no_other(
        scheme in "(https?://)?",
        name in NAME,
        port in PORT,
        rest in "(/(a|\\?next=|#|https://|@|other\\.example|:1){0,5})?",
    ) {
        let pasted = format!("{scheme}{}{port}{rest}", name.to_uppercase());
        prop_assert_eq!(clean_hosts(&[pasted]), Ok(vec![format!("{name}{port}")]));
    }

    #[test]
    fn saving_again_changes_nothing(text in NOISE) {
        if let Ok(hosts) = clean_hosts(std::slice::from_ref(&text)) {
            prop_assert_eq!(clean_hosts(&hosts), Ok(hosts));
        }
        let urls = [clean_url(&text, Field::BaseUrl).ok().flatten(), clean_git_url(&text).ok()];
        for url in urls.into_iter().flatten() {
            prop_assert!(matches!(url.scheme(), "http" | "https"));
            prop_assert_eq!((url.username(), url.password(), url.query()), ("", None, None));
            let root = api_root(url.clone());
            prop_assert_eq!(root.origin(), url.origin());
            prop_assert_eq!(api_root(root.clone()), root);
        }
    }

    #[test]
    fn allowing_a_host_lists_that_host_alone(
        texts in prop::array::uniform2("(a|b|\\*|\\.|1|\\[::1\\]){1,4}"),
        ports in prop::array::uniform2(select(vec![1u16, 11, 443, 8443])),
    ) {
        let [one, other] = texts.map(|text| Host::parse(text.trim_end_matches('.')).map(|host| host.to_string()));
        if let (Ok(one), Ok(other)) = (one, other) && let Some(listing) = listing(&one, ports[0]) {
            let settings = listed(vec![listing]);
            prop_assert!(settings.lists(&one, ports[0]));
            let is_same = one == other && (ports[0] == ports[1] || ports[0] == 443);
            prop_assert_eq!(settings.lists(&other, ports[1]), is_same);
        }
    }

    #[test]
    fn only_this_machine_is_reached_without_tls(
        name in NAME,
        own in "localhost|LocalHost|127\\.0\\.0\\.[1-9]|\\[::1\\]",
        port in PORT,
    ) {
        for (host, scheme) in [(name, "https"), (own, "http")] {
            let url = clean_url(&format!("{host}{port}/v1/"), Field::BaseUrl).unwrap().unwrap();
            prop_assert_eq!(url.as_str(), format!("{scheme}://{}{port}/v1", host.to_lowercase()));
        }
    }

    #[test]
    fn every_form_of_a_repository_is_its_https_address(
        host in "[a-c]\\.example|\\[2001:db8::1\\]",
        repository in "[a-c0-9]{1,3}/[a-c]{1,3}(\\.git)?",
        ssh_port in PORT,
        (before, after) in select(vec![("", ""), ("git clone ", ""), ("git clone --depth 1 ", " folder")]),
    ) {
        let expected = format!("https://{host}/{repository}");
        for form in [
            expected.clone(),
            format!("https://name@{host}/{repository}"),
            format!("git@{host}:{repository}"),
            format!("git@{host}:/{repository}"),
            format!("ssh://git@{host}{ssh_port}/{repository}"),
        ] {
            let pasted = format!("{before}{form}{after}");
            prop_assert_eq!(clean_git_url(&pasted).map(String::from), Ok(expected.clone()), "{}", pasted);
        }
    }
}

#[test]
fn a_version_is_added_only_where_one_is_missing() {
    for (pasted, root) in [
        ("", "/v1"),
        ("/openai", "/openai/v1"),
        ("/api/paas/v4/chat/completions", "/api/paas/v4"),
        ("/v1/openai", "/v1/openai"),
        ("/v1beta/openai/chat/completions", "/v1beta/openai"),
        ("/v1/account/gateway/compat", "/v1/account/gateway/compat"),
        ("/v1/anthropic", "/v1/anthropic/v1"),
        ("/v1/account/claude", "/v1/account/claude/v1"),
    ] {
        let url = Url::parse(&format!("https://models.example{pasted}")).unwrap();
        assert_eq!(api_root(url).path(), root);
    }
}
