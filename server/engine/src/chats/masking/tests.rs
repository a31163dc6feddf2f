use berth_chat::Report;
use berth_gateway::Scrubber;
use berth_model::Event;

use super::{Masking, text_of};

#[test]
fn a_secret_is_masked_wherever_its_stream_is_cut() {
    let said = "да hush-hush-word, not hush";
    let output = |text: String| Event::ToolOutput {
        id: "1".into(),
        text,
    };
    for (cut, _) in said.char_indices() {
        for stream in [Event::Text, Event::Thought, output] {
            let mut secrets = Scrubber::default();
            secrets.add("hush-hush-word", "[secret]");
            let mut masking = Masking::new(secrets);
            let chunk = |text: &str| vec![Report::Event(stream(text.into()))];
            let mut reports = masking.reports(chunk(&said[..cut]), false);
            reports.extend(masking.reports(chunk(&said[cut..]), true));
            let texts = reports.into_iter().filter_map(|report| match report {
                Report::Event(mut event) => text_of(&mut event).cloned(),
                _ => None,
            });
            assert_eq!(String::from_iter(texts), "да [secret], not hush");
        }
    }
}
