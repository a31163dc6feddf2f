//! The tokens that one request used, in each protocol's way of counting.

use berth_model::Tokens;
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Used {
    /// The model that answered, which a router may have chosen.
    pub model: String,
    pub tokens: Tokens,
    /// In US dollars, where the service names the price itself, as OpenRouter does.
    pub cost: Option<f64>,
}

impl Used {
    /// Takes a whole reply, or each event of a streamed one. Counts are running totals.
    pub fn take(&mut self, event: &Value) {
        // Messages nests its first count in `message`, and Responses its last in `response`.
        for part in [event, &event["message"], &event["response"]] {
            let named = part["model"].as_str().or(part["modelVersion"].as_str());
            if let Some(model) = named.filter(|model| !model.is_empty()) {
                model.clone_into(&mut self.model);
            }
            // Groq keeps it under a name of its own.
            for usage in [
                &part["usage"],
                &part["usageMetadata"],
                &part["x_groq"]["usage"],
            ] {
                if usage.is_object() {
                    self.count(usage);
                }
            }
        }
    }

    fn count(&mut self, usage: &Value) {
        let first = |pointers: &[&str]| {
            let mut found = pointers.iter().filter_map(|at| usage.pointer(at)?.as_u64());
            found.find(|count| *count > 0).unwrap_or(0)
        };
        let prompt = first(&["/input_tokens", "/prompt_tokens", "/promptTokenCount"]);
        let read_within = first(&[
            "/input_tokens_details/cached_tokens",
            "/prompt_tokens_details/cached_tokens",
            "/prompt_cache_hit_tokens",
            "/cachedContentTokenCount",
        ]);
        let written_within = first(&[
            "/input_tokens_details/cache_write_tokens",
            "/prompt_tokens_details/cache_write_tokens",
        ]);
        let (read, written) = (
            first(&["/cache_read_input_tokens"]),
            first(&["/cache_creation_input_tokens"]),
        );
        let (read, written) = (read.max(read_within), written.max(written_within));
        // Only Messages counts the cached part beside the prompt, and not within it.
        let beside = usage.get("prompt_tokens").is_none() && read_within + written_within == 0;
        let input = match beside {
            true => prompt,
            false => prompt.saturating_sub(read).saturating_sub(written),
        };
        let output = first(&[
            "/output_tokens",
            "/completion_tokens",
            "/candidatesTokenCount",
        ])
        .saturating_add(first(&["/thoughtsTokenCount"]));

        let tokens = &mut self.tokens;
        if prompt > 0 {
            tokens.input = input;
        }
        tokens.cache_read = tokens.cache_read.max(read);
        tokens.cache_write = tokens.cache_write.max(written);
        tokens.output = tokens.output.max(output);
        self.cost = usage["cost"].as_f64().or(self.cost);
    }
}
