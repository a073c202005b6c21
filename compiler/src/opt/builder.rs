//! Makes instructions and blocks during a sweep.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::fmt::Display;

use cranelift_entity::EntityRef;
use isa::object::Os;
use isa::{Feature, Generation, Target};
use rustc_hash::FxHashMap;

use super::known::{self, Facts};
use super::{Lowering, Node, Nodes, fold};
use crate::Diagnostic;
use crate::ir::{
    Access, AccessFlags, Block, Denormals, Dominators, Effects, Flags, Function, Inst, Intrinsic, Op, Param, Type,
    Value,
};

/// What stays the same while one function is legalised.
pub struct Context<'a> {
    pub target: &'a Target,
    pub os: Os,
    pub code_object_version: u8,
    /// The function's results before they were split into registers.
    pub source_results: Vec<Param>,
    /// The denormal modes for f32 and for the other types.
    pub denormals: [Denormals; 2],
    pub ieee_mode: bool,
    /// Fast-math flags that the function's attributes give to every instruction.
    pub fast_math: Flags,
    /// The largest work-item id in each dimension.
    pub max_workitem_id: [u32; 3],
}

impl Context<'_> {
    /// Whether the target is of this generation or a later one.
    pub fn since(&self, generation: Generation) -> bool {
        self.target.generation() >= generation
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.target.has(feature)
    }

    pub fn denormals(&self, ty: Type) -> Denormals {
        self.denormals[usize::from(ty.element() != Type::F32)]
    }
}

/// Which sweep is running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The first, which sees the source's types and signatures.
    Early,
    /// One that only tidies after another pass.
    Middle,
    /// One of the last, where use counts are those of scalars, and forms that would hide other folds may be chosen.
    Late,
}

/// An instruction that is about to be made.
#[derive(Clone, Copy)]
pub struct Expr<'a, 's> {
    pub b: &'a Builder<'a>,
    pub op: Op,
    pub ty: Type,
    pub args: &'s [Node<'a>],
    pub flags: Flags,
}

impl<'a> Expr<'a, '_> {
    /// The same operation on other operands.
    pub fn with(self, ty: Type, args: &[Node<'a>]) -> Node<'a> {
        self.b.flagged(self.op, ty, args, self.flags)
    }

    /// The type of one of several results.
    pub fn result_type(self, index: usize) -> Type {
        self.b.function().fields(self.ty)[index]
    }

    /// Whether the instruction or its function has all these fast-math flags.
    pub fn allows(self, flags: Flags) -> bool {
        (self.flags | self.b.cx.fast_math).contains(flags)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    ty: Type,
    args: [u32; 4],
}

pub(super) struct State {
    pub function: Function,
    pub facts: Vec<Facts>,
    numbering: FxHashMap<Key, Value>,
    /// The instructions so far of the block being filled.
    pub insts: Vec<Value>,
    /// The blocks filled so far, in order.
    pub filled: Vec<Block>,
    pub error: Option<Diagnostic>,
}

/// The function being rebuilt. Its methods take `&self` so that expressions nest.
pub struct Builder<'a> {
    pub cx: &'a Context<'a>,
    pub stage: Stage,
    /// Set by a lowering whose result another sweep may improve.
    pub wants_another_sweep: Cell<bool>,
    /// Whether anything reads the result of the source's instruction.
    pub result_is_read: Cell<bool>,
    pub(super) state: RefCell<State>,
    pub(super) lowering: &'a Lowering,
    pub(super) dominators: &'a Dominators,
    pub(super) line: Cell<u32>,
    /// The block of the old function that is being copied. Lowerings may spread it over several.
    pub(super) origin: Cell<Block>,
    pub(super) block: Cell<Block>,
    /// Whether the current block is within a branch or loop of a lowering, so that its values cannot be shared.
    is_nested: Cell<bool>,
    /// Changes whenever memory may have.
    memory_version: Cell<u32>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(
        function: Function,
        size: usize,
        cx: &'a Context<'a>,
        stage: Stage,
        lowering: &'a Lowering,
        dominators: &'a Dominators,
    ) -> Self {
        let entry = function.entry();
        let numbering = FxHashMap::with_capacity_and_hasher(size, Default::default());
        let line = Cell::new(function.line);
        let facts = Vec::with_capacity(size);
        let state = State { function, facts, numbering, insts: Vec::new(), filled: Vec::new(), error: None };
        Self {
            cx,
            stage,
            wants_another_sweep: Cell::new(false),
            result_is_read: Cell::new(true),
            state: RefCell::new(state),
            lowering,
            dominators,
            line,
            origin: Cell::new(entry),
            block: Cell::new(entry),
            is_nested: Cell::new(false),
            memory_version: Cell::new(1),
        }
    }

    pub fn function(&self) -> Ref<'_, Function> {
        Ref::map(self.state.borrow(), |state| &state.function)
    }

    pub fn function_mut(&self) -> RefMut<'_, Function> {
        RefMut::map(self.state.borrow_mut(), |state| &mut state.function)
    }

    pub(super) fn node(&'a self, value: Value) -> Node<'a> {
        Node { b: self, value }
    }

    /// Works out the facts of a value that has just entered the function's table, if it is new.
    fn adopt(&'a self, value: Value) -> Node<'a> {
        let state = &mut *self.state.borrow_mut();
        if value.index() == state.facts.len() {
            let facts = known::facts(self.cx, &state.function, &state.facts, value, self.origin.get());
            state.facts.push(facts);
        }
        self.node(value)
    }

    /// Records that the current instruction cannot be compiled, and gives a stand-in for its result.
    pub fn unsupported(&'a self, ty: Type, construct: impl Display) -> Node<'a> {
        self.state.borrow_mut().error.get_or_insert_with(|| Diagnostic::unsupported(self.line.get(), construct));
        self.undef(ty)
    }

    pub(super) fn leaf(&'a self, op: Op, ty: Type) -> Node<'a> {
        let value = self.function_mut().intern(op, ty);
        self.adopt(value)
    }

    pub fn undef(&'a self, ty: Type) -> Node<'a> {
        self.leaf(Op::Undef, ty)
    }

    /// The constant with these bits.
    pub fn bits(&'a self, ty: Type, bits: u64) -> Node<'a> {
        if ty.bits() > 64 {
            self.bits(Type::I64, bits).zext(Type::int(ty.bits())).cast(ty)
        } else {
            self.leaf(Op::Const(bits & ty.mask()), ty)
        }
    }

    /// An integer constant of any width.
    pub fn int(&'a self, ty: Type, number: i64) -> Node<'a> {
        if ty.bits() > 64 { self.int(Type::I64, number).sext(ty) } else { self.bits(ty, number as u64) }
    }

    pub fn i32(&'a self, number: u32) -> Node<'a> {
        self.bits(Type::I32, number.into())
    }

    pub fn bool(&'a self, truth: bool) -> Node<'a> {
        self.bits(Type::I1, truth.into())
    }

    pub fn float(&'a self, ty: Type, number: f64) -> Node<'a> {
        self.bits(ty, ty.float_bits(number))
    }

    pub fn param(&'a self, param: Param) -> Node<'a> {
        let value = self.function_mut().add_param(param);
        self.adopt(value)
    }

    pub fn emit(&'a self, op: Op, ty: Type, args: &[Node<'a>]) -> Node<'a> {
        self.flagged(op, ty, args, Flags::empty())
    }

    pub fn intrinsic(&'a self, intrinsic: Intrinsic, ty: Type, args: &[Node<'a>]) -> Node<'a> {
        self.emit(Op::Intrinsic(intrinsic), ty, args)
    }

    /// Makes an instruction with two results.
    pub fn emit_pair(&'a self, op: Op, types: [Type; 2], args: &[Node<'a>]) -> [Node<'a>; 2] {
        let ty = self.function_mut().result_type(&types);
        let tuple = self.emit(op, ty, args);
        [0, 1].map(|index| self.emit(Op::ExtractValue(index), types[index as usize], &[tuple]))
    }

    /// Stands for the results of a lowered instruction. Each `ExtractValue` of it folds, which leaves it dead.
    pub fn results(&'a self, results: &[Node<'a>]) -> Node<'a> {
        if let [only] = results {
            return *only;
        }
        let types: Vec<Type> = results.iter().map(|result| result.ty()).collect();
        let ty = self.function_mut().result_type(&types);
        self.push(Op::BuildVector, ty, results, Flags::empty())
    }

    /// Makes an instruction, folded and lowered.
    pub fn flagged(&'a self, op: Op, ty: Type, args: &[Node<'a>], flags: Flags) -> Node<'a> {
        let expr = Expr { b: self, op, ty, args, flags };
        fold::fold(expr)
            .or_else(|| (self.lowering.instruction)(expr))
            .unwrap_or_else(|| self.shared(op, ty, args, flags))
    }

    /// Makes an instruction exactly as given, unless an equal one is available.
    pub fn shared(&'a self, op: Op, ty: Type, args: &[Node<'a>], flags: Flags) -> Node<'a> {
        let Some(key) = self.key(op, ty, args) else { return self.effect(op, ty, args, flags) };
        if let Some(value) = self.available(&key) {
            self.function_mut()[value].flags &= flags;
            return self.node(value);
        }
        let node = self.push(op, ty, args, flags);
        self.remember(key, node);
        node
    }

    fn effect(&'a self, op: Op, ty: Type, args: &[Node<'a>], flags: Flags) -> Node<'a> {
        if op.effects() == Effects::Writes {
            self.memory_version.update(|version| version + 1);
        }
        if let Op::Store(access) = op
            && let Some(key) = self.key(Op::Load(access), args[1].ty(), &args[..1])
        {
            self.remember(key, args[1]);
        }
        self.push(op, ty, args, flags)
    }

    fn remember(&self, key: Key, node: Node<'_>) {
        if !self.is_nested.get() {
            self.state.borrow_mut().numbering.insert(key, node.value);
        }
    }

    fn key(&self, op: Op, ty: Type, args: &[Node<'_>]) -> Option<Key> {
        let mut key = Key { op, ty, args: [u32::MAX; 4] };
        key.args.get_mut(..args.len())?.iter_mut().zip(args).for_each(|(slot, arg)| *slot = arg.value.as_u32());
        match (op, op.effects()) {
            (Op::Alloca { .. }, _) => return None,
            (Op::Load(access), Effects::Reads) => {
                let is_constant = args[0].ty().space().is_some_and(|space| space.is_constant());
                key.op = Op::Load(Access::default());
                if !is_constant && !access.flags.contains(AccessFlags::INVARIANT) {
                    key.args[3] = self.memory_version.get();
                }
            }
            (_, Effects::Pure) => {}
            (_, Effects::Convergent) if args.len() < 4 => key.args[3] = self.memory_version.get(),
            _ => return None,
        }
        Some(key)
    }

    fn available(&self, key: &Key) -> Option<Value> {
        let state = self.state.borrow();
        let value = *state.numbering.get(key)?;
        let (home, here) = (state.facts[value.index()].block, self.origin.get());
        // A condition or a copy costs less to make again than to keep across blocks.
        let is_local = key.ty == Type::I1 || key.op == Op::BuildVector;
        (home == here || !is_local && self.dominators.dominates(home, here)).then_some(value)
    }

    /// Adds an instruction to the current block.
    pub(super) fn push(&'a self, op: Op, ty: Type, args: &[Node<'a>], flags: Flags) -> Node<'a> {
        let args = args.iter().map(|arg| arg.value).collect();
        let value = {
            let state = &mut *self.state.borrow_mut();
            let value = state.function.values.push(Inst { op, ty, args, flags, range_bits: 0, line: self.line.get() });
            state.insts.push(value);
            value
        };
        self.adopt(value)
    }

    pub(super) fn start_block(&self, block: Block) {
        self.block.set(block);
        self.memory_version.update(|version| version + 1);
    }

    /// Stores the current block, which has its terminator.
    pub(super) fn finish_block(&self) {
        let state = &mut *self.state.borrow_mut();
        state.function[self.block.get()].insts = state.insts.drain(..).collect();
        state.filled.push(self.block.get());
    }

    /// Ends the current block, and goes on in `next`.
    fn branch(&'a self, condition: Option<Node<'a>>, targets: &[Block], next: Block) {
        self.push(
            if condition.is_some() { Op::CondBr } else { Op::Br },
            Type::VOID,
            condition.as_slice(),
            Flags::empty(),
        );
        targets.iter().for_each(|&target| self.function_mut().add_edge(self.block.get(), target));
        self.finish_block();
        self.start_block(next);
    }

    fn nested<T>(&self, build: impl FnOnce() -> T) -> T {
        let outer = self.is_nested.replace(true);
        let result = build();
        self.is_nested.set(outer);
        result
    }

    /// Runs one of two arms, and gives its results. `names` are those of the arms and of the block after them.
    pub fn if_else(
        &'a self,
        condition: Node<'a>,
        names: [&str; 3],
        on_true: impl FnOnce() -> Nodes<'a>,
        on_false: impl FnOnce() -> Nodes<'a>,
    ) -> Nodes<'a> {
        let [first, second, join] = names.map(|name| self.function_mut().make_block(Some(name)));
        self.branch(Some(condition), &[first, second], first);
        let a = self.nested(on_true);
        self.branch(None, &[join], second);
        let b = self.nested(on_false);
        self.branch(None, &[join], join);
        a.iter().zip(b).map(|(&a, b)| self.push(Op::Phi, a.ty(), &[a, b], Flags::empty())).collect()
    }

    /// Runs `body` at least once. From the loop's variables it gives their next values and whether to stop.
    /// The result is their last values. `names` are those of the loop and of the block after it.
    pub fn repeat(
        &'a self,
        names: [&str; 2],
        initial: &[Node<'a>],
        body: impl FnOnce(&[Node<'a>]) -> (Nodes<'a>, Node<'a>),
    ) -> Nodes<'a> {
        let [header, exit] = names.map(|name| self.function_mut().make_block(Some(name)));
        let first: Vec<Nodes<'a>> = initial.iter().map(|value| value.parts()).collect();
        self.branch(None, &[header], header);
        let phis: Vec<Nodes<'a>> =
            first.iter().map(|parts| parts.iter().map(|&part| self.open_phi(part)).collect()).collect();
        let (next, done) = self.nested(|| {
            let variables: Nodes<'a> =
                phis.iter().zip(initial).map(|(parts, value)| self.join(parts, value.ty())).collect();
            let (next, done) = body(&variables);
            for (phi, part) in phis.iter().flatten().zip(next.iter().flat_map(|value| value.parts())) {
                self.function_mut()[phi.value].args.push(part.value);
            }
            (next, done)
        });
        self.branch(Some(done), &[exit, header], exit);
        next
    }

    /// A phi whose later operands are not known yet.
    fn open_phi(&'a self, first: Node<'a>) -> Node<'a> {
        let phi = self.push(Op::Phi, first.ty(), &[first], Flags::empty());
        phi.update_facts(|facts| *facts = Facts { divergent: true, ..Facts::unknown(facts.block) });
        phi
    }
}
