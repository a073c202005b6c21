//! Operands: local names, literals, constant expressions and the initial values of variables.

use super::lexer::{Tok, Token, decimal, unescape};
use super::types::Ty;
use super::{Parser, one};
use crate::Result;
use crate::ir::{AddressSpace, Args, Kind, Op, Relocation, Type, Value, Variable};

/// How far into a variable a byte that is not zero may lie. The zeros before it are held in memory.
const MAX_INITIALISED: u64 = 1 << 28;

impl Parser<'_> {
    /// A scalar or vector type and an operand of it.
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.simple_type()?;
        self.value(ty)
    }

    /// An operand of a scalar or vector type.
    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        match self.token.kind {
            Tok::Local => self.local_value(ty),
            Tok::Number => self.number(ty),
            _ => self.constant_value(ty),
        }
    }

    fn constant_value(&mut self, ty: Type) -> Result<Value> {
        self.function.check_size(self.token.line)?;
        let outer = std::mem::replace(&mut self.body.in_constant, true);
        let constant = self.nested(|parser| parser.constant(ty));
        self.body.in_constant = outer;
        constant
    }

    /// An operand of any type, as its leaves.
    pub(super) fn values(&mut self, ty: Ty) -> Result<Args> {
        if let Ty::Simple(ty) = ty
            && ty != Type::VOID
        {
            return Ok(one(self.value(ty)?));
        }
        let leaves = self.leaves(ty)?;
        if self.token.kind == Tok::Local {
            return self.local_values(&leaves);
        }
        let mut values = Args::new();
        if self.eat_word("undef") || self.eat_word("poison") {
            values.extend(leaves.iter().map(|&(ty, _)| self.function.make_undef(ty)));
        } else if self.eat_word("zeroinitializer") {
            values.extend(leaves.iter().map(|&(ty, _)| self.filled(ty, 0)));
        } else if self.eat_word("c") {
            let bytes = unescape(self.expect_token(Tok::Text, "a string")?.text);
            values.extend(bytes.iter().map(|&byte| self.function.make_constant(Type::I8, byte.into())));
        } else {
            self.members(ty, |parser, ty, _| parser.values(ty).map(|member| values.extend(member)))?;
        }
        if !values.iter().map(|&value| self.function.ty(value)).eq(leaves.iter().map(|leaf| leaf.0)) {
            return Err(self.error(self.token, "this constant does not have its stated type"));
        }
        Ok(values)
    }

    /// Reads the brackets and types of a struct or array constant, and lets `read` take each member at its offset.
    fn members(&mut self, ty: Ty, mut read: impl FnMut(&mut Self, Ty, u64) -> Result<()>) -> Result<()> {
        let token = self.token;
        let packed = self.eat(b'<');
        let close = if self.eat(b'[') { b']' } else { self.expect(b'{').map(|()| b'}')? };
        let mismatch = |parser: &Self| parser.error(token, "this constant does not have its stated type");
        let mut position = 0;
        self.list(close, |parser| {
            let stated = parser.any_type()?;
            let member = parser.member(ty, position).filter(|member| parser.size(member.ty) == parser.size(stated));
            let offset = member.ok_or_else(|| mismatch(parser))?.offset;
            position += 1;
            parser.nested(|parser| read(parser, stated, offset))
        })?;
        if self.member(ty, position).is_some() {
            return Err(mismatch(self));
        }
        if packed { self.expect(b'>') } else { Ok(()) }
    }

    /// A constant with `number` in every lane, sign-extended.
    pub(super) fn filled(&mut self, ty: Type, number: i128) -> Value {
        let outer = std::mem::replace(&mut self.body.in_constant, true);
        let element = ty.element();
        let scalar = if element.bits() <= 64 {
            self.function.make_constant(element, number as u64)
        } else {
            let count = element.bits().div_ceil(64);
            let limb = |index: u32| (number >> (64 * index).min(127)) as u64;
            let limbs: Args = (0..count).map(|index| self.function.make_constant(Type::I64, limb(index))).collect();
            let vector = self.emit(Op::BuildVector, Type::I64.vector(count), &limbs);
            let whole = self.emit(Op::Bitcast, Type::int(64 * count), &[vector]);
            self.convert_int(whole, element, Op::ZExt)
        };
        let value = self.splat(scalar, ty);
        self.body.in_constant = outer;
        value
    }

    /// `value` in the shape of `ty`: itself, or a vector of copies.
    pub(super) fn splat(&mut self, value: Value, ty: Type) -> Value {
        let element = self.function.ty(value);
        if element.is_vector() || !ty.is_vector() {
            return value;
        }
        self.emit(
            Op::BuildVector,
            ty.with_element(element),
            &std::iter::repeat_n(value, ty.lanes() as usize).collect::<Args>(),
        )
    }

    /// Converts between integer and pointer types of any sizes; `extension` widens.
    pub(super) fn convert_int(&mut self, mut value: Value, to: Type, extension: Op) -> Value {
        let from = self.function.ty(value);
        let integer = |ty: Type| ty.with_element(Type::int(ty.element_bits()));
        let resize = if from.bits() < to.bits() { extension } else { Op::Trunc };
        for (op, ty) in [(Op::Bitcast, integer(from)), (resize, integer(to)), (Op::Bitcast, to)] {
            if self.function.ty(value) != ty {
                value = self.emit(op, ty, &[value]);
            }
        }
        value
    }

    fn number(&mut self, ty: Type) -> Result<Value> {
        let token = self.advance();
        let number = match ty.kind {
            _ if ty.is_vector() => None,
            Kind::Int(bits) => integer_literal(token.text, bits <= 128),
            _ if ty.is_float() => float_literal(token.text, ty).map(i128::from),
            _ => None,
        };
        let number = number.ok_or_else(|| self.error(token, format_args!("this is not a constant of type '{ty}'")))?;
        Ok(if ty.bits() <= 64 { self.function.make_constant(ty, number as u64) } else { self.filled(ty, number) })
    }

    fn constant(&mut self, ty: Type) -> Result<Value> {
        let token = self.token;
        let value = match (token.kind, token.text) {
            (Tok::Global, _) if ty.space().is_some() && !ty.is_vector() => {
                let symbol = self.symbol(token);
                self.function.intern(Op::Global(symbol), ty)
            }
            (Tok::Word, b"undef" | b"poison") => self.function.make_undef(ty),
            (Tok::Word, b"zeroinitializer") => self.filled(ty, 0),
            (Tok::Word, b"null") if ty.space().is_some() => self.filled(ty, 0),
            (Tok::Word, b"true" | b"false") if ty == Type::I1 => self.filled(ty, (token.text == b"true").into()),
            (Tok::Word, [b'u' | b's', b'0', b'x', ..]) => return self.number(ty),
            _ => {
                let value = self.compound_constant(ty)?;
                return self.check_type(token, value, ty);
            }
        };
        self.advance();
        Ok(value)
    }

    fn compound_constant(&mut self, ty: Type) -> Result<Value> {
        let token = self.token;
        if ty.is_vector() && self.eat(b'<') {
            let mut lanes = Args::new();
            self.list(b'>', |parser| parser.value_of_stated(ty.element()).map(|lane| lanes.push(lane)))?;
            if lanes.len() != ty.lanes() as usize {
                return Err(self.error(token, format_args!("this is not a constant of type '{ty}'")));
            }
            return Ok(self.emit(Op::BuildVector, ty, &lanes));
        }
        if self.eat_word("splat") {
            self.expect(b'(')?;
            let lane = self.value_of_stated(ty.element())?;
            self.expect(b')')?;
            return Ok(self.splat(lane, ty));
        }
        match self.computation(true)? {
            Some(value) => Ok(value),
            None if self.word() == b"blockaddress" => Err(self.unsupported(token, "'blockaddress'")),
            None => Err(self.expected(format_args!("a value of type '{ty}'"))),
        }
    }

    /// A type, which must be `ty`, and an operand of it.
    pub(super) fn value_of_stated(&mut self, ty: Type) -> Result<Value> {
        let token = self.token;
        let value = self.typed_value()?;
        self.check_type(token, value, ty)
    }

    #[inline]
    pub(super) fn check_type(&self, token: Token<'_>, value: Value, expected: Type) -> Result<Value> {
        match self.function.ty(value) {
            found if found == expected => Ok(value),
            found => {
                Err(self.error(token, format_args!("this value has type '{found}', but '{expected}' is expected")))
            }
        }
    }

    /// Reads a constant of type `ty` into a variable, `offset` bytes from its start.
    pub(super) fn initial_value(&mut self, variable: &mut Variable, ty: Ty, offset: u64) -> Result<()> {
        let token = self.token;
        if self.eat_word("zeroinitializer") || self.eat_word("undef") || self.eat_word("poison") {
            return Ok(());
        }
        if offset > MAX_INITIALISED {
            return Err(self.unsupported(token, format_args!("an initial value of more than {MAX_INITIALISED} bytes")));
        }
        match ty {
            Ty::Simple(ty) => {
                let value = self.value(ty)?;
                let known = self.evaluate(variable, value, 8 * offset);
                known.ok_or_else(|| self.unsupported(token, "this expression in an initial value"))
            }
            _ if self.eat_word("c") => {
                let bytes = unescape(self.expect_token(Tok::Text, "a string")?.text);
                if bytes.len() as u64 != self.size(ty) {
                    return Err(self.error(token, "this string does not have its stated length"));
                }
                variable.bytes.resize(offset as usize, 0);
                variable.bytes.extend(bytes);
                Ok(())
            }
            _ => self.members(ty, |parser, ty, inner| parser.initial_value(variable, ty, offset + inner)),
        }
    }

    fn evaluate(&self, variable: &mut Variable, value: Value, bit: u64) -> Option<()> {
        let inst = &self.function[value];
        match inst.op {
            Op::Undef => {}
            Op::BuildVector => {
                let stride = u64::from(inst.ty.element_bits());
                (0..).zip(&inst.args).try_for_each(|(lane, &arg)| self.evaluate(variable, arg, bit + lane * stride))?;
            }
            Op::Bitcast | Op::ZExt => self.evaluate(variable, inst.args[0], bit)?,
            _ => match self.evaluate_scalar(value)? {
                (Some(symbol), addend) => {
                    let (offset, bytes, addend) = (bit / 8, inst.ty.bytes(), addend as i64);
                    variable.relocations.push(Relocation { offset, bytes, symbol, addend });
                }
                (None, bits) => {
                    let shifted = (u128::from(bits & inst.ty.mask()) << (bit % 8)).to_le_bytes();
                    let (start, end) = ((bit / 8) as usize, (bit + u64::from(inst.ty.bits())).div_ceil(8) as usize);
                    variable.bytes.resize(end.max(variable.bytes.len()), 0);
                    variable.bytes[start..end].iter_mut().zip(shifted).for_each(|(byte, new)| *byte |= new);
                }
            },
        }
        Some(())
    }

    /// A constant as a number, added to the address of a symbol if there is one.
    pub(super) fn evaluate_scalar(&self, value: Value) -> Option<(Option<crate::ir::Symbol>, u64)> {
        let inst = &self.function[value];
        match inst.op {
            Op::Const(bits) => Some((None, bits)),
            Op::Global(symbol) if inst.ty.bits() == 64 => Some((Some(symbol), 0)),
            Op::Bitcast => self.evaluate_scalar(inst.args[0]),
            Op::AddrSpaceCast if self.function.ty(inst.args[0]).bits() == 64 => {
                match (self.evaluate_scalar(inst.args[0])?, inst.ty.space()) {
                    (address, _) if inst.ty.bits() == 64 => Some(address),
                    ((None, 0), space) => space.map(|space| (None, AddressSpace::invalid_pointer(space))),
                    _ => None,
                }
            }
            Op::PtrAdd | Op::Add => {
                let (symbol, base) = self.evaluate_scalar(inst.args[0])?;
                Some((symbol, base.wrapping_add(self.function.constant(inst.args[1])?)))
            }
            _ => None,
        }
    }
}

fn hexadecimal(digits: &[u8]) -> Option<u128> {
    u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// A number of 128 bits. Unless the type `wraps` there, one that would read as negative is too large.
fn integer_literal(text: &[u8], wraps: bool) -> Option<i128> {
    let unsigned = |number: u128| Some(number as i128).filter(|&number| wraps || number >= 0);
    match text {
        _ if let Some(number) = decimal(text) => Some(number.into()),
        [b'u', b'0', b'x', digits @ ..] => unsigned(hexadecimal(digits)?),
        // The highest bit that is set is the sign.
        [b's', b'0', b'x', digits @ ..] => hexadecimal(digits).map(|number| {
            let unused = number.leading_zeros() % 128;
            (number << unused) as i128 >> unused
        }),
        [b'-', ..] => str::from_utf8(text).ok()?.parse().ok(),
        _ => unsigned(str::from_utf8(text).ok()?.parse().ok()?),
    }
}

fn float_literal(text: &[u8], ty: Type) -> Option<u64> {
    let double = match (text, ty) {
        ([b'0', b'x', b'H', digits @ ..], Type::F16) | ([b'0', b'x', b'R', digits @ ..], Type::BF16) => {
            return u16::try_from(hexadecimal(digits)?).ok().map(u64::from);
        }
        ([b'0', b'x', digits @ ..], _) => f64::from_bits(hexadecimal(digits)?.try_into().ok()?),
        _ => str::from_utf8(text).ok()?.parse().ok()?,
    };
    let bits = double.to_bits();
    // A conversion would quiet a signalling NaN, so its payload is moved by hand.
    let nan = |width: u32, fraction: u32| {
        bits >> 63 << (width - 1) | ((1 << (width - 1)) - (1 << fraction)) | ((bits << 12) >> (64 - fraction)).max(1)
    };
    Some(match (ty, double.is_nan()) {
        (Type::F32, true) => nan(32, 23),
        (Type::F16, true) => nan(16, 10),
        (Type::BF16, true) => nan(16, 7),
        _ => ty.float_bits(double),
    })
}
