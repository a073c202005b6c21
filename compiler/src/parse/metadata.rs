//! Metadata. Most of it is skipped; the few nodes that matter are read where they are defined, when first needed.

use memchr::arch::all::memchr::One;
use rustc_hash::FxHashMap;

use super::Parser;
use super::lexer::{Lexer, Tok, decimal, string};
use super::types::NamedType;
use crate::Result;
use crate::ir::{AccessFlags, AddressSpace, Flags, Op, Type};

/// Where the input defines its named types and numbered metadata, both of which may be used first.
#[derive(Default)]
pub struct Definitions<'a> {
    types: Option<FxHashMap<&'a [u8], NamedType<'a>>>,
    nodes: Option<FxHashMap<&'a [u8], Lexer<'a>>>,
}

/// Each line that starts with `sigil`, a name and `=`, as the name and the place after them.
fn assignments(input: &[u8], sigil: u8) -> impl Iterator<Item = (&[u8], Lexer<'_>)> {
    let starts = std::iter::successors(Some(0), |&start| Some(start + One::new(b'\n').find(&input[start..])? + 1));
    (1..).zip(starts).filter_map(move |(line, position)| {
        input[position..].iter().find(|byte| !matches!(byte, b' ' | b'\t')).filter(|&&first| first == sigil)?;
        let mut lexer = Lexer { input, position, line };
        let name = lexer.next().text;
        (lexer.next().kind == Tok::Punct(b'=')).then_some((name, lexer))
    })
}

/// The numbers and strings within a node and the nodes that it names.
#[derive(Default)]
pub struct Node<'a> {
    pub numbers: Vec<u64>,
    pub strings: Vec<&'a [u8]>,
    visited: u32,
}

/// The most nodes that are followed from one attachment.
const MAX_NODES: u32 = 4096;

impl<'a> Parser<'a> {
    pub(super) fn named_types(&mut self) -> &mut FxHashMap<&'a [u8], NamedType<'a>> {
        self.definitions.types.get_or_insert_with(|| {
            // Instructions look the same at first, so the search ends with the last line that can be a type's.
            let input = self.lexer.input;
            let last = memchr::memmem::rfind(input, b"type").unwrap_or(0);
            let lines = assignments(input, b'%').take_while(|(_, place)| place.position <= last);
            lines
                .filter_map(|(name, mut place)| (place.next().text == b"type").then_some((name, NamedType::At(place))))
                .collect()
        })
    }

    fn node_place(&mut self, name: &[u8]) -> Option<Lexer<'a>> {
        self.definitions.nodes.get_or_insert_with(|| assignments(self.lexer.input, b'!').collect()).get(name).copied()
    }

    /// Passes `!0`, `!"text"`, `!{...}` or `!DIThing(...)`.
    pub(super) fn skip_node(&mut self) -> Result<()> {
        self.eat_word("distinct");
        let token = self.expect_token(Tok::Meta, "metadata")?;
        if decimal(token.text).is_some() { Ok(()) } else { self.skip_group() }
    }

    pub(super) fn node(&mut self) -> Result<Node<'a>> {
        let mut node = Node::default();
        self.read_node(&mut node).map(|()| node)
    }

    fn read_node(&mut self, node: &mut Node<'a>) -> Result<()> {
        self.eat_word("distinct");
        let token = self.expect_token(Tok::Meta, "metadata")?;
        node.visited += 1;
        if node.visited > MAX_NODES {
            return Err(self.error(token, "this metadata is too large"));
        }
        if decimal(token.text).is_some() {
            let place = self.node_place(token.text);
            let undefined = || self.error(token, format_args!("use of undefined metadata '!{}'", string(token.text)));
            return self.visit(place.ok_or_else(undefined)?, |parser| parser.read_node(node));
        }
        if self.token.kind == Tok::Text {
            node.strings.push(self.advance().text);
            return Ok(());
        }
        if !self.eat(b'{') {
            return self.skip_group();
        }
        self.list(b'}', |parser| match parser.token.kind {
            Tok::Meta => parser.nested(|parser| parser.read_node(node)),
            _ if parser.word() == b"null" => parser.skip_group(),
            _ => parser.typed_value().map(|value| node.numbers.extend(parser.function.constant(value))),
        })
    }

    /// The metadata after an instruction, which became those of the current block from position `first`.
    pub(super) fn attachments(&mut self, first: usize) -> Result<()> {
        while self.eat(b',') {
            let name = self.expect_token(Tok::Meta, "metadata")?.text;
            let (mut access, mut flags, mut range_bits) = (AccessFlags::empty(), Flags::empty(), 0);
            match name {
                b"range" => range_bits = self.node().map(|node| bits_of_range(&node.numbers))?,
                b"fpmath" => flags = self.node().map(|node| accuracy(&node.numbers))?,
                b"noalias.addrspace" => access = self.node().map(|node| excluded_spaces(&node.numbers))?,
                b"mmra" => access = self.node().map(|node| fenced_spaces(&node.strings))?,
                _ => access = self.skip_node().map(|()| mark(name))?,
            }
            if access.is_empty() && flags.is_empty() && range_bits == 0 {
                continue;
            }
            for &value in &self.body.insts[first..] {
                let inst = &mut self.function[value];
                inst.flags |= flags;
                if inst.ty.is_int() && matches!(inst.op, Op::Load(_) | Op::Intrinsic(_) | Op::Call(_)) && range_bits > 0
                {
                    inst.range_bits = range_bits;
                }
                inst.op.access_mut().into_iter().for_each(|old| old.flags |= access);
            }
        }
        Ok(())
    }

    /// The operands of `!llvm.module.flags`.
    pub(super) fn module_flags(&mut self) -> Result<()> {
        self.expect_token(Tok::Meta, "metadata")?;
        self.expect(b'{')?;
        self.list(b'}', |parser| {
            let flag = parser.node()?;
            if let ([b"amdhsa_code_object_version" | b"amdgpu_code_object_version"], &[_, version]) =
                (&flag.strings[..], &flag.numbers[..])
            {
                parser.module.code_object_version = Some(version as u32);
            }
            Ok(())
        })
    }
}

fn mark(name: &[u8]) -> AccessFlags {
    match name {
        b"nontemporal" => AccessFlags::NONTEMPORAL,
        b"invariant.load" => AccessFlags::INVARIANT,
        b"amdgpu.noclobber" => AccessFlags::NO_CLOBBER,
        b"amdgpu.no.remote.memory" => AccessFlags::NO_REMOTE_MEMORY,
        b"amdgpu.no.fine.grained.memory" => AccessFlags::NO_FINE_GRAINED_MEMORY,
        b"amdgpu.ignore.denormal.mode" => AccessFlags::IGNORE_DENORMAL_MODE,
        b"amdgpu.last.use" => AccessFlags::LAST_USE,
        _ => AccessFlags::empty(),
    }
}

/// The bits that hold every number of some half-open ranges; 0 if one wraps.
pub fn bits_of_range(bounds: &[u64]) -> u8 {
    let bits = |range: &[u64]| (range[0] < range[1]).then(|| (64 - (range[1] - 1).leading_zeros()).max(1) as u8);
    bounds.as_chunks::<2>().0.iter().try_fold(0, |most, range| Some(bits(range)?.max(most))).unwrap_or(0)
}

fn accuracy(numbers: &[u64]) -> Flags {
    let ulps = numbers.first().map_or(0.0, |&bits| Type::F32.float_value(bits));
    let levels = [(1.0, Flags::ULP_1), (2.0, Flags::ULP_2), (2.5, Flags::ULP_2_5)];
    levels.into_iter().filter(|&(least, _)| ulps >= least).map(|(_, flag)| flag).collect()
}

fn excluded_spaces(bounds: &[u64]) -> AccessFlags {
    let private = u64::from(AddressSpace::PRIVATE.0);
    let excluded = bounds.as_chunks::<2>().0.iter().any(|range| (range[0]..range[1]).contains(&private));
    if excluded { AccessFlags::NOT_PRIVATE } else { AccessFlags::empty() }
}

fn fenced_spaces(tags: &[&[u8]]) -> AccessFlags {
    let space = |tag: &[&[u8]; 2]| match tag {
        [b"amdgpu-as" | b"amdgpu-synchronize-as", b"global"] => AccessFlags::FENCE_GLOBAL,
        [b"amdgpu-as" | b"amdgpu-synchronize-as", b"local"] => AccessFlags::FENCE_LOCAL,
        _ => AccessFlags::empty(),
    };
    tags.as_chunks::<2>().0.iter().map(space).collect()
}
