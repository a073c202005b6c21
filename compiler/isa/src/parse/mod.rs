//! Text to instructions.
//!
//! A statement is read once, into operands that have no type yet and a set of modifiers. Each form that the mnemonic's
//! suffix and the modifiers leave open is then tried in turn, shortest first, and the first that fits is validated.

pub(crate) mod cursor;
pub(crate) mod expr;
mod fit;
mod modifiers;
mod operand;
mod register;

use std::ops::Range;

pub use cursor::ParseError;
use cursor::{Cursor, Result, fail, require};
use expr::{Expr, Node, Specifier};
use operand::{Argument, Value};
use smallvec::SmallVec;

use crate::layout::Variant;
use crate::modifier::{Modifier, ModifierSet};
use crate::plan::Plan;
use crate::validate::{self, BAD_OPERAND, NOT_ON_TARGET, TOO_FEW_OPERANDS};
use crate::{
    Form, Format, Generation, Inst, Modifiers, OpInfo, Opcode, Operand, Target, ValueType, constant, dual, symbolic,
    tables,
};

/// Parses one instruction, which may be followed by a comment. Its operands may not name symbols.
pub fn parse(text: &str, target: &Target) -> std::result::Result<Inst, ParseError> {
    let mut first_symbol = None;
    let inst = parse_with(text, target, &mut |range| {
        first_symbol.get_or_insert(range.start);
        0
    })?;
    first_symbol.map_or(Ok(inst), |at| Err(ParseError { at, message: "expected absolute expression".into() }))
}

/// Like [`parse()`], but an operand that names a symbol becomes an [`Operand::Expr`] of the number that `exprs` gives
/// to its place in `text`.
pub fn parse_with(
    text: &str,
    target: &Target,
    exprs: &mut dyn FnMut(Range<usize>) -> u32,
) -> std::result::Result<Inst, ParseError> {
    let mut reader = Reader { cursor: Cursor::new(text.as_bytes(), 0), target, scope: &mut Opaque(exprs) };
    let at = reader.cursor.at;
    let name = reader.cursor.expect_name("expected an instruction");
    let mut parsed = Parsed::new();
    name.and_then(|name| reader.instruction(name, at, &mut parsed)).map_err(|error| *error)?;
    Ok(parsed.inst)
}

/// The symbols that expressions see.
pub(crate) trait Scope {
    /// The value of a symbol if it is a constant, and otherwise a reference to it. `.`, `1b` and `1f` are names too.
    fn symbol(&mut self, name: &[u8], specifier: Option<Specifier>, at: usize) -> Result<Node>;
    /// The value of an expression, if that is known by now.
    fn evaluate(&mut self, expr: &[Node]) -> Option<i64>;
    /// Whether an expression depends on where a label is.
    fn has_label(&self, expr: &[Node]) -> bool;
    /// Takes an operand whose value is not known yet, and gives the number for its [`Operand::Expr`].
    fn keep(&mut self, expr: Expr, source: Range<usize>) -> u32;
    fn warn(&mut self, at: usize, message: &'static str);
}

/// A scope that knows no symbol's value.
struct Opaque<'a>(&'a mut dyn FnMut(Range<usize>) -> u32);

impl Scope for Opaque<'_> {
    fn symbol(&mut self, _: &[u8], specifier: Option<Specifier>, _: usize) -> Result<Node> {
        Ok(Node::Symbol(0, specifier))
    }

    fn evaluate(&mut self, _: &[Node]) -> Option<i64> {
        None
    }

    fn has_label(&self, _: &[Node]) -> bool {
        false
    }

    fn keep(&mut self, _: Expr, source: Range<usize>) -> u32 {
        (self.0)(source)
    }

    fn warn(&mut self, _: usize, _: &'static str) {}
}

pub(crate) struct Reader<'a, 's> {
    pub cursor: Cursor<'a>,
    pub target: &'s Target,
    pub scope: &'s mut dyn Scope,
}

/// What a statement says, before a form is chosen.
struct Statement {
    /// Where its mnemonic is.
    at: usize,
    arguments: SmallVec<Argument, 8>,
    mods: Modifiers,
    seen: ModifierSet,
    /// The modifiers in the order written, and where each is.
    written: SmallVec<(Modifier, usize), 8>,
    /// Whether the temporal hint means what it says only with the system scope, or only without.
    needs_system_scope: Option<bool>,
    has_float: bool,
}

/// What a mnemonic's suffix says of the form.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Suffix {
    None,
    E32,
    E64,
    Dpp,
    E64Dpp,
    Sdwa,
}

impl Suffix {
    fn split(mnemonic: &[u8]) -> (&[u8], Suffix) {
        match mnemonic {
            [name @ .., b'_', b'e', b'6', b'4', b'_', b'd', b'p', b'p'] => (name, Suffix::E64Dpp),
            [name @ .., b'_', b'e', b'6', b'4'] => (name, Suffix::E64),
            [name @ .., b'_', b'e', b'3', b'2'] => (name, Suffix::E32),
            [name @ .., b'_', b'd', b'p', b'p'] => (name, Suffix::Dpp),
            [name @ .., b'_', b's', b'd', b'w', b'a'] => (name, Suffix::Sdwa),
            name => (name, Suffix::None),
        }
    }

    /// The variants to try, for an opcode of `format` and with these modifiers.
    fn variants(self, format: Format, seen: ModifierSet) -> &'static [Variant] {
        use Variant::*;
        let is_wide = matches!(format, Format::Vop3 | Format::Vop3p | Format::Scaled);
        match (self, seen.has(Modifier::Dpp8)) {
            (Suffix::None, true) => &[Dpp8, E64Dpp8],
            (Suffix::None, false) if seen.has(Modifier::DppCtrl) => &[Dpp, E64Dpp],
            (Suffix::None, false) => &[Plain, E64, Sdwa],
            (Suffix::E32, _) if is_wide => &[],
            (Suffix::E32, _) => &[Plain],
            (Suffix::E64, _) if is_wide => &[Plain],
            (Suffix::E64, _) => &[E64],
            (Suffix::Dpp, true) => &[Dpp8],
            (Suffix::Dpp, false) => &[Dpp],
            (Suffix::E64Dpp, true) => &[E64Dpp8],
            (Suffix::E64Dpp, false) => &[E64Dpp],
            (Suffix::Sdwa, _) => &[Sdwa],
        }
    }

    fn absence(self) -> &'static str {
        match self {
            Suffix::None => "not a valid operand.",
            Suffix::E32 => "e32 variant of this instruction is not supported",
            Suffix::E64 => "e64 variant of this instruction is not supported",
            Suffix::Dpp => "dpp variant of this instruction is not supported",
            Suffix::E64Dpp => "e64_dpp variant of this instruction is not supported",
            Suffix::Sdwa => "sdwa variant of this instruction is not supported",
        }
    }
}

/// Room for an instruction and its plan, which are too large to be handed back cheaply.
pub(crate) struct Parsed {
    pub inst: Inst,
    pub plan: Option<Plan>,
}

impl Parsed {
    #[inline]
    pub fn new() -> Parsed {
        Parsed {
            inst: Inst {
                opcode: Opcode::S_NOP,
                form: Form::Plain,
                operands: SmallVec::new(),
                mods: Modifiers::default(),
            },
            plan: None,
        }
    }
}

impl Reader<'_, '_> {
    /// Reads the rest of the instruction whose mnemonic, at `at`, has been read.
    pub fn instruction(&mut self, mnemonic: &[u8], at: usize, parsed: &mut Parsed) -> Result<()> {
        let (name, suffix) = Suffix::split(mnemonic);
        let Some((opcode, cell)) = tables::by_name(name, self.target) else {
            return self.unlisted(mnemonic, at, parsed);
        };
        let mut statement = Statement::new(at);
        self.statement(&mut statement, cell.info)?;
        require(self.cursor.at_end(), self.cursor.at, "not a valid operand.")?;
        let (inst, mut closest) = (&mut parsed.inst, None);
        for &variant in suffix.variants(cell.info.format, statement.seen) {
            let Some(layout) = tables::layout(cell.info.format, variant, self.target) else { continue };
            parsed.plan = Plan::with_layout(cell, layout, self.target);
            let Some(plan) = &mut parsed.plan else { continue };
            (inst.opcode, inst.form, inst.mods) = (opcode, variant.form(), statement.mods);
            inst.operands.clear();
            match statement.fit(inst, plan, self.target) {
                Ok(()) => return self.finish(&statement, inst, plan),
                Err(misfit) => closest = closest.max(Some(misfit)),
            }
        }
        closest.map_or_else(|| fail(at, suffix.absence()), |misfit| fail(misfit.at, misfit.message))
    }

    /// Handles a mnemonic that the target's table lacks: dual, in upper case, or wrong.
    #[inline(never)]
    fn unlisted(&mut self, mnemonic: &[u8], at: usize, parsed: &mut Parsed) -> Result<()> {
        let name = Suffix::split(mnemonic).0;
        if let Some(first) = dual::by_name(name, self.target) {
            self.dual(first, at, parsed)
        } else if mnemonic.iter().any(u8::is_ascii_uppercase) {
            self.instruction(&mnemonic.to_ascii_lowercase(), at, parsed)
        } else if tables::meanings(name).next().is_some() || name.starts_with(dual::PREFIX.as_bytes()) {
            fail(at, NOT_ON_TARGET)
        } else {
            fail(at, "invalid instruction")
        }
    }

    fn dual(&mut self, first: Opcode, at: usize, Parsed { inst, plan: kept }: &mut Parsed) -> Result<()> {
        let Some(plan) = dual::plan(first, Variant::DualX, self.target) else {
            let lacks_wave32 = self.target.generation() >= Generation::Gfx11 && self.target.wave_size() == 64;
            return fail(at, if lacks_wave32 { "instruction requires wavesize=32" } else { NOT_ON_TARGET });
        };
        let (mut statement, mut second_statement) = (Statement::new(at), Statement::new(at));
        self.half(&mut statement, inst, plan)?;
        require(self.cursor.rest().starts_with(b"::"), at, TOO_FEW_OPERANDS)?;
        self.cursor.advance(2);
        let second_at = self.cursor.at;
        let second = dual::by_name(self.cursor.expect_name("expected a VOPDY instruction after ::")?, self.target);
        let second = second.and_then(|opcode| Some((opcode, dual::plan(opcode, Variant::DualY, self.target)?)));
        let Some((second, second_plan)) = second else { return fail(second_at, "invalid VOPDY instruction") };
        self.half(&mut second_statement, inst, second_plan)?;
        require(self.cursor.at_end(), self.cursor.at, BAD_OPERAND)?;
        (inst.opcode, inst.form, *kept) = (first, Form::Dual(second), Some(plan.clone()));
        validate::check_rules(inst, plan, self.target).or_else(|invalid| {
            statement.arguments.resize(plan.slots().len(), Argument::plain(Value::Int(0), at));
            statement.arguments.extend(&second_statement.arguments);
            fail(statement.position(invalid.place), invalid.message)
        })
    }

    /// Adds the operands of half of a dual instruction to `inst`.
    fn half(&mut self, statement: &mut Statement, inst: &mut Inst, plan: &Plan) -> Result<()> {
        self.statement(statement, plan.info)?;
        statement.fit_operands(inst, plan, self.target).or_else(|misfit| fail(misfit.at, misfit.message))?;
        statement.written.first().map_or(Ok(()), |&(_, at)| fail(at, BAD_OPERAND))
    }

    /// Reads operands and modifiers, with or without commas between them, up to the line's end or a `::`.
    fn statement(&mut self, statement: &mut Statement, info: &OpInfo) -> Result<()> {
        while !self.cursor.at_end() && self.cursor.peek() != b':' {
            let at = self.cursor.at;
            if statement.written.is_empty()
                && let Some(register) = self.usual_register()
            {
                statement.arguments.push(Argument::plain(Value::Fixed(register), at));
                self.cursor.eat(b',');
                continue;
            }
            let count = statement.arguments.len();
            self.item(statement, info)?;
            // Only the older syntax of a buffer format comes before an operand.
            let is_in_order =
                statement.arguments.len() == count || matches!(statement.written[..], [] | [(Modifier::Format, _)]);
            require(is_in_order, at, BAD_OPERAND)?;
            self.cursor.eat(b',');
        }
        Ok(())
    }

    #[inline]
    fn item(&mut self, statement: &mut Statement, info: &OpInfo) -> Result<()> {
        let (at, position) = (self.cursor.at, statement.arguments.len());
        let ty = info.operands().get(position).map_or(ValueType::B32, |slot| slot.ty);
        let is_image_address = info.format.is_image() && position == 1 && self.target.generation() >= Generation::Gfx10;
        let value = if symbolic::has_own_syntax(ty) {
            Value::Int(symbolic::parse(ty, self)?)
        } else if is_image_address && self.cursor.eat(b'[') {
            return self.addresses(statement);
        } else if let Some(register) = if self.may_be_register(statement, info) { self.register()? } else { None } {
            Value::Fixed(register)
        } else if self.modifier(statement, info)? {
            return Ok(());
        } else if !info.format.is_salu() && !info.format.is_valu() && self.cursor.eat_name("off") {
            Value::Fixed(Operand::Off)
        } else if ty == ValueType::Branch {
            self.branch_target()?
        } else {
            let argument = self.decorated_argument()?;
            statement.has_float |= matches!(argument.value, Value::Float(_));
            statement.arguments.push(argument);
            return Ok(());
        };
        statement.arguments.push(Argument::plain(value, at));
        Ok(())
    }

    /// `scc` and `a16` are modifiers of memory instructions as well as registers.
    #[inline]
    fn may_be_register(&self, statement: &Statement, info: &OpInfo) -> bool {
        let is_complete = statement.arguments.len() >= info.operands().len();
        match self.cursor.rest() {
            [b's', b'c', b'c', ..] if info.format.is_vmem() => {
                let is_resource = |last: &Argument| matches!(last.value, Value::Fixed(Operand::Reg(reg)) if reg.is_scalar() && reg.size == 4);
                statement.written.is_empty() && statement.arguments.last().is_some_and(is_resource)
            }
            [b'a', b'1', b'6', ..] if info.format.is_image() => !is_complete,
            // These would otherwise be looked up among the registers first.
            [b'r' | b'q' | b'o' | b'd' | b'c' | b'g' | b'b', ..] => false,
            _ => statement.written.is_empty() || !is_complete,
        }
    }

    fn branch_target(&mut self) -> Result<Value> {
        let at = self.cursor.at;
        let expr = self.expression()?;
        let is_label = matches!(expr[..], [Node::Symbol(..)]);
        match self.value_or_expr(expr, at) {
            Value::Int(offset) if !constant::fits(offset, 16) => fail(at, "expected a 16-bit signed jump offset"),
            Value::Fixed(_) if !is_label => fail(at, "expected an absolute expression or a label"),
            value => Ok(value),
        }
    }

    /// Reads the rest of `[v1, v5, v3]`, whose registers need not be consecutive.
    fn addresses(&mut self, statement: &mut Statement) -> Result<()> {
        loop {
            let at = self.cursor.at;
            let Some(register) = self.register()? else { return fail(at, "expected a register") };
            statement.arguments.push(Argument::plain(Value::Fixed(register), at));
            if self.cursor.eat(b']') {
                return Ok(());
            }
            self.cursor.expect(b',', "expected a comma or a closing square bracket")?;
        }
    }
}
