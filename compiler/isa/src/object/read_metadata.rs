//! Reads metadata from YAML and from MessagePack.

use rmp::Marker;
use rmp::decode::{self, Bytes};
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::Value;

/// How deep lists and maps may nest.
const MOST_NESTING: usize = 64;

impl Value {
    /// The first document of `text`, or the line of a fault and what it is.
    pub fn from_yaml(text: &str) -> Result<Value, (usize, String)> {
        // The items so far of each list and map that is open; a map's are its keys and values in turn.
        let mut open: Vec<Vec<Value>> = Vec::new();
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| (error.marker().line(), error.info().to_owned()))?;
            let value = match event {
                Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MOST_NESTING => {
                    return Err((span.start.line(), "lists and maps are nested too deeply".into()));
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    open.push(Vec::new());
                    continue;
                }
                Event::Alias(_) => return Err((span.start.line(), "aliases are not supported".into())),
                Event::Scalar(text, style, _, tag) => {
                    let is_text = style != ScalarStyle::Plain || tag.is_some_and(|tag| tag.suffix == "str");
                    Value::plain(&text).filter(|_| !is_text).unwrap_or_else(|| text.into_owned().into())
                }
                Event::SequenceEnd => Value::Array(open.pop().unwrap_or_default()),
                Event::MappingEnd => {
                    let mut items = open.pop().unwrap_or_default().into_iter();
                    Value::map(std::iter::from_fn(|| items.next().zip(items.next())))
                }
                _ => continue,
            };
            match open.last_mut() {
                Some(items) => items.push(value),
                None => return Ok(value),
            }
        }
        Err((1, "there is no document".into()))
    }

    /// A number or truth value that is written without quotes.
    fn plain(text: &str) -> Option<Value> {
        match text {
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "y" | "Y" => Some(true.into()),
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "n" | "N" => Some(false.into()),
            _ => Value::number(text),
        }
    }

    /// A decimal or hexadecimal integer.
    pub(crate) fn number(text: &str) -> Option<Value> {
        let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16));
        Value::integer(number.ok()?)
    }

    fn integer(number: i128) -> Option<Value> {
        number.try_into().map(Value::Int).or(number.try_into().map(Value::Big)).ok()
    }

    /// The value that is all of `bytes`.
    pub fn from_message_pack(bytes: &[u8]) -> Option<Value> {
        let mut bytes = Bytes::new(bytes);
        Value::unpack(&mut bytes, MOST_NESTING).filter(|_| bytes.remaining_slice().is_empty())
    }

    fn unpack(bytes: &mut Bytes, nesting: usize) -> Option<Value> {
        let item = |bytes: &mut Bytes| Value::unpack(bytes, nesting.checked_sub(1)?);
        Some(match Marker::from_u8(*bytes.remaining_slice().first()?) {
            Marker::True | Marker::False => decode::read_bool(bytes).ok()?.into(),
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                let (text, rest) = decode::read_str_from_slice(bytes.remaining_slice()).ok()?;
                *bytes = Bytes::new(rest);
                text.to_owned().into()
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                Value::Array((0..decode::read_array_len(bytes).ok()?).map(|_| item(bytes)).collect::<Option<_>>()?)
            }
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                let entries = (0..decode::read_map_len(bytes).ok()?).map(|_| Some((item(bytes)?, item(bytes)?)));
                Value::map(entries.collect::<Option<Vec<_>>>()?)
            }
            _ => Value::integer(decode::read_int(bytes).ok()?)?,
        })
    }

    /// This value as YAML, between `.NAME` and `.end_NAME`.
    pub(crate) fn to_directive(&self, name: &str) -> String {
        let mut text = format!("\t.{name}\n");
        self.print_yaml(&mut text);
        text + "\n\t.end_" + name
    }
}
