//! Variables: their names while the check file is read, and their values while the input is.

use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use crate::cursor::Cursor;
use crate::numeric::Format;
use crate::source::Fault;

/// A name, numbered. It indexes [`Names`] and [`Values`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Variable(u32);

impl Variable {
    /// `@LINE`, which is the line of the directive being matched.
    pub const LINE: Self = Self(0);
}

/// What the check file has said of a name so far.
pub(crate) struct Declaration<'a> {
    pub name: &'a [u8],
    /// The directive, by its serial number, and the group in it that last defined a string of this name.
    pub string: Option<(u32, u32)>,
    /// The format, once the name has been defined or used as a number.
    pub format: Option<Format>,
    /// The line of the numeric definition, if that came before any use.
    pub line: Option<u32>,
}

pub(crate) struct Names<'a> {
    ids: FxHashMap<&'a [u8], Variable>,
    declarations: Vec<Declaration<'a>>,
}

impl<'a> Names<'a> {
    pub fn new() -> Self {
        let mut names = Self { ids: FxHashMap::default(), declarations: Vec::new() };
        names.intern(b"@LINE");
        names
    }

    pub fn intern(&mut self, name: &'a [u8]) -> (Variable, &mut Declaration<'a>) {
        let variable = *self.ids.entry(name).or_insert_with(|| {
            self.declarations.push(Declaration { name, string: None, format: None, line: None });
            Variable(self.declarations.len() as u32 - 1)
        });
        (variable, &mut self.declarations[variable.0 as usize])
    }

    pub fn name(&self, variable: Variable) -> &'a [u8] {
        self.declarations[variable.0 as usize].name
    }

    /// Declares a string variable, defined by `group` of the directive with that `serial` number.
    pub fn declare_string(&mut self, name: &'a [u8], serial: u32, group: u32) -> Result<Variable, Fault<'a>> {
        let (variable, declaration) = self.intern(name);
        if declaration.format.is_some() {
            return Err(Fault::plain(
                name,
                format!("numeric variable with name '{}' already exists", name.escape_ascii()),
            ));
        }
        declaration.string = Some((serial, group));
        Ok(variable)
    }
}

/// Reads a variable's name, with its `$` or `@`. After an error nothing has been read.
pub(crate) fn read_name<'a>(text: &mut Cursor<'a>) -> Result<&'a [u8], Fault<'a>> {
    let mut after = *text;
    match (after.next_if(|byte| byte == b'$' || byte == b'@'), after.peek()) {
        (None, None) => Err(Fault::spaced(after.rest(), "empty variable name")),
        (Some(b'$'), None) => Err(Fault::spaced(after.rest(), "empty global variable name")),
        (Some(_), None) => Err(Fault::spaced(after.rest(), "empty pseudo variable name")),
        (_, Some(b'a'..=b'z' | b'A'..=b'Z' | b'_')) => {
            after.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            Ok(text.take(after.since(text.rest()).len()))
        }
        _ => Err(Fault::spaced(text.rest(), "invalid variable name")),
    }
}

/// A numeric variable's value.
#[derive(Clone, Default)]
pub(crate) enum Number {
    #[default]
    Undefined,
    Known(BigInt),
    /// Captured, but with too many digits to compute with.
    TooLarge,
}

/// The values of all variables. Strings borrow from the input or the command line.
#[derive(Clone, Default)]
pub(crate) struct Values<'a> {
    strings: Vec<Option<&'a [u8]>>,
    numbers: Vec<Number>,
    /// The strings that have been given a value since the scope began.
    assigned: Vec<Variable>,
    has_left_a_scope: bool,
}

impl<'a> Values<'a> {
    pub fn string(&self, variable: Variable) -> Option<&'a [u8]> {
        self.strings.get(variable.0 as usize).copied().flatten()
    }

    pub fn number(&self, variable: Variable) -> &Number {
        self.numbers.get(variable.0 as usize).unwrap_or(&Number::Undefined)
    }

    pub fn set_string(&mut self, variable: Variable, value: &'a [u8]) {
        if entry(&mut self.strings, variable).replace(value).is_none() {
            self.assigned.push(variable);
        }
    }

    pub fn set_number(&mut self, variable: Variable, value: Number) {
        *entry(&mut self.numbers, variable) = value;
    }

    /// Forgets the variables whose names do not start with `$`.
    pub fn leave_scope(&mut self, names: &Names<'_>) {
        let is_local = |variable: &Variable| !names.name(*variable).starts_with(b"$");
        self.assigned.drain(..).filter(is_local).for_each(|variable| self.strings[variable.0 as usize] = None);
        // FileCheck 21 forgets numbers only once, and tests that pass with it may lean on that.
        if !std::mem::replace(&mut self.has_left_a_scope, true) {
            let locals = self.numbers.iter_mut().zip(0..).filter(|(_, index)| is_local(&Variable(*index)));
            locals.for_each(|(number, _)| *number = Number::Undefined);
        }
    }
}

fn entry<T: Default>(table: &mut Vec<T>, variable: Variable) -> &mut T {
    let index = variable.0 as usize;
    table.resize_with(table.len().max(index + 1), T::default);
    &mut table[index]
}
