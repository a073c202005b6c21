//! The flags that shape assertions. A test records them after `UTC_ARGS:`, in its NOTE line or further down.
//!
//! Recorded flags count as if they followed those of the command line. So a [`Format`] can spell itself as flags, and
//! is amended by parsing that spelling followed by the new words.

use clap::{Args, Parser, ValueEnum};

use crate::filter::{Filters, Pattern};
use crate::flags::Flags;
use crate::kind::Kind;

/// The version of a test that is generated for the first time.
pub const VERSION_OF_NEW_TESTS: u8 = 5;

#[derive(Args, Clone, Default)]
pub struct Format {
    /// The version of the assertions' form, from 1 to 6 [default: 5 for a new test]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=6))]
    pub version: Option<u8>,
    /// Update only this function
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    /// Take the RUN lines of this program too (for opt tests: instead)
    #[arg(long, value_name = "NAME")]
    pub tool: Option<String>,
    #[command(flatten)]
    pub filters: Filters,
    /// Check every function of the output, at the end of the file
    #[arg(long)]
    pub include_generated_funcs: bool,
    /// Leave what follows alone, until --enable
    #[arg(long, overrides_with = "enable")]
    pub disable: bool,
    /// Undo --disable
    #[arg(long)]
    enable: bool,
    /// Do not list unused prefixes at the end of the file
    #[arg(long)]
    pub no_generate_body_for_unused_prefixes: bool,

    /// llc: the architecture, where neither the RUN line nor the IR names one
    #[arg(long, value_name = "ARCH")]
    pub default_march: Option<String>,
    /// llc: recorded only; x86's retl and retq are merged whenever that lets RUN lines agree
    #[arg(long = "extra_scrub")]
    extra_scrub: bool,
    /// llc: check offsets from the x86 stack pointer
    #[arg(long = "no_x86_scrub_sp", overrides_with = "x86_scrub_sp")]
    pub no_x86_scrub_sp: bool,
    /// llc: undo --no_x86_scrub_sp
    #[arg(long = "x86_scrub_sp")]
    x86_scrub_sp: bool,
    /// llc: accept any symbol relative to %rip
    #[arg(long = "x86_scrub_rip", overrides_with = "no_x86_scrub_rip")]
    pub x86_scrub_rip: bool,
    /// llc: undo --x86_scrub_rip
    #[arg(long = "no_x86_scrub_rip")]
    no_x86_scrub_rip: bool,
    /// llc: check the operands of x86 shuffles that read memory
    #[arg(long = "no_x86_scrub_mem_shuffle")]
    pub no_x86_scrub_mem_shuffle: bool,

    /// opt: check the names of values instead of binding variables to them
    #[arg(short, long)]
    pub preserve_names: bool,
    /// opt: check each function's parameters [default: from version 2]
    #[arg(long)]
    function_signature: bool,
    /// opt: ignore attribute groups (#0) at the end of a line
    #[arg(long)]
    pub scrub_attributes: bool,
    /// opt: check each function's attributes
    #[arg(long)]
    pub check_attributes: bool,
    /// opt: which globals, attribute groups and metadata to check [default: smart from version 4, else none]
    #[arg(long, value_name = "WHICH", num_args = 0..=1, default_missing_value = "all")]
    check_globals: Option<CheckGlobals>,
    /// opt: write names that match one of these as that pattern
    #[arg(long, value_name = "REGEX", num_args = 1.., action = clap::ArgAction::Set)]
    pub replace_value_regex: Vec<Pattern>,
    /// opt: check only the globals whose names match one of these
    #[arg(long, value_name = "REGEX", num_args = 1.., action = clap::ArgAction::Set)]
    pub global_value_regex: Vec<Pattern>,
    /// opt: write the integers of matching globals in hexadecimal
    #[arg(long, value_name = "REGEX", num_args = 1.., action = clap::ArgAction::Set)]
    pub global_hex_value_regex: Vec<Pattern>,
    /// opt: put this before variable names that look like generated ones (TMP1)
    #[arg(long, value_name = "PREFIX")]
    pub prefix_filecheck_ir_name: Option<String>,

    /// mir: check each function's fixed stack objects
    #[arg(long)]
    pub print_fixed_stack: bool,
    /// mc: remove repeated test lines
    #[arg(long)]
    pub unique: bool,
    /// mc: sort the test lines
    #[arg(long)]
    pub sort: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum CheckGlobals {
    None,
    /// The metadata that checked functions refer to
    Smart,
    All,
}

/// A flag as it is recorded. Patterns are always quoted, other values only when they need it.
enum Recorded<'a> {
    Switch(bool),
    Word(Option<&'a str>),
    Patterns(&'a [Pattern]),
}

impl Format {
    pub fn version(&self) -> u8 {
        self.version.unwrap_or(1)
    }

    pub fn with_version(&self, version: Option<u8>) -> Self {
        Self { version, ..self.clone() }
    }

    pub fn checks_signatures(&self) -> bool {
        self.function_signature || self.version() >= 2
    }

    pub fn check_globals(&self) -> CheckGlobals {
        self.check_globals.unwrap_or(self.default_check_globals())
    }

    fn default_check_globals(&self) -> CheckGlobals {
        if self.version() < 4 { CheckGlobals::None } else { CheckGlobals::Smart }
    }

    /// Whether `--function` lets this function be updated.
    pub fn selects(&self, function: &str) -> bool {
        self.function.as_ref().is_none_or(|only| only == function)
    }

    /// This format with further flags, written as in a shell.
    pub fn amended(&self, flags: &str) -> Result<Self, String> {
        let words = split_words(&format!("update-checks{} {flags}", self.spell(None)))?;
        let parsed = Flags::try_parse_from(words).map_err(|error| {
            let error = error.to_string();
            error.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
        })?;
        match parsed.tests.first() {
            Some(word) => Err(format!("unexpected argument '{}'", word.display())),
            None => Ok(parsed.format),
        }
    }

    /// The flags that a test of this kind records, each after a space.
    pub fn recorded(&self, kind: Kind) -> String {
        let mut lean = self.clone();
        lean.function_signature &= self.version() < 2;
        lean.check_globals.take_if(|which| *which == self.default_check_globals());
        lean.tool.take_if(|tool| kind == Kind::Opt && tool == "opt");
        lean.version.take_if(|version| *version == 1);
        lean.spell(Some(kind))
    }

    /// Spells the flags that concern a kind, or all of them, in the order that LLVM's scripts record them.
    fn spell(&self, kind: Option<Kind>) -> String {
        use Kind::{Analyze, Llc, Mc, Mir, Opt};
        use Recorded::{Patterns, Switch, Word};
        const ANY: &[Kind] = &[Llc, Opt, Analyze, Mir, Mc];
        let version = self.version.map(|version| version.to_string());
        let which = self.check_globals.and_then(|which| which.to_possible_value());
        let which = match which.as_ref().map(|which| which.get_name()) {
            Some("all") if self.version() < 4 => Switch(true),
            name => Word(name),
        };
        let filters = self.filters.iter().map(|(flag, pattern)| (ANY, flag, Patterns(std::slice::from_ref(pattern))));
        let particular: [(&[Kind], _, _); _] = [
            (&[Opt], "--tool", Word(self.tool.as_deref())),
            (&[Llc, Opt, Analyze], "--function", Word(self.function.as_deref())),
            (&[Llc], "--extra_scrub", Switch(self.extra_scrub)),
            (&[Llc], "--no_x86_scrub_sp", Switch(self.no_x86_scrub_sp)),
            (&[Llc], "--x86_scrub_rip", Switch(self.x86_scrub_rip)),
            (&[Llc], "--no_x86_scrub_mem_shuffle", Switch(self.no_x86_scrub_mem_shuffle)),
            (&[Llc, Mc], "--tool", Word(self.tool.as_deref())),
            (&[Llc, Mc], "--default-march", Word(self.default_march.as_deref())),
            (&[Opt], "-p", Switch(self.preserve_names)),
            (&[Opt], "--function-signature", Switch(self.function_signature)),
            (&[Opt], "--scrub-attributes", Switch(self.scrub_attributes)),
            (&[Opt], "--check-attributes", Switch(self.check_attributes)),
            (&[Opt], "--check-globals", which),
            (&[Mir], "--print-fixed-stack", Switch(self.print_fixed_stack)),
            (&[Mc], "--unique", Switch(self.unique)),
            (&[Mc], "--sort", Switch(self.sort)),
        ];
        let common = [
            (ANY, "--include-generated-funcs", Switch(self.include_generated_funcs)),
            (ANY, "--disable", Switch(self.disable)),
            (ANY, "--replace-value-regex", Patterns(&self.replace_value_regex)),
            (ANY, "--prefix-filecheck-ir-name", Word(self.prefix_filecheck_ir_name.as_deref())),
            (ANY, "--global-value-regex", Patterns(&self.global_value_regex)),
            (ANY, "--global-hex-value-regex", Patterns(&self.global_hex_value_regex)),
            (ANY, "--no-generate-body-for-unused-prefixes", Switch(self.no_generate_body_for_unused_prefixes)),
            (ANY, "--version", Word(version.as_deref())),
        ];
        let flags = particular.into_iter().chain(filters).chain(common);
        let relevant = flags.filter(|(kinds, ..)| kind.is_none_or(|kind| kinds.contains(&kind)));
        relevant.filter_map(|(_, flag, value)| Some(format!(" {flag}{}", value.spell()?))).collect()
    }
}

impl Recorded<'_> {
    /// What follows the flag, if it is recorded at all.
    fn spell(&self) -> Option<String> {
        let is_plain = |word: &str| !word.contains([' ', '\t', '"', '\'', '\\']);
        match *self {
            Self::Switch(false) | Self::Word(None | Some("")) | Self::Patterns([]) => None,
            Self::Switch(true) => Some(String::new()),
            Self::Word(Some(word)) if is_plain(word) => Some(format!(" {word}")),
            Self::Word(Some(word)) => Some(quoted(word)),
            Self::Patterns([pattern]) if pattern.as_str().starts_with('-') => {
                Some(quoted(pattern.as_str()).replacen(' ', "=", 1))
            }
            Self::Patterns(patterns) => Some(patterns.iter().map(|pattern| quoted(pattern.as_str())).collect()),
        }
    }
}

/// A space and the word in double quotes, with no more backslashes than [`split_words`] needs.
fn quoted(word: &str) -> String {
    let mut text = String::from(" \"");
    let mut chars = word.chars().peekable();
    while let Some(c) = chars.next() {
        if c == '"' || (c == '\\' && chars.peek().is_none_or(|next| matches!(next, '"' | '\\'))) {
            text.push('\\');
        }
        text.push(c);
    }
    text + "\""
}

/// Splits as Python's `shlex.split`, which unlike a shell gives `#`, `$` and `` ` `` no meaning.
fn split_words(text: &str) -> Result<Vec<String>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let literal = match (quote, c) {
            (None, ' ' | '\t') => {
                words.extend(word.take());
                continue;
            }
            (None, '"' | '\'') => quote.replace(c),
            (Some(open), _) if open == c => quote.take().and(None),
            (None, '\\') => chars.next(),
            (Some('"'), '\\') => chars.next_if(|next| matches!(next, '"' | '\\')).or(Some(c)),
            _ => Some(c),
        };
        word.get_or_insert_default().extend(literal);
    }
    words.extend(word);
    quote.map_or(Ok(words), |open| Err(format!("the quote {open} is not closed")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recorded(kind: Kind, layers: &[&str]) -> String {
        layers.iter().fold(Format::default(), |format, flags| format.amended(flags).unwrap()).recorded(kind)
    }

    #[test]
    fn defaults_and_flags_of_other_kinds_are_not_recorded() {
        assert_eq!(recorded(Kind::Opt, &["--version 1 --tool opt --sort --x86_scrub_rip"]), "");
        assert_eq!(recorded(Kind::Opt, &["--function-signature --check-globals smart --version=4"]), " --version 4");
        assert_eq!(recorded(Kind::Mca, &["--version 5"]), "");
    }

    #[test]
    fn the_last_flag_wins() {
        assert_eq!(recorded(Kind::Llc, &["--version=2 --disable", "--enable --version 3"]), " --version 3");
        assert_eq!(recorded(Kind::Llc, &["--no_x86_scrub_rip", "--x86_scrub_rip"]), " --x86_scrub_rip");
        assert_eq!(recorded(Kind::Opt, &["--check-globals", "--version 4"]), " --check-globals all --version 4");
    }

    #[test]
    fn filters_keep_their_order_and_are_recorded_once() {
        let layers = ["--filter-out a --filter 'b c'", "--filter-out a --filter-out-after=-d"];
        assert_eq!(recorded(Kind::Llc, &layers), r#" --filter-out "a" --filter "b c" --filter-out-after="-d""#);
    }

    #[test]
    fn any_word_survives_quoting() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let word: String =
                (0..random.usize(..8)).filter_map(|_| random.choice(['a', ' ', '\\', '"', '\'', '#', '$'])).collect();
            assert_eq!(split_words(&quoted(&word)).unwrap(), [word]);
        }
    }
}
