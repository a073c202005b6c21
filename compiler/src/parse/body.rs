//! A function's body: blocks, local names and control flow.
//!
//! A name that is used before its definition gets a placeholder, and one sweep at the end replaces them all.

use std::collections::hash_map::Entry;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use memchr::arch::all::memchr::One;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Parser;
use super::lexer::{Tok, Token, decimal, string};
use super::types::Leaves;
use crate::ir::{Args, Block, Inst, Op, Type, Value};
use crate::{Diagnostic, Result};

/// A local name. Most are short, and are compared and hashed as one number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name<'a> {
    Number(u64),
    Short(u64),
    Text(&'a [u8]),
}

impl<'a> Name<'a> {
    #[inline]
    fn of(token: Token<'a>) -> Self {
        match token.text {
            [b'0'..=b'9', ..] if let Some(number) = decimal(token.text) => Self::Number(number),
            text if text.len() < 8 => Self::Short(text.iter().fold(1, |packed, &byte| packed << 8 | u64::from(byte))),
            text => Self::Text(text),
        }
    }
}

/// About how long an instruction's line is, for guessing how many a function has.
const BYTES_PER_INSTRUCTION: usize = 48;

/// The state of the function being read.
#[derive(Default)]
pub struct Body<'a> {
    values: FxHashMap<Name<'a>, Args>,
    /// Names that have been used but not defined, with their first use.
    awaited: FxHashMap<Name<'a>, Token<'a>>,
    replacements: SecondaryMap<Value, PackedOption<Value>>,
    blocks: FxHashMap<Name<'a>, (Block, Token<'a>)>,
    /// Each phi, its block, and the blocks that its operands come from.
    phis: Vec<(Value, Block, SmallVec<Block, 4>)>,
    /// The number of the next value or block that has no name.
    next_number: u64,
    /// The instructions of the current block.
    pub insts: Vec<Value>,
    /// Instructions that compute constants. They go at the start of the entry block, which dominates every use.
    prologue: Vec<Value>,
    has_early_uses: bool,
    pub in_constant: bool,
    /// The line of the current instruction.
    pub line: u32,
}

impl<'a> Parser<'a> {
    /// Adds an instruction to the current block.
    pub(super) fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.make_inst(Inst::new(op, ty, args, self.body.line));
        if self.body.in_constant { &mut self.body.prologue } else { &mut self.body.insts }.push(value);
        value
    }

    /// The name that `token` defines, or the next number if there is no token.
    fn defined_name(&mut self, token: Option<Token<'a>>) -> Name<'a> {
        let name = token.map_or(Name::Number(self.body.next_number), Name::of);
        if let Name::Number(number) = name {
            self.body.next_number = number.saturating_add(1);
        }
        name
    }

    /// Gives a name to the leaves of a parameter or result.
    pub(super) fn define(&mut self, token: Option<Token<'a>>, values: Args) -> Result<()> {
        let name = self.defined_name(token);
        let (placeholders, values) = match self.body.values.entry(name) {
            Entry::Vacant(entry) => {
                entry.insert(values);
                return Ok(());
            }
            Entry::Occupied(mut entry) => (entry.insert(values.clone()), values),
        };
        let Some(first_use) = self.body.awaited.remove(&name) else {
            let token = token.unwrap_or(self.token);
            return Err(self.error(token, format_args!("'%{}' is defined twice", string(token.text))));
        };
        self.check_leaves(first_use, &values, placeholders.iter().map(|&value| self.function.ty(value)))?;
        for (placeholder, value) in placeholders.into_iter().zip(values) {
            let value = self.body.resolve(value);
            if value != placeholder {
                self.body.replacements[placeholder] = value.into();
            }
        }
        Ok(())
    }

    fn check_leaves(
        &self,
        token: Token<'_>,
        values: &[Value],
        types: impl ExactSizeIterator<Item = Type>,
    ) -> Result<()> {
        if values.len() != types.len() {
            return Err(self.error(token, format_args!("'%{}' does not have its stated type", string(token.text))));
        }
        values.iter().zip(types).try_for_each(|(&value, ty)| self.check_type(token, value, ty).map(drop))
    }

    pub(super) fn local_value(&mut self, ty: Type) -> Result<Value> {
        if let Some(&[value]) = self.body.values.get(&Name::of(self.token)).map(Args::as_slice)
            && !self.body.in_constant
        {
            let token = self.advance();
            return self.check_type(token, value, ty);
        }
        Ok(self.local_values(&Leaves::from([(ty, 0)]))?[0])
    }

    pub(super) fn local_values(&mut self, leaves: &Leaves) -> Result<Args> {
        if self.body.in_constant || self.function.layout.is_empty() {
            return Err(self.expected("a constant"));
        }
        let token = self.advance();
        let name = Name::of(token);
        let values = self.body.values.entry(name).or_insert_with(|| {
            self.body.awaited.insert(name, token);
            self.body.has_early_uses = true;
            leaves.iter().map(|&(ty, _)| self.function.values.push(Inst::new(Op::Undef, ty, &[], token.line))).collect()
        });
        let values = values.clone();
        self.check_leaves(token, &values, leaves.iter().map(|leaf| leaf.0))?;
        Ok(values)
    }

    fn block_named(&mut self, name: Name<'a>, token: Token<'a>) -> Block {
        self.body.blocks.entry(name).or_insert_with(|| (self.function.make_block(None), token)).0
    }

    fn block_operand(&mut self) -> Result<Block> {
        let token = self.expect_token(Tok::Local, "the name of a block")?;
        Ok(self.block_named(Name::of(token), token))
    }

    fn current_block(&self) -> Block {
        self.function.layout[self.function.layout.len() - 1]
    }

    /// `label %name`, which becomes a successor of the current block.
    fn successor(&mut self) -> Result<()> {
        self.expect_word("label")?;
        let (token, from, to) = (self.token, self.current_block(), self.block_operand()?);
        if to == self.function.entry() {
            return Err(self.error(token, "nothing may branch to the entry block"));
        }
        self.function[from].succs.push(to);
        if self.function[to].preds.last() != Some(&from) {
            self.function[to].preds.push(from);
        }
        Ok(())
    }

    /// Reads from `{` to `}`.
    pub(super) fn function_body(&mut self) -> Result<()> {
        self.expect(b'{')?;
        // Only a brace is looked for, since a search for one that starts a line could pass many functions.
        let rest = &self.lexer.input[self.token.start..];
        let guess = One::new(b'}').find(rest).unwrap_or(0) / BYTES_PER_INSTRUCTION;
        self.body.values.reserve(guess);
        self.body.insts.reserve(guess);
        self.function.reserve(2 * guess);
        loop {
            self.block()?;
            while self.word() == b"uselistorder" {
                self.skip_line()?;
            }
            if self.eat(b'}') {
                return self.finish_body();
            }
        }
    }

    fn block(&mut self) -> Result<()> {
        let token = self.token;
        let label = (token.kind == Tok::Label).then(|| self.advance());
        let name = self.defined_name(label);
        let block = self.block_named(name, token);
        if !self.function[block].insts.is_empty() {
            return Err(self.error(token, format_args!("the label '{}' is defined twice", string(token.text))));
        }
        if !matches!(name, Name::Number(_)) {
            self.function[block].name = Some(string(token.text).into());
        }
        self.function.layout.push(block);
        while !self.body.insts.last().is_some_and(|&last| self.function[last].op.is_terminator()) {
            self.statement()?;
        }
        self.function[block].insts = self.body.insts.clone();
        self.body.insts.clear();
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        if self.token.kind == Tok::Hash && self.token.text.starts_with(b"dbg_") {
            self.advance();
            return self.skip_group();
        }
        self.body.line = self.token.line;
        self.function.check_size(self.body.line)?;
        let name = (self.token.kind == Tok::Local).then(|| self.advance());
        if name.is_some() {
            self.expect(b'=')?;
        }
        let first = self.body.insts.len();
        match (self.instruction()?, name) {
            (Some(values), _) => self.define(name, values)?,
            (None, Some(name)) => return Err(self.error(name, "an instruction without a result cannot have a name")),
            (None, None) => {}
        }
        if self.at(b',') { self.attachments(first) } else { Ok(()) }
    }

    /// Whether a comma that continues the operands, rather than one before metadata, was taken.
    pub(super) fn more_operands(&mut self) -> bool {
        self.at(b',') && self.lookahead().kind != Tok::Meta && self.eat(b',')
    }

    pub(super) fn phi(&mut self) -> Result<Args> {
        if self.body.insts.last().is_some_and(|&last| self.function[last].op != Op::Phi) {
            return Err(Diagnostic::new(self.body.line, "a phi must come before the other instructions of its block"));
        }
        let flags = self.flags();
        let ty = self.any_type()?;
        let phis: Args = self.leaves(ty)?.iter().map(|&(ty, _)| self.emit(Op::Phi, ty, &[])).collect();
        let mut sources = SmallVec::new();
        while self.eat(b'[') {
            for (&phi, value) in phis.iter().zip(self.values(ty)?) {
                self.function[phi].args.push(value);
            }
            self.expect(b',')?;
            sources.push(self.block_operand()?);
            self.expect(b']')?;
            self.more_operands();
        }
        for &phi in &phis {
            self.function[phi].flags = flags;
            self.body.phis.push((phi, self.current_block(), sources.clone()));
        }
        Ok(phis)
    }

    pub(super) fn branch(&mut self) -> Result<()> {
        if self.word() == b"label" {
            self.emit(Op::Br, Type::VOID, &[]);
            return self.successor();
        }
        let condition = self.value_of_stated(Type::I1)?;
        for _ in 0..2 {
            self.expect(b',')?;
            self.successor()?;
        }
        let block = self.current_block();
        self.function[block].succs.dedup();
        match self.function[block].succs.len() {
            1 => self.emit(Op::Br, Type::VOID, &[]),
            _ => self.emit(Op::CondBr, Type::VOID, &[condition]),
        };
        Ok(())
    }

    pub(super) fn switch(&mut self) -> Result<()> {
        let token = self.token;
        let mut args = Args::from([self.typed_value()?]);
        let ty = self.function.ty(args[0]);
        if !ty.is_int() || ty.is_vector() {
            return Err(self.error(token, "a switch needs an integer"));
        }
        self.expect(b',')?;
        self.successor()?;
        self.expect(b'[')?;
        let mut seen = FxHashSet::default();
        while !self.eat(b']') {
            let (token, case) = (self.token, self.value_of_stated(ty)?);
            if ty.bits() <= 64 && !self.function.constant(case).is_some_and(|number| seen.insert(number)) {
                return Err(self.error(token, "each case of a switch must be a different constant"));
            }
            args.push(case);
            self.expect(b',')?;
            self.successor()?;
        }
        self.emit(Op::Switch, Type::VOID, &args);
        Ok(())
    }

    pub(super) fn ret(&mut self) -> Result<()> {
        let token = self.token;
        let ty = self.any_type()?;
        let values = if ty == super::types::Ty::Simple(Type::VOID) { Args::new() } else { self.values(ty)? };
        if !values.iter().map(|&value| self.function.ty(value)).eq(self.function.results.iter().map(|param| param.ty)) {
            return Err(self.error(token, "this does not match the function's result type"));
        }
        self.emit(Op::Ret, Type::VOID, &values);
        Ok(())
    }

    fn finish_body(&mut self) -> Result<()> {
        let body = std::mem::take(&mut self.body);
        let missing = body.blocks.values().filter(|(block, _)| self.function[*block].insts.is_empty());
        if let Some(&token) =
            body.awaited.values().chain(missing.map(|(_, token)| token)).min_by_key(|token| token.start)
        {
            return Err(self.error(token, format_args!("use of undefined value '%{}'", string(token.text))));
        }
        self.order_phi_operands(&body)?;
        let entry = self.function.entry();
        self.function[entry].insts.splice(0..0, body.prologue.iter().copied());
        if body.has_early_uses {
            self.function.map_operands(|value| body.resolve(value));
        }
        self.function.remove_unreachable_blocks();
        // Without labels or names that are used early, each definition is before its uses.
        if body.blocks.len() == 1 && !body.has_early_uses { Ok(()) } else { self.function.verify() }
    }

    fn order_phi_operands(&mut self, body: &Body<'_>) -> Result<()> {
        let mut incoming = SecondaryMap::<Block, Option<(Value, Value)>>::new();
        for (phi, block, sources) in &body.phis {
            for (&source, &value) in sources.iter().zip(&self.function[*phi].args) {
                incoming[source] = Some((*phi, value));
            }
            let from = |&pred: &Block| incoming[pred].filter(|(owner, _)| owner == phi).map(|(_, value)| value);
            let args = self.function[*block].preds.iter().map(from).collect::<Option<Args>>();
            let (inst, message) = (&mut self.function.values[*phi], "a phi needs a value for each predecessor");
            inst.args = args
                .filter(|args| !args.is_empty() || sources.is_empty())
                .ok_or_else(|| Diagnostic::new(inst.line, message))?;
        }
        Ok(())
    }
}

impl Body<'_> {
    fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.replacements[value].expand() {
            value = next;
        }
        value
    }
}
