//! Makes instructions and blocks during a sweep.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::fmt::Display;

use cranelift_entity::EntityRef;
use isa::object::Os;
use isa::{Feature, Generation, Target};
use rustc_hash::FxHashMap;

use super::known::{self, Facts};
use super::{Knowledge, Lowering, Node, Nodes, fold};
use crate::Diagnostic;
use crate::ir::{
    Access, AccessFlags, Block, Denormals, Dominators, Effects, Flags, Function, Inst, Intrinsic, Op, Param, Type,
    Value, short_list,
};

/// How far a rule follows a chain of operands.
const MAX_CHASE: u32 = 8;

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

/// An instruction whose result depends on memory or on the active lanes, in one version of those.
#[derive(PartialEq, Eq, Hash)]
struct Reading {
    op: Op,
    ty: Type,
    args: [u32; 3],
    version: u32,
}

pub(super) struct State {
    pub function: Function,
    pub known: Knowledge,
    readings: FxHashMap<Reading, Value>,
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
    /// How many rules that follow a chain of operands are running.
    chase: Cell<u32>,
    /// Changes whenever memory may have.
    memory_version: Cell<u32>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(
        function: Function,
        known: Knowledge,
        cx: &'a Context<'a>,
        stage: Stage,
        lowering: &'a Lowering,
        dominators: &'a Dominators,
    ) -> Self {
        let entry = function.entry();
        let line = Cell::new(function.line);
        let (readings, insts) = (FxHashMap::default(), Vec::with_capacity(function.values.len()));
        let state = State { function, known, readings, insts, filled: Vec::new(), error: None };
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
            chase: Cell::new(0),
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
        if value.index() == state.known.facts.len() {
            let facts = self.facts_of(state, value);
            state.known.facts.push(facts);
        }
        self.node(value)
    }

    #[inline]
    pub(super) fn facts_of(&self, state: &State, value: Value) -> Facts {
        let start = Facts { sweep: state.known.sweep, ..Facts::unknown(self.origin.get()) };
        known::facts(self.cx, &state.function, &state.known.facts, value, start)
    }

    /// Runs a rule that may apply itself to its operands, unless it has gone too deep for the stack.
    pub fn chasing(&'a self, rule: impl FnOnce() -> Option<Node<'a>>) -> Option<Node<'a>> {
        let depth = self.chase.replace(self.chase.get() + 1);
        let result = if depth < MAX_CHASE { rule() } else { None };
        self.chase.set(depth);
        result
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
        self.simplified(expr).unwrap_or_else(|| self.share(expr, None))
    }

    #[inline]
    pub(super) fn simplified(&'a self, expr: Expr<'a, '_>) -> Option<Node<'a>> {
        fold::fold(expr).or_else(|| (self.lowering.instruction)(expr))
    }

    /// Makes an instruction exactly as given, unless an equal one is available.
    pub fn shared(&'a self, op: Op, ty: Type, args: &[Node<'a>], flags: Flags) -> Node<'a> {
        self.share(Expr { b: self, op, ty, args, flags }, None)
    }

    /// The binary operation, if it has been made already and is available here.
    pub(super) fn existing(&'a self, op: Op, args: [Node<'a>; 2]) -> Option<Node<'a>> {
        let expr = Expr { b: self, op, ty: args[0].ty(), args: &args, flags: Flags::empty() };
        let state = self.state.borrow();
        let found = state.known.numbering.find(&state.function, expr).1;
        found.filter(|&value| self.is_available(&state, value, expr)).map(|value| self.node(value))
    }

    /// Gives an available instruction that equals `expr`, or else adds `expr`: as `old`, if that already is it.
    pub(super) fn share(&'a self, expr: Expr<'a, '_>, old: Option<Value>) -> Node<'a> {
        if expr.op.effects() != Effects::Pure || matches!(expr.op, Op::Alloca { .. }) {
            return self.effect(expr, old);
        }
        let state = &mut *self.state.borrow_mut();
        let (place, found) = state.known.numbering.find(&state.function, expr);
        if let Some(value) = found.filter(|&value| self.is_available(state, value, expr)) {
            state.function[value].flags &= expr.flags;
            return self.node(value);
        }
        let value = self.add(state, expr, old);
        if !self.is_nested.get() {
            state.known.numbering.put(place, value);
        }
        self.node(value)
    }

    fn effect(&'a self, expr: Expr<'a, '_>, old: Option<Value>) -> Node<'a> {
        if expr.op.effects() == Effects::Writes {
            self.memory_version.update(|version| version + 1);
        }
        let (reading, stored) = match expr.op {
            Op::Store(access) => (self.reading(Op::Load(access), expr.args[1].ty(), &expr.args[..1]), expr.args.get(1)),
            op => (self.reading(op, expr.ty, expr.args), None),
        };
        let state = &mut *self.state.borrow_mut();
        if let (Some(reading), None) = (&reading, stored)
            && let Some(&value) = state.readings.get(reading)
            && (self.is_available(state, value, expr) || state.function[value].op.is_constant())
        {
            return self.node(value);
        }
        let value = self.add(state, expr, old);
        if let Some(reading) = reading.filter(|_| !self.is_nested.get()) {
            state.readings.insert(reading, stored.map_or(value, |stored| stored.value));
        }
        self.node(value)
    }

    fn reading(&self, op: Op, ty: Type, args: &[Node<'_>]) -> Option<Reading> {
        let (op, changes) = match (op, op.effects()) {
            (Op::Load(access), Effects::Reads) => {
                let is_constant = args[0].ty().space().is_some_and(|space| space.is_constant());
                (Op::Load(Access::default()), !is_constant && !access.flags.contains(AccessFlags::INVARIANT))
            }
            (_, Effects::Convergent) => (op, true),
            _ => return None,
        };
        let version = if changes { self.memory_version.get() } else { 0 };
        let mut reading = Reading { op, ty, args: [u32::MAX; 3], version };
        reading.args.get_mut(..args.len())?.iter_mut().zip(args).for_each(|(slot, arg)| *slot = arg.value.as_u32());
        Some(reading)
    }

    fn is_available(&self, state: &State, value: Value, expr: Expr<'_, '_>) -> bool {
        let (Facts { block: home, sweep, .. }, here) = (state.known.facts[value.index()], self.origin.get());
        // A condition or a copy costs less to make again than to keep across blocks.
        let is_local = expr.ty == Type::I1 || expr.op == Op::BuildVector;
        sweep == state.known.sweep && (home == here || !is_local && self.dominators.dominates(home, here))
    }

    /// Adds an instruction to the current block.
    pub(super) fn push(&'a self, op: Op, ty: Type, args: &[Node<'a>], flags: Flags) -> Node<'a> {
        self.node(self.add(&mut self.state.borrow_mut(), Expr { b: self, op, ty, args, flags }, None))
    }

    fn add(&self, state: &mut State, expr: Expr<'_, '_>, old: Option<Value>) -> Value {
        let Expr { op, ty, flags, .. } = expr;
        let value = old.unwrap_or_else(|| {
            let args = short_list(expr.args.iter().map(|arg| arg.value));
            state.function.make_inst(Inst { op, ty, args, flags, range_bits: 0, settled: true, line: self.line.get() })
        });
        let facts = self.facts_of(state, value);
        match state.known.facts.get_mut(value.index()) {
            Some(before) => *before = Facts { is_revised: !facts.says_the_same(before), ..facts },
            None => state.known.facts.push(facts),
        }
        state.insts.push(value);
        value
    }

    pub(super) fn start_block(&self, block: Block) {
        self.block.set(block);
        self.memory_version.update(|version| version + 1);
    }

    /// Stores the current block, which has its terminator.
    pub(super) fn finish_block(&self) {
        let state = &mut *self.state.borrow_mut();
        state.function[self.block.get()].insts = state.insts.clone();
        state.insts.clear();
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
        self.phis(a, b)
    }

    /// The results of `body` where a condition holds, else `otherwise`. `names` are those of the body and of the
    /// block after it.
    pub fn only_if(
        &'a self,
        condition: Node<'a>,
        names: [&str; 2],
        body: impl FnOnce() -> Nodes<'a>,
        otherwise: Nodes<'a>,
    ) -> Nodes<'a> {
        if condition.op().is_constant() {
            return if condition.constant() == Some(1) { body() } else { otherwise };
        }
        let [inner, join] = names.map(|name| self.function_mut().make_block(Some(name)));
        self.branch(Some(condition), &[inner, join], inner);
        let results = self.nested(body);
        self.branch(None, &[join], join);
        self.phis(otherwise, results)
    }

    fn phis(&'a self, first: Nodes<'a>, second: Nodes<'a>) -> Nodes<'a> {
        first.iter().zip(second).map(|(&a, b)| self.push(Op::Phi, a.ty(), &[a, b], Flags::empty())).collect()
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
        phi.update_facts(|facts| *facts = Facts { divergent: true, ..facts.forgotten() });
        phi
    }
}
