//! Types as the input spells them, with the layout of structs and arrays.

use smallvec::SmallVec;

use super::Parser;
use super::lexer::{Lexer, Tok, Token, decimal, string};
use crate::Result;
use crate::ir::{AddressSpace, Type};

/// The most bits in an integer or vector, and the most leaves in a struct or array that is used as a value.
const MAX_BITS: u64 = 1 << 15;
const MAX_LEAVES: u64 = 4096;

/// Any type of the input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ty {
    /// Void, a scalar or a vector.
    Simple(Type),
    /// An index into the parser's aggregates.
    Aggregate(usize),
}

/// A struct or array.
pub struct Aggregate {
    size: u64,
    align: u32,
    leaves: u64,
    depth: u32,
    members: Members,
}

enum Members {
    Array { element: Ty, length: u64 },
    Struct(Vec<Member>),
}

/// A field or element, and its place in the whole.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Ty,
    pub offset: u64,
    /// How many leaves come before it.
    pub first_leaf: u64,
}

/// A `%name = type`, which is read when first used because it may be used before it is defined.
#[derive(Clone, Copy)]
pub enum NamedType<'a> {
    At(Lexer<'a>),
    Read(Ty),
}

/// The scalars and vectors within a type, with their offsets.
pub type Leaves = SmallVec<(Type, u64), 2>;

impl<'a> Parser<'a> {
    /// Any type. A function type gives its result.
    pub(super) fn any_type(&mut self) -> Result<Ty> {
        let ty = match self.plain_type() {
            Some(ty) if matches!(self.token.kind, Tok::Local | Tok::Number | Tok::Punct(b',')) => {
                return Ok(Ty::Simple(ty));
            }
            Some(ty) => Ty::Simple(ty),
            None => self.base_type()?,
        };
        self.derived_type(ty)
    }

    /// Takes one of the commonest types.
    #[inline]
    fn plain_type(&mut self) -> Option<Type> {
        self.keyword(|word| match word {
            b"float" => Some(Type::F32),
            b"i32" => Some(Type::I32),
            b"i64" => Some(Type::I64),
            b"i1" => Some(Type::I1),
            _ => None,
        })
    }

    /// A typed pointer to `ty`, or `ty` itself.
    fn derived_type(&mut self, mut ty: Ty) -> Result<Ty> {
        loop {
            if self.at(b'(') {
                self.function_type()?;
            } else if self.at(b'*') || self.word() == b"addrspace" && self.address_space_has_star() {
                ty = Ty::Simple(Type::ptr(self.address_space()?));
                self.expect(b'*')?;
            } else {
                return Ok(ty);
            }
        }
    }

    /// A scalar or vector type.
    #[inline]
    pub(super) fn simple_type(&mut self) -> Result<Type> {
        let token = self.token;
        match self.any_type()? {
            Ty::Simple(ty) if ty != Type::VOID => Ok(ty),
            _ => Err(self.error(token, "expected a scalar or vector type")),
        }
    }

    fn address_space_has_star(&self) -> bool {
        let mut lexer = self.lexer;
        [(); 4].map(|()| lexer.next().kind)[3] == Tok::Punct(b'*')
    }

    fn function_type(&mut self) -> Result<()> {
        self.expect(b'(')?;
        let mut variadic = None;
        self.list(b')', |parser| match parser.word() {
            b"..." => {
                variadic = Some(parser.advance());
                Ok(())
            }
            b"metadata" => parser.skip_group(),
            _ => parser.nested(Self::any_type).map(drop),
        })?;
        match variadic {
            Some(token) if matches!(self.token.kind, Tok::Global | Tok::Local) => {
                Err(self.unsupported(token, "a call with variable arguments"))
            }
            _ => Ok(()),
        }
    }

    /// An optional `addrspace(N)`.
    pub(super) fn address_space(&mut self) -> Result<AddressSpace> {
        if !self.eat_word("addrspace") {
            return Ok(AddressSpace::FLAT);
        }
        self.expect(b'(')?;
        let space = match (self.token.kind, self.token.text) {
            (Tok::Text, b"A") => self.skip_group().map(|()| AddressSpace::PRIVATE),
            (Tok::Text, b"G") => self.skip_group().map(|()| AddressSpace::GLOBAL),
            _ => self.count().map(AddressSpace),
        }?;
        self.expect(b')')?;
        Ok(space)
    }

    fn base_type(&mut self) -> Result<Ty> {
        match self.token.kind {
            Tok::Word => self.scalar_type().map(Ty::Simple),
            Tok::Punct(b'<') if self.lookahead().kind != Tok::Punct(b'{') => self.nested(Self::vector_type),
            Tok::Punct(b'<' | b'{') => self.nested(Self::struct_type),
            Tok::Punct(b'[') => self.nested(Self::array_type),
            Tok::Local => self.named_type(),
            _ => Err(self.expected("a type")),
        }
    }

    fn scalar_type(&mut self) -> Result<Type> {
        let token = self.token;
        let ty = match token.text {
            b"ptr" => {
                self.advance();
                return self.address_space().map(Type::ptr);
            }
            b"void" => Type::VOID,
            b"half" => Type::F16,
            b"bfloat" => Type::BF16,
            b"double" => Type::F64,
            [b'i', digits @ ..] if let Some(bits @ 1..) = decimal(digits) => Type::int(self.bounded_bits(token, bits)?),
            b"fp128" | b"x86_fp80" | b"ppc_fp128" | b"x86_amx" | b"token" | b"target" | b"label" => {
                return Err(self.unsupported(token, format_args!("the type '{}'", string(token.text))));
            }
            _ => return Err(self.expected("a type")),
        };
        self.advance();
        Ok(ty)
    }

    fn bounded_bits(&self, token: Token<'_>, bits: u64) -> Result<u32> {
        if bits > MAX_BITS {
            return Err(self.unsupported(token, format_args!("a scalar or vector of more than {MAX_BITS} bits")));
        }
        Ok(bits as u32)
    }

    fn vector_type(&mut self) -> Result<Ty> {
        let token = self.advance();
        if self.word() == b"vscale" {
            return Err(self.unsupported(token, "a scalable vector"));
        }
        let lanes: u32 = self.count()?;
        self.expect_word("x")?;
        let element = self.simple_type()?;
        self.expect(b'>')?;
        if lanes == 0 || element.is_vector() {
            return Err(self.error(token, "a vector needs at least one element, of a scalar type"));
        }
        self.bounded_bits(token, u64::from(lanes) * u64::from(element.bits()))?;
        Ok(Ty::Simple(element.vector(lanes)))
    }

    fn array_type(&mut self) -> Result<Ty> {
        let token = self.advance();
        let length: u64 = self.count()?;
        self.expect_word("x")?;
        let element = self.any_type()?;
        self.expect(b']')?;
        let (size, leaves) = (self.size(element).saturating_mul(length), self.leaf_count(element));
        let (leaves, depth) = (leaves.saturating_mul(length), self.type_depth(element) + 1);
        let members = Members::Array { element, length };
        self.add_aggregate(token, Aggregate { size, align: self.align(element), leaves, depth, members })
    }

    fn struct_type(&mut self) -> Result<Ty> {
        let token = self.token;
        let packed = self.eat(b'<');
        self.expect(b'{')?;
        let (mut fields, mut size, mut align, mut leaves, mut depth) = (Vec::new(), 0_u64, 1, 0_u64, 1);
        let padded = |size: u64, align: u32| size.checked_next_multiple_of(align.into()).unwrap_or(u64::MAX);
        self.list(b'}', |parser| {
            let ty = parser.any_type()?;
            let field_align = if packed { 1 } else { parser.align(ty) };
            let offset = padded(size, field_align);
            fields.push(Member { ty, offset, first_leaf: leaves });
            (size, align) = (offset.saturating_add(parser.size(ty)), align.max(field_align));
            (leaves, depth) = (leaves.saturating_add(parser.leaf_count(ty)), depth.max(parser.type_depth(ty) + 1));
            Ok(())
        })?;
        if packed {
            self.expect(b'>')?;
        }
        let members = Members::Struct(fields);
        self.add_aggregate(token, Aggregate { size: padded(size, align), align, leaves, depth, members })
    }

    fn add_aggregate(&mut self, token: Token<'_>, aggregate: Aggregate) -> Result<Ty> {
        if aggregate.size >= 1 << 62 || aggregate.depth > 128 {
            return Err(self.error(token, "this type is too large or too deeply nested"));
        }
        self.aggregates.push(aggregate);
        Ok(Ty::Aggregate(self.aggregates.len() - 1))
    }

    fn named_type(&mut self) -> Result<Ty> {
        let token = self.advance();
        if self.at(b'*') || self.word() == b"addrspace" {
            // What a typed pointer points to does not matter, and may be the type being read.
            return Ok(Ty::Simple(Type::VOID));
        }
        let ty = match self.named_types().get(token.text).copied() {
            Some(NamedType::Read(ty)) => return Ok(ty),
            Some(NamedType::At(place)) => self.visit(place, Self::type_body)?,
            None => return Err(self.error(token, format_args!("use of undefined type '%{}'", string(token.text)))),
        };
        self.named_types().insert(token.text, NamedType::Read(ty));
        Ok(ty)
    }

    fn type_body(&mut self) -> Result<Ty> {
        if self.word() != b"opaque" {
            return self.any_type();
        }
        let members = Members::Struct(Vec::new());
        self.add_aggregate(self.token, Aggregate { size: 0, align: 1, leaves: 0, depth: 1, members })
    }

    /// The distance between two elements of an array of `ty`.
    pub(super) fn size(&self, ty: Ty) -> u64 {
        match ty {
            Ty::Simple(ty) => ty.bytes().next_multiple_of(ty.alignment()).into(),
            Ty::Aggregate(index) => self.aggregates[index].size,
        }
    }

    pub(super) fn align(&self, ty: Ty) -> u32 {
        match ty {
            Ty::Simple(ty) => ty.alignment(),
            Ty::Aggregate(index) => self.aggregates[index].align,
        }
    }

    pub(super) fn leaf_count(&self, ty: Ty) -> u64 {
        match ty {
            Ty::Simple(ty) => (ty != Type::VOID).into(),
            Ty::Aggregate(index) => self.aggregates[index].leaves,
        }
    }

    fn type_depth(&self, ty: Ty) -> u32 {
        match ty {
            Ty::Simple(_) => 0,
            Ty::Aggregate(index) => self.aggregates[index].depth,
        }
    }

    /// The element type of an array or vector.
    pub(super) fn element(&self, ty: Ty) -> Option<Ty> {
        match ty {
            Ty::Simple(ty) => ty.is_vector().then_some(Ty::Simple(ty.element())),
            Ty::Aggregate(index) => match self.aggregates[index].members {
                Members::Array { element, .. } => Some(element),
                Members::Struct(_) => None,
            },
        }
    }

    /// A field of a struct or an element of an array, if there is one at `position`.
    pub(super) fn member(&self, ty: Ty, position: u64) -> Option<Member> {
        let Ty::Aggregate(index) = ty else { return None };
        match self.aggregates[index].members {
            Members::Array { element, length } => (position < length).then(|| Member {
                ty: element,
                offset: position * self.size(element),
                first_leaf: position.saturating_mul(self.leaf_count(element)),
            }),
            Members::Struct(ref fields) => fields.get(usize::try_from(position).ok()?).copied(),
        }
    }

    /// The scalars and vectors that a value of type `ty` is made of.
    pub(super) fn leaves(&self, ty: Ty) -> Result<Leaves> {
        if self.leaf_count(ty) > MAX_LEAVES {
            return Err(self.unsupported(self.token, format_args!("a value of more than {MAX_LEAVES} members")));
        }
        let mut leaves = Leaves::new();
        self.collect_leaves(ty, 0, &mut leaves);
        Ok(leaves)
    }

    fn collect_leaves(&self, ty: Ty, offset: u64, leaves: &mut Leaves) {
        match ty {
            _ if self.leaf_count(ty) == 0 => {}
            Ty::Simple(ty) => leaves.push((ty, offset)),
            Ty::Aggregate(_) => (0..)
                .map_while(|position| self.member(ty, position))
                .for_each(|member| self.collect_leaves(member.ty, offset + member.offset, leaves)),
        }
    }
}
