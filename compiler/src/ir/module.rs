//! Symbols, signatures and attributes: what functions know of each other.

use std::sync::Arc;

use bitflags::bitflags;
use cranelift_entity::{PrimaryMap, entity_impl};

use super::{AddressSpace, Type};

/// A function or global variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol, "@");

/// An entry of [`Function::calls`](super::Function::calls).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallId(u32);
entity_impl!(CallId, "call");

/// All of an input file but the bodies of its functions.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// `target triple`.
    pub triple: Option<String>,
    /// Every function and variable, in order of first mention.
    pub symbols: PrimaryMap<Symbol, SymbolData>,
    /// The lines of `module asm`, each with its line in the input.
    pub asm: Vec<(String, u32)>,
    /// The module flag `amdhsa_code_object_version`, such as 500.
    pub code_object_version: Option<u32>,
}

/// A function or variable, defined or only declared.
#[derive(Clone, Debug, Default)]
pub struct SymbolData {
    /// Without `@`, quotes or escapes.
    pub name: String,
    /// Where it is defined or declared.
    pub line: u32,
    /// How it links.
    pub linkage: Linkage,
    /// Who can see it.
    pub visibility: Visibility,
    /// `dso_local`.
    pub dso_local: bool,
    /// Whether the module has its body or initial value.
    pub defined: bool,
    /// An explicit section.
    pub section: Option<String>,
    /// In bytes. For a function, 0 unless stated.
    pub align: u32,
    /// A function's attributes.
    pub attributes: Arc<Attributes>,
    /// What it is.
    pub kind: SymbolKind,
}

/// What a symbol names.
#[derive(Clone, Debug, Default)]
pub enum SymbolKind {
    /// Code.
    #[default]
    Function,
    /// Data.
    Variable(Variable),
    /// Another name for a symbol.
    Alias(Symbol),
}

/// A global variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Where it lives.
    pub space: AddressSpace,
    /// In bytes.
    pub size: u64,
    /// `constant` rather than `global`.
    pub constant: bool,
    /// The start of the initial value; zeros follow up to `size`.
    pub bytes: Vec<u8>,
    /// Addresses within the initial value, by rising offset.
    pub relocations: Vec<Relocation>,
    /// The address that `!absolute_symbol` gives to an LDS variable.
    pub address: Option<u32>,
}

/// The address of a symbol in a variable's initial value.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// From the start of the variable.
    pub offset: u64,
    /// 4 or 8.
    pub bytes: u32,
    /// Whose address is stored.
    pub symbol: Symbol,
    /// Added to the address.
    pub addend: i64,
}

/// How a symbol links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// Seen by other objects.
    #[default]
    External,
    /// Seen by this object only.
    Internal,
    /// Not even in the symbol table.
    Private,
    /// `weak`, `linkonce`, their `_odr` forms, `common` and `extern_weak`.
    Weak,
}

/// ELF visibility.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// How a function receives arguments and returns results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CallingConv {
    /// The default, `fastcc` and `coldcc`.
    #[default]
    C,
    /// `amdgpu_gfx`: a function that shaders call.
    Gfx,
    /// `amdgpu_kernel` and `spir_kernel`.
    Kernel,
    /// A vertex shader.
    Vs,
    /// A geometry shader.
    Gs,
    /// A pixel shader.
    Ps,
    /// A compute shader.
    Cs,
    /// A hull shader.
    Hs,
    /// An export shader.
    Es,
    /// A local shader.
    Ls,
}

impl CallingConv {
    /// Whether the hardware starts the function, rather than a call.
    pub fn is_entry(self) -> bool {
        !matches!(self, Self::C | Self::Gfx)
    }

    /// Whether this is a stage of the graphics pipeline, or a compute shader.
    pub fn is_shader(self) -> bool {
        self.is_entry() && self != Self::Kernel
    }
}

bitflags! {
    /// Attributes of a parameter or result.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParamFlags: u16 {
        /// Passed in scalar registers.
        const INREG = 1;
        /// Zero-extended to a register.
        const ZEROEXT = 1 << 1;
        /// Sign-extended to a register.
        const SIGNEXT = 1 << 2;
        /// No other pointer reaches the memory that this one does.
        const NOALIAS = 1 << 3;
        /// Nothing is written through this pointer.
        const READONLY = 1 << 4;
        /// Nothing is read through this pointer.
        const WRITEONLY = 1 << 5;
        /// Points to a copy on the stack.
        const BYVAL = 1 << 6;
        /// Points to the argument's own storage.
        const BYREF = 1 << 7;
        /// Not the first part of the source's parameter.
        const CONTINUED = 1 << 8;
        /// Not a null pointer.
        const NONNULL = 1 << 9;
    }
}

/// A parameter or result, or one part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    /// Never a tuple.
    pub ty: Type,
    /// Its attributes.
    pub flags: ParamFlags,
    /// The alignment in bytes of what a pointer points to; 0 if unknown.
    pub align: u32,
    /// The size of the memory of a `byval` or `byref` parameter.
    pub size: u32,
    /// Where a kernel's parameter lies among its explicit arguments.
    pub offset: u32,
}

impl Param {
    /// A parameter without attributes.
    pub fn new(ty: Type) -> Self {
        Self { ty, flags: ParamFlags::empty(), align: 0, size: 0, offset: 0 }
    }

    /// Whether it is passed in scalar registers.
    pub fn inreg(&self) -> bool {
        self.flags.contains(ParamFlags::INREG)
    }
}

/// A kernel's argument as the source has it, for the code object's metadata.
#[derive(Clone, Debug)]
pub struct KernelArg {
    /// Empty if unnamed.
    pub name: String,
    /// From the first explicit argument.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// The alignment of the argument itself.
    pub align: u32,
    /// The address space, if it is a pointer.
    pub space: Option<AddressSpace>,
    /// The `align` attribute of a pointer; 0 if none.
    pub pointee_align: u32,
    /// Its attributes.
    pub flags: ParamFlags,
}

/// The target and signature of a call.
#[derive(Clone, Debug)]
pub struct Call {
    /// What is called.
    pub callee: Callee,
    /// The callee's convention.
    pub conv: CallingConv,
    /// One for each argument.
    pub params: Vec<Param>,
    /// The instruction is void if there are none, and a tuple if there are several.
    pub results: Vec<Param>,
    /// Marked `tail` or `musttail`.
    pub tail: bool,
}

/// What a call runs.
#[derive(Clone, Debug)]
pub enum Callee {
    /// A named function.
    Direct(Symbol),
    /// The function that the last operand points to.
    Indirect,
    /// Inline assembly.
    Asm(Arc<InlineAsm>),
}

/// Inline assembly, with escapes resolved.
#[derive(Clone, Debug)]
pub struct InlineAsm {
    /// The text, with `$0` and the like for operands.
    pub template: String,
    /// Such as `=v,s,~{memory}`.
    pub constraints: String,
    /// `sideeffect`.
    pub side_effects: bool,
}

/// Whether denormal numbers are kept; if not, they are flushed to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Denormals {
    /// In operands.
    pub inputs: bool,
    /// In results.
    pub outputs: bool,
}

impl Denormals {
    /// Whether both operands and results are flushed.
    pub fn flushed(self) -> bool {
        !self.inputs && !self.outputs
    }
}

/// A function's attributes, as names and values. One without a value, such as `noinline`, has the empty string.
#[derive(Clone, Debug, Default)]
pub struct Attributes(pub Vec<(Box<str>, Box<str>)>);

impl Attributes {
    /// The value of an attribute; the last, if there are several.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rev().find(|(key, _)| &**key == name).map(|(_, value)| &**value)
    }

    /// Whether an attribute is present.
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Whether an attribute has the value `true`.
    pub fn is_true(&self, name: &str) -> bool {
        self.get(name) == Some("true")
    }

    /// An attribute of the form `min` or `min,max`.
    pub fn range(&self, name: &str) -> Option<(u32, Option<u32>)> {
        let mut numbers = self.get(name)?.split(',').map(|number| number.trim().parse().ok());
        Some((numbers.next()??, numbers.next().flatten()))
    }

    /// The denormal mode for values of type `ty`.
    pub fn denormals(&self, ty: Type) -> Denormals {
        let single = if ty.element() == Type::F32 { self.get("denormal-fp-math-f32") } else { None };
        let mode = single.or_else(|| self.get("denormal-fp-math")).unwrap_or("ieee");
        let (outputs, inputs) = mode.split_once(',').unwrap_or((mode, mode));
        let kept = |mode| !matches!(mode, "preserve-sign" | "positive-zero");
        Denormals { inputs: kept(inputs), outputs: kept(outputs) }
    }
}
