mod noise;
mod proposals;

use berth_model::Proposal;

fn propose(files: &[(&str, &str)]) -> Proposal {
    let files = files
        .iter()
        .map(|(name, text)| (name.to_string(), text.as_bytes().to_vec()));
    berth_detect::propose(&files.collect())
}
