//! Calling conventions, linkage, and the attributes of parameters and functions.

use super::Parser;
use super::lexer::{Tok, string};
use super::metadata::bits_of_range;
use super::types::Ty;
use crate::Result;
use crate::ir::{Attributes, CallingConv, Linkage, Param, ParamFlags, SymbolData, Type, Visibility};

/// Attributes of parameters and results that do not change the code.
const IGNORED: &[&[u8]] = &[
    b"noundef",
    b"captures",
    b"nocapture",
    b"dereferenceable",
    b"dereferenceable_or_null",
    b"immarg",
    b"nofree",
    b"returned",
    b"sret",
    b"nofpclass",
    b"initializes",
    b"writable",
    b"dead_on_unwind",
    b"dead_on_return",
    b"elementtype",
    b"nest",
    b"noext",
    b"allocalign",
    b"allocptr",
    b"alignstack",
    b"swiftself",
];

/// The attributes of one parameter or result of the source.
#[derive(Clone, Copy, Default)]
pub struct ParamAttributes {
    pub flags: ParamFlags,
    pub align: u32,
    /// The type of the memory of a `byval` or `byref` parameter.
    pub memory: Option<Ty>,
    pub range_bits: u8,
}

fn param_flag(word: &[u8]) -> Option<ParamFlags> {
    Some(match word {
        b"inreg" => ParamFlags::INREG,
        b"zeroext" => ParamFlags::ZEROEXT,
        b"signext" => ParamFlags::SIGNEXT,
        b"noalias" => ParamFlags::NOALIAS,
        b"nonnull" => ParamFlags::NONNULL,
        b"readonly" => ParamFlags::READONLY,
        b"writeonly" => ParamFlags::WRITEONLY,
        b"readnone" => ParamFlags::READONLY | ParamFlags::WRITEONLY,
        b"byval" => ParamFlags::BYVAL,
        b"byref" => ParamFlags::BYREF,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn param_attributes(&mut self) -> Result<ParamAttributes> {
        let mut found = ParamAttributes::default();
        loop {
            if let Some(flag) = self.keyword(param_flag) {
                found.flags |= flag;
                if flag.intersects(ParamFlags::BYVAL | ParamFlags::BYREF) {
                    self.expect(b'(')?;
                    found.memory = Some(self.any_type()?);
                    self.expect(b')')?;
                }
            } else if self.eat_word("align") {
                found.align = self.alignment()?;
            } else if self.eat_word("range") {
                found.range_bits = self.range_attribute()?;
            } else if self.token.kind == Tok::Text {
                self.attribute()?;
            } else if self.token.kind == Tok::Word && IGNORED.contains(&self.word()) {
                self.advance();
                if self.at(b'(') {
                    self.skip_group()?;
                }
            } else {
                return Ok(found);
            }
        }
    }

    fn range_attribute(&mut self) -> Result<u8> {
        self.expect(b'(')?;
        let low = self.typed_value()?;
        self.expect(b',')?;
        let high = self.value(self.function.ty(low))?;
        self.expect(b')')?;
        let bounds = self.function.constant(low).zip(self.function.constant(high));
        Ok(bounds.map_or(0, |(low, high)| bits_of_range(&[low, high])))
    }

    /// Adds a parameter for each leaf of `ty`.
    pub(super) fn push_params(&self, params: &mut Vec<Param>, ty: Ty, attributes: ParamAttributes) -> Result<()> {
        let size = attributes.memory.map_or(0, |memory| self.size(memory));
        let size = u32::try_from(size).map_err(|_| self.error(self.token, "this parameter is too large"))?;
        let align = match attributes.memory {
            Some(memory) if attributes.align == 0 => self.align(memory),
            _ => attributes.align,
        };
        let mut flags = attributes.flags;
        for (ty, offset) in self.leaves(ty)? {
            if attributes.memory.is_some() && ty.space().map(Type::ptr) != Some(ty) {
                return Err(self.error(self.token, "only a pointer can be 'byval' or 'byref'"));
            }
            params.push(Param { ty, flags, align, size, offset: offset as u32 });
            flags |= ParamFlags::CONTINUED;
        }
        Ok(())
    }

    /// One function attribute: a word or string, and its value.
    pub(super) fn attribute(&mut self) -> Result<(Box<str>, Box<str>)> {
        if !matches!(self.token.kind, Tok::Word | Tok::Text) {
            return Err(self.expected("an attribute"));
        }
        let name = string(self.advance().text).into();
        if self.eat(b'=') {
            return Ok((name, string(self.advance().text).into()));
        }
        if !self.at(b'(') {
            return Ok((name, Box::default()));
        }
        let start = self.token.start;
        self.skip_group()?;
        let arguments = &self.lexer.input[start + 1..self.token.start];
        Ok((name, string(&arguments[..arguments.iter().rposition(|&byte| byte == b')').unwrap_or(0)]).into()))
    }

    /// The braces of `attributes #0 = { ... }`.
    pub(super) fn attribute_group(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        self.expect(b'{')?;
        while !self.eat(b'}') {
            attributes.0.push(self.attribute()?);
        }
        Ok(attributes)
    }

    /// An optional calling convention; `None` if it is one that cannot be compiled.
    pub(super) fn calling_conv(&mut self) -> Result<Option<CallingConv>> {
        let conv = match self.word() {
            b"ccc" | b"fastcc" | b"coldcc" | b"spir_func" => Some(CallingConv::C),
            b"amdgpu_kernel" | b"spir_kernel" => Some(CallingConv::Kernel),
            b"amdgpu_gfx" => Some(CallingConv::Gfx),
            b"amdgpu_vs" => Some(CallingConv::Vs),
            b"amdgpu_gs" => Some(CallingConv::Gs),
            b"amdgpu_ps" => Some(CallingConv::Ps),
            b"amdgpu_cs" => Some(CallingConv::Cs),
            b"amdgpu_hs" => Some(CallingConv::Hs),
            b"amdgpu_es" => Some(CallingConv::Es),
            b"amdgpu_ls" => Some(CallingConv::Ls),
            word if word.starts_with(b"amdgpu_") || word.ends_with(b"cc") => None,
            _ => return Ok(Some(CallingConv::C)),
        };
        if self.advance().text == b"cc" {
            self.count::<u32>()?;
        }
        Ok(conv)
    }

    /// A calling convention that can be compiled.
    pub(super) fn supported_calling_conv(&mut self) -> Result<CallingConv> {
        let token = self.token;
        let conv = self.calling_conv()?;
        conv.ok_or_else(|| self.unsupported(token, format_args!("the calling convention '{}'", string(token.text))))
    }

    /// The words before a definition. Gives whether they say that it is elsewhere.
    pub(super) fn linkage(&mut self, symbol: &mut SymbolData) -> bool {
        let mut elsewhere = false;
        loop {
            match self.word() {
                b"external" => elsewhere = true,
                b"extern_weak" => (symbol.linkage, elsewhere) = (Linkage::Weak, true),
                b"internal" => symbol.linkage = Linkage::Internal,
                b"private" => symbol.linkage = Linkage::Private,
                b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr" | b"common" | b"available_externally" => {
                    symbol.linkage = Linkage::Weak;
                }
                b"hidden" => symbol.visibility = Visibility::Hidden,
                b"protected" => symbol.visibility = Visibility::Protected,
                b"dso_local" => symbol.dso_local = true,
                b"dllexport" | b"dllimport" => {}
                b"default" | b"dso_preemptable" | b"appending" | b"unnamed_addr" | b"local_unnamed_addr" => {}
                _ => return elsewhere,
            }
            self.advance();
        }
    }
}
