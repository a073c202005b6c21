//! Combinations of operations that a compiler turns into one instruction, and their near misses.
//!
//! Operations drawn one by one almost never make a median or a byte permutation. An idiom is written in postfix, and of
//! a word's alternatives (`min|max`) one is drawn, so most draws are close to a pattern without being it.
//!
//! | Word | Pushes |
//! |---|---|
//! | `a` to `d` | An operand, the same each time |
//! | `n` | A variable below the width, the same each time |
//! | `i` | A new `i32` variable |
//! | `k`, `s`, `y` | Any constant, one below the width, one that is also a multiple of 8 |
//! | `low`, `bytes`, `width` | A mask of low bits, a mask of whole bytes, the width |
//! | `dup` | The last value again |
//! | a number | That constant, in the type of the value before it |
//!
//! `zpart` and `spart` extend a part of a value in place. `zwide`, `swide`, `up` and `down` go to a wider or narrower
//! type, and `back`, `signed` and `unsigned` return to the idiom's own. Other words are operations and predicates.

use emulator::Format;

use super::generator::Generator;
use super::host::Value;
use super::operations::{self, FLOAT, FLOAT_PREDICATES, INTEGER, INTEGER_PREDICATES, Syntax};
use super::types::{I32, Scalar, Type};

/// For integers of 8 to 64 bits.
pub const INTEGER_IDIOMS: &[&str] = &[
    "a k smax|umax k smin|umin",
    "a k smin|umin k smax|umax",
    "a 0|-128|-32768 smax 127|255|32767|65535 smin",
    "a b smin|smax|umin c smin|smax|umin",
    "a b umin|umax|smax c umin|umax|smax",
    "a b smin a b smax c smin smax",
    "a b umin a b umax c umin|smin umax",
    "a s|n lshr|ashr low and",
    "a low and s lshr|shl",
    "a s shl s lshr|ashr",
    "a n|s lshr 1 n shl 1 sub and",
    "a -1 n shl -1 xor and",
    "1 n shl 1 sub s|n shl",
    "a y lshr|shl bytes and b y lshr|shl|ashr bytes and or|or|add|xor",
    "a y lshr 255 and b y lshr 255 and 8 shl or c 255 and y shl or d y shl or",
    "a bytes and b bytes and|or or|and",
    "a 65535|low and b 16|s shl or|add",
    "a 16|y lshr|ashr b -65536|bytes and or",
    "a zpart|spart b|k zpart|spart add|sub|mul|and|or|xor|smin|umax",
    "a zpart|spart b add|sub|mul|smax|umin y shl",
    "a zpart|spart b|k zpart|spart eq|ne|ult|slt|sge|ugt c d select",
    "a zpart|spart b|k zpart|spart mul c|k add|sub",
    "a zpart b zpart mul c zpart d zpart mul add a|b add",
    "a spart b spart mul c spart d spart mul add a|b add",
    "a zpart|spart b zpart|spart 1 or udiv|urem",
    "a zwide|swide b zwide|swide mul width|s lshr|ashr back",
    "a zwide|swide b zwide|swide mul c zwide|swide add|sub s lshr back",
    "a zpart|spart swide b zpart|spart swide mul width lshr back",
    "a zwide|swide b zwide|swide add|sub 1|width|s lshr back",
    "a zwide width shl b zwide or s lshr back",
    "a c and b c -1 xor and or|xor|add",
    "a b xor c|k and b|a xor",
    "a n shl a|b width n sub width 1 sub and lshr or",
    "a s shl a|b s lshr or",
    "a b|k slt|sgt|ult|uge|sle|eq a|b a|b|k select",
    "a 0|-1|1 slt|sgt|sle 0 a sub a select",
    "a b umax a b umin sub c add",
    "a b ult|eq|slt signed|unsigned c add|sub|and|xor",
    "c a b ult|ne|sgt signed|unsigned add|sub d add|sub",
    "a b add dup a|b ult unsigned c add add",
    "a b add a|b ult|ugt -1 a b add select",
    "a b ugt|ult a b sub 0 select",
    "a b ult c d slt|eq and|or|xor a|k b|k select",
    "a b eq|slt 0|1|-1|k 0|1|-1|k select",
    "a low|k and 0|k eq|ne b c select",
    "a s|n shl b add|or|xor|sub",
    "a b add|xor s|n shl",
    "a b add|and|or|xor c add|or|xor",
    "a k add|sub|mul|xor k add|sub|mul|and",
    "a b and|or|xor -1 xor",
    "a -1 xor b and|or|xor",
    "a ctpop b add",
    "a 0 eq -1|width a ctlz|cttz select",
];

/// For floats. Where fusing is allowed, the operands are small integers, so that it changes nothing.
pub const FLOAT_IDIOMS: &[&str] = &[
    "a 0|0|-0 maxnum|maximum 1 minnum|minimum",
    "a b fadd|fmul|fsub 0 maxnum 1 minnum",
    "a b fadd|fmul 1 minnum 0 maxnum",
    "a b c fma 0 maxnum 1 minnum",
    "a|a|b k maxnum|minnum k minnum|maxnum",
    "a b fadd k maxnum|maximum k minnum|minimum",
    "a b minnum|maxnum c minnum|maxnum",
    "a b minimum|maximum c minimum|maximum|maxnum",
    "a b minnum a b maxnum c minnum maxnum",
    "a up b up c up fma back",
    "a fneg|fabs up b up fneg|fabs c up fma 0 maxnum 1 minnum back",
    "a up b up fadd|fmul|fsub|fdiv|minnum back",
    "a down back b c fma",
    "a down fneg|fabs back b down back c|k fma",
    "a down back b down back fmul|fadd|fsub",
    "a b fadd|fmul 2|4|0.5|-2 fmul",
    "a a fadd b fadd|fsub",
    "a b|k olt|ogt|ule|uge|ole|ult a|b a|b|k select",
    "a fabs|fneg inf|-inf|0 oeq|one|olt|une|ueq b c select",
    "a a ord|uno a fabs inf one|une|oeq and|or b c select",
    "a b olt|une c fneg|fabs d|k fneg|fabs select",
    "a a floor fsub",
    "a a floor fsub 0.99999994|0.9995|0.9999999999999999 minnum",
    "1|-1|k a fdiv",
    "1|-1 a sqrt fdiv",
    "a 2|0.25|3|k fdiv",
    "a b fmul|fadd|fsub|minnum|maximum fneg|fabs",
    "a fneg|fabs b fneg|fabs fmul|fadd|fsub|maxnum",
    "a fneg b|k c|k fma fneg|fabs",
    "0|-0 a fsub|fadd",
    "a 0|-0|1|-1 fadd|fsub|fmul",
    "a b olt 1|2|-4|0.5 1|8|-0.25 select c fmul",
    "i y lshr 255 and signed|unsigned a fmul",
    "i zpart|spart signed|unsigned",
    "a b olt signed|unsigned",
    "i 15 and signed i 15 and signed contract.fmul i 15 and signed contract.fadd|contract.fsub",
    "i 15 and signed i 15 and signed fneg|fabs i 15 and signed contract.fmul contract.fadd|contract.fsub",
    "i 15 and signed fneg|fabs i 15 and signed i 15 and signed fneg|fabs fmuladd",
];

/// An idiom under way.
struct Draft {
    ty: Type,
    depth: u32,
    stack: Vec<Value>,
    /// `a` to `d`, and `n`.
    named: [Option<Value>; 5],
}

impl Draft {
    fn pop(&mut self) -> Value {
        self.stack.pop().expect("an idiom pushes its operands first")
    }

    /// The type of a constant: that of the last value, unless that is a condition.
    fn context(&self) -> Type {
        self.stack.last().map(|value| value.ty).filter(|ty| ty.scalar.bits() > 1).unwrap_or(self.ty)
    }
}

impl Generator<'_> {
    pub fn idiom(&mut self, ty: Type, depth: u32) -> Value {
        let mut draft = Draft { ty, depth, stack: Vec::new(), named: [None; 5] };
        for alternatives in self.pick(&self.plan.idioms[usize::from(ty.is_float())]).split(' ') {
            let word = self.pick(&alternatives.split('|').collect::<Vec<_>>());
            let value = self.word(word, &mut draft);
            self.remember(value);
            draft.stack.push(value);
        }
        draft.pop()
    }

    fn word(&mut self, word: &str, draft: &mut Draft) -> Value {
        let (ty, context) = (draft.ty, draft.context());
        if let Some(slot) = ["a", "b", "c", "d", "n"].iter().position(|&name| name == word) {
            let depth = draft.depth.min(self.rng.u32(..2));
            return *draft.named[slot].get_or_insert_with(|| {
                let value = self.expression(ty, depth);
                if word == "n" { self.below(value, ty.scalar.bits().into()) } else { value }
            });
        }
        if let Some(bits) = self.constant_word(word, context.scalar) {
            return self.code.splat(context, bits);
        }
        match word {
            "i" => self.leaf(ty.with(I32.scalar)),
            "width" => self.code.splat(context, ty.scalar.bits().into()),
            "dup" => draft.stack[draft.stack.len() - 1],
            "fneg" => self.code.negate(draft.pop()),
            "select" => {
                let (b, a) = (draft.pop(), draft.pop());
                self.code.select(draft.pop(), a, b)
            }
            "zpart" | "spart" | "zwide" | "swide" | "up" | "down" | "back" | "signed" | "unsigned" => {
                self.conversion_word(word, draft.pop(), ty)
            }
            _ if INTEGER_PREDICATES.iter().chain(FLOAT_PREDICATES).any(|predicate| predicate.0 == word) => {
                let b = draft.pop();
                self.code.compare(word, draft.pop(), b)
            }
            _ => self.operation_word(word, draft),
        }
    }

    fn constant_word(&mut self, word: &str, ty: Scalar) -> Option<u128> {
        let bits = u128::from(ty.bits());
        Some(match (word, ty) {
            ("k", _) => ty.sample(self.rng),
            ("s", _) => self.rng.u128(..bits),
            ("y", _) => self.rng.u128(..bits) & !7,
            ("low", _) => ty.mask() >> self.rng.u128(..bits),
            ("bytes", _) => u128::from_le_bytes([(); 16].map(|()| self.pick(&[0, 0xff]))),
            (_, Scalar::Float(_)) => ty.encode(word.parse().ok()?),
            _ => word.parse::<i128>().ok()? as u128,
        })
    }

    fn conversion_word(&mut self, word: &str, value: Value, ty: Type) -> Value {
        let (from, bits) = (value.ty.scalar, value.ty.scalar.bits());
        let extension = if word.starts_with('s') { "sext" } else { "zext" };
        let to = match word {
            "zpart" | "spart" => {
                let width = self.pick(&[8, 8, 16, 16, 24, 32]).min(bits - 1);
                let start = self.rng.u32(..bits / width) * width;
                let moved = self.code.binary_with("lshr", value, start.into());
                let part = self.code.cast("trunc", moved, Scalar::Int(width));
                return self.code.cast(extension, part, from);
            }
            "zwide" | "swide" => Scalar::Int(2 * bits),
            "up" => Scalar::Float(if bits == 16 { Format::Single } else { Format::Double }),
            "down" => Scalar::Float(if bits == 64 {
                Format::Single
            } else {
                self.pick(&[Format::Half, Format::Half, Format::BFloat])
            }),
            _ => ty.scalar,
        };
        match (from, to) {
            (Scalar::Int(_), Scalar::Int(_)) => self.code.resize(extension, value, to),
            (Scalar::Int(_), _) => {
                let value = self.code.resize("zext", value, self.plan.convertible(from, to));
                self.code.cast(if word == "signed" { "sitofp" } else { "uitofp" }, value, to)
            }
            _ if bits == to.bits() => value,
            _ => self.code.cast(if bits < to.bits() { "fpext" } else { "fptrunc" }, value, to),
        }
    }

    fn operation_word(&mut self, word: &str, draft: &mut Draft) -> Value {
        let (flags, name) = word.strip_prefix("contract.").map_or(("", word), |name| (" contract", name));
        let table = if draft.context().is_float() && !["and", "or"].contains(&name) { FLOAT } else { INTEGER };
        let mut operation = operations::named(table, if name == "fmuladd" { "fma" } else { name });
        let count = match operation.syntax {
            Syntax::Intrinsic(count) => count,
            Syntax::Flagged => return self.flagged(operation, draft.pop()),
            _ => 2,
        };
        let mut operands = draft.stack.split_off(draft.stack.len() - count);
        if !self.plan.allows(operation, operands[0].ty) {
            return operands[0];
        }
        if operation.syntax == Syntax::Shift && self.code.constant_elements(operands[1]).is_some() {
            operands[1] = self.below(operands[1], operands[0].ty.scalar.bits().into());
        }
        if ["add", "mul", "and", "or", "xor", "fadd", "fmul"].contains(&name)
            || name.contains("min")
            || name.contains("max")
        {
            operands.rotate_left(usize::from(self.rng.u8(..4) == 0));
        }
        operation.name = if name == "fmuladd" { "fmuladd" } else { operation.name };
        self.code.apply_with(operation, flags, &operands)
    }
}
