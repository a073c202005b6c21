//! Instructions that compute a value from their operands. Most are constant expressions too.

use super::lexer::{Tok, Token, string};
use super::types::Ty;
use super::{Parser, one};
use crate::Result;
use crate::ir::{Args, Flags, FloatPredicate, IntPredicate, Op, Type, Value};

/// The syntax that follows an opcode.
#[derive(Clone, Copy)]
enum Shape {
    Integer(Op),
    Float(Op),
    Cast(Op),
    PointerCast,
    Compare { float: bool },
    Address,
    Extract,
    Insert,
    Shuffle,
}

fn shape(word: &[u8]) -> Option<Shape> {
    use Shape::*;
    Some(match word {
        b"add" => Integer(Op::Add),
        b"sub" => Integer(Op::Sub),
        b"mul" => Integer(Op::Mul),
        b"udiv" => Integer(Op::UDiv),
        b"sdiv" => Integer(Op::SDiv),
        b"urem" => Integer(Op::URem),
        b"srem" => Integer(Op::SRem),
        b"shl" => Integer(Op::Shl),
        b"lshr" => Integer(Op::LShr),
        b"ashr" => Integer(Op::AShr),
        b"and" => Integer(Op::And),
        b"or" => Integer(Op::Or),
        b"xor" => Integer(Op::Xor),
        b"fadd" => Float(Op::FAdd),
        b"fsub" => Float(Op::FSub),
        b"fmul" => Float(Op::FMul),
        b"fdiv" => Float(Op::FDiv),
        b"frem" => Float(Op::FRem),
        b"fneg" => Float(Op::FNeg),
        b"trunc" => Cast(Op::Trunc),
        b"zext" => Cast(Op::ZExt),
        b"sext" => Cast(Op::SExt),
        b"fptrunc" => Cast(Op::FpTrunc),
        b"fpext" => Cast(Op::FpExt),
        b"fptoui" => Cast(Op::FpToUi),
        b"fptosi" => Cast(Op::FpToSi),
        b"uitofp" => Cast(Op::UiToFp),
        b"sitofp" => Cast(Op::SiToFp),
        b"bitcast" => Cast(Op::Bitcast),
        b"addrspacecast" => Cast(Op::AddrSpaceCast),
        b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" => PointerCast,
        b"icmp" => Compare { float: false },
        b"fcmp" => Compare { float: true },
        b"getelementptr" => Address,
        b"extractelement" => Extract,
        b"insertelement" => Insert,
        b"shufflevector" => Shuffle,
        _ => return None,
    })
}

fn flag(word: &[u8]) -> Option<Flags> {
    Some(match word {
        b"nuw" => Flags::NUW,
        b"nsw" | b"nneg" => Flags::NSW,
        b"exact" => Flags::EXACT,
        b"disjoint" => Flags::DISJOINT,
        b"inbounds" => Flags::INBOUNDS,
        b"nnan" => Flags::NNAN,
        b"ninf" => Flags::NINF,
        b"nsz" => Flags::NSZ,
        b"arcp" => Flags::ARCP,
        b"contract" => Flags::CONTRACT,
        b"afn" => Flags::AFN,
        b"reassoc" => Flags::REASSOC,
        b"fast" => Flags::FAST,
        b"samesign" | b"nusw" => Flags::empty(),
        _ => return None,
    })
}

fn is_valid_cast(op: Op, from: Type, to: Type) -> bool {
    let (ints, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
    let elements = match op {
        Op::Bitcast => return from.bits() == to.bits() && from.space() == to.space(),
        Op::Trunc => ints && from.bits() > to.bits(),
        Op::ZExt | Op::SExt => ints && from.bits() < to.bits(),
        Op::FpTrunc => floats && from.bits() > to.bits(),
        Op::FpExt => floats && from.bits() < to.bits(),
        Op::FpToUi | Op::FpToSi => from.is_float() && to.is_int(),
        Op::UiToFp | Op::SiToFp => from.is_int() && to.is_float(),
        _ => from.space().is_some() && to.space().is_some(),
    };
    elements && from.with_element(to) == to
}

impl<'a> Parser<'a> {
    /// One instruction, without its name or metadata; gives the leaves of its result unless it is void.
    pub(super) fn instruction(&mut self) -> Result<Option<Args>> {
        if let Some(value) = self.computation(false)? {
            return Ok(Some(one(value)));
        }
        let token = self.expect_token(Tok::Word, "an instruction")?;
        let void = |result: Result<()>| result.map(|()| None);
        match token.text {
            b"load" => self.load().map(Some),
            b"store" => void(self.store()),
            b"phi" => self.phi().map(Some),
            b"select" => self.select().map(Some),
            b"call" => self.call(false),
            b"tail" | b"musttail" | b"notail" => {
                self.expect_word("call").and_then(|()| self.call(token.text != b"notail"))
            }
            b"br" => void(self.branch()),
            b"ret" => void(self.ret()),
            b"switch" => void(self.switch()),
            b"unreachable" => {
                self.emit(Op::Unreachable, Type::VOID, &[]);
                Ok(None)
            }
            b"alloca" => self.alloca().map(Some),
            b"atomicrmw" => self.atomic_rmw().map(Some),
            b"cmpxchg" => self.cmpxchg().map(Some),
            b"fence" => void(self.fence()),
            b"extractvalue" => self.extract_value().map(Some),
            b"insertvalue" => self.insert_value().map(Some),
            b"freeze" => {
                let values = self.any_type().and_then(|ty| self.values(ty))?;
                Ok(Some(values.iter().map(|&value| self.emit(Op::Freeze, self.function.ty(value), &[value])).collect()))
            }
            b"invoke" | b"callbr" | b"indirectbr" | b"va_arg" | b"landingpad" | b"resume" => {
                Err(self.unsupported(token, format_args!("the instruction '{}'", string(token.text))))
            }
            _ => Err(self.error(token, format_args!("unknown instruction '{}'", string(token.text)))),
        }
    }

    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        while let Some(found) = flag(self.word()) {
            flags |= found;
            self.advance();
        }
        flags
    }

    pub(super) fn emit_flagged(&mut self, op: Op, ty: Type, args: &[Value], flags: Flags) -> Value {
        let value = self.emit(op, ty, args);
        self.function[value].flags = flags;
        value
    }

    /// An instruction or, with its operands in parentheses, a constant expression; `None` for any other word.
    pub(super) fn computation(&mut self, constant: bool) -> Result<Option<Value>> {
        let token = self.token;
        let Some(shape) = self.keyword(shape) else { return Ok(None) };
        let flags = self.flags();
        let comparison = match shape {
            Shape::Compare { float } => Some(self.predicate(float)?),
            _ => None,
        };
        if constant && self.eat_word("inrange") {
            self.skip_group()?;
        }
        if constant {
            self.expect(b'(')?;
        }
        let value = match shape {
            Shape::Address => self.address(flags)?,
            Shape::Cast(_) | Shape::PointerCast => self.cast(token, shape, flags)?,
            _ => {
                let (op, ty, args) = self.operation(token, shape, comparison, constant)?;
                self.emit_flagged(op, ty, &args, flags)
            }
        };
        if constant {
            self.expect(b')')?;
        }
        Ok(Some(value))
    }

    fn predicate(&mut self, float: bool) -> Result<Op> {
        const INT: &[&str] = &["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
        const FLOAT: &[&str] = &[
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
            "true",
        ];
        let names = if float { FLOAT } else { INT };
        let index = self.keyword(|word| names.iter().position(|name| name.bytes().eq(word.iter().copied())));
        let index = index.ok_or_else(|| self.expected("a comparison"))?;
        Ok(if float { Op::FCmp(FloatPredicate::ALL[index]) } else { Op::ICmp(IntPredicate::ALL[index]) })
    }

    pub(super) fn require(&self, token: Token<'_>, valid: bool) -> Result<()> {
        if valid {
            Ok(())
        } else {
            Err(self.error(token, format_args!("invalid operands for '{}'", string(token.text))))
        }
    }

    fn operation(
        &mut self,
        token: Token<'_>,
        shape: Shape,
        comparison: Option<Op>,
        constant: bool,
    ) -> Result<(Op, Type, Args)> {
        let mut args = one(self.typed_value()?);
        let ty = self.function.ty(args[0]);
        if !matches!(shape, Shape::Float(Op::FNeg)) {
            self.expect(b',')?;
            args.push(match shape {
                Shape::Extract => self.index()?,
                Shape::Insert => self.value_of_stated(ty.element())?,
                Shape::Shuffle => self.value_of_stated(ty)?,
                _ if constant => self.value_of_stated(ty)?,
                _ => self.value(ty)?,
            });
        }
        let (op, result, valid) = match (shape, comparison) {
            (Shape::Compare { float }, Some(op)) => (op, ty.with_element(Type::I1), ty.is_float() == float),
            (Shape::Integer(op), _) => (op, ty, ty.is_int()),
            (Shape::Float(op), _) => (op, ty, ty.is_float()),
            (Shape::Extract, _) => (Op::ExtractElement, ty.element(), ty.is_vector()),
            (Shape::Insert, _) => {
                self.expect(b',')?;
                args.push(self.index()?);
                (Op::InsertElement, ty, ty.is_vector())
            }
            _ => {
                self.expect(b',')?;
                args.extend(self.shuffle_mask(2 * ty.lanes())?);
                (Op::Shuffle, ty.vector(args.len() as u32 - 2), ty.is_vector())
            }
        };
        self.require(token, valid)?;
        Ok((op, result, args))
    }

    fn index(&mut self) -> Result<Value> {
        let (token, index) = (self.token, self.typed_value()?);
        let ty = self.function.ty(index);
        if !ty.is_int() || ty.is_vector() {
            return Err(self.error(token, "an index must be an integer"));
        }
        Ok(match self.function.constant(index) {
            Some(lane) => self.function.make_constant(Type::I32, lane.min(u32::MAX.into())),
            None => self.convert_int(index, Type::I32, Op::ZExt),
        })
    }

    fn shuffle_mask(&mut self, limit: u32) -> Result<Args> {
        let (token, mask) = (self.token, self.typed_value()?);
        let (op, ty) = (self.function[mask].op, self.function.ty(mask));
        let lanes = match op {
            Op::BuildVector => self.function[mask].args.clone(),
            Op::Undef if self.function[mask].line == 0 => {
                std::iter::repeat_n(self.function.make_undef(Type::I32), ty.lanes() as usize).collect::<Args>()
            }
            _ => Args::new(),
        };
        let valid = |&lane: &Value| match self.function[lane].op {
            Op::Const(index) => index < limit.into(),
            op => op == Op::Undef,
        };
        if ty.element() != Type::I32 || lanes.is_empty() || !lanes.iter().all(valid) {
            return Err(self.error(token, "a shuffle mask must be a constant vector of i32 lane numbers"));
        }
        Ok(lanes)
    }

    fn cast(&mut self, token: Token<'_>, shape: Shape, flags: Flags) -> Result<Value> {
        let value = self.typed_value()?;
        self.expect_word("to")?;
        let (from, to) = (self.function.ty(value), self.simple_type()?);
        if let Shape::Cast(op) = shape {
            self.require(token, is_valid_cast(op, from, to))?;
            return Ok(self.emit_flagged(op, to, &[value], flags));
        }
        let (pointer, integer) = if token.text == b"inttoptr" { (to, from) } else { (from, to) };
        self.require(token, pointer.space().is_some() && integer.is_int() && from.with_element(to) == to)?;
        if token.text == b"ptrtoaddr" && from.element_bits() != to.element_bits() {
            return Err(self.unsupported(token, format_args!("'ptrtoaddr' from '{from}' to '{to}'")));
        }
        Ok(self.convert_int(value, to, Op::ZExt))
    }

    fn select(&mut self) -> Result<Args> {
        let flags = self.flags();
        let (token, condition) = (self.token, self.typed_value()?);
        let mut arm = || {
            self.expect(b',')?;
            self.any_type().and_then(|ty| self.values(ty))
        };
        let (mut on_true, on_false) = (arm()?, arm()?);
        if on_true.len() != on_false.len() {
            return Err(self.error(token, "the two values of a select must have the same type"));
        }
        let mut choose = |(a, b): (Value, Value)| -> Result<Value> {
            let ty = self.function.ty(a);
            let condition_type =
                if self.function.ty(condition).is_vector() { ty.with_element(Type::I1) } else { Type::I1 };
            let args = [self.check_type(token, condition, condition_type)?, a, self.check_type(token, b, ty)?];
            Ok(self.emit_flagged(Op::Select, ty, &args, flags))
        };
        for (leaf, &other) in on_true.iter_mut().zip(&on_false) {
            *leaf = choose((*leaf, other))?;
        }
        Ok(on_true)
    }

    /// The indices of `extractvalue` or `insertvalue`, as a range of the leaves of `ty`.
    fn leaf_range(&mut self, mut ty: Ty) -> Result<std::ops::Range<usize>> {
        let mut first = 0;
        self.expect(b',')?;
        loop {
            let (token, position) = (self.token, self.count()?);
            let member = self.member(ty, position).ok_or_else(|| self.error(token, "there is no such member"))?;
            (ty, first) = (member.ty, first + member.first_leaf as usize);
            if !self.more_operands() {
                return Ok(first..first + self.leaf_count(ty) as usize);
            }
        }
    }

    fn extract_value(&mut self) -> Result<Args> {
        let ty = self.any_type()?;
        let values = self.values(ty)?;
        Ok(Args::from(&values[self.leaf_range(ty)?]))
    }

    fn insert_value(&mut self) -> Result<Args> {
        let ty = self.any_type()?;
        let mut values = self.values(ty)?;
        self.expect(b',')?;
        let token = self.token;
        let member = self.any_type().and_then(|ty| self.values(ty))?;
        let replaced = &mut values[self.leaf_range(ty)?];
        if replaced.len() != member.len() {
            return Err(self.error(token, "this value does not have the member's type"));
        }
        for (old, new) in replaced.iter_mut().zip(member) {
            *old = self.check_type(token, new, self.function.ty(*old))?;
        }
        Ok(values)
    }
}
