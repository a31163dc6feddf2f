//! Reads a command line as bash would, to tell whether patterns may cover it.

#[cfg(test)]
mod tests;

use std::path::Path;

use berth_model::{Access, PlainScript};
use brush_parser::{
    Parser, ParserOptions,
    ast::{
        Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
        IoFileRedirectTarget as Target, IoRedirect, SimpleCommand,
    },
    word::{self, WordPiece, WordPieceWithSource},
};

use crate::tool_call::project_path;

const LONGEST_LINE: usize = 16 * 1024;
const MOST_COMMANDS: usize = 30;
/// The parser goes back and tries again at each level, so its time doubles with the depth.
const MOST_OPENINGS: usize = 8;
const OPENING_WORDS: [&str; 8] = [
    "if", "for", "while", "until", "case", "select", "function", "coproc",
];
/// Each with the short options that take code. Version numbers are left off their names.
const INTERPRETERS: [(&str, &str); 8] = [
    ("sh bash zsh dash ksh fish ash busybox", "cs"),
    ("python pypy ipython", "c"),
    ("node nodejs bun deno tsx ts-node", "ep"),
    ("perl", "eEmM"),
    (
        "ruby lua luajit julia elixir Rscript R groovy osascript",
        "eE",
    ),
    ("php", "rRBE"),
    ("pwsh powershell", "cCeE"),
    ("npx pnpx bunx", "c"),
];
const CODE_OPTIONS: [&str; 7] = [
    "-",
    "eval",
    "--eval",
    "--print",
    "--command",
    "--call",
    "--import",
];
/// With these, git and others run the option's value.
const RUN_THEIR_VALUE: &str = "--exec --upload-pack --receive-pack";
/// Their argument is code, or they change how later commands are read.
const RUN_THEIR_ARGUMENT: &str = "eval source . trap alias export declare typeset local readonly set shopt \
    enable hash pushd popd let read mapfile awk gawk mawk";

struct Reader<'a> {
    project: &'a str,
    /// Where the next command may run, since a `cd` can fail or lie in a subshell.
    folders: Vec<String>,
    script: PlainScript,
}

/// `None` if the line holds anything whose effect its words do not show.
pub fn plain_script(line: &str, project: &str) -> Option<PlainScript> {
    let words = line.split(|letter: char| !letter.is_alphanumeric());
    let openings = line.matches(['(', '{', '[', '`']).count()
        + words.filter(|word| OPENING_WORDS.contains(word)).count();
    if line.len() > LONGEST_LINE || (openings > MOST_OPENINGS && !is_flat(line)) {
        return None;
    }
    let program = Parser::new(line.as_bytes(), &ParserOptions::default()).parse_program();
    let mut reader = Reader {
        project,
        folders: vec![".".into()],
        script: PlainScript::default(),
    };
    for list in &program.ok()?.complete_commands {
        reader.list(list)?;
    }
    (1..=MOST_COMMANDS)
        .contains(&reader.script.commands.len())
        .then_some(reader.script)
}

/// Whether all that could open a level is inside quotes, as in a long commit message.
fn is_flat(line: &str) -> bool {
    let is_operator = |token: &brush_parser::Token| {
        let text = token.to_str();
        ["(", "{", "[[", "!"].contains(&text) || OPENING_WORDS.contains(&text)
    };
    !line.contains(['$', '`'])
        && brush_parser::uncached_tokenize_str(line, &Default::default())
            .is_ok_and(|tokens| !tokens.iter().any(is_operator))
}

impl Reader<'_> {
    fn list(&mut self, list: &CompoundList) -> Option<()> {
        for (_, pipeline) in list.0.iter().flat_map(|item| item.0.iter()) {
            for (place, command) in pipeline.seq.iter().enumerate() {
                match command {
                    Command::Simple(command) => self.simple(command, place > 0)?,
                    Command::Compound(CompoundCommand::Subshell(inner), None) if place == 0 => {
                        self.list(&inner.list)?
                    }
                    _ => return None,
                }
            }
        }
        Some(())
    }

    fn simple(&mut self, command: &SimpleCommand, mut has_input: bool) -> Option<()> {
        let before = command.prefix.iter().flat_map(|it| &it.0);
        // An assignment with no command would change the commands after it.
        let name = Item::Word(command.word_or_name.clone()?);
        let after = command.suffix.iter().flat_map(|it| &it.0);
        let mut words = Vec::new();
        for item in before.chain([&name]).chain(after) {
            match item {
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.push(literal(&word.value)?)
                }
                Item::IoRedirect(redirection) => has_input |= self.redirection(redirection)?,
                Item::ProcessSubstitution(..) => return None,
            }
        }
        let name = literal(&command.word_or_name.as_ref()?.value)?;
        self.options(&words)?;
        match &words[..] {
            [_, folder]
                if name == "cd"
                    && !folder.starts_with('-')
                    && self.folders.len() < MOST_COMMANDS =>
            {
                let reached = self.paths_of(folder)?;
                self.folders.extend(reached);
            }
            _ if name == "cd"
                || is_one_of(&name, RUN_THEIR_ARGUMENT)
                || runs_inline_code(&words, has_input) =>
            {
                return None;
            }
            _ => self.script.commands.push(words),
        }
        Some(())
    }

    /// `--output` is a redirection by another name.
    fn options(&mut self, words: &[String]) -> Option<()> {
        for (place, word) in words.iter().enumerate() {
            let next = words.get(place + 1).map_or("", String::as_str);
            match word.split_once('=').unwrap_or((word, next)) {
                ("--output", file) => self.file(file)?,
                (option, _) if is_one_of(option, RUN_THEIR_VALUE) => return None,
                _ => {}
            }
        }
        Some(())
    }

    /// Returns whether it gives the command input.
    fn redirection(&mut self, redirection: &IoRedirect) -> Option<bool> {
        let file = match redirection {
            IoRedirect::HereDocument(_, document) => {
                let expands =
                    document.requires_expansion && document.doc.value.contains(['$', '`']);
                return (!expands).then_some(true);
            }
            IoRedirect::HereString(_, word) => return literal(&word.value).map(|_| true),
            IoRedirect::File(_, _, Target::Fd(_)) => return Some(false),
            IoRedirect::File(_, _, Target::Duplicate(word)) if word.value.parse::<u8>().is_ok() => {
                return Some(false);
            }
            IoRedirect::File(_, _, Target::Filename(word) | Target::Duplicate(word))
            | IoRedirect::OutputAndError(word, _) => literal(&word.value)?,
            IoRedirect::File(_, _, Target::ProcessSubstitution(..)) => return None,
        };
        self.file(&file)?;
        Some(redirection.to_string().contains('<'))
    }

    fn file(&mut self, file: &str) -> Option<()> {
        if file != "/dev/null" {
            let paths = self.paths_of(file)?;
            self.script.files.extend(paths);
        }
        Some(())
    }

    /// All that it may mean, if each is one of the project's own.
    fn paths_of(&self, path: &str) -> Option<Vec<String>> {
        let inside = |folder: &String| {
            let path = project_path(&Path::new(folder).join(path), self.project);
            (Access::is_ordinary_path(&path) && !path.contains(['*', '?', '[', '~']))
                .then_some(path)
        };
        let mut paths = Option::<Vec<_>>::from_iter(self.folders.iter().map(inside))?;
        paths.dedup();
        Some(paths)
    }
}

/// What the word says, unless the shell would replace a part of it.
fn literal(word: &str) -> Option<String> {
    let text = text_of(
        &word::parse(word, &ParserOptions::default()).ok()?,
        word,
        false,
    )?;
    // A file could be named like an option, for a wildcard to find.
    let hides_option =
        text.starts_with('-') && !text.starts_with("--") && word.contains(['*', '?', '[']);
    (!hides_option).then_some(text)
}

fn text_of(pieces: &[WordPieceWithSource], word: &str, is_quoted: bool) -> Option<String> {
    let text = |it: &WordPieceWithSource| match &it.piece {
        // Braces make several words of one.
        WordPiece::Text(text)
            if !is_quoted && text.contains('{') && (word.contains(',') || word.contains("..")) =>
        {
            None
        }
        WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => Some(text.clone()),
        WordPiece::DoubleQuotedSequence(inner) => text_of(inner, word, true),
        WordPiece::EscapeSequence(escaped) => Some(escaped.get(1..)?.replace('\n', "")),
        WordPiece::TildeExpansion(_) => Some("~".into()),
        // The last exit code, which agents like to echo.
        WordPiece::ParameterExpansion(_)
            if word.get(it.start_index..it.end_index) == Some("$?") =>
        {
            Some("$?".into())
        }
        _ => None,
    };
    pieces.iter().map(text).collect()
}

/// The interpreter may stand anywhere, as after `uv run`, `env` or `xargs`.
fn runs_inline_code(words: &[String], has_input: bool) -> bool {
    words.iter().enumerate().any(|(place, word)| {
        let name = word.rsplit('/').next().unwrap_or_default();
        let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        let Some((_, letters)) = INTERPRETERS
            .iter()
            .find(|(names, _)| is_one_of(name, names))
        else {
            return false;
        };
        let mut follows_option = false;
        for argument in &words[place + 1..] {
            let option = argument.split('=').next().unwrap_or_default();
            let short = argument.strip_prefix('-').filter(|it| !it.starts_with('-'));
            if CODE_OPTIONS.contains(&option)
                || argument.starts_with("/dev/")
                || short.is_some_and(|it| it.contains(|letter| letters.contains(letter)))
            {
                return true;
            }
            // From the script or the module on, the options are that one's.
            if argument == "-m"
                || (!follows_option && argument.contains('.') && !argument.starts_with('-'))
            {
                return false;
            }
            follows_option = argument.starts_with('-');
        }
        has_input
    })
}

fn is_one_of(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|it| it == name)
}
