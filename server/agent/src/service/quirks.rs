//! What a service needs or does not take. Services tell that only in their refusals, so a request
//! begins with what is best, and gives way one refusal at a time.

use berth_model::Protocol;

const MOST_HALVINGS: u32 = 4;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Quirks {
    /// OpenAI gives summaries of reasoning only to an organization that it has verified.
    pub no_summaries: bool,
    /// An OpenAI model that does not reason.
    pub no_encrypted_reasoning: bool,
    /// Claude before 4.6 has no adaptive thinking.
    pub thinking_budget: bool,
    /// How often the limit of an answer's length was too high.
    pub output_halvings: u32,
    /// DeepSeek and Kimi want reasoning even on answers that had none or were another model's.
    pub reasoning_on_every_answer: bool,
    /// Groq and Cerebras refuse the field that they sent.
    pub no_reasoning_back: bool,
    /// Gemini wants a signature even on another model's calls.
    pub signature_on_every_call: bool,
    pub no_cache_key: bool,
    pub no_cache_marks: bool,
    pub no_stream_options: bool,
}

impl Quirks {
    /// Returns whether the refusal named something new.
    pub fn learn(&mut self, protocol: Protocol, refusal: &str) -> bool {
        let refusal = refusal.to_lowercase();
        let learn = |quirk: &mut bool, phrases: &[&str]| {
            phrases.iter().any(|phrase| refusal.contains(phrase)) && !std::mem::replace(quirk, true)
        };
        let is_new = match protocol {
            Protocol::ChatCompletions => {
                let missing = ["must be passed back", "reasoning_content is missing"];
                let unwanted = [
                    "reasoning' is unsupported",
                    "reasoning_content' is unsupported",
                    r#""assistant","reasoning"#,
                ];
                learn(&mut self.reasoning_on_every_answer, &missing)
                    || learn(&mut self.no_reasoning_back, &unwanted)
                    || learn(
                        &mut self.signature_on_every_call,
                        &["missing a thought_sig"],
                    )
                    || learn(&mut self.no_stream_options, &["stream_options"])
            }
            Protocol::Responses => {
                let summaries = ["reasoning summaries", "reasoning.summary"];
                let encrypted = ["content is not supported", "reasoning.encrypted_content"];
                learn(&mut self.no_summaries, &summaries)
                    || learn(&mut self.no_encrypted_reasoning, &encrypted)
            }
            Protocol::Messages => {
                let adaptive = ["adaptive", "output_config", "effort parameter"];
                learn(&mut self.thinking_budget, &adaptive) || self.halve_output(&refusal)
            }
        };
        is_new
            || learn(&mut self.no_cache_key, &["prompt_cache_key"])
            || learn(&mut self.no_cache_marks, &["cache_control"])
    }

    fn halve_output(&mut self, refusal: &str) -> bool {
        let halves = refusal.contains("max_tokens") && self.output_halvings < MOST_HALVINGS;
        self.output_halvings += u32::from(halves);
        halves
    }
}
