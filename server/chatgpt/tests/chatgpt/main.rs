mod scripted;

use berth_chatgpt::{DeviceCode, Failure, Tokens, placeholder_login};
use scripted::*;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

const CLIENT_ID: &str = "app_EMoamEEZ73f0CkXaXp7hrann";

async fn signed_in(then: impl IntoIterator<Item = Reply>) -> (Scripted, Tokens) {
    let script = [code(), approval(), grant("access-1", "refresh-1")];
    let scripted = Scripted::new(script.into_iter().chain(then)).await;
    let tokens = scripted.sign_in().await.unwrap();
    (scripted, tokens)
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[tokio::test]
async fn an_approved_code_gives_tokens_even_after_a_restart() {
    let script = [
        code(),
        (403, json!({})),
        (404, json!({})),
        approval(),
        grant("access-1", "refresh-1"),
    ];
    let scripted = Scripted::new(script).await;
    let code = scripted.issuer.begin().await.unwrap();
    assert_eq!(code.url, format!("{}/codex/device", scripted.url));
    assert_eq!(code.user_code, "ABCD-1234");

    let stored: DeviceCode = serde_json::from_value(json!(code)).unwrap();
    // Spawned, as a server would.
    let issuer = scripted.issuer.clone();
    let tokens = tokio::spawn(async move { issuer.wait(&stored).await })
        .await
        .unwrap()
        .unwrap();
    assert_eq!(tokens.access_token().expose_secret(), "access-1");
    assert_eq!(
        (tokens.account_id(), tokens.plan()),
        ("account-1", Some("plus"))
    );
    assert_eq!(tokens.account(), "user@example.com");

    let requests = scripted.requests();
    assert_eq!(requests[0].0, "/api/accounts/deviceauth/usercode");
    assert_eq!(parsed(&requests[0].1), json!({ "client_id": CLIENT_ID }));
    assert_eq!(requests[3].0, "/api/accounts/deviceauth/token");
    assert_eq!(
        parsed(&requests[3].1),
        json!({ "device_auth_id": "device-1", "user_code": "ABCD-1234" })
    );
    assert_eq!(requests[4].0, "/oauth/token");
    let form: Value = url::form_urlencoded::parse(requests[4].1.as_bytes())
        .into_owned()
        .collect();
    let expected = json!({
        "grant_type": "authorization_code",
        "client_id": CLIENT_ID,
        "code": "code-1",
        "code_verifier": "verifier-1",
        "redirect_uri": format!("{}/deviceauth/callback", scripted.url),
    });
    assert_eq!(form, expected);
}

#[tokio::test]
async fn passing_trouble_is_ridden_out_while_polling_and_exchanging() {
    for status in [BROKEN, 429, 503] {
        let trouble = || (status, json!({}));
        let script = [
            code(),
            trouble(),
            approval(),
            trouble(),
            grant("access-1", "refresh-1"),
        ];
        let tokens = Scripted::new(script).await.sign_in().await.unwrap();
        assert_eq!(tokens.account_id(), "account-1");
    }
}

#[tokio::test]
async fn each_ending_is_named() {
    let unexpected = |detail: &str| Failure::Unexpected {
        detail: detail.into(),
    };
    let no_account =
        json!({ "id_token": jwt(json!({})), "access_token": "a", "refresh_token": "r" });
    for (script, failure) in [
        (vec![(404, json!({}))], Failure::NotEnabled),
        (
            vec![(502, json!({}))],
            Failure::Unreachable {
                detail: "status 502 Bad Gateway".into(),
            },
        ),
        (
            vec![(200, json!("page"))],
            unexpected("the answer is not the expected JSON"),
        ),
        (vec![code(), (400, json!({}))], Failure::Denied),
        (
            vec![code(), (403, json!({ "error": "access_denied" }))],
            Failure::Denied,
        ),
        (
            vec![
                code(),
                (400, json!({ "error": { "code": "expired_token" } })),
            ],
            Failure::Expired,
        ),
        (
            vec![
                code(),
                approval(),
                (400, json!({ "error": "invalid_grant" })),
            ],
            unexpected("status 400 Bad Request (invalid_grant)"),
        ),
        (
            vec![code(), approval(), (200, no_account)],
            unexpected("the answer has no ChatGPT account"),
        ),
    ] {
        assert_eq!(
            Scripted::new(script).await.sign_in().await.unwrap_err(),
            failure
        );
    }
}

#[tokio::test]
async fn an_unanswered_code_expires() {
    let scripted = Scripted::new([code(), (403, json!({}))]).await;
    let mut code = scripted.issuer.begin().await.unwrap();
    code.expires_at -= 15 * 60 * 1000;

    assert_eq!(
        scripted.issuer.wait(&code).await.unwrap_err(),
        Failure::Expired
    );
}

#[tokio::test]
async fn a_refresh_rotates_what_it_is_given_and_keeps_the_rest() {
    let rotated =
        json!({ "access_token": "access-2", "refresh_token": "refresh-2", "id_token": "?" });
    let partial = (200, json!({ "access_token": "access-3" }));
    let (scripted, mut tokens) = signed_in([(200, rotated), partial.clone(), partial]).await;
    for _ in 0..3 {
        let stored = json!(scripted.issuer.refresh(&tokens).await.unwrap());
        tokens = serde_json::from_value(stored).unwrap();
    }

    assert_eq!(tokens.access_token().expose_secret(), "access-3");
    assert_eq!(tokens.account(), "user@example.com");
    let sent: Vec<Value> = scripted.requests()[3..]
        .iter()
        .map(|(_, body)| parsed(body))
        .collect();
    let expected = ["refresh-1", "refresh-2", "refresh-2"].map(|token| {
        json!({ "client_id": CLIENT_ID, "grant_type": "refresh_token", "refresh_token": token })
    });
    assert_eq!(sent, expected);
}

#[tokio::test]
async fn only_a_final_refusal_revokes_the_sign_in() {
    for (reply, revoked) in [
        ((401, json!({})), true),
        (
            (400, json!({ "error": { "code": "refresh_token_reused" } })),
            true,
        ),
        ((400, json!({ "error": "invalid_grant" })), true),
        ((403, json!("blocked on the way")), false),
        ((429, json!({})), false),
        ((500, json!({})), false),
    ] {
        let (scripted, tokens) = signed_in([reply]).await;
        let failure = scripted.issuer.refresh(&tokens).await.unwrap_err();
        assert_eq!(failure == Failure::Revoked, revoked, "{failure}");
    }
}

#[tokio::test]
async fn expiry_comes_from_the_token_or_else_the_answer() {
    let now = jiff::Timestamp::now().as_second();
    for (answer, soon) in [
        (
            json!({ "access_token": jwt(json!({ "exp": now + 120 })) }),
            true,
        ),
        (
            json!({ "access_token": jwt(json!({ "exp": now + 3600 })) }),
            false,
        ),
        (json!({ "access_token": "opaque", "expires_in": 120 }), true),
        (json!({ "access_token": "opaque" }), false),
    ] {
        let (scripted, tokens) = signed_in([(200, answer)]).await;
        assert_eq!(
            scripted
                .issuer
                .refresh(&tokens)
                .await
                .unwrap()
                .expires_soon(),
            soon
        );
    }
}

#[tokio::test]
async fn the_placeholder_names_the_account_and_no_token_shows() {
    let (scripted, tokens) = signed_in([grant("access-2", "refresh-2")]).await;
    let login = placeholder_login(&tokens);
    let refreshed = scripted.issuer.refresh(&tokens).await.unwrap();
    assert_eq!(
        placeholder_login(&refreshed).access_token,
        login.access_token
    );

    let auth = parsed(&login.auth_json);
    assert_eq!(auth["auth_mode"], "chatgptAuthTokens");
    assert_eq!(auth["tokens"]["access_token"], login.access_token);
    assert_eq!(auth["tokens"]["refresh_token"], "");
    auth["last_refresh"]
        .as_str()
        .unwrap()
        .parse::<jiff::Timestamp>()
        .unwrap();
    for name in ["id_token", "access_token"] {
        let claims = claims(auth["tokens"][name].as_str().unwrap());
        assert_eq!(
            claims["https://api.openai.com/auth"]["chatgpt_account_id"],
            "account-1"
        );
    }
    for shown in [login.auth_json, format!("{tokens:?}")] {
        assert!(
            !shown.contains("access-1") && !shown.contains("refresh-1"),
            "{shown}"
        );
    }
}
