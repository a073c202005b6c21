//! Changes to a case. It knows no grammar, but learns from the seeds which token may follow which, so that a good share
//! of its cases get past the parser and reach what lies behind it.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::{Case, Target};

const MAX_BYTES: usize = 256 << 10;
/// Text that is awkward in any language.
const SPLINTERS: [&[u8]; 24] = [
    b"\0",
    b"\r",
    b"\r\n",
    b"\n",
    b"\t",
    b"\xff",
    b"\xe9",
    b"\xc3\xa9",
    b"\xc2\xa0",
    b"\xef\xbb\xbf",
    b"\xf0\x9f\x8c\x8a",
    b"\\",
    b"\"",
    b"'",
    b"(",
    b")",
    b"[",
    b"]",
    b"{",
    b"}",
    b"<",
    b"-",
    b"!",
    b"%",
];

pub fn lines(input: &[u8]) -> Vec<&[u8]> {
    input.split_inclusive(|&byte| byte == b'\n').collect()
}

/// Words, numbers, runs of blanks, and single other bytes.
pub fn tokens(input: &[u8]) -> Vec<&[u8]> {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    input.chunk_by(|&a, &b| (is_word(a) && is_word(b)) || (a == b' ' && b == b' ')).collect()
}

fn pick<'a, T>(items: &'a [T], random: &mut Rng) -> &'a T {
    &items[random.usize(..items.len())]
}

/// A small number, or one beside a power of two.
fn edge(random: &mut Rng) -> u128 {
    match random.usize(..4) {
        0 | 1 => random.u128(..10),
        2 => (1 << random.u32(..12)) + random.u128(..3) - 1,
        _ => (1 << pick(&[12, 13, 15, 16, 20, 23, 24, 30, 31, 32, 62, 63, 64, 100], random)) + random.u128(..3) - 1,
    }
}

/// The token with another number in it.
fn renumber(token: &[u8], random: &mut Rng) -> Vec<u8> {
    if let Some(digits) = token.strip_prefix(b"0x")
        && let Some(value) = str::from_utf8(digits).ok().and_then(|digits| u64::from_str_radix(digits, 16).ok())
    {
        let (width, bits) = (digits.len(), 4 * digits.len().min(16) as u32);
        let value = if random.bool() { value ^ 1 << random.u32(..bits) } else { random.u64(..) >> (64 - bits) };
        return format!("0x{value:0width$x}").into();
    }
    let start = token.iter().position(u8::is_ascii_digit).unwrap_or(token.len());
    let end = start + token[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let sign = if start == 0 && random.usize(..6) == 0 { "-" } else { "" };
    [&token[..start], format!("{sign}{}", edge(random)).as_bytes(), &token[end..]].concat()
}

/// The last token before this one that is not a blank.
fn before<'a>(tokens: &[&'a [u8]], at: usize) -> &'a [u8] {
    tokens[..at].iter().rfind(|token| token[0] != b' ').copied().unwrap_or(b"\n")
}

pub struct Mutator<'a> {
    is_binary: bool,
    flags: Vec<String>,
    seeds: &'a [Case],
    /// The words that follow each token in some seed.
    followers: BTreeMap<&'a [u8], Vec<&'a [u8]>>,
}

impl<'a> Mutator<'a> {
    pub fn new(target: &Target, seeds: &'a [Case]) -> Self {
        let mut followers = BTreeMap::<_, BTreeSet<_>>::new();
        for tokens in seeds.iter().filter(|_| !target.is_binary).map(|seed| tokens(&seed.input)) {
            for (at, &token) in tokens.iter().enumerate().filter(|(_, token)| token[0].is_ascii_alphanumeric()) {
                followers.entry(before(&tokens, at)).or_default().insert(token);
            }
        }
        let followers = followers.into_iter().map(|(token, set)| (token, Vec::from_iter(set))).collect();
        Self { is_binary: target.is_binary, flags: (target.flags)(), seeds, followers }
    }

    pub fn mutate(&self, seed: &Case, random: &mut Rng) -> Case {
        let mut case = seed.clone();
        while !self.flags.is_empty() && random.bool() {
            let flag = pick(&self.flags, random);
            let had_it = case.flags.contains(flag);
            case.flags.retain(|old| old.split('=').next() != flag.split('=').next());
            case.flags.extend((!had_it).then(|| flag.clone()));
        }
        for _ in 0..*pick(&[1, 1, 1, 1, 2, 2, 3, 6], random) {
            match random.usize(..10) {
                _ if case.input.is_empty() => case.input.clone_from(&pick(self.seeds, random).input),
                _ if self.is_binary => overwrite(&mut case.input, random),
                0..6 => case.input = self.change_token(&case.input, random),
                6..8 => case.input = self.change_pieces(&case.input, lines, random),
                8 => case.input = self.change_pieces(&case.input, tokens, random),
                _ => damage(&mut case.input, random),
            }
            case.input.truncate(MAX_BYTES);
        }
        case
    }

    /// Replaces a word by one that could stand there: in one place, or in all, which keeps types and names consistent.
    fn change_token(&self, input: &[u8], random: &mut Rng) -> Vec<u8> {
        let tokens = tokens(input);
        let words: Vec<_> = (0..tokens.len()).filter(|&at| tokens[at][0].is_ascii_alphanumeric()).collect();
        let Some(at) = random.choice(&words).copied() else { return [input, b"0"].concat() };
        let (old, context) = (tokens[at], before(&tokens, at));
        let is_alike = |other: usize| before(&tokens, other) == context;
        let new = match (random.usize(..4), self.followers.get(context)) {
            (0 | 1, _) if old.iter().any(u8::is_ascii_digit) => renumber(old, random),
            (0 | 2, Some(followers)) => pick(followers, random).to_vec(),
            _ => tokens[*pick(&Vec::from_iter(words.iter().copied().filter(|&word| is_alike(word))), random)].to_vec(),
        };
        let reach = random.usize(..4);
        let is_replaced =
            |other| other == at || (tokens[other] == old && (reach == 0 || reach == 1 && is_alike(other)));
        (0..tokens.len()).flat_map(|other| if is_replaced(other) { &new } else { tokens[other] }).copied().collect()
    }

    /// Drops, swaps, repeats or nests a few lines or tokens, or brings some in from another seed.
    fn change_pieces(&self, input: &[u8], split: fn(&[u8]) -> Vec<&[u8]>, random: &mut Rng) -> Vec<u8> {
        let span = |count: usize, random: &mut Rng| {
            let start = random.usize(..count.max(1));
            start..count.min(start + pick(&[1, 1, 2, 3, 4, 8], random))
        };
        let mut pieces = split(input);
        let (here, there) = (span(pieces.len(), random), span(pieces.len(), random));
        match random.usize(..16) {
            0..3 => drop(pieces.drain(here)),
            3..5 => pieces.swap(here.start, there.start),
            5..7 => drop(pieces.splice(there.start..there.start, pieces[here].to_vec())),
            // The pieces before and after something, repeated alike, make deep nesting where they are its brackets.
            7 => {
                let times = *pick(&[2, 2, 9, 70, 300, 20_000], random);
                let later = there.start.max(here.end)..there.end.max(here.end);
                let repeat = |pieces: &[&[u8]]| {
                    let text = pieces.concat();
                    text.repeat(times.min(MAX_BYTES / 3 / text.len().max(1)))
                };
                let (head, middle, tail) =
                    (&pieces[..here.start], &pieces[here.end..later.start], &pieces[later.end..]);
                return [head.concat(), repeat(&pieces[here]), middle.concat(), repeat(&pieces[later]), tail.concat()]
                    .concat();
            }
            choice => {
                let other = split(&pick(self.seeds, random).input);
                let replaced = if choice % 2 == 0 { here } else { here.start..here.start };
                pieces.splice(replaced, other[span(other.len(), random)].to_vec());
            }
        }
        pieces.concat()
    }
}

/// Breaks text with no regard for its tokens.
fn damage(input: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..input.len());
    match random.usize(..8) {
        0 => input.truncate(at),
        1 => input[at] = random.u8(..),
        2 => input[at] = random.u8(b' '..=b'~'),
        3 => drop(input.remove(at)),
        4 => drop(input.splice(at..at, pick(&SPLINTERS, random).repeat(*pick(&[2, 3, 300, 20_000], random)))),
        _ => drop(input.splice(at..at, pick(&SPLINTERS, random).to_vec())),
    }
}

/// Changes an aligned little-endian field of a binary file, or cuts the file short.
fn overwrite(input: &mut Vec<u8>, random: &mut Rng) {
    // Much of an object is padding, so a byte that is not zero is worth a few tries.
    let at = (0..4).map(|_| random.usize(..input.len())).max_by_key(|&at| input[at] != 0).unwrap_or_default();
    let size = 1 << random.u32(..4);
    let value = match random.usize(..32) {
        0 => return input.truncate(at),
        1..12 => return input[at] ^= 1 << random.u32(..8),
        12..22 => edge(random) as u64,
        22..26 => (edge(random) as u64).wrapping_neg(),
        _ => random.u64(..),
    };
    input[at / size * size..].iter_mut().zip(&value.to_le_bytes()[..size]).for_each(|(old, new)| *old = *new);
}
