//! Random cases. Their alphabets are tiny, so that patterns often match, and in more than one way.

use crate::case::Case;

pub struct Generator(fastrand::Rng);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// Labelled blocks of one pattern each, so that a failure hides no other pattern.
    pub fn regexes(&mut self) -> Case {
        let (mut checks, mut input) = (String::new(), String::new());
        for block in 0..6 {
            checks += &format!("CHECK-LABEL: ={block}=\nCHECK: {}\n", self.pattern());
            // Long lines make the search remember where it has been.
            let length = if self.0.u8(..8) == 0 { 150 } else { 24 };
            input += &format!(
                "={block}=\n{}\n",
                self.words(&["a", "a", "b", "b", "c", "ab", "B", " ", "\n", "\\", "d"], length)
            );
        }
        self.case(&["-v", "--dump-input=always"], &["--ignore-case", "--match-full-lines"], checks, input)
    }

    pub fn directives(&mut self) -> Case {
        let mut checks = String::from("; CHECK: {{^}}\n");
        for _ in 0..self.0.usize(1..8) {
            let prefix = self.pick(&["CHECK", "CHECK", "CHECK", "; CHECK", "B", "xCHECK", "COM: CHECK", "a\tB"]);
            let suffix = self.pick(&[
                "",
                "",
                "-NEXT",
                "-SAME",
                "-NOT",
                "-DAG",
                "-DAG",
                "-LABEL",
                "-COUNT-2",
                "{LITERAL}",
                "-EMPTY",
            ]);
            let pieces = [
                "a",
                "b",
                "c",
                "a b",
                "{{.}}",
                "{{[ab]*}}",
                "{{$}}",
                "[[X:.]]",
                "[[X]]",
                "[[$G:[bc]]]",
                "[[$G]]",
                "\t",
            ];
            let pieces = if suffix == "-LABEL" { &pieces[..7] } else { &pieces };
            let pattern = if suffix == "-EMPTY" {
                String::new()
            } else {
                self.pick(&pieces[..7]).to_owned() + &self.words(pieces, 1)
            };
            checks += &format!("{prefix}{suffix}: {pattern}{}", self.pick(&["\n", "\n", " \r\n", "\nRUNS\n"]));
        }
        let input = self.words(&["a", "b", "c", "a b", " ", "\t", "\n", "\n", "\n", "\r\n", "\r", "\"", "é"], 70) + "a";
        let optional = [
            "-v",
            "-vv",
            "--color",
            "--strict-whitespace",
            "--match-full-lines",
            "--enable-var-scope",
            "--allow-deprecated-dag-overlap",
            "--implicit-check-not=cc",
            "--implicit-check-not={{\"+}}",
            "-DX=b",
            "--dump-input=always",
            "--dump-input=never",
            "--dump-input-context=1",
            "--dump-input-context=0",
            "--dump-input-filter=annotation",
            "--dump-input-filter=annotation-full",
        ];
        self.case(&["--check-prefixes=CHECK,B", "--allow-unused-prefixes"], &optional, checks, input)
    }

    /// Many `CHECK-DAG`s of few patterns, which compete for the same text.
    pub fn group(&mut self) -> Case {
        let patterns = ["a", "b", "ab", "ba", "{{a+}}", "{{.}}b", "[[X:a.]]", "[[Y:a.]]", "{{b?}}", "[[X]][[X:.]]"];
        let patterns = [(); 4].map(|()| format!("CHECK-DAG: {}\n", self.pick(&patterns)));
        let checks =
            self.words(&patterns.each_ref().map(String::as_str), 30) + "CHECK-DAG: a\nCHECK-LABEL: end\nCHECK: [[X]]\n";
        let input = self.words(&["a", "b", "a", "b", "\n"], 120) + "end ab\n";
        self.case(&["-v", "--dump-input=always", "-DX=a"], &[], checks, input)
    }

    pub fn numbers(&mut self) -> Case {
        let usual = self.format();
        let mut checks =
            format!("CHECK: [[#{usual}N:]] [[#{}M:]]\n", if self.0.bool() { usual } else { self.format() });
        for block in 0..4 {
            let head = self.pick(&["", "", "", "", "", "", "", "", "==", "K:", "N:"]);
            let block = match self.0.u8(..8) {
                0 => format!("CHECK-LABEL: ={block}\nCHECK: [[@LINE{}]]", self.pick(&["", "+1", "-2", "-20"])),
                1 => format!("CHECK-LABEL: ={block}\nCHECK: [[#{}L{block}:]]", self.format()),
                _ => format!("CHECK-LABEL: ={block}\nCHECK: [[#{}{head}{}]]", self.format(), self.expression(2)),
            };
            checks += &(block + "\n");
        }
        let words = ["0 ", "1 ", "2 ", "007 ", "-3 ", "12 ", "ff ", "0x1F ", "0x0a ", "18446744073709551616 ", "\n"];
        let input = (0..4).map(|block| format!("{} 100 200\n={block}\n", self.words(&words, 16))).collect();
        self.case(&["-v", "--dump-input=always", "-D#%x,$D=0x10"], &["--enable-var-scope"], checks, input)
    }

    /// A case of another kind, with a few characters of its checks added or removed.
    pub fn damaged(&mut self) -> Case {
        let mut case = [Self::regexes, Self::directives, Self::numbers][self.0.usize(..3)](self);
        for _ in 0..self.0.usize(1..4) {
            let at = self.0.usize(..case.checks.len() - 1);
            let added = self.pick(&[
                "", "", "[", "]", "[[", "]]", "{", "}", "{{", "}}", "(", ")", "*", "|", "\\", "-", "_", ":", ",", "#",
                "%", "@", "$", " ", "0", "9", ".", "^", "[:", "[.", "[=", "-NOT",
            ]);
            case.checks.splice(at..at + self.0.usize(usize::from(added.is_empty())..2), added.bytes());
        }
        // In the reference, a numbered back-reference that lands inside its own group voids the pattern.
        case.checks.dedup_by(|next, byte| *byte == b'\\' && next.is_ascii_digit());
        case
    }

    /// Overwrites a byte with any other, and sometimes cuts the text short.
    pub fn scramble(&mut self, text: &mut Vec<u8>) {
        let at = self.0.usize(..text.len());
        text[at] = self.0.u8(..);
        if self.0.u8(..4) == 0 {
            text.truncate(self.0.usize(..text.len()));
        }
    }

    fn case(&mut self, flags: &[&str], optional: &[&str], checks: String, input: String) -> Case {
        let chosen = optional.iter().filter(|_| self.0.u8(..5) == 0);
        Case {
            flags: flags.iter().chain(chosen).map(|&flag| flag.into()).collect(),
            checks: checks.into(),
            input: input.into(),
        }
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    fn words(&mut self, choices: &[&str], most: usize) -> String {
        (0..self.0.usize(most / 2..=most)).map(|_| self.pick(choices)).collect()
    }

    fn pattern(&mut self) -> String {
        let (mut pattern, mut defined) = (String::new(), Vec::new());
        // The reference takes exponential time over back-references into nested repetitions.
        let recalls = self.0.u8(..3) == 0;
        let depth = if recalls { 1 } else { 2 };
        for name in ["A", "B", "C", "D"].into_iter().take(self.0.usize(1..=4)) {
            pattern += &match self.0.u8(..6) {
                0 if recalls && name == "A" => format!("{{{{([ab]{})c?\\1}}}}", self.pick(&["", "+", "*"])),
                0 => self.pick(&["a", "b", "ab"]).to_owned(),
                1 => format!("{{{{{}()}}}}", self.regex(depth, recalls)),
                2 | 3 if recalls && !defined.is_empty() => format!("[[{}]]", self.pick(&defined)),
                _ => {
                    defined.push(name);
                    format!("[[{name}:{}]]", self.regex(depth, recalls))
                }
            };
        }
        pattern
    }

    fn regex(&mut self, depth: u32, is_recalled: bool) -> String {
        let mut regex = String::new();
        for index in 0..self.0.usize(1..4) {
            if index > 0 && self.0.u8(..4) == 0 {
                regex.push('|');
            }
            let repeats = ["", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,3}", "{2,}"];
            regex += &match self.0.u8(..16) {
                0..4 if depth > 0 && is_recalled => {
                    format!("({}){}", self.pick(&["ab", "a|ab", "b|bc?"]), self.pick(&repeats))
                }
                0..4 if depth > 0 => format!("({}){}", self.regex(depth - 1, false), self.pick(&repeats)),
                // The reference can fail on several anchors at one position, if they are a word's or repeated.
                4 if depth < 2 => self.pick(&["^a", "b$", "[[:<:]]a", "b[[:>:]]."]).to_owned(),
                4 => self.pick(&["^", "$", "[[:<:]]a", "b[[:>:]]."]).to_owned(),
                5 => self.pick(&["\\d", "[\\d]", "[[:space:]]", "[[:upper:]c]"]).to_owned() + self.pick(&repeats),
                _ => self.pick(&["a", "a", "b", "b", "c", ".", "[ab]", "[^a]"]).to_owned() + self.pick(&repeats),
            };
        }
        // The reference can miss the leftmost match if a choice may be empty and its last branch ends in a character.
        if regex.contains('|') && regex.contains(['*', '?', '0']) { regex + "()" } else { regex }
    }

    fn format(&mut self) -> &'static str {
        self.pick(&["", "", "%u,", "%d,", "%d,", "%x,", "%X,", "%#x,", "%.3u,", "%.2,", "%#.2X, "])
    }

    fn expression(&mut self, depth: u32) -> String {
        match if depth == 0 { 0 } else { self.0.u8(..5) } {
            0 | 1 => {
                self.pick(&["N", "N", "M", "$D", "@LINE", "0", "1", "-2", "0x10", "010", "18446744073709551615"]).into()
            }
            2 => format!("{}{}{}", self.expression(depth - 1), self.pick(&["+", " - "]), self.expression(depth - 1)),
            3 => format!("({})", self.expression(depth - 1)),
            _ => {
                let name = self.pick(&["add", "sub", "mul", "div", "min", "max"]);
                format!("{name}({}, {})", self.expression(depth - 1), self.expression(depth - 1))
            }
        }
    }
}
