//! Arguments as a command line writes them, and buffers as they are printed.

use std::path::Path;

use crate::{Argument, Format};

const LARGEST_BUFFER: usize = 1 << 30;

/// The type of a buffer's elements. The integers have this many bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// `i8` to `i128`.
    Signed(usize),
    /// `u8` to `u128`.
    Unsigned(usize),
    /// `x8` to `x128`.
    Hexadecimal(usize),
    /// `f16`, `bf16`, `f32` and `f64`.
    Float(Format),
}

/// An argument, and how to print it.
#[derive(Clone, Debug)]
pub struct TypedArgument {
    /// The type that was named.
    pub element: Element,
    /// What is passed.
    pub argument: Argument,
}

impl Element {
    /// The type that a name such as `i32` or `bf16` stands for.
    pub fn named(name: &str) -> Option<Self> {
        let floats =
            [("f16", Format::Half), ("bf16", Format::BFloat), ("f32", Format::Single), ("f64", Format::Double)];
        if let Some(&(_, format)) = floats.iter().find(|float| float.0 == name) {
            return Some(Self::Float(format));
        }
        let (kind, bits) = name.split_at_checked(1)?;
        let size = 1 << ["8", "16", "32", "64", "128"].iter().position(|&known| known == bits)?;
        match kind {
            "i" => Some(Self::Signed(size)),
            "u" => Some(Self::Unsigned(size)),
            "x" => Some(Self::Hexadecimal(size)),
            _ => None,
        }
    }

    /// In bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) | Self::Hexadecimal(size) => size,
            Self::Float(format) => format.bits() as usize / 8,
        }
    }

    /// The bits of each element of a buffer.
    pub fn split(self, bytes: &[u8]) -> impl Iterator<Item = u128> {
        bytes.chunks(self.size()).map(|bytes| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
    }

    /// An element as text. A float has the fewest digits that read back as the same `f32` or `f64`.
    pub fn show(self, bits: u128) -> String {
        match self {
            Self::Signed(size) => ((bits << (128 - 8 * size)) as i128 >> (128 - 8 * size)).to_string(),
            Self::Unsigned(_) => bits.to_string(),
            Self::Hexadecimal(size) => format!("{bits:#0width$x}", width = 2 * size + 2),
            Self::Float(Format::Double) => format!("{:?}", Format::Double.decode(bits as u64)),
            Self::Float(format) => format!("{:?}", format.decode(bits as u64) as f32),
        }
    }

    /// The bits of a number. Hexadecimal gives them directly, and an integer may be written with either sign.
    fn parse(self, text: &str) -> Result<u128, String> {
        let unused = 128 - 8 * self.size();
        let fits = |bits: &u128| bits.leading_zeros() as usize >= unused;
        let bits = match (text.strip_prefix("0x"), self) {
            (Some(digits), _) => u128::from_str_radix(digits, 16).ok().filter(fits),
            (None, Self::Float(format)) => text.parse().ok().map(|value| format.encode(value).into()),
            _ if text.starts_with('-') => {
                text.parse::<i128>().ok().filter(|n| n << unused >> unused == *n).map(|n| n as u128)
            }
            _ => text.parse().ok().filter(fits),
        };
        bits.ok_or_else(|| format!("'{}' is not a number of this type", text.escape_default()))
    }

    /// Makes each element of a buffer from its place.
    fn generator(self, text: &str, seed: u64) -> Result<Box<dyn FnMut(usize) -> u128>, String> {
        let mut rng = fastrand::Rng::with_seed(seed);
        Ok(match (text.split_once(".."), self) {
            (None, Self::Float(format)) if text == "iota" => Box::new(move |n| format.encode(n as f64).into()),
            (None, _) if text == "iota" => Box::new(|n| n as u128),
            (None, _) => {
                let pattern = text.split(',').map(|number| self.parse(number)).collect::<Result<Vec<_>, _>>()?;
                Box::new(move |n| pattern[n % pattern.len()])
            }
            (Some((low, high)), Self::Float(format)) => {
                let (low, high) = (format.decode(self.parse(low)? as u64), format.decode(self.parse(high)? as u64));
                Box::new(move |_| format.encode(low + (high - low) * rng.f64()).into())
            }
            (Some((low, high)), _) => {
                let (low, high) = (self.parse(low)? as i128, self.parse(high)? as i128);
                (low <= high).then_some(()).ok_or("the range is empty")?;
                Box::new(move |_| rng.i128(low..=high) as u128)
            }
        })
    }
}

impl TypedArgument {
    /// Reads `TYPE=VALUES`, `TYPE:COUNT[=CONTENTS]` or `lds:BYTES`. A file's name is relative to `folder`.
    pub fn parse(text: &str, seed: u64, folder: &Path) -> Result<Self, String> {
        let (head, contents) = text.split_once('=').map_or((text, None), |(head, contents)| (head, Some(contents)));
        let (name, count) = head.split_once(':').map_or((head, None), |(name, count)| (name, Some(count)));
        let count =
            count.map(|count| count.parse::<u32>().map_err(|_| format!("'{count}' is not a count"))).transpose()?;
        if let ("lds", Some(bytes), None) = (name, count, contents) {
            return Ok(Self { element: Element::Unsigned(1), argument: Argument::Lds(bytes) });
        }
        let element = Element::named(name).ok_or_else(|| format!("'{}' is not a type", name.escape_default()))?;
        let listed = contents.map(|contents| contents.split(',').count());
        let length = count.map(|count| count as usize).or(listed).ok_or("a value or a count is needed")?;
        let size =
            Some(length * element.size()).filter(|&size| size <= LARGEST_BUFFER).ok_or("a buffer is at most 1 GiB")?;
        let bytes = match contents.map(|contents| (contents, contents.strip_prefix('@'))) {
            None => vec![0; size],
            Some((_, Some(file))) => {
                let bytes = std::fs::read(folder.join(file)).map_err(|error| format!("cannot read {file}: {error}"))?;
                (bytes.len() == size).then_some(()).ok_or(format!("{file} has {} bytes, not {size}", bytes.len()))?;
                bytes
            }
            Some(_) if listed > Some(length.max(1)) => Err(format!("there are more than {length} values"))?,
            Some((contents, None)) => {
                let elements = (0..length).map(element.generator(contents, seed)?);
                elements.flat_map(|bits| bits.to_le_bytes().into_iter().take(element.size())).collect()
            }
        };
        Ok(Self { element, argument: if count.is_some() { Argument::Buffer(bytes) } else { Argument::Value(bytes) } })
    }
}
