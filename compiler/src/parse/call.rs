//! Calls and inline assembly.

use std::sync::Arc;

use super::Parser;
use super::lexer::{Tok, string};
use super::types::Ty;
use crate::Result;
use crate::ir::{AddressSpace, Args, Call, Callee, InlineAsm, Op, Param, Type, Value};

impl Parser<'_> {
    /// What follows `call`; gives the leaves of the result unless it is void.
    pub(super) fn call(&mut self, tail: bool) -> Result<Option<Args>> {
        let flags = self.flags();
        let conv = self.supported_calling_conv()?;
        let attributes = self.param_attributes()?;
        let space = self.address_space()?;
        let ty = self.any_type()?;
        let values = if self.token.kind == Tok::Global && self.token.text.starts_with(b"llvm.") {
            self.intrinsic_call(ty, flags)?
        } else {
            let (callee, pointer) = self.callee(space)?;
            let mut call = Call { callee, conv, params: Vec::new(), results: Vec::new(), tail };
            self.push_params(&mut call.results, ty, attributes)?;
            let mut args = self.arguments(&mut call.params)?;
            args.extend(pointer);
            let types: Vec<Type> = call.results.iter().map(|result| result.ty).collect();
            let id = self.function.calls.push(call);
            self.emit_results(Op::Call(id), &types, &args)
        };
        if let (&[value], 1..) = (&values[..], attributes.range_bits)
            && matches!(self.function[value].op, Op::Intrinsic(_) | Op::Call(_))
        {
            self.function[value].range_bits = attributes.range_bits;
        }
        self.skip_call_attributes()?;
        Ok((ty != Ty::Simple(Type::VOID)).then_some(values))
    }

    /// Adds an instruction with any number of results, and gives them.
    pub(super) fn emit_results(&mut self, op: Op, types: &[Type], args: &[Value]) -> Args {
        let ty = self.function.result_type(types);
        let value = self.emit(op, ty, args);
        if types.len() == 1 {
            return Args::from([value]);
        }
        (0..).zip(types).map(|(index, &ty)| self.emit(Op::ExtractValue(index), ty, &[value])).collect()
    }

    fn callee(&mut self, space: AddressSpace) -> Result<(Callee, Option<Value>)> {
        if self.eat_word("asm") {
            let side_effects = self.eat_word("sideeffect");
            self.eat_word("alignstack");
            let template = string(self.expect_token(Tok::Text, "a string")?.text);
            self.expect(b',')?;
            let constraints = string(self.expect_token(Tok::Text, "a string")?.text);
            return Ok((Callee::Asm(Arc::new(InlineAsm { template, constraints, side_effects })), None));
        }
        if space.bits() != 64 {
            return Err(self.unsupported(self.token, format_args!("a call through '{}'", Type::ptr(space))));
        }
        let pointer = self.value(Type::ptr(space))?;
        Ok(match self.function[pointer].op {
            Op::Global(symbol) => (Callee::Direct(symbol), None),
            _ => (Callee::Indirect, Some(pointer)),
        })
    }

    /// The parenthesised arguments of a call, leaf by leaf.
    pub(super) fn arguments(&mut self, params: &mut Vec<Param>) -> Result<Args> {
        let mut args = Args::new();
        self.expect(b'(')?;
        self.list(b')', |parser| {
            let ty = parser.any_type()?;
            let attributes = parser.param_attributes()?;
            parser.push_params(params, ty, attributes)?;
            parser.values(ty).map(|values| args.extend(values))
        })?;
        Ok(args)
    }

    fn skip_call_attributes(&mut self) -> Result<()> {
        // Nothing else tells an attribute from the instruction on the next line.
        while self.on_same_line() && !matches!(self.word(), b"ret" | b"br" | b"call" | b"store" | b"unreachable") {
            match self.token.kind {
                Tok::Hash | Tok::Punct(b'[') => self.skip_group()?,
                Tok::Word | Tok::Text => _ = self.attribute()?,
                _ => break,
            }
        }
        Ok(())
    }
}
