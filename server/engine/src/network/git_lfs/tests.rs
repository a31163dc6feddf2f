use serde_json::{Value, json};

use super::{PLACEHOLDER, object, without_tokens};

#[test]
fn a_token_for_the_forges_own_objects_stays_outside() {
    let answer = |own: &str| {
        let action = |href, token| json!({ "href": href, "header": { "Authorization": token } });
        let actions = json!({
            "upload": action("https://forge.example/a.git/gitlab-lfs/objects/1/2", own),
            "verify": action("https://store.example/1", "for this object alone"),
        });
        json!({ "objects": [{ "actions": actions }, { "error": { "code": 404 } }] })
    };
    let url = "https://forge.example/a.git/info/lfs/objects/batch"
        .parse()
        .unwrap();
    let rewritten =
        without_tokens(&url, answer("Basic handed-out").to_string().as_bytes()).unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&rewritten).unwrap(),
        answer(&format!("Basic {PLACEHOLDER}"))
    );
}

#[test]
fn only_an_objects_address_is_one() {
    let id = "a1".repeat(32);
    let object_at = |end: &str| object(&format!("/a.git/gitlab-lfs/objects/{id}{end}")).is_some();
    assert_eq!(
        ["", "/12", "0", "/../../api"].map(object_at),
        [true, true, false, false]
    );
}
