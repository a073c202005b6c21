//! Text output: each statement in its canonical spelling, with its bytes if they are asked for.

use std::io::{self, Write};

use super::unit::{Site, Unit};
use crate::parse::expr::{Binary, FUNCTIONS, Node, OPERATORS, SPECIFIERS};
use crate::plan::Plan;
use crate::print::{self, ExprPrinter};
use crate::text::{pack, push_bytes, push_words};
use crate::{Fixup, FixupKind, Inst, Target};

/// How much text is gathered before it is written.
const CHUNK: usize = 60 << 10;
const COMMENT_COLUMN: usize = 40;
const TAB_WIDTH: usize = 8;

pub(crate) struct Listing<'a> {
    text: String,
    out: &'a mut dyn Write,
    pub shows_encoding: bool,
    /// The first failure to write, after which text is dropped.
    result: io::Result<()>,
}

impl<'a> Listing<'a> {
    pub fn new(out: &'a mut dyn Write, shows_encoding: bool) -> Listing<'a> {
        Listing { text: String::with_capacity(CHUNK + 1024), out, shows_encoding, result: Ok(()) }
    }

    pub fn line(&mut self, line: &str) {
        self.text.push_str(line);
        self.end_line();
    }

    fn end_line(&mut self) {
        self.text.push('\n');
        if self.text.len() >= CHUNK {
            self.write();
        }
    }

    fn write(&mut self) {
        if self.result.is_ok() {
            self.result = self.out.write_all(self.text.as_bytes());
        }
        self.text.clear();
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write();
        self.result.and_then(|()| self.out.flush())
    }

    /// Lists an instruction. Those of its `bytes` that are `open` wait for a symbol.
    #[inline]
    pub fn instruction(
        &mut self,
        inst: &Inst,
        plan: &Plan,
        target: &Target,
        exprs: ExprPrinter,
        bytes: &[u8],
        open: std::ops::Range<usize>,
    ) {
        let text = &mut self.text;
        text.push('\t');
        let start = text.len();
        print::write(inst, plan, target, text, exprs);
        if self.shows_encoding {
            let padding = COMMENT_COLUMN.saturating_sub(TAB_WIDTH + text.len() - start).max(1);
            push_words(text, [pack("        "); (COMMENT_COLUMN - TAB_WIDTH) / 8], padding);
            text.push_str("; encoding: [");
            let start = text.len();
            bytes.as_chunks().0.iter().for_each(|&dword| push_bytes(text, dword));
            if !open.is_empty() {
                let width = "0x00,".len();
                text.replace_range(start + width * open.start..start + width * open.end, &"A,".repeat(open.len()));
            }
            text.pop();
            text.push(']');
        }
        self.end_line();
    }

    /// Lists the instruction that `unit`'s current section ends with, from `start`.
    #[inline]
    pub(super) fn assembled(
        &mut self,
        inst: &Inst,
        plan: &Plan,
        target: &Target,
        unit: &Unit,
        start: usize,
        fixup: Option<Fixup>,
    ) {
        let site =
            fixup.map(|fixup| (fixup, if fixup.kind == FixupKind::Branch { Site::Branch } else { Site::Literal }));
        let open = site.map_or(0..0, |(fixup, site)| fixup.offset - start..fixup.offset - start + site.size());
        let exprs = &mut |expr: u32, out: &mut String| out.push_str(&unit.text_of(&unit.operands[expr as usize]));
        self.instruction(inst, plan, target, exprs, &unit.current().bytes[start..], open.clone());
        if let Some((fixup, site)) = site.filter(|_| self.shows_encoding) {
            let expr = &unit.operands[fixup.expr as usize];
            let kind = match site {
                Site::Branch => "fixup_si_sopp_br",
                _ if site.is_relative(expr) => "FK_PCRel_4",
                _ => "FK_Data_4",
            };
            self.line(&format!(
                "{:COMMENT_COLUMN$};   fixup A - offset: {}, value: {}, kind: {kind}",
                "",
                open.start,
                unit.text_of(expr)
            ));
        }
    }
}

impl Unit {
    /// An expression in infix form.
    pub(super) fn text_of(&self, expr: &[Node]) -> String {
        // Each text, and its outermost operator.
        let mut stack: Vec<(String, Option<Binary>)> = Vec::new();
        let grouped =
            |(text, operator): (String, Option<Binary>)| if operator.is_some() { format!("({text})") } else { text };
        for &node in expr {
            let mut pop = || stack.pop().unwrap_or_default();
            let text = match node {
                Node::Int(value) => value.to_string(),
                Node::Symbol(symbol, specifier) => match SPECIFIERS.iter().find(|row| Some(row.1) == specifier) {
                    Some((specifier, _)) => format!("{}@{specifier}", self.name(symbol)),
                    None => self.name(symbol),
                },
                Node::Unary(sign) => format!("{}{}", char::from(sign as u8), grouped(pop())),
                Node::Binary(operator) => {
                    let (right, left) = (grouped(pop()), pop());
                    let is_sum = |operator| matches!(operator, Some(Binary::Add | Binary::Subtract));
                    let left = if is_sum(Some(operator)) && is_sum(left.1) { left.0 } else { grouped(left) };
                    let sign = OPERATORS.iter().find(|row| row.1 == operator).map_or("", |row| row.0);
                    left + if operator == Binary::Add && right.starts_with('-') { "" } else { sign } + &right
                }
                Node::Call(function, count) => {
                    let arguments: Vec<_> = stack.drain(stack.len() - count as usize..).map(|(text, _)| text).collect();
                    format!("{}({})", FUNCTIONS[function as usize].0, arguments.join(", "))
                }
            };
            stack.push((text, if let Node::Binary(operator) = node { Some(operator) } else { None }));
        }
        stack.pop().unwrap_or_default().0
    }
}

/// A symbol's name, in quotes if it would not be read back without them.
pub(crate) fn quoted_if_needed(name: &[u8]) -> String {
    let cursor = crate::parse::cursor::Cursor { text: name, at: 0 };
    if !name.is_empty() && cursor.peek_name() == name {
        String::from_utf8_lossy(name).into_owned()
    } else {
        format!("\"{}\"", String::from_utf8_lossy(name))
    }
}

/// Bytes as a string constant.
pub(crate) fn quoted(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'"' | b'\\' | b'\n' | b'\t' | b'\r' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
