//! Prints a function for `-print-after` and for tests. The text resembles LLVM's but is not read back.

use std::fmt::{self, Display, Formatter};

use super::{Access, Block, Callee, Function, Module, Op, Type, Value};

impl Function {
    /// The function as text.
    pub fn display<'a>(&'a self, module: &'a Module) -> impl Display + 'a {
        Printer { function: self, module }
    }
}

struct Printer<'a> {
    function: &'a Function,
    module: &'a Module,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        write!(f, "define @{}(", self.module.symbols[function.symbol].name)?;
        for (index, (param, arg)) in function.params.iter().zip(&function.args).enumerate() {
            let (comma, inreg) = (if index > 0 { ", " } else { "" }, if param.inreg() { " inreg" } else { "" });
            write!(f, "{comma}{}{inreg} {arg}", param.ty)?;
        }
        writeln!(f, ") {{")?;
        for &block in &function.layout {
            match &function[block].name {
                Some(name) => writeln!(f, "{block}: ; {name}")?,
                None => writeln!(f, "{block}:")?,
            }
            function[block].insts.iter().try_for_each(|&value| self.inst(f, block, value))?;
        }
        writeln!(f, "}}")
    }
}

impl Printer<'_> {
    fn inst(&self, f: &mut Formatter<'_>, block: Block, value: Value) -> fmt::Result {
        let (inst, block) = (&self.function[value], &self.function[block]);
        f.write_str("  ")?;
        if inst.ty != Type::VOID {
            write!(f, "{value}: {} = ", inst.ty)?;
        }
        self.op(f, inst.op)?;
        inst.flags.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))?;
        for (index, &arg) in inst.args.iter().enumerate() {
            f.write_str(if index > 0 { ", " } else { " " })?;
            self.operand(f, arg)?;
            if let (Op::Phi, Some(pred)) = (inst.op, block.preds.get(index)) {
                write!(f, " from {pred}")?;
            }
        }
        if inst.op.is_terminator() {
            block.succs.iter().try_for_each(|succ| write!(f, " {succ}"))?;
        }
        inst.op.access().map_or(Ok(()), |access| print_access(f, access))?;
        writeln!(f)
    }

    fn op(&self, f: &mut Formatter<'_>, op: Op) -> fmt::Result {
        match op {
            Op::Call(call) => match &self.function.calls[call].callee {
                Callee::Direct(symbol) => write!(f, "call @{}", self.module.symbols[*symbol].name),
                Callee::Indirect => f.write_str("call"),
                Callee::Asm(asm) => write!(f, "asm {:?} {:?}", asm.template, asm.constraints),
            },
            _ => write!(f, "{op}"),
        }
    }

    fn operand(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let inst = &self.function[value];
        match (inst.op, self.function.signed_constant(value)) {
            (_, Some(number)) if inst.ty.is_int() => write!(f, "{} {number}", inst.ty),
            (Op::Const(bits), _) => write!(f, "{} {bits:#x}", inst.ty),
            (Op::Undef, _) => write!(f, "{} undef", inst.ty),
            (Op::Global(symbol), _) => write!(f, "@{}", self.module.symbols[symbol].name),
            _ => write!(f, "{value}"),
        }
    }
}

fn print_access(f: &mut Formatter<'_>, access: Access) -> fmt::Result {
    write!(f, ", align {}", access.align())?;
    if access.is_atomic() {
        f.write_str(&format!(" {:?} {:?}", access.ordering, access.scope).to_lowercase())?;
    }
    access.flags.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))
}

/// The operation's name, as messages and dumps show it.
impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = match self {
            Op::Intrinsic(intrinsic) => return write!(f, "llvm.amdgcn.{}", intrinsic.info().name),
            Op::Load(_) => "load".into(),
            Op::Store(_) => "store".into(),
            Op::Fence(_) => "fence".into(),
            Op::CmpXchg(_) => "cmpxchg".into(),
            Op::MemCopy(..) => "memcpy".into(),
            Op::MemMove(..) => "memmove".into(),
            Op::MemSet(_) => "memset".into(),
            Op::AtomicRmw(op, _) => format!("atomicrmw {op:?}"),
            Op::Buffer(buffer) => format!("buffer {:?}", buffer.kind),
            _ => format!("{self:?}"),
        };
        f.write_str(&name.to_lowercase())
    }
}
