//! Reads textual LLVM IR, from LLVM 9 to 22, into the compiler's [IR](crate::ir).
//!
//! It is one pass of recursive descent over tokens that borrow from the input. Old spellings (typed pointers, retired
//! intrinsics) are upgraded as they are read, and every operand's type is checked, so later passes see one dialect and
//! trust it. Attributes and metadata that do not change meaning are skipped.

mod attributes;
mod body;
mod call;
mod composite;
mod cursor;
mod instruction;
mod intrinsic;
mod lexer;
mod memory;
mod metadata;
mod operand;
mod types;

use std::sync::Arc;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::ir::{
    Args, Attributes, CallingConv, Function, KernelArg, Module, Op, ParamFlags, Symbol, SymbolData, SymbolKind, Value,
    Variable, short_list,
};
use crate::{Diagnostic, Result};
use body::Body;
use lexer::{Lexer, Tok, Token, string};
use metadata::Definitions;
use types::{Aggregate, Ty};

/// Reads a module, and the functions that it defines in their order.
pub fn parse(input: &[u8]) -> Result<(Module, Vec<Function>)> {
    if input.starts_with(b"BC\xc0\xde") {
        return Err(Diagnostic::new(1, "this is LLVM bitcode; only textual IR is read"));
    }
    if input.starts_with(b"\xff\xfe") || input.starts_with(b"\xfe\xff") {
        return Err(Diagnostic::new(1, "this file is in UTF-16; save it as UTF-8"));
    }
    if !input.contains(&b'\n') && input.contains(&b'\r') {
        return parse(&input.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect::<Vec<_>>());
    }
    let mut parser = Parser::new(input.strip_prefix(b"\xef\xbb\xbf").unwrap_or(input));
    while parser.token.kind != Tok::End {
        parser.entity()?;
    }
    parser.finish()
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    previous_line: u32,
    depth: u32,
    module: Module,
    /// Each symbol and its first mention.
    symbols: FxHashMap<&'a [u8], (Symbol, Token<'a>)>,
    aggregates: Vec<Aggregate>,
    definitions: Definitions<'a>,
    attribute_groups: FxHashMap<&'a [u8], Arc<Attributes>>,
    /// The attribute groups that functions name.
    group_uses: Vec<(Symbol, &'a [u8])>,
    functions: Vec<Function>,
    /// The function being read. Between functions, it holds the constants of other definitions.
    function: Function,
    body: Body<'a>,
}

/// The leaves of a scalar or vector.
#[inline]
fn one(value: Value) -> Args {
    short_list([value].into_iter())
}

fn empty_function() -> Function {
    Function::new(Symbol::new(0), CallingConv::C, 0)
}

impl<'a> Parser<'a> {
    fn new(input: &'a [u8]) -> Self {
        let mut lexer = Lexer { input, position: 0, line: 1 };
        Self {
            token: lexer.next(),
            lexer,
            previous_line: 0,
            depth: 0,
            module: Module::default(),
            symbols: FxHashMap::default(),
            aggregates: Vec::new(),
            definitions: Definitions::default(),
            attribute_groups: FxHashMap::default(),
            group_uses: Vec::new(),
            functions: Vec::new(),
            function: empty_function(),
            body: Body::default(),
        }
    }

    fn entity(&mut self) -> Result<()> {
        match (self.token.kind, self.token.text) {
            (Tok::Word, b"define") => self.definition(),
            (Tok::Word, b"declare") => self.declaration(),
            (Tok::Word, b"attributes") => {
                self.advance();
                let name = self.expect_token(Tok::Hash, "the number of an attribute group")?.text;
                self.expect(b'=')?;
                self.attribute_group().map(|group| _ = self.attribute_groups.insert(name, Arc::new(group)))
            }
            (Tok::Word, b"target") if self.lookahead().text == b"triple" => {
                self.advance();
                self.advance();
                self.expect(b'=')?;
                self.text().map(|triple| self.module.triple = Some(triple))
            }
            (Tok::Word, b"module") => {
                self.advance();
                self.expect_word("asm")?;
                let line = self.token.line;
                self.text().map(|text| self.module.asm.push((text, line)))
            }
            (Tok::Word, b"target" | b"source_filename" | b"uselistorder" | b"uselistorder_bb") => self.skip_line(),
            (Tok::Other, _) => self.skip_line(),
            (Tok::Local, _) => {
                self.advance();
                self.expect(b'=')?;
                self.expect_word("type")?;
                self.skip_line()
            }
            (Tok::Meta, name) => {
                self.advance();
                self.expect(b'=')?;
                if name == b"llvm.module.flags" { self.module_flags() } else { self.skip_node() }
            }
            (Tok::Global, b"llvm.used" | b"llvm.compiler.used") => self.skip_line(),
            (Tok::Global, _) => self.variable(),
            _ => Err(self.expected("a definition or declaration")),
        }
    }

    fn text(&mut self) -> Result<String> {
        self.expect_token(Tok::Text, "a string").map(|token| string(token.text))
    }

    /// Passes the rest of the line, and more lines while a bracket is open.
    fn skip_line(&mut self) -> Result<()> {
        self.skip_group()?;
        while self.on_same_line() {
            self.skip_group()?;
        }
        Ok(())
    }

    fn symbol(&mut self, token: Token<'a>) -> Symbol {
        self.symbols.entry(token.text).or_insert_with(|| (self.module.symbols.push(SymbolData::default()), token)).0
    }

    fn define_symbol(&mut self, token: Token<'a>, data: SymbolData) -> Result<Symbol> {
        let (symbol, mut name) = (self.symbol(token), string(token.text));
        if self.module.symbols[symbol].line != 0 {
            return Err(self.error(token, format_args!("'@{name}' is defined twice")));
        }
        if let Some(number) = lexer::decimal(token.text) {
            name = format!("__unnamed_{}", number.saturating_add(1));
        }
        self.module.symbols[symbol] = SymbolData { name, line: token.line, ..data };
        Ok(symbol)
    }

    fn variable(&mut self) -> Result<()> {
        let name = self.advance();
        if name.text.starts_with(b"llvm.global_") {
            return Err(self.unsupported(name, "a global constructor or destructor"));
        }
        self.expect(b'=')?;
        let mut data = SymbolData::default();
        data.defined = !self.linkage(&mut data);
        if self.eat_word("alias") {
            data.kind = SymbolKind::Alias(self.aliasee()?);
            return self.define_symbol(name, data).map(drop);
        }
        if matches!(self.word(), b"thread_local" | b"ifunc") {
            return Err(self.unsupported(self.token, format_args!("'{}'", string(self.word()))));
        }
        let space = self.address_space()?;
        self.eat_word("externally_initialized");
        let constant = self.eat_word("constant");
        if !constant {
            self.expect_word("global")?;
        }
        let ty = self.any_type()?;
        let size = self.size(ty);
        let mut variable =
            Variable { space, size, constant, bytes: Vec::new(), relocations: Vec::new(), address: None };
        if data.defined {
            if space == crate::ir::AddressSpace::LOCAL && !matches!(self.word(), b"undef" | b"poison") {
                return Err(self.unsupported(self.token, "an initial value for a variable in LDS"));
            }
            self.initial_value(&mut variable, ty, 0)?;
        }
        data.align = self.align(ty);
        self.variable_properties(&mut data, &mut variable)?;
        data.kind = SymbolKind::Variable(variable);
        self.define_symbol(name, data).map(drop)
    }

    fn aliasee(&mut self) -> Result<Symbol> {
        self.any_type()?;
        self.expect(b',')?;
        let (token, value) = (self.token, self.typed_value()?);
        match self.function[value].op {
            Op::Global(symbol) => Ok(symbol),
            _ => Err(self.unsupported(token, "an alias of an expression")),
        }
    }

    fn variable_properties(&mut self, data: &mut SymbolData, variable: &mut Variable) -> Result<()> {
        while self.eat(b',') {
            if self.eat_word("align") {
                data.align = self.alignment()?;
            } else if self.eat_word("section") {
                data.section = Some(self.text()?);
            } else if self.token.kind != Tok::Meta {
                self.attribute()?;
            } else if self.advance().text == b"absolute_symbol" {
                variable.address = self.node()?.numbers.first().map(|&address| address as u32);
            } else {
                self.skip_node()?;
            }
        }
        if self.on_same_line() { self.skip_line() } else { Ok(()) }
    }

    fn declaration(&mut self) -> Result<()> {
        self.advance();
        let mut data = SymbolData::default();
        self.linkage(&mut data);
        // The call states the signature again, so it need not be one that can be compiled.
        while self.token.kind != Tok::Global {
            self.skip_group()?;
        }
        let name = self.advance();
        if !self.at(b'(') {
            return Err(self.expected("'('"));
        }
        if name.text.starts_with(b"llvm.") {
            return self.skip_line();
        }
        self.skip_group()?;
        self.function_properties(name, data, Self::on_same_line).map(drop)
    }

    fn definition(&mut self) -> Result<()> {
        let line = self.advance().line;
        let mut data = SymbolData { defined: true, ..SymbolData::default() };
        self.linkage(&mut data);
        self.body = Body::default();
        self.function = Function::new(Symbol::new(0), self.supported_calling_conv()?, line);
        let (attributes, ty) = (self.param_attributes()?, self.any_type()?);
        let mut results = Vec::new();
        self.push_params(&mut results, ty, attributes)?;
        let name = self.expect_token(Tok::Global, "the name of a function")?;
        if self.function.conv == CallingConv::Kernel && !results.is_empty() {
            return Err(self.error(name, "a kernel cannot return a value"));
        }
        self.function.results = results;
        self.expect(b'(')?;
        self.list(b')', Self::parameter)?;
        self.function.symbol = self.function_properties(name, data, |parser| !parser.at(b'{'))?;
        self.function_body()?;
        self.functions.push(std::mem::replace(&mut self.function, empty_function()));
        Ok(())
    }

    fn parameter(&mut self) -> Result<()> {
        if self.word() == b"..." {
            return Err(self.unsupported(self.token, "a function with variable arguments"));
        }
        let (ty, attributes) = (self.any_type()?, self.param_attributes()?);
        let name = (self.token.kind == Tok::Local).then(|| self.advance());
        let mut params = Vec::new();
        self.push_params(&mut params, ty, attributes)?;
        if self.function.conv == CallingConv::Kernel {
            let offset = self.kernel_argument(name, ty, attributes)?;
            params.iter_mut().for_each(|param| param.offset += offset);
        }
        let values = params.into_iter().map(|param| self.function.add_param(param)).collect();
        self.define(name, values)
    }

    /// Records a kernel's argument, and gives its offset.
    fn kernel_argument(
        &mut self,
        name: Option<Token<'_>>,
        ty: Ty,
        attributes: attributes::ParamAttributes,
    ) -> Result<u32> {
        let stored = attributes.memory.filter(|_| attributes.flags.contains(ParamFlags::BYREF));
        let (ty, stated) = stored.map_or((ty, 0), |memory| (memory, attributes.align));
        let align = if stated == 0 { self.align(ty) } else { stated };
        let end = self.function.kernel_args.last().map_or(0, |last| last.offset + last.size);
        let offset = u64::from(end).next_multiple_of(align.into());
        if offset + self.size(ty) >= 1 << 30 {
            return Err(self.error(self.token, "the kernel's arguments are too large"));
        }
        let space = if let Ty::Simple(ty) = ty { ty.space().filter(|_| !ty.is_vector()) } else { None };
        self.function.kernel_args.push(KernelArg {
            name: name
                .filter(|name| lexer::decimal(name.text).is_none())
                .map(|name| string(name.text))
                .unwrap_or_default(),
            offset: offset as u32,
            size: self.size(ty) as u32,
            align,
            space,
            pointee_align: if stored.is_some() { 0 } else { attributes.align },
            flags: attributes.flags,
        });
        Ok(offset as u32)
    }

    /// Reads what follows the parameters while there is `more`, and defines the function's symbol.
    fn function_properties(
        &mut self,
        name: Token<'a>,
        mut data: SymbolData,
        more: fn(&Self) -> bool,
    ) -> Result<Symbol> {
        let (symbol, mut attributes) = (self.symbol(name), Attributes::default());
        while more(self) {
            match (self.token.kind, self.token.text) {
                (Tok::Hash, group) => self.skip_group().map(|()| self.group_uses.push((symbol, group)))?,
                (Tok::Meta, b"reqd_work_group_size") => {
                    self.advance();
                    if let [x, y, z] = self.node()?.numbers[..] {
                        self.function.required_work_group_size = Some([x, y, z].map(|size| size as u32));
                    }
                }
                (Tok::Meta, _) => self.skip_group().and_then(|()| self.skip_node())?,
                (Tok::Word, b"align") => data.align = self.skip_group().and_then(|()| self.alignment())?,
                (Tok::Word, b"section") => data.section = Some(self.skip_group().and_then(|()| self.text())?),
                (Tok::Word, word @ (b"prefix" | b"prologue" | b"personality" | b"gc")) => {
                    return Err(self.unsupported(self.token, format_args!("'{}'", string(word))));
                }
                _ => attributes.0.push(self.attribute()?),
            }
        }
        self.define_symbol(name, SymbolData { attributes: Arc::new(attributes), ..data })
    }

    fn finish(mut self) -> Result<(Module, Vec<Function>)> {
        let undefined = self.symbols.values().filter(|(symbol, _)| self.module.symbols[*symbol].line == 0);
        if let Some(&(_, token)) = undefined.min_by_key(|(_, token)| token.start) {
            return Err(self.error(token, format_args!("use of undefined value '@{}'", string(token.text))));
        }
        for (symbol, name) in self.group_uses {
            let attributes = &mut self.module.symbols[symbol].attributes;
            match self.attribute_groups.get(name) {
                Some(group) if attributes.0.is_empty() => *attributes = group.clone(),
                Some(group) => Arc::make_mut(attributes).0.extend(group.0.iter().cloned()),
                None => {}
            }
        }
        for function in &mut self.functions {
            function.attributes = self.module.symbols[function.symbol].attributes.clone();
        }
        Ok((self.module, self.functions))
    }
}
