//! Operands as they are written, and their values once the form has given them a type.

use half::{bf16, f16};

use super::Reader;
use super::cursor::{Result, fail, require};
use super::expr::Expr;
use crate::constant::{fits, is_inline_constant, rounded_to_odd};
use crate::{Operand, Target, ValueType};

#[derive(Clone, Copy)]
pub(super) enum Value {
    /// What means the same in an operand of any type.
    Fixed(Operand),
    Int(i64),
    Float(f64),
}

#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub value: Value,
    pub at: usize,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
}

impl Argument {
    pub fn plain(value: Value, at: usize) -> Argument {
        Argument { value, at, neg: false, abs: false, sext: false }
    }
}

impl Reader<'_, '_> {
    /// Reads what is not a bare register: a constant, or anything inside `-`, `|`, `neg`, `abs`, `sext` or `lit`.
    pub(super) fn decorated_argument(&mut self) -> Result<Argument> {
        let at = self.cursor.at;
        if let Some(value) = self.cursor.lone_integer() {
            return Ok(Argument::plain(Value::Int(value), at));
        }
        let has_minus = self.eat_negation()?;
        let mut calls = [false; 4];
        if self.cursor.at_call() {
            calls = ["sext", "neg", "abs", "lit"].map(|name| self.cursor.eat_call(name));
        }
        let [sext, neg, abs, lit] = calls;
        let has_bars = self.cursor.eat(b'|');
        let is_doubled = has_minus && neg || has_bars && abs || sext && (neg || abs || has_bars);
        require(!is_doubled, at, "expected register or immediate")?;
        let value_at = self.cursor.at;
        let value = match self.register()? {
            Some(_) if lit => return fail(value_at, "expected immediate with lit modifier"),
            Some(operand) => Value::Fixed(operand),
            None => self.constant(has_bars)?,
        };
        if has_bars {
            self.cursor.expect(b'|', "expected vertical bar")?;
        }
        for _ in calls.iter().filter(|&&is_open| is_open) {
            self.cursor.expect(b')', "expected closing parentheses")?;
        }
        let is_bare = !has_minus && !has_bars && calls == [false; 4];
        require(
            is_bare || !matches!(value, Value::Fixed(Operand::Expr(_))),
            value_at,
            "expected an absolute expression",
        )?;
        Ok(Argument { value, at: value_at, neg: neg || has_minus, abs: abs || has_bars, sext })
    }

    /// Moves over a minus that is a modifier, not the sign of a constant.
    fn eat_negation(&mut self) -> Result<bool> {
        let start = self.cursor;
        if !self.cursor.eat(b'-') {
            return Ok(false);
        }
        require(self.cursor.peek() != b'-', start.at, "invalid syntax, expected 'neg' modifier")?;
        let is_modifier = !self.cursor.peek().is_ascii_digit()
            && (self.cursor.peek() == b'|' || matches!(self.cursor.peek_name(), b"abs" | b"neg") || self.at_register());
        if !is_modifier {
            self.cursor = start;
        }
        Ok(is_modifier)
    }

    fn constant(&mut self, is_between_bars: bool) -> Result<Value> {
        let start = self.cursor;
        let is_negative = self.cursor.eat(b'-');
        if self.cursor.starts_float() {
            return self.cursor.float().map(|value| Value::Float(if is_negative { -value } else { value }));
        }
        self.cursor = start;
        require(!matches!(self.cursor.peek_name(), b"abs" | b"neg" | b"sext"), start.at, "failed parsing operand.")?;
        let expr = if is_between_bars { self.primary_expression()? } else { self.expression()? };
        Ok(self.value_or_expr(expr, start.at))
    }

    pub(super) fn value_or_expr(&mut self, expr: Expr, start: usize) -> Value {
        // As in `llvm-mc`, a distance between labels takes a literal even if it is known by now and small.
        match self.value_of(&expr).filter(|_| !self.scope.has_label(&expr)) {
            Some(value) => Value::Int(value),
            None => Value::Fixed(Operand::Expr(self.scope.keep(expr, start..self.cursor.at))),
        }
    }
}

/// The bits of an integer that is written for an operand of type `ty`, if it fits.
pub(super) fn integer_bits(value: i64, ty: ValueType, target: &Target) -> Option<i64> {
    match ty {
        _ if !ty.is_value() => Some(value),
        ValueType::B64 | ValueType::F64 if is_inline_constant(value, ty, target) => Some(value),
        _ if !fits(value, ty.bits().min(32)) => None,
        // The literal is the high half of a double.
        ValueType::F64 => Some(value << 32),
        ValueType::B64 => Some(value & 0xffff_ffff),
        _ if (-16..0).contains(&value) => Some(value),
        _ => Some(value & ((1 << ty.bits()) - 1)),
    }
}

/// The bits of a float that is written for an operand of type `ty`. It may be rounded, but not overflow or vanish.
pub(super) fn float_bits(value: f64, ty: ValueType, target: &Target) -> Option<i64> {
    let keep = |rounded: f64, is_normal: bool, bits: u32| (is_normal || rounded == value).then_some(i64::from(bits));
    let (odd, single) = (rounded_to_odd(value), value as f32);
    let (half, brain) = (|| f16::from_f64(odd), || bf16::from_f64(odd));
    match ty {
        ValueType::B64 | ValueType::F64 if is_inline_constant(value.to_bits() as i64, ty, target) => {
            Some(value.to_bits() as i64)
        }
        ValueType::F64 => Some((value.to_bits() >> 32 << 32) as i64),
        ValueType::F16 | ValueType::PkF16 => keep(half().into(), half().is_normal(), half().to_bits().into()),
        // The hardware's 1/(2π) is rounded towards zero.
        ValueType::Bf16 | ValueType::PkBf16 if value == 0.15915494 => Some(0x3e22),
        ValueType::Bf16 | ValueType::PkBf16 => keep(brain().into(), brain().is_normal(), brain().to_bits().into()),
        ValueType::B16 => keep(half().into(), half().is_normal(), single.to_bits()),
        ValueType::B64 | ValueType::Mask => None,
        _ if !ty.is_value() => None,
        _ => keep(single.into(), single.is_normal(), single.to_bits()),
    }
}

/// A constant with `abs` and `neg` applied to its sign bit, for an encoding that has no room for them.
pub(super) fn with_sign_applied(argument: &Argument, ty: ValueType) -> Option<Value> {
    let apply =
        |bits: u64, sign: u64| (if argument.abs { bits & !sign } else { bits }) ^ if argument.neg { sign } else { 0 };
    match argument.value {
        Value::Float(value) => Some(Value::Float(f64::from_bits(apply(value.to_bits(), 1 << 63)))),
        Value::Int(value) if ty.bits() < 64 && fits(value, ty.bits()) => {
            let sign = 1 << (ty.bits() - 1);
            Some(Value::Int((apply(value as u64, sign) & (2 * sign - 1)) as i64))
        }
        _ => None,
    }
}
