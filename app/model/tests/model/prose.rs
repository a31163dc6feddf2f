//! Random Markdown, whole and as it streams in.

use berth_model::prose::{Kind, Node, Progress, parse};
use berth_seeded::cases;
use proptest::prelude::*;

/// With no definitions of links, which only the finished text resolves.
const PIECE: &str = "(```|~~~|\n|\n|\n\n|\r\n| |    |\t|- |1\\. |> |# |---|===|\\|a\\|b\\|\n|\\|-\\|-\\|\n|\\*|`|<div>|\\[x\\] |\
    \\[a\\]\\(javascript:b\\)|<http://a>|http://b|some longer words here|a|я){1,3}";

fn whole(text: &str) -> Vec<Node> {
    parse(text).into_iter().map(|block| block.node).collect()
}

/// What the page shows once every piece has come, before it is told that no more will.
fn streamed(pieces: &[String]) -> Vec<Node> {
    let (mut progress, mut text, mut shown) = (Progress::default(), String::new(), Vec::new());
    for piece in pieces {
        text.push_str(piece);
        shown.truncate(progress.settled);
        shown.extend(progress.advance(&text));
    }
    shown
}

fn visit(nodes: &[Node], depth: usize, look: &mut impl FnMut(&Node, usize)) {
    for node in nodes {
        look(node, depth);
        if let Node::Element(_, children) = node {
            visit(children, depth + 1, look);
        }
    }
}

/// A long table repeats its head in each part.
fn words(nodes: &[Node]) -> Vec<String> {
    let mut words = Vec::new();
    visit(nodes, 0, &mut |node, _| match node {
        Node::Text(text) if text != "head" => words.push(text.clone()),
        _ => {}
    });
    words
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn streaming_shows_what_the_whole_text_does(pieces in prop::collection::vec(PIECE, 0..25)) {
        prop_assert_eq!(streamed(&pieces), whole(&pieces.concat()), "{:?}", pieces.concat());
    }

    #[test]
    fn no_link_runs_a_script_and_nesting_is_bounded(start in "(> |- |\\*|\\[){0,80}", pieces in prop::collection::vec(PIECE, 0..25)) {
        visit(&whole(&(start + &pieces.concat())), 0, &mut |node, depth| {
            assert!(depth < 30);
            if let Node::Element(Kind::Link { url }, _) = node {
                assert!(url.starts_with("http://"), "{url}");
            }
        });
    }
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn a_long_list_or_table_keeps_every_row(
        (head, mark) in prop::sample::select(vec![("", "- "), ("", "7. "), ("|head|\n|-|\n", "|")]),
        line_end in "\n|\r\n",
        rows in 55..140usize,
        size in 3..200usize,
    ) {
        let rows = String::from_iter((0..rows).map(|row| format!("{mark}row {row}\n")));
        let text = format!("{head}{rows}\nThe end.").replace('\n', &line_end);
        let pieces = Vec::from_iter(text.as_bytes().chunks(size).map(|piece| String::from_utf8_lossy(piece).into()));
        prop_assert_eq!(words(&streamed(&pieces)), words(&whole(&text)));
    }
}
