//! Numeric blocks: `[[#%x,NAME: == expression]]`, of which every part is optional.

mod expression;
mod format;

pub(crate) use expression::{Expression, Unknown};
pub(crate) use format::Format;

use crate::cursor::{Cursor, trim_end_blanks};
use crate::source::Fault;
use crate::variables::{Names, Variable, read_name};

/// The most digits in a number, and the largest precision. Arithmetic on longer ones would take too long.
const MAX_DIGITS: usize = 10_000;

pub(crate) struct Block<'a> {
    /// All that is between `[[#` and `]]`.
    pub text: &'a [u8],
    pub format: Format,
    pub defines: Option<Variable>,
    /// Without one, any number matches.
    pub expression: Option<Expression<'a>>,
}

impl<'a> Block<'a> {
    /// Parses a block of the directive on `line`, or of the command line.
    pub fn parse(text: &'a [u8], line: Option<u32>, names: &mut Names<'a>) -> Result<Self, Vec<Fault<'a>>> {
        let mut rest = Cursor::new(text);
        let (explicit, precision) = read_format(&mut rest)?;
        let name = memchr::memchr(b':', rest.rest()).map(|colon| &rest.take(colon + 1)[..colon]);
        let has_constraint = rest.skip_blanks().eat("==");
        let parsed = match trim_end_blanks(rest.skip_blanks().rest()) {
            [] if has_constraint => {
                return Err(Fault::spaced(rest.rest(), "empty numeric expression should not have a constraint").into());
            }
            [] => None,
            text => Some(expression::parse(text, has_constraint, line, names)?),
        };
        let (expression, implicit) = parsed.map_or((None, Ok(None)), |(expression, format)| (Some(expression), format));
        let format = if explicit.is_some() { explicit } else { implicit? }.unwrap_or(Format::unsigned(precision));
        let defines = name.map(|name| declare(name, format, line, names)).transpose()?;
        Ok(Self { text, format, defines, expression })
    }

    /// Parses the older form without `#`: `@LINE`, perhaps plus or minus a decimal number.
    pub fn parse_line_offset(text: &'a [u8], names: &mut Names<'a>) -> Result<Self, Fault<'a>> {
        read_format(&mut Cursor::new(text))?;
        let expression = expression::parse_line_offset(text, names)?;
        Ok(Self { text, format: Format::unsigned(0), defines: None, expression: Some(expression) })
    }
}

/// Reads any format and its comma. A comma after a parenthesis separates a function's arguments instead.
fn read_format<'a>(text: &mut Cursor<'a>) -> Result<(Option<Format>, u32), Fault<'a>> {
    match memchr::memchr2(b',', b'(', text.rest()).filter(|&at| text.rest()[at] == b',') {
        Some(comma) => Format::parse(&text.take(comma + 1)[..comma]),
        None => Ok((None, 0)),
    }
}

fn declare<'a>(
    text: &'a [u8],
    format: Format,
    line: Option<u32>,
    names: &mut Names<'a>,
) -> Result<Variable, Fault<'a>> {
    let mut text = Cursor::new(text);
    let name = read_name(text.skip_blanks())?;
    if name[0] == b'@' {
        return Err(Fault::spaced(name, "definition of pseudo numeric variable unsupported"));
    }
    let (variable, declaration) = names.intern(name);
    if declaration.string.is_some() {
        return Err(Fault::spaced(name, format!("string variable with name '{}' already exists", name.escape_ascii())));
    }
    if !text.skip_blanks().is_empty() {
        return Err(Fault::spaced(text.rest(), "unexpected characters after numeric variable name"));
    }
    match declaration.format {
        None => (declaration.format, declaration.line) = (Some(format), line),
        Some(earlier) if earlier == format => {}
        Some(_) => return Err(Fault::spaced(text.rest(), "format different from previous variable definition")),
    }
    Ok(variable)
}
