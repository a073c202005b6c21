//! Variables defined on the command line with `-D`.

use std::ops::Range;

use crate::cursor::Cursor;
use crate::numeric::{Block, Unknown};
use crate::plan::Problem;
use crate::source::{Fault, Source, Style, lossy};
use crate::variables::{Names, Number, Values, read_name};

/// The definitions, written out as a file that errors can point into.
pub(crate) struct Defines {
    source: Source,
    /// Where each is; a numeric one, in the form of a block.
    spans: Vec<Range<usize>>,
}

impl Defines {
    /// Lays the definitions out, or says which have no name or no value.
    pub fn new(defines: &[Vec<u8>]) -> Result<Self, String> {
        let (mut text, mut spans, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for (define, number) in defines.iter().zip(1..) {
            let equals = memchr::memchr(b'=', define);
            let Some(equals @ 1..) = equals else {
                let missing = if equals.is_none() { "equal sign" } else { "variable name" };
                errors.push(format!("Missing {missing} in command-line definition '-D{}'", lossy(define)));
                continue;
            };
            text.extend(format!("Global define #{number}: ").bytes().chain(define.iter().copied()));
            let is_numeric = define[0] == b'#';
            if is_numeric {
                text.extend([b" (parsed as: [[", &define[..equals], b":", &define[equals + 1..]].concat());
            }
            spans.push(text.len() - define.len()..text.len());
            text.extend(if is_numeric { "]])\n" } else { "\n" }.bytes());
        }
        if errors.is_empty() {
            Ok(Self { source: Source::new("Global defines", text), spans })
        } else {
            Err(errors.join("\n"))
        }
    }

    /// Declares the variables, and gives their values.
    pub fn evaluate<'a>(&'a self, names: &mut Names<'a>) -> Result<Values<'a>, Vec<Problem<'a>>> {
        let (mut values, mut problems) = (Values::default(), Vec::new());
        for span in &self.spans {
            let text = &self.source.text[span.clone()];
            let outcome = match text.strip_prefix(b"#") {
                Some(block) => self.define_number(block, names, &mut values),
                None => define_string(text, names, &mut values)
                    .map_err(|fault| Problem::all(&self.source, Fault { style: Style::Spaced, ..fault })),
            };
            problems.extend(outcome.err().unwrap_or_default());
        }
        if problems.is_empty() { Ok(values) } else { Err(problems) }
    }

    fn define_number<'a>(
        &'a self,
        text: &'a [u8],
        names: &mut Names<'a>,
        values: &mut Values<'a>,
    ) -> Result<(), Vec<Problem<'a>>> {
        let block = Block::parse(text, None, names).map_err(|faults| Problem::all(&self.source, faults))?;
        let (Some(variable), Some(expression)) = (block.defines, block.expression) else {
            return Err(Problem::all(
                &self.source,
                Fault::spaced(&text[text.len()..], "missing operand in expression"),
            ));
        };
        let explain = |unknown| match unknown {
            Unknown::Undefined(name) => Problem::general(format!("undefined variable: {}", lossy(name))),
            Unknown::Overflow => Problem::general("overflow error".into()),
        };
        let value =
            expression.evaluate(values).map_err(|unknowns| unknowns.into_iter().map(explain).collect::<Vec<_>>())?;
        values.set_number(variable, Number::Known(value));
        Ok(())
    }
}

fn define_string<'a>(text: &'a [u8], names: &mut Names<'a>, values: &mut Values<'a>) -> Result<(), Fault<'a>> {
    let mut value = Cursor::new(text);
    let written = value.take_while(|byte| byte != b'=');
    let name = read_name(&mut Cursor::new(written))?;
    if name != written || name[0] == b'@' {
        return Err(Fault::plain(written, format!("invalid name in string variable definition '{}'", lossy(written))));
    }
    let variable = names.declare_string(name, 0, 0)?;
    // The first definition of a string stands.
    if values.string(variable).is_none() {
        values.set_string(variable, &value.rest()[1..]);
    }
    Ok(())
}
